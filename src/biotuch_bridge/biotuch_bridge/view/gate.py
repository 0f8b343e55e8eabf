"""A relay in front of a web server, which turns away the pages of other sites.

A browser lets any page open a WebSocket to this machine, and only names that page in the Origin header.
"""

import http.client
import io
import ipaddress
import re
import socket
import socketserver
import threading
from contextlib import suppress

Address = tuple[str, int]
SCENE_PATH = "/index.html"
"""Viser's page, and its WebSocket."""
_LOCAL_PAGE = re.compile(r"https?://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_END_OF_HEAD = b"\r\n\r\n"
_FORBIDDEN = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_LONGEST_HEAD_BYTES = 1 << 16
_READ_BYTES = 1 << 18
_HEAD_TIMEOUT_S = 10.0
_STOP_POLL_S = 0.1


class Gate(socketserver.ThreadingTCPServer):
    """Listens at `address` from when it is made, and relays to the server at `behind` until it is stopped.

    With a `front` server, `behind` gets only `SCENE_PATH`. Away from loopback, no page is turned away.
    """

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, address: Address, behind: Address, front: Address | None = None) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.behind, self.front = behind, front or behind
        self.is_private = ipaddress.ip_address(address[0]).is_loopback
        super().__init__(address, _Visit)
        threading.Thread(target=self.serve_forever, args=(_STOP_POLL_S,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class _Visit(socketserver.BaseRequestHandler):
    """One connection. It carries one request, since the server behind then closes it or makes it a WebSocket."""

    server: Gate

    def handle(self) -> None:
        browser = self.request
        with suppress(OSError, http.client.HTTPException):
            head = _read_head(browser)
            if self.server.is_private and not _is_from_this_machine(head):
                browser.sendall(_FORBIDDEN)
                return
            is_for_scene = head.startswith(f"GET {SCENE_PATH}".encode())
            with socket.create_connection(self.server.behind if is_for_scene else self.server.front) as server:
                server.sendall(head)
                upstream = threading.Thread(target=_relay, args=(browser, server), daemon=True)
                upstream.start()
                _relay(server, browser)
                upstream.join()


def _read_head(browser: socket.socket) -> bytes:
    """The request's first bytes, which hold all of its headers."""
    browser.settimeout(_HEAD_TIMEOUT_S)
    head = b""
    while _END_OF_HEAD not in head:
        more = browser.recv(_LONGEST_HEAD_BYTES)
        if not more or len(head) > _LONGEST_HEAD_BYTES:
            raise ConnectionError("the request's headers have no end")
        head += more
    browser.settimeout(None)
    return head


def _is_from_this_machine(head: bytes) -> bool:
    """Whether one of this machine's pages made the request, or no page did."""
    _request_line, _, headers = head.partition(b"\r\n")
    origins = http.client.parse_headers(io.BytesIO(headers)).get_all("Origin", [])
    return all(_LOCAL_PAGE.fullmatch(origin) for origin in origins)


def _relay(source: socket.socket, sink: socket.socket) -> None:
    """Copy bytes until either end closes, and then end the other direction too."""
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        while data := source.recv(_READ_BYTES):
            sink.sendall(data)
    for end in (source, sink):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
