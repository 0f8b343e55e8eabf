"""A viser server that is safe to show video of people on."""

import ipaddress
import secrets
import socket
from contextlib import suppress
from typing import Any

import rich
import viser
from biotuch_core.errors import BioTuchError

from biotuch_bridge.view.gate import Address, Gate

_LOOPBACK = ipaddress.IPv4Network("127.0.0.0/8")
_LAST_PORT = 65535


class PrivateServer(viser.ViserServer):
    """On loopback it refuses the pages of other sites, which a browser would otherwise let connect.

    Viser has no way to check where a connection comes from. So a `Gate` listens at the public address, and viser on a
    free port of one of the 16 million loopback addresses, drawn at random, which no page is told or could search for.
    """

    def __init__(self, host: str, port: int, front: Address | None = None) -> None:
        """If `port` is taken, the next free one is used. A `front` server's page stands in front of viser's."""
        address = _own_address(host)
        rich.reconfigure(quiet=True)  # viser's banners
        self._gate: Gate | None = None
        super().__init__(secret_loopback_host(), 0, "BioTUCH", verbose=False)
        self._gate = _open_gate(str(address), port, (super().get_host(), super().get_port()), front)
        self.url = f"http://{_name_in_url(address)}:{self.get_port()}"

    def get_host(self) -> str:
        return str(self._gate.server_address[0]) if self._gate else super().get_host()

    def get_port(self) -> int:
        return self._gate.server_address[1] if self._gate else super().get_port()

    def stop(self) -> None:
        if self._gate:
            self._gate.stop()
        super().stop()

    def request_share_url(self, verbose: bool = True) -> Any:
        """Refuses, since viser would open a public tunnel for any browser that asks."""
        return None


def secret_loopback_host() -> str:
    """Any address of the loopback network but its first and its last, which name no host."""
    return str(_own_address(str(_LOOPBACK[1 + secrets.randbelow(_LOOPBACK.num_addresses - 2)])))


def _open_gate(host: str, first_port: int, behind: Address, front: Address | None) -> Gate:
    for port in range(first_port, _LAST_PORT + 1):
        with suppress(OSError):
            return Gate((host, port), behind, front)
    raise BioTuchError(f"no port from {first_port} up is free on {host}: choose a lower viewer_port")


def _name_in_url(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> str:
    if address.is_unspecified:
        return socket.gethostname()
    return f"[{address}]" if address.version == 6 else str(address)


def _own_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """The address that `host` names. One that cannot be listened on is refused, since viser would hang on it."""
    try:
        with socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            return ipaddress.ip_address(trial.getsockname()[0])
    except (OSError, TypeError, UnicodeError):
        raise BioTuchError(f"viewer_host '{host}' is not an address of this machine: try 127.0.0.1") from None
