"""A loopback HTTP server for stand-ins of outside services."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    path: str
    query: dict
    headers: dict  # names in lower case
    at: float
    body: object = None  # the JSON of a POST
    groups: tuple = ()


@dataclass
class Reply:
    body: bytes | str | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hang: bool = False  # say nothing until the server stops


class StandIn:
    """`with StandIn() as server: server.route(r"/path/(\\w+)", handler)`; a handler returns a Reply or a body."""

    def __init__(self):
        self.routes = []
        self.requests = []
        self.headers = {}  # sent with every reply
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def route(self, pattern, handler):
        """Serve the paths that match `pattern` in full. Later routes win."""
        self.routes.insert(0, (re.compile(pattern), handler))

    def environment(self, *services):
        """The variables that point the named services here, with no pacing."""
        addresses = {f"NEWSVANE_{service.upper()}_URL": self.url for service in services}
        return addresses | {"NEWSVANE_PACE": "0", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

    def answer(self, request):
        self.requests.append(request)
        for pattern, handler in self.routes:
            if match := pattern.fullmatch(request.path):
                request.groups = match.groups()
                reply = handler(request)
                return reply if isinstance(reply, Reply) else Reply(reply)
        return Reply("no such route", 404)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        pass  # clients are killed and hang up on purpose


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        stand_in, address = self.server.stand_in, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        posted = json.loads(self.rfile.read(int(headers.get("content-length", 0))) or "null")
        reply = stand_in.answer(
            Request(unquote(address.path), dict(parse_qsl(address.query)), headers, time.monotonic(), posted)
        )
        if reply.hang:
            stand_in.closing.wait()
            return
        body = json.dumps(reply.body) if isinstance(reply.body, dict | list) else reply.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **stand_in.headers, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
