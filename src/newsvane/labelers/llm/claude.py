"""Claude through the official SDK, by direct requests or Message Batches."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import anthropic
import httpx2
from anthropic.types import Message
from anthropic.types.messages import MessageBatchResult
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from newsvane.core.errors import InputError
from newsvane.labelers.llm.answers import reply_schema
from newsvane.labelers.llm.batches import collect_batches, submit_batches
from newsvane.labelers.llm.judge import Judge
from newsvane.labelers.llm.ledger import Ledger
from newsvane.labelers.llm.prompt import Prompt, load_prompt
from newsvane.labelers.llm.provider import (
    FATAL_STATUSES,
    Halt,
    PerRequest,
    Provider,
    Reply,
    Workers,
    excerpt,
    in_parallel,
)
from newsvane.labelers.llm.questions import Request
from newsvane.labelers.llm.spending import CAUTIOUS_PRICES, PRICES, Budget

Effort = Literal["none", "low", "medium", "high", "xhigh", "max"]

_TIMEOUT_SECONDS = 600.0

log = logging.getLogger("newsvane")


def claude(
    cache_dir: Path,
    prompt: str = "standard",
    model: str = "claude-sonnet-5-5",
    masked: bool = False,
    risk_weighted: bool = False,
    batch: bool = False,
    wait_hours: NonNegativeFloat = 25.0,
    cap: NonNegativeFloat = 10.0,
    input_price: PositiveFloat | None = None,
    output_price: PositiveFloat | None = None,
    effort: Effort | None = None,
    thinking_tokens: Annotated[NonNegativeInt, Field(le=50_000)] = 1500,
    per_request: PerRequest = 20,
    workers: Workers = 4,
) -> Judge:
    """A Claude judge. `cap` is in dollars for the life of this labeler, prices in dollars per million tokens."""
    policy = load_prompt(prompt, masked=masked, risk_weighted=risk_weighted)
    effort = effort or ("none" if model.startswith("claude-haiku-4") else "low")  # Haiku 4 rejects the parameter
    prices = PRICES.get(model, CAUTIOUS_PRICES)
    if model not in PRICES and not (input_price and output_price):
        log.warning(
            f"The price of {model} is not known, so the cap assumes ${prices[0]:g} and ${prices[1]:g} per million "
            "tokens. Set input_price and output_price."
        )
    prefix_bytes = len((policy.system + json.dumps(reply_schema(policy.labels))).encode())
    budget = Budget(cap, input_price or prices[0], output_price or prices[1], prefix_bytes, thinking_tokens)
    provider: Provider = _Claude(model, policy, effort, budget, batch, wait_hours, workers)
    return Judge(provider, policy, ("claude", effort), per_request, cache_dir)


@dataclass
class _Claude:
    model: str
    prompt: Prompt
    effort: Effort
    budget: Budget
    batch: bool
    wait_hours: float
    workers: int

    @cached_property
    def _client(self) -> anthropic.Anthropic:
        client = anthropic.Anthropic(timeout=_TIMEOUT_SECONDS)
        if not (client.api_key or client.auth_token or client.credentials):
            raise InputError("Claude needs an API key. Set ANTHROPIC_API_KEY, or use a local labeler such as impact.")
        return client

    @property
    def _host(self) -> str:
        """The address without any password in it."""
        return self._client.base_url.netloc.decode()

    def collect(self, ledger: Ledger) -> Iterator[Reply]:
        if not ledger.open_batches():
            return
        with self._halting():
            for keys, receipt, result in collect_batches(self._client, ledger, self.wait_hours):
                yield self._counted(self._read_result(keys, receipt, result))

    def ask(self, requests: Sequence[Request], ledger: Ledger) -> Iterator[Reply]:
        log.warning(
            f"{self.model}: {sum(len(request.keys) for request in requests):,} headlines in {len(requests):,} "
            f"requests, estimated cost ${self.budget.estimate(requests, self.batch):,.4f} (cap ${self.budget.cap:g})."
        )
        cache_is_warm = False
        while requests:
            count = self.budget.affordable(requests, self.batch)
            client = self._client
            if self.batch:
                with self._halting():
                    submit_batches(client, ledger, requests[:count], self._parameters)
                yield from self.collect(ledger)
            else:
                # The first request goes alone, so that the others can read the prompt from the cache.
                count, cache_is_warm = count if cache_is_warm else 1, True
                yield from map(self._counted, in_parallel(self._send, requests[:count], self.workers))
            requests = requests[count:]

    def _parameters(self, request: Request) -> dict[str, Any]:
        # The schema is the same for every request: a change in it would empty the prompt cache.
        output: dict[str, Any] = {"format": {"type": "json_schema", "schema": reply_schema(self.prompt.labels)}}
        if self.effort != "none":
            output["effort"] = self.effort
        caching = {"type": "ephemeral", "ttl": "1h" if self.batch else "5m"}
        return {
            "model": self.model,
            "max_tokens": self.budget.max_tokens(request),
            "system": [{"type": "text", "text": self.prompt.system, "cache_control": caching}],
            "messages": [{"role": "user", "content": request.message}],
            "output_config": output,
        }

    def _send(self, request: Request) -> Reply:
        with self._halting():
            try:
                return self._read_message(request.keys, self._client.messages.create(**self._parameters(request)))
            except anthropic.APIStatusError as error:
                if error.status_code in FATAL_STATUSES:
                    raise
                return Reply(request.keys, failure=excerpt(error.message), served=False)

    def _read_result(self, keys: Sequence[str], receipt: str, result: MessageBatchResult) -> Reply:
        if result.type == "succeeded":
            return self._read_message(keys, result.message, receipt)
        detail = f": {excerpt(result.error.error.message)}" if result.type == "errored" else ""
        return Reply(keys, failure=f"batch request {result.type}{detail}", served=False)

    def _read_message(self, keys: Sequence[str], message: Message, receipt: str | None = None) -> Reply:
        if not isinstance(message, Message) or message.usage is None:
            raise Halt(f"{self._host} does not answer like the Claude API. Check ANTHROPIC_BASE_URL.")
        tokens = message.usage
        usage = self.budget.charge(
            tokens.input_tokens,
            tokens.cache_creation_input_tokens or 0,
            tokens.cache_read_input_tokens or 0,
            tokens.output_tokens,
            batch=receipt is not None,
        )
        text = "".join(block.text for block in message.content if block.type == "text")
        failure = None if message.stop_reason == "end_turn" else f"the reply ended with {message.stop_reason}"
        return Reply(keys, text, failure, usage=usage, receipt=receipt)

    def _counted(self, reply: Reply) -> Reply:
        self.budget.spent += reply.usage.dollars
        return reply

    @contextmanager
    def _halting(self) -> Iterator[None]:
        try:
            yield
        except (anthropic.AnthropicError, httpx2.TransportError, json.JSONDecodeError) as error:
            raise Halt(f"Claude at {self._host} cannot be used: {excerpt(str(error))}") from None
