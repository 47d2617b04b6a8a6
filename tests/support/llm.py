"""A loopback stand-in for Claude (direct and batches), Ollama and an OpenAI-compatible server.

It rejects what the real services are documented to reject, and labels by keywords unless `respond` is replaced.
"""

import json
import re
import threading
from datetime import UTC, datetime

from tests.support.server import Reply, StandIn

_GOOD = re.compile(r"beats|raises|wins|rall(y|ies)|upgrade|partnership|approv", re.IGNORECASE)
_BAD = re.compile(r"misses|cuts|loses|recalls|downgrade|probe", re.IGNORECASE)
_UNSUPPORTED_IN_SCHEMA = ("minimum", "maximum", "maxLength", "minLength", "maxItems")


def keyword_label(headline, labels):
    direction = "positive" if _GOOD.search(headline) else "negative" if _BAD.search(headline) else "neutral"
    return next((label for label in labels if label.startswith(direction)), labels[-1])


def reply_text(items, labels, label=keyword_label):
    answers = [{"id": item["id"], "reason": "keyword", "label": label(item["headline"], labels)} for item in items]
    return json.dumps({"addressed": False, "answers": answers[::-1]})


class LanguageModels(StandIn):
    """`with LanguageModels() as models:` then set `models.environment()`.

    `respond(items, labels)` gives the reply's text, (text, stop reason), or a Reply to send as it is.
    """

    def __init__(self, count_tokens=lambda text: len(text) // 4):
        super().__init__()
        self.respond = reply_text
        self.count_tokens = count_tokens
        self.bodies = []  # of every request that was answered, batched ones included
        self.usages = []
        self.batches = {}
        self.hold_batches = False
        self.lose_confirmation = False
        self.polled = threading.Event()
        self._cached = set()
        self.headers = {"Content-Type": "application/json"}
        self.route("/v1/messages", self._direct)
        self.route("/v1/messages/batches", self._batches)
        self.route(r"/v1/messages/batches/(\w+)", self._poll)
        self.route(r"/results/(\w+)", lambda request: "\n".join(self.batches[request.groups[0]]["results"]))
        self.route("/api/chat", self._ollama)
        self.route("/v1/chat/completions", self._openai)

    def environment(self):
        return super().environment() | {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "stand-in",
            "OLLAMA_HOST": self.url,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "stand-in",
        }

    @property
    def asked(self):
        """The items of each request."""
        return [json.loads(body["messages"][-1]["content"]) for body in self.bodies]

    def _answer(self, body, schema):
        self.bodies.append(body)
        labels = schema["properties"]["answers"]["items"]["properties"]["label"]["enum"]
        answer = self.respond(json.loads(body["messages"][-1]["content"]), labels)
        return (answer, None) if isinstance(answer, str | Reply) else answer

    def _direct(self, request):
        return self._message(request.body) if request.headers.get("authorization") == "Bearer stand-in" else error(401)

    def _message(self, body):
        schema = body["output_config"]["format"]["schema"]
        unsupported = any(word in json.dumps(schema) for word in _UNSUPPORTED_IN_SCHEMA)
        if unsupported or {"temperature", "top_p", "top_k"} & body.keys() or body["messages"][-1]["role"] != "user":
            return error(400)
        text, stop = self._answer(body, schema)
        if isinstance(text, Reply):
            return text
        prefix = body["system"][0]["text"] + json.dumps(schema)
        usage = {
            "input_tokens": self.count_tokens(body["messages"][0]["content"]),
            "output_tokens": self.count_tokens(text),
        }
        use = "cache_read_input_tokens" if prefix in self._cached else "cache_creation_input_tokens"
        use = use if "cache_control" in body["system"][0] else "input_tokens"
        usage[use] = usage.get(use, 0) + self.count_tokens(prefix)
        self._cached.add(prefix)
        self.usages.append(usage)
        content = [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "text", "text": text}]
        head = {"id": "msg", "type": "message", "role": "assistant", "model": body["model"]}
        return head | {"content": content, "stop_reason": stop or "end_turn", "usage": usage}

    def _batches(self, request):
        if request.body is None:
            return {"data": [self._describe(name) for name in reversed(self.batches)], "has_more": False}
        ids = [entry["custom_id"] for entry in request.body["requests"]]
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in ids):
            return error(400)
        results = [json.dumps(self._result(entry)) for entry in reversed(request.body["requests"])]
        name = f"msgbatch_{len(self.batches)}"
        self.batches[name] = {"results": results, "created_at": datetime.now(UTC).isoformat()}
        return error(502) if self.lose_confirmation else self._describe(name)

    def _result(self, entry):
        message = self._message(entry["params"])
        if isinstance(message, Reply):
            result = {"type": "errored", "error": message.body} if message.body else {"type": "expired"}
        else:
            result = {"type": "succeeded", "message": message}
        return {"custom_id": entry["custom_id"], "result": result}

    def _poll(self, request):
        self.polled.set()
        return self._describe(request.groups[0]) if request.groups[0] in self.batches else error(404)

    def _describe(self, name):
        batch, ended = self.batches[name], not self.hold_batches
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": name,
            "type": "message_batch",
            "created_at": batch["created_at"],
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts | {"succeeded" if ended else "processing": len(batch["results"])},
            "results_url": f"{self.url}/results/{name}" if ended else None,
        }

    def _ollama(self, request):
        text, stop = self._answer(request.body, request.body["format"])
        if isinstance(text, Reply):
            return text
        read = min(
            self._prompt_tokens(request), request.body["options"]["num_ctx"]
        )  # an old server, which cuts silently
        return {
            "message": {"content": text},
            "done_reason": stop or "stop",
            "prompt_eval_count": read,
            "eval_count": 20,
        }

    def _openai(self, request):
        if request.body["max_tokens"] == 1:
            return {"usage": {"prompt_tokens": self._prompt_tokens(request)}}
        text, stop = self._answer(request.body, request.body["response_format"]["json_schema"]["schema"])
        if isinstance(text, Reply):
            return text
        usage = {"prompt_tokens": self._prompt_tokens(request), "completion_tokens": 20}
        return {"choices": [{"message": {"content": text}, "finish_reason": stop or "stop"}], "usage": usage}

    def _prompt_tokens(self, request):
        return sum(self.count_tokens(message["content"]) for message in request.body["messages"])


def error(status):
    body = {"type": "error", "error": {"type": "api_error", "message": f"status {status}"}}
    return Reply(body, status, {"x-should-retry": "false"})
