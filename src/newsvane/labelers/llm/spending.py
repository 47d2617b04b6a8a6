"""What Claude requests cost, before and after they are sent, and the cap on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from newsvane.labelers.llm.ledger import Usage
from newsvane.labelers.llm.provider import Halt
from newsvane.labelers.llm.questions import Request

# Dollars per million input and output tokens, January 2027.
PRICES = {
    "claude-haiku-5-5": (0.10, 0.50),
    "claude-sonnet-5-5": (2.0, 10.0),
    "claude-opus-5-5": (4.0, 20.0),
    "claude-haiku-4-5": (1.0, 5.0),
    "claude-haiku-4-5-20251001": (1.0, 5.0),
    "claude-sonnet-4-6": (3.0, 15.0),
}
# For any other model. Too high a guess only makes the cap stop a run early.
CAUTIOUS_PRICES = (15.0, 75.0)

_BYTES_PER_TOKEN = 3.5
_EXPECTED_THINKING, _EXPECTED_ANSWER = 100, 35
_MOST_PER_ANSWER = 100


@dataclass
class Budget:
    """Counts one run's spending. A request is sent only if its greatest possible cost fits under the cap."""

    cap: float
    input_price: float
    output_price: float
    prefix_bytes: int
    """The prompt and schema, which every request repeats."""
    thinking_tokens: int
    spent: float = 0.0

    def max_tokens(self, request: Request) -> int:
        return self.thinking_tokens + _MOST_PER_ANSWER * (len(request.keys) + 1)

    def cost(self, fresh: float, written: float, read: float, output: float, batch: bool) -> float:
        """Batches are half price, and use the one-hour cache, whose writes cost more."""
        inputs = fresh + (2.0 if batch else 1.25) * written + 0.1 * read
        return (inputs * self.input_price + output * self.output_price) / 1e6 * (0.5 if batch else 1.0)

    def charge(self, fresh: int, written: int, read: int, output: int, batch: bool) -> Usage:
        return Usage(fresh, written, read, output, self.cost(fresh, written, read, output, batch))

    def estimate(self, requests: Sequence[Request], batch: bool) -> float:
        """The likely cost, if the prompt is cached after the first request."""
        prefix = self.prefix_bytes / _BYTES_PER_TOKEN
        fresh = sum(len(request.message.encode()) for request in requests) / _BYTES_PER_TOKEN
        output = sum(_EXPECTED_THINKING + _EXPECTED_ANSWER * len(request.keys) for request in requests)
        return self.cost(fresh, prefix, prefix * (len(requests) - 1), output, batch)

    def affordable(self, requests: Sequence[Request], batch: bool) -> int:
        """How many of the first requests can be under way at once. Raises Halt when none can."""
        reserved = 0.0
        for count, request in enumerate(requests):
            worst = self.cost(len(request.message.encode()), self.prefix_bytes / 2, 0, self.max_tokens(request), batch)
            reserved += worst
            if self.spent + reserved <= self.cap:
                continue
            if count:
                return count
            raise Halt(
                f"spending cap of ${self.cap:g} reached (${self.spent:.4f} spent; the next request could cost "
                f"${worst:.4f}). Raise it with the option cap=DOLLARS or NEWSVANE_CLAUDE_CAP."
            )
        return len(requests)
