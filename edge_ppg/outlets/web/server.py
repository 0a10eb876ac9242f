"""Serves the page's files and the feed. Each connection has a thread, and none touches the monitor."""

import socket
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from edge_ppg.outlets.web.access import Address, Gate, new_token
from edge_ppg.outlets.web.feed import Feed
from edge_ppg.outlets.web.messages import line

MOST_VIEWERS = 16
MOST_IN_ONE_BROWSER = 5
"""A browser opens six connections to a server. With all six on the feed, another page would never load."""
MOST_UNANSWERED = 32
_HEARTBEAT_S = 1.2  # just over a reading's period, so that it is sent only when readings stop
_PATIENCE_S = 10
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class PageServer(ThreadingTCPServer):
    """Unlike `HTTPServer` it looks up no name on starting, which takes seconds without internet."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = MOST_UNANSWERED

    def __init__(self, address: Address, feed: Feed) -> None:
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        self.feed = feed
        self.gate = Gate(address.host, new_token())
        """Admits nobody until it is replaced."""
        self.files = {f"/{path.name}": path for path in _PAGE.iterdir() if path.suffix in _TYPES}
        self.files["/"] = self.files.pop("/index.html")
        self._viewers: dict[socket.socket, str | None] = {}
        self._unanswered: list[socket.socket] = []
        self._changed = threading.Condition()
        super().__init__(address, _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        """The oldest makes way, so that connections which say nothing cannot keep a viewer out."""
        with self._changed:
            self._unanswered.append(request)
            if len(self._unanswered) > MOST_UNANSWERED:
                with suppress(OSError):
                    self._unanswered.pop(0).shutdown(socket.SHUT_RDWR)
        super().process_request(request, client_address)

    def admit_viewer(self, request: socket.socket, browser: str | None) -> bool:
        with self._changed:
            in_browser = list(self._viewers.values()).count(browser) if browser else 0
            if (
                len(self._viewers) >= MOST_VIEWERS
                or in_browser >= MOST_IN_ONE_BROWSER
                or request not in self._unanswered
            ):
                return False
            self._unanswered.remove(request)
            self._viewers[request] = browser
            return True

    def shutdown_request(self, request: Any) -> None:
        with self._changed:
            self._viewers.pop(request, None)
            if request in self._unanswered:
                self._unanswered.remove(request)
            self._changed.notify_all()
        super().shutdown_request(request)

    def wait_until_unwatched(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._viewers, timeout_s)


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = _PATIENCE_S
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):  # the viewer left
            super().handle()

    def do_GET(self) -> None:
        gate, path = self.server.gate, self.path.partition("?")[0]
        if not gate.is_addressed_here(self.headers):
            self._answer(HTTPStatus.FORBIDDEN, b"Open the link that edge-ppg gave, with its host name.\n")
        elif file := self.server.files.get(path):  # these hold no data, so they need no token
            self._answer(HTTPStatus.OK, file.read_bytes(), _TYPES[file.suffix])
        elif path != "/feed":
            self._answer(HTTPStatus.NOT_FOUND, b"Not found.\n")
        elif not gate.may_read(self.headers):
            self._answer(HTTPStatus.FORBIDDEN, b"Open the whole link that edge-ppg gave.\n")
        elif not self.server.admit_viewer(self.connection, self._browser()):
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"Too many viewers.\n")
        else:
            self._send_feed()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def version_string(self) -> str:
        return "edge-ppg"

    def _browser(self) -> str | None:
        agent = self.headers["User-Agent"]
        return agent and f"{self.client_address[0]} {agent}"

    def _answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": f"{content_type}; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _send_feed(self) -> None:
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # or a phone that walks away holds its place for 15 minutes
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * _PATIENCE_S)
        self._answer(HTTPStatus.OK, line(), "application/x-ndjson")
        feed, seen, has_ended = self.server.feed, 0, False
        while not has_ended:
            has_ended = feed.has_ended
            seen, lines = feed.after(seen, _HEARTBEAT_S)
            self.wfile.write(b"".join(lines) or line())
        self.wfile.write(line(ended=True, failure=feed.failure))
