"""Test games, a scripted agent, and a loopback proxy server that injects faults."""

import http.client
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from arc_explorer.session import AgentDone
from game import Action

KEY = "secret-key-0123456789"
WALK, MAZE, ANIMATED_GAME, CRASHING_GAME = "walk-0001", "maze-0002", "film-0003", "boom-0004"
FLAKY_GAME = "slip-0005"
WINNING_ACTIONS = [4] * 12
"""The action ids that win Walk."""
GAME_SOURCE = Path(__file__).with_name("small_games.py").read_text()


def write_game(root, game_id=WALK, source=GAME_SOURCE, *, path=None, file_name=None, **metadata):
    """Write a game in ``root / path``, by default ``<name>/<version>``. Return the directory."""
    directory = Path(root, path or game_id.replace("-", "/", 1))
    directory.mkdir(parents=True)
    file_name = file_name or f"{metadata.get('class_name', game_id[:4]).lower()}.py"
    (directory / file_name).write_text(source)
    (directory / "metadata.json").write_text(json.dumps({"game_id": game_id, **metadata}))
    return directory


class ScriptedAgent:
    """Plays ``actions``, which are Actions or ids, and appends each observation to ``seen``."""

    def __init__(self, actions):
        self.actions = iter(actions)
        self.seen = []

    def act(self, observation):
        self.seen.append(observation)
        action = next(self.actions, None)
        if action is None:
            raise AgentDone
        return action if isinstance(action, Action) else Action(action)


@contextmanager
def run_server(server):
    """Run ``server`` in a thread for the duration of the block, and yield its URL."""
    thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


@dataclass
class Reply:
    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)

    def parse_json(self):
        return json.loads(self.body)


@dataclass
class Request:
    path: str
    body: object
    headers: dict
    upstream: str | None

    @property
    def command(self):
        """The action name, or None for the opening RESET and for other requests."""
        is_command = self.path.startswith("/api/cmd/") and "guid" in self.body
        return self.path.rpartition("/")[2] if is_command else None

    def forward_upstream(self):
        connection = http.client.HTTPConnection(urlsplit(self.upstream).netloc, timeout=30)
        headers = {"X-API-Key": self.headers["X-API-Key"], "Content-Type": "application/json"}
        body = None if self.body is None else json.dumps(self.body)
        connection.request("POST" if body else "GET", self.path, body, headers)
        response = connection.getresponse()
        reply = Reply(response.status, response.read())
        connection.close()
        return reply


def lose_reply(request):
    request.forward_upstream()


def lose_request(request):
    return None


class Proxy(ThreadingHTTPServer):
    """Responds with ``self.handle(request)``: a Reply, or None to close the connection."""

    request_queue_size = 128

    def __init__(self, upstream=None, handle=Request.forward_upstream, port=0):
        super().__init__(("127.0.0.1", port), _RequestHandler)
        self.upstream, self.handle = upstream, handle
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []

    @property
    def commands(self):
        return [request.command for request in self.requests if request.command]

    def inject_faults(self, faults):
        """Handle command ``n`` after the opening RESET, counting from 1, with ``faults[n]``."""

        def handle_request(request):
            fault = faults.get(len(self.commands)) if request.command else None
            return (fault or Request.forward_upstream)(request)

        self.handle = handle_request

    def handle_error(self, request, client_address):
        """Ignore errors, since clients disconnect intentionally in some tests."""


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw) if raw else None
        path = urlsplit(self.path).path  # the target is a full URL if this is HTTP_PROXY
        request = Request(path, body, dict(self.headers), self.server.upstream)
        self.server.requests.append(request)
        if reply := self.server.handle(request):
            data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(data)} | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass
