"""Where the live page listens, and who may read it."""

import hmac
import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass
from email.message import Message
from typing import NamedTuple

from edge_ppg.errors import InputError

DEFAULT_PORT = 8765
_THIS_MACHINE = ("127.0.0.1", "::1", "localhost")
_NAME = r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*"
_HOST_AND_PORT = re.compile(rf"(?:\[([0-9a-f:.]+)\]|({_NAME})?)(?::([0-9]{{1,5}}))?")


class Address(NamedTuple):
    host: str
    port: int

    @property
    def is_this_machine_only(self) -> bool:
        return self.host in _THIS_MACHINE

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str) -> Address:
    """HOST:PORT, or either alone. Without a host it is this machine only."""
    match = _HOST_AND_PORT.fullmatch(f":{text}" if text.isdigit() else text.lower())
    port = int(match[3] or DEFAULT_PORT) if match else 0
    if not match or port > 65535:
        raise InputError(f"--web-address: {text!r} is not HOST:PORT, such as 0.0.0.0:8765, [::]:8765 or 9000")
    return Address(match[1] or match[2] or _THIS_MACHINE[0], port)


def new_token() -> str:
    return secrets.token_hex(16)


def short_host_name() -> str:
    return socket.gethostname().lower().partition(".")[0]


@dataclass(frozen=True)
class Gate:
    """Judges a request by its headers."""

    host: str
    token: str | None

    def is_addressed_here(self, headers: Message) -> bool:
        """A site can point its own name at this machine, and would then count as the page's origin."""
        hosts = [host.lower() for host in headers.get_all("Host", [])]
        if len(hosts) != 1 or not (match := _HOST_AND_PORT.fullmatch(hosts[0])):
            return False
        origins = (None, f"http://{hosts[0]}", f"https://{hosts[0]}")
        return self._is_own_name(match[1] or match[2] or "") and headers["Origin"] in origins

    def may_read(self, headers: Message) -> bool:
        # Another site's image tag sends no Origin. It could not read, but would take a viewer's place.
        if headers["Sec-Fetch-Site"] not in (None, "same-origin", "none"):
            return False
        offered = str(headers["Authorization"]).encode(errors="replace")
        return self.token is None or hmac.compare_digest(offered, f"Bearer {self.token}".encode())

    def _is_own_name(self, name: str) -> bool:
        if name in _THIS_MACHINE:
            return True
        if self.token is None:
            return False
        try:
            ipaddress.ip_address(name)
        except ValueError:
            machine = short_host_name()
            return name in (self.host, socket.gethostname().lower(), machine, f"{machine}.local")
        return True
