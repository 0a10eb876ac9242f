"""What the user can choose about a run on the radio. Wires also take the profiles, the LEDs and `wait`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, cast

from firmware_bridge.events import Role
from firmware_bridge.notices import Notices
from firmware_bridge.protocols.base import DeviceProtocol
from firmware_bridge.protocols.catalogue import built_in_protocols
from firmware_bridge.protocols.fixed_layout import FixedLayoutBand

P = TypeVar("P", bound=DeviceProtocol)


@dataclass(frozen=True)
class RadioOptions:
    """The defaults suit a Pi's own adapter and the built-in devices."""

    profiles: Sequence[DeviceProtocol] = ()
    """Preferred to the built-in protocols."""
    leds: Mapping[str, int] = field(default_factory=dict)
    adapter: str | None = None
    wait: bool = False
    """Keep trying from the start. Without it, only a device that has once sent data is waited for."""
    acquire_notify: bool = False
    """Take notifications from a socket and not from D-Bus, which cures doubled packets on some systems."""
    scan_s: float = 10.0

    def protocols(self, role: Role | None = None) -> list[DeviceProtocol]:
        return [
            protocol
            for protocol in (*self.profiles, *built_in_protocols())
            if role in (None, protocol.role) and protocol.service_uuid
        ]

    def with_leds(self, protocol: P, notices: Notices) -> P:
        if self.leds and isinstance(protocol, FixedLayoutBand):
            return cast(P, protocol.with_leds(self.leds))
        if self.leds and protocol.role is Role.BAND:
            notices.problem(f"--led does not apply: {protocol.name} sets its own LEDs")
        return protocol
