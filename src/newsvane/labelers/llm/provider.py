"""What a judge needs from a model's server, and the sending of requests side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Annotated, Protocol

from pydantic import Field

from newsvane.core.errors import NewsvaneError
from newsvane.labelers.llm.ledger import Ledger, Usage
from newsvane.labelers.llm.questions import Request

MAX_ERRORS_IN_A_ROW = 10
# A wrong key, an empty account or an unknown model fails every request alike.
FATAL_STATUSES = (401, 402, 403, 404)
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY")
_SHORTEST_KEY = 8  # local servers take placeholders such as "x"

PerRequest = Annotated[int, Field(ge=1, le=100)]
Workers = Annotated[int, Field(ge=1, le=64)]


class Halt(NewsvaneError):
    """Nothing more can be asked in this run. The headlines left fail with this message."""


@dataclass(frozen=True)
class Reply:
    keys: Sequence[str]
    text: str = ""
    failure: str | None = None
    served: bool = True
    """False when the server failed, which is no fault of the headlines."""
    usage: Usage = field(default_factory=Usage)
    receipt: str | None = None


class Provider(Protocol):
    @property
    def model(self) -> str: ...

    def collect(self, ledger: Ledger) -> Iterator[Reply]:
        """Replies that an earlier run paid for and did not receive."""
        ...

    def ask(self, requests: Sequence[Request], ledger: Ledger) -> Iterator[Reply]:
        """Replies in any order. The caller stores each before taking the next."""
        ...


def excerpt(complaint: str) -> str:
    """The start of a server's error, fit to store as a row's reason: some servers repeat the key that they refuse."""
    for variable in _KEY_VARIABLES:
        if len(key := os.environ.get(variable, "").strip()) >= _SHORTEST_KEY:
            complaint = complaint.replace(key, f"${variable}")
    return complaint.strip()[:300]


def in_parallel(send: Callable[[Request], Reply], requests: Sequence[Request], workers: int) -> Iterator[Reply]:
    """Yield replies as they come. After a Halt nothing more is sent, but replies under way are still delivered."""
    halts: list[Halt] = []
    errors = 0

    def attempt(request: Request) -> Reply | None:
        nonlocal errors
        if halts:
            return None
        try:
            reply = send(request)
        except Halt as halt:
            halts.append(halt)
            return None
        errors = 0 if reply.served else errors + 1
        if errors >= MAX_ERRORS_IN_A_ROW:
            halts.append(Halt(f"stopped after {MAX_ERRORS_IN_A_ROW} errors in a row: {reply.failure}"))
        return reply

    pool = ThreadPoolExecutor(workers)
    try:
        for future in as_completed([pool.submit(attempt, request) for request in requests]):
            if reply := future.result():
                yield reply
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if halts:
        raise halts[0]
