"""Errors that a user can act on. A bad packet is not one of them: it is counted and skipped."""

from firmware_bridge.text import printable


class BridgeError(Exception):
    """Base class. The message is one printable line that names the cause and, where there is one, the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class ProfileError(BridgeError, ValueError):
    """A profile file, or a setting for one, cannot be used as given."""


class LinkError(BridgeError):
    """A device cannot be reached or used until somebody does something."""


class SmallMtuError(LinkError):
    """The link cannot carry a whole packet."""

    def __init__(self, mtu: int) -> None:
        super().__init__(
            f"the link's MTU is {mtu}, too small for whole packets; restart the band, remove any ExchangeMTU "
            "limit from /etc/bluetooth/main.conf, or try another adapter"
        )
