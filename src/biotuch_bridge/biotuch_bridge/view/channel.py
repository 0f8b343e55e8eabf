"""Serves the live page, sends it what to show, and takes its commands."""

import json
import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from biotuch_bridge.view.gate import Address
from biotuch_bridge.view.server import secret_loopback_host

_FOLDER = Path(__file__).parents[1] / "templates"
_FILES = {
    "/": ("live.html", "text/html"),
    "/live.css": ("live.css", "text/css"),
    "/live.js": ("live.js", "text/javascript"),
}
_LONGEST_COMMAND_BYTES = 1 << 16
_LOOK_S = 0.05
"""While a page waits for news, how often its commands are looked for."""
_QUIET = logging.Logger("websockets", logging.CRITICAL)
"""It would call each plain request a failed handshake."""


class Channel:
    """What is shown is a set of named parts. A page asks for those that have changed, whenever it is ready for more.

    So a slow or frozen browser costs nothing. The part `picture` is a JPEG, and the others are JSON.
    """

    def __init__(self, on_command: Callable[[Mapping[str, Any]], None]) -> None:
        """`on_command` is called from other threads."""
        self._on_command = on_command
        self._parts: dict[str, Any] = {}
        self._changed = threading.Condition()
        self._pages: set[ServerConnection] = set()
        self._server = serve(
            self._talk,
            secret_loopback_host(),
            0,
            process_request=_serve_file,
            compression=None,
            max_size=_LONGEST_COMMAND_BYTES,
            logger=_QUIET,
        )
        self.address: Address = self._server.socket.getsockname()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    @property
    def page_count(self) -> int:
        return len(self._pages)

    def show(self, **parts: Any) -> None:
        with self._changed:
            self._parts = self._parts | parts
            self._changed.notify_all()

    def clear(self) -> None:
        """Forgets what was shown, so that the next page gets nothing old."""
        with self._changed:
            self._parts = {}

    def stop(self) -> None:
        self._server.shutdown()

    def _talk(self, page: ServerConnection) -> None:
        self._pages.add(page)
        sent: dict[str, Any] = {}
        try:
            with suppress(ConnectionClosed, ValueError, RecursionError):
                while True:
                    sent = self._send_changes(page, sent)
                    while not self._take(page.recv()):
                        pass
        finally:
            self._pages.discard(page)

    def _send_changes(self, page: ServerConnection, sent: dict[str, Any]) -> dict[str, Any]:
        """Waits until there are some. Returns all that the page has then."""
        while (parts := self._parts_other_than(sent)) is None:
            with suppress(TimeoutError):
                self._take(page.recv(timeout=0))
        changes = {name: part for name, part in parts.items() if name not in sent or sent[name] != part}
        if picture := changes.pop("picture", None):
            page.send(picture)
        page.send(json.dumps(changes))
        return parts

    def _parts_other_than(self, sent: dict[str, Any]) -> dict[str, Any] | None:
        with self._changed:
            return self._parts if self._changed.wait_for(lambda: self._parts != sent, _LOOK_S) else None

    def _take(self, text: str | bytes) -> bool:
        """Whether the message asks for more. Any other is a command."""
        message = json.loads(text)
        if isinstance(message, dict):
            self._on_command(message)
        return bool(message == "more")


def _serve_file(connection: ServerConnection, request: Request) -> Response | None:
    if request.headers.get("Upgrade", "").lower() == "websocket":
        return None
    if (path := request.path.partition("?")[0]) not in _FILES:
        return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.")
    name, kind = _FILES[path]
    response = connection.respond(HTTPStatus.OK, (_FOLDER / name).read_text("utf-8"))
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = f"{kind}; charset=utf-8"
    response.headers["Cache-Control"] = "no-cache"
    response.headers["X-Frame-Options"] = "DENY"  # or another site could lay its own buttons over ours
    return response
