"""Tells the user where the page is, without putting its token in a log."""

import fcntl
import logging
import os
import re
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

from edge_ppg.outlets.web.access import Address, new_token, short_host_name

_ALL_INTERFACES = ("0.0.0.0", "::")
_GET_INTERFACE_ADDRESS = 0x8915  # Linux's SIOCGIFADDR

log = logging.getLogger(__name__)


def link_path(address: Address) -> Path:
    return _state_folder() / f".web-link-{address.port}"


def hand_out_link(address: Address) -> str:
    """Return the token. The next run takes it from the same private file, so a phone's page goes on working.

    Only a terminal is shown the link, because anything else may be a log.
    """
    path = link_path(address)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(path, "a+", errors="replace", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        os.fchmod(file.fileno(), 0o600)
        file.seek(0)
        kept = re.search("#([0-9a-f]{32})$", file.readline())
        token = kept[1] if kept else new_token()
        file.truncate(0)
        links = _links(address, token)
        file.writelines(f"{link}\n" for link in links)
    if sys.stderr.isatty():
        sys.stderr.writelines(f"Live page: {link}\n" for link in links)
    else:
        log.info(
            "Live page on %s. Its link holds a token, so it is kept out of this log, in %s", address, path
        )
    return token


def _links(address: Address, token: str) -> list[str]:
    """After the #, the token is in no request line and no referrer."""
    is_everywhere = address.host in _ALL_INTERFACES
    hosts = [f"{short_host_name()}.local", *_network_addresses()] if is_everywhere else [address.host]
    return [f"http://{Address(host, address.port)}/#{token}" for host in hosts]


def _network_addresses() -> list[str]:
    """Not every phone can look up a .local name."""
    found = []
    with suppress(OSError), socket.socket() as unconnected:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # it has no IPv4 address
                answer = fcntl.ioctl(unconnected, _GET_INTERFACE_ADDRESS, struct.pack("40s", name.encode()))
                found.append(socket.inet_ntoa(answer[20:24]))
    return [host for host in found if not host.startswith("127.")]


def _state_folder() -> Path:
    if of_service := os.environ.get("STATE_DIRECTORY"):
        return Path(of_service.partition(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "edge-ppg")
