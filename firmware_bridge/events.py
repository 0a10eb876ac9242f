"""Everything that happens on a link, in the form in which it is both decoded and recorded."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

SERIAL_PREFIX, LSL_PREFIX = "serial:", "lsl:"


class Kind(StrEnum):
    """What an event's `data` holds. Recordings store these values, so none may change its meaning."""

    PACKET = "packet"
    """The bytes of a notification, of a value that was read, or that came through a port or a stream."""
    COMMAND = "command"
    """The bytes written to the device."""
    CONNECTED = "connected"
    """An `Identity`, as JSON."""
    DISCONNECTED = "disconnected"
    ABSENT = "absent"
    """Nothing. Sent each second while a band is away, so that its time goes on."""
    CLOCK = "clock"
    """Unix microseconds at `time_us` zero, in decimal. Sent first, and again when the wall clock jumps."""
    NOTICE = "notice"
    """A line for the user, in UTF-8."""
    PROBLEM = "problem"
    """Likewise, about something that is wrong."""
    CALIBRATION = "calibration"
    """The SpO2 curve that the run was given: a published one's name, or the text of a calibration file."""

    @property
    def is_frequent(self) -> bool:
        """Whether a full queue may drop such an event: the rest are few, and explain those around them."""
        return self in (Kind.PACKET, Kind.ABSENT)


class Event(NamedTuple):
    """`time_us` counts from the start of the run on the monotonic clock. `device` indexes its `Target`s."""

    time_us: int
    device: int
    kind: Kind
    characteristic: str = ""
    data: bytes = b""


class Role(StrEnum):
    """A band gives samples. A reference gives finished values to compare them with."""

    BAND = "band"
    REFERENCE = "reference"


@dataclass(frozen=True)
class Target:
    """A device that the user asked for: by its address or the start of its name, or with a wire's prefix."""

    selector: str
    role: Role = Role.BAND

    @property
    def is_wired(self) -> bool:
        return self.selector.startswith((SERIAL_PREFIX, LSL_PREFIX))

    def matches(self, name: str, address: str) -> bool:
        wanted = self.selector.casefold()
        return wanted == address.casefold() or name.casefold().startswith(wanted)


@dataclass(frozen=True)
class Identity:
    """The device that answered. `profile` is the text of a user's own profile, so replay needs no file."""

    name: str
    address: str
    protocol: str
    profile: str | None = None
    table: dict[str, Any] | None = None
    """Likewise the columns that were found, for a band that sends a table."""

    def to_json(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        return cls(**json.loads(data))
