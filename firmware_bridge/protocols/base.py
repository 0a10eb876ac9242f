"""What every device protocol provides, and what its decoder gives back."""

import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from firmware_bridge.events import Role


def sig_uuid(number: int) -> str:
    """The full form of a 16-bit UUID assigned by the Bluetooth SIG."""
    return f"{number:08x}-0000-1000-8000-00805f9b34fb"


BATTERY_LEVEL_UUID = sig_uuid(0x2A19)
SERIAL_STREAM = "serial"
"""Stands for the characteristic of what passes through a port."""
AMBIENT = "ambient"


def is_led(channel: str) -> bool:
    return channel != AMBIENT and not channel.startswith("acc")


class Fault(StrEnum):
    """Why a packet gave nothing."""

    TRUNCATED = "truncated"
    REPEATED = "repeated"
    UNKNOWN = "unknown"
    MALFORMED = "malformed"


class BadPacketError(Exception):
    """The only exception that a decoder raises."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


class Frame(NamedTuple):
    """The samples of one packet. They stay packed, to be unpacked with a whole second's in one call."""

    arrival_s: float
    sample_count: int
    records: bytes
    counter: int | None = None
    stamp_s: float | None = None
    """When the last sample was taken, by the band's own clock."""


Values = dict[str, float | None]
"""Slow measurements, such as `spo2_pct`. None where the device says that it has no valid value."""

Decoded = Sequence[Frame | Values | Fault]
"""A fault is given, and not raised, where a piece of a stream may hold good packets beside it."""

Decoder = Callable[[str, bytes, float], Decoded]
"""Takes a characteristic, a packet and its arrival time in seconds. One serves one connection."""


class Gatt(typing.Protocol):
    """The part of a connection that a protocol drives."""

    @property
    def mtu(self) -> int: ...

    async def write(self, characteristic: str, data: bytes) -> None: ...

    async def next_reply(self) -> bytes:
        """The next notification from the protocol's `reply_uuid`."""


class DeviceProtocol(ABC):
    """How to recognise, start and decode one kind of device."""

    name: str
    role: Role
    service_uuid: str
    notify_uuids: tuple[str, ...]
    reply_uuid: str | None = None
    advertised_name: str | None = None
    needs_pairing = False
    silence_limit_s: float
    """How long the device may send nothing useful before the link is taken for dead."""
    repeat_start_s: float | None = None
    """For a device that stops by itself unless it is started again."""
    profile_text: str | None = None

    @abstractmethod
    def new_decoder(self) -> Decoder: ...

    async def set_up(self, gatt: Gatt) -> None:  # noqa: B027 - most devices need none
        """Slow preparation that a device remembers, and that is skipped after a connection that worked."""

    async def start(self, gatt: Gatt) -> None:  # noqa: B027 - some send as soon as they are subscribed to
        """Make the device send."""

    async def stop(self, gatt: Gatt) -> None:  # noqa: B027
        """Let the device rest."""


class BandProtocol(DeviceProtocol):
    """A device that sends raw samples."""

    role = Role.BAND
    silence_limit_s = 5.0
    rate_hz: float
    """Nominal: the real rate is measured."""
    channels: tuple[str, ...]
    extras: tuple[str, ...] = ()
    """Further columns, after the channels, that are converted but not analysed."""
    counter_modulus: int | None = None
    full_scale: float | None = None
    """The highest value that an LED's channel can take, where that is known."""
    calibration: str | None = None
    """The name of the published SpO2 curve that its sensor is known to follow."""

    @abstractmethod
    def unpack(self, records: bytes) -> np.ndarray:
        """The joined records of any frames, as one row per sample."""
