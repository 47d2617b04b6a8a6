"""Ollama and OpenAI-compatible servers, with replies held to a schema and no silently shortened input."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from pydantic import PositiveFloat, PositiveInt

from newsvane.core.errors import InputError
from newsvane.labelers.llm.answers import reply_schema
from newsvane.labelers.llm.judge import Judge
from newsvane.labelers.llm.ledger import Ledger, Usage
from newsvane.labelers.llm.prompt import Prompt, load_prompt
from newsvane.labelers.llm.provider import FATAL_STATUSES, Halt, PerRequest, Reply, Workers, excerpt, in_parallel
from newsvane.labelers.llm.questions import Request
from newsvane.sources.http import MAX_REPLY_BYTES, key_from_environment

OLLAMA_PORT = 11434
_TOKENS_PER_ANSWER = 128
_TOO_LONG = "the request is longer than the model's context; raise the server's context and the option context=TOKENS"


def ollama(
    cache_dir: Path,
    model: str = "llama3.1:8b",
    prompt: str = "standard",
    masked: bool = False,
    risk_weighted: bool = False,
    url: str | None = None,
    context: PositiveInt = 4096,
    per_request: PerRequest = 1,
    workers: Workers = 2,
    timeout: PositiveFloat = 300.0,
) -> Judge:
    """A judge on Ollama's own route, the only one where the context can be set and cutting turned off."""
    policy = load_prompt(prompt, masked=masked, risk_weighted=risk_weighted)
    host = url or os.environ.get("OLLAMA_HOST") or "127.0.0.1"
    address = _address(host if "://" in host else f"http://{host}")
    if "://" not in host and ":" not in host.rpartition("]")[2]:
        address = address.copy_with(port=OLLAMA_PORT)
    return Judge(_Ollama(model, policy, address, context, workers, timeout), policy, ["ollama"], per_request, cache_dir)


def openai(
    cache_dir: Path,
    model: str,
    prompt: str = "standard",
    masked: bool = False,
    risk_weighted: bool = False,
    url: str | None = None,
    context: PositiveInt = 4096,
    per_request: PerRequest = 1,
    workers: Workers = 2,
    timeout: PositiveFloat = 300.0,
) -> Judge:
    """A judge on any server with `/chat/completions`. `context` states what the server was started with."""
    policy = load_prompt(prompt, masked=masked, risk_weighted=risk_weighted)
    url = url or os.environ.get("OPENAI_BASE_URL")
    if not url:
        raise InputError(
            f"openai:{model} needs its server's address: set OPENAI_BASE_URL, such as http://HOST:8080/v1."
        )
    address = _address(url)
    address = address.copy_with(path="/v1") if address.path == "/" else address
    headers = {}
    if os.environ.get("OPENAI_API_KEY"):
        headers["Authorization"] = f"Bearer {key_from_environment('OPENAI_API_KEY', f'openai:{model}')}"
    server = _OpenAI(model, policy, address, context, workers, timeout, headers)
    return Judge(server, policy, ["openai"], per_request, cache_dir)


def _address(url: str) -> httpx.URL:
    try:
        return httpx.URL(url)
    except httpx.InvalidURL as error:
        raise InputError(f"{url!r} is not a server's address: {error}") from None


@dataclass(frozen=True)
class _Server(ABC):
    model: str
    prompt: Prompt
    address: httpx.URL
    context: int
    workers: int
    timeout: float
    headers: dict[str, str] = field(default_factory=dict, repr=False)

    @abstractmethod
    def _exchange(self, client: httpx.Client, request: Request) -> Reply: ...

    def collect(self, ledger: Ledger) -> Iterator[Reply]:
        return iter(())

    def ask(self, requests: Sequence[Request], ledger: Ledger) -> Iterator[Reply]:
        with httpx.Client(base_url=self.address, headers=self.headers, timeout=self.timeout) as client:
            yield from in_parallel(partial(self._send, client), requests, self.workers)

    def _send(self, client: httpx.Client, request: Request) -> Reply:
        where = self.address.netloc.decode()
        try:
            return self._exchange(client, request)
        except httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol:
            raise Halt(f"no server answers at {where}. Start it, or set its address with the option url=.") from None
        except httpx.HTTPStatusError as error:
            status, failure = error.response.status_code, str(error)
            if status in FATAL_STATUSES:
                raise Halt(f"{where} cannot serve {self.model}: {failure}. Check the model, address and key.") from None
            return Reply(request.keys, failure=failure, served=status in (400, 413))
        except httpx.HTTPError as error:
            return Reply(request.keys, failure=f"no reply from {where} ({type(error).__name__})", served=False)
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            return Reply(request.keys, failure=f"the reply of {where} is not a chat reply", served=False)

    def _post(self, client: httpx.Client, path: str, message: str, **body: Any) -> Any:
        messages = [{"role": "system", "content": self.prompt.system}, {"role": "user", "content": message}]
        content = bytearray()
        with client.stream(
            "POST", path, json={"model": self.model, "messages": messages, "stream": False, **body}
        ) as reply:
            for chunk in reply.iter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise ValueError("reply too large")
        if not reply.is_success:
            detail = f"HTTP {reply.status_code} {excerpt(content.decode(errors='replace'))}"
            raise httpx.HTTPStatusError(detail, request=reply.request, response=reply)
        return json.loads(content)

    def _schema(self, request: Request) -> dict[str, Any]:
        return reply_schema(self.prompt.labels, len(request.keys))


def _max_tokens(request: Request) -> int:
    return _TOKENS_PER_ANSWER * (len(request.keys) + 1)


def _reply(request: Request, text: str | None, ending: str | None, read: int | None, written: int | None) -> Reply:
    failure = None if ending in ("stop", None) else f"the reply ended with {ending}"
    return Reply(request.keys, str(text or ""), failure, usage=Usage(int(read or 0), output_tokens=int(written or 0)))


class _Ollama(_Server):
    def _exchange(self, client: httpx.Client, request: Request) -> Reply:
        options = {"temperature": 0, "seed": 0, "num_ctx": self.context, "num_predict": _max_tokens(request)}
        flags = {"truncate": False, "shift": False, "think": False}
        body = self._post(client, "api/chat", request.message, format=self._schema(request), options=options, **flags)
        counts = body.get("prompt_eval_count"), body.get("eval_count")
        reply = _reply(request, body["message"]["content"], body.get("done_reason"), *counts)
        # Older servers ignore `truncate` and cut the input to fill the context.
        return replace(reply, failure=_TOO_LONG) if reply.usage.input_tokens >= self.context else reply


class _OpenAI(_Server):
    def _exchange(self, client: httpx.Client, request: Request) -> Reply:
        size = len((self.prompt.system + request.message).encode())
        if size / 3 + _max_tokens(request) > self.context:
            return Reply(request.keys, failure=_TOO_LONG)
        # The schema must be nested this deep: servers accept a flatter form and ignore it.
        schema = {"name": "labels", "strict": True, "schema": self._schema(request)}
        body = self._complete(
            client,
            request.message,
            _max_tokens(request),
            response_format={"type": "json_schema", "json_schema": schema},
        )
        choice, usage = body["choices"][0], body.get("usage") or {}
        ending = "refusal" if choice["message"].get("refusal") else choice.get("finish_reason")
        counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
        reply = _reply(request, choice["message"].get("content"), ending, *counts)
        return replace(reply, failure=_TOO_LONG) if self._was_cut(client, request, size, reply.usage) else reply

    def _was_cut(self, client: httpx.Client, request: Request, size: int, usage: Usage) -> bool:
        """This route can cut input without a word. The sign is a token count that more text does not raise."""
        read = usage.input_tokens
        # Contexts are multiples of 256 tokens, so only a count at one, or far too small, is worth a second request.
        if read < 255 or (read % 256 not in (0, 255) and read > size / 8):
            return False
        return bool(self._complete(client, request.message + " and" * 32, 1)["usage"]["prompt_tokens"] <= read)

    def _complete(self, client: httpx.Client, message: str, max_tokens: int, **body: Any) -> Any:
        return self._post(client, "chat/completions", message, temperature=0, max_tokens=max_tokens, **body)
