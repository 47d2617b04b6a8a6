"""A polite HTTP client: paced, limited in size and time, and quick to stop when a service refuses."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Self
from urllib.parse import urlsplit

import httpx

from newsvane import __version__
from newsvane.core.errors import InputError, NewsvaneError

MAX_REPLY_BYTES = 20_000_000
LONGEST_WAIT = 120.0  # seconds; a longer Retry-After ends this run's requests to the service
WORKERS = 4
_BACKOFF = 1.0  # seconds before a retry when the service names no wait
_RETRIED = (429, 500, 502, 503, 504)
_ABOUT_ONE_ITEM = (400, 404, 410, 422)  # these say nothing about the service's willingness to answer
_BASE_ADDRESS = re.compile(r"https?://(?:[^\s/?#\[\]]+|\[[\da-f:]+\](?::\d+)?)(?:/[^\s?#]*)?", re.IGNORECASE)


_trusted_certificates = cache(httpx.create_ssl_context)  # loading them takes longer than a request


class FetchError(NewsvaneError):
    """A request gave no usable answer. The message holds no address, key or reply text, so it can be stored."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Service:
    """An outside service and how gently it must be treated."""

    name: str
    """Gives the variables `NEWSVANE_<NAME>_URL` and `NEWSVANE_<NAME>_PACE`, and the key in the settings."""
    url: str
    pace: float
    """Requests a second."""
    retries: int = 1
    patience: int = 8
    """Failures in a row after which nothing more is asked."""
    fatal: tuple[int, ...] = ()
    """Statuses that end the requests at once, because any more would prolong a block."""
    follow_redirects: bool = False
    """Off wherever a key is sent, since a redirect would carry it to another host."""

    def address(self, path: str) -> str:
        """The address of a path. An override may name the host alone or end with the start of the path."""
        variable = f"NEWSVANE_{self.name.upper()}_URL"
        given = os.environ.get(variable, "").strip()
        if given and not _BASE_ADDRESS.fullmatch(given):
            raise InputError(f"{variable} must start with http:// or https:// and have no query.")
        base = (given or self.url).rstrip("/")
        ends = [end for end in range(len(path), 0, -1) if path[end : end + 1] in ("", "/")]
        return base + path[next((end for end in ends if urlsplit(base).path.endswith(path[:end])), 0) :]


@dataclass(frozen=True)
class Network:
    """A user's say in how services are called. The environment overrides it."""

    pace: Mapping[str, float] = field(default_factory=dict)
    """Requests a second by service name; 0 is no pacing."""
    timeout: float = 15.0
    """Seconds of silence after which a connection counts as hung."""


class Client:
    """One service's connection, which threads can share."""

    def __init__(
        self, service: Service, network: Network | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        network = network or Network()
        pace = _number_from_environment("NEWSVANE_PACE", network.pace.get(service.name, service.pace))
        pace = _number_from_environment(f"NEWSVANE_{service.name.upper()}_PACE", pace)
        service.address("")  # a bad override is refused before anything is asked
        self.service = service
        self._interval = 1 / pace if pace else 0.0
        self._timeout = _number_from_environment("NEWSVANE_TIMEOUT", network.timeout) or network.timeout
        self._http = httpx.Client(
            headers={"User-Agent": f"Mozilla/5.0 (compatible; newsvane/{__version__})", **(headers or {})},
            timeout=self._timeout,
            follow_redirects=service.follow_redirects,
            verify=_trusted_certificates(),
        )
        self._turn = threading.Lock()
        self._last_request = self._paused_until = float("-inf")
        self._failures = 0
        self._stopped = threading.Event()
        self._why_stopped = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop("the run ended")
        self._http.close()

    def get(self, path: str, params: Mapping[str, Any] | None = None, limit: int = MAX_REPLY_BYTES) -> bytes:
        """The body of a successful reply, at most `limit` bytes once unpacked. Raises FetchError otherwise."""
        return self.read(bytes, path, params, limit)

    def read[Result](
        self,
        parse: Callable[[bytes], Result],
        path: str,
        params: Mapping[str, Any] | None = None,
        limit: int = MAX_REPLY_BYTES,
    ) -> Result:
        """Fetch and parse. A reply that `parse` cannot make sense of, such as a consent page, is a FetchError."""
        try:
            body = self._download(self.service.address(path), params, limit)
            try:
                result = parse(body)
            except ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError:
                raise FetchError("the reply was not in the service's format") from None
        except FetchError as error:
            self._count_failure(error)
            raise
        self._failures = 0
        return result

    def _download(self, url: str, params: Mapping[str, Any] | None, limit: int) -> bytes:
        retries = self.service.retries
        while True:
            self._wait_for_turn()
            try:
                with self._http.stream("GET", url, params=params) as reply:
                    if reply.status_code == 200:
                        return self._body(reply, limit)
            except httpx.TimeoutException:
                raise FetchError(f"no answer in {self._timeout:g} s") from None
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                # Only the kind of error is kept: its text can quote a key.
                raise FetchError(f"connection failed ({type(error).__name__})") from None
            if reply.status_code in self.service.fatal:
                self._stop(f"the service refused (HTTP {reply.status_code})")
            if reply.status_code in _RETRIED:
                self._pause(_retry_after(reply))
            if reply.status_code not in _RETRIED or retries == 0 or self._stopped.is_set():
                raise FetchError(f"HTTP {reply.status_code}", reply.status_code)
            retries -= 1

    def _body(self, reply: httpx.Response, limit: int) -> bytes:
        deadline = time.monotonic() + 4 * self._timeout
        body = bytearray()
        for chunk in reply.iter_bytes():
            body += chunk
            if len(body) > limit:
                raise FetchError(f"the reply is over the limit of {limit / 1e6:g} MB", reply.status_code)
            if time.monotonic() > deadline:
                raise FetchError(f"the reply was still arriving after {4 * self._timeout:g} s")
        return bytes(body)

    def _wait_for_turn(self) -> None:
        with self._turn:
            while (wait := max(self._last_request + self._interval, self._paused_until) - time.monotonic()) > 0:
                if self._stopped.wait(wait):
                    break
            if self._stopped.is_set():
                raise FetchError(f"not asked: {self._why_stopped}")
            self._last_request = time.monotonic()

    def _pause(self, seconds: float) -> None:
        if seconds > LONGEST_WAIT:
            self._stop(f"the service asked for a pause of {seconds:.0f} s")
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def _count_failure(self, error: FetchError) -> None:
        if error.status not in (200, *_ABOUT_ONE_ITEM):
            self._failures += 1
            if self._failures >= self.service.patience:
                self._stop(f"the service kept failing ({error})")

    def _stop(self, why: str) -> None:
        self._why_stopped = self._why_stopped or why
        self._stopped.set()


@contextmanager
def fetching[Item, Result](
    fetch: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Iterator[Result | FetchError]]:
    """Start fetching every item on a few threads; yields the results in order, a FetchError for each failure."""

    def attempt(item: Item) -> Result | FetchError:
        try:
            return fetch(item)
        except FetchError as error:
            return error

    pool = ThreadPoolExecutor(WORKERS)
    try:
        yield pool.map(attempt, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def key_from_environment(variable: str, purpose: str) -> str:
    """A key, which is only ever read from the environment."""
    key = os.environ.get(variable, "").strip()
    if not key or not key.isascii():
        raise InputError(f"{purpose} needs its key in the environment variable {variable}.")
    return key


def _retry_after(reply: httpx.Response) -> float:
    asked = reply.headers.get("Retry-After", "").strip()
    try:
        return (
            float(asked) if asked[:1].isdigit() else (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds()
        )
    except ValueError, TypeError:
        return _BACKOFF


def _number_from_environment(variable: str, default: float) -> float:
    given = os.environ.get(variable)
    if not given:
        return default
    if not given.replace(".", "", 1).isdecimal():
        raise InputError(f"{variable} must be a number, 0 or more, not {given!r}.")
    return float(given)
