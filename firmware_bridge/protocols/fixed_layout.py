"""Bands whose packets are a header and then records of one size, as a profile describes them."""

import asyncio
import math
import re
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from firmware_bridge.errors import ProfileError
from firmware_bridge.protocols.base import BadPacketError, BandProtocol, Decoder, Fault, Frame, Gatt, Values
from firmware_bridge.protocols.layout import ByteOrder, Field, RecordLayout

CLOCK_PLACEHOLDERS = {"unix_s": (1, 4), "unix_ms": (1000, 8)}  # ticks per second, and bytes
_REMEMBERED_PACKETS = 4

Command = float | tuple[int | str, ...]
"""Seconds to wait, or bytes and the names of placeholders to write."""


@dataclass(frozen=True)
class PacketLayout:
    """One type of packet that holds samples."""

    match: re.Pattern[bytes]
    records_at: int
    records: int | Field | None
    """How many records it holds, or the field that says so. None is as many as fit."""
    counter: Field | None
    stamp: Field | None
    values: Mapping[str, Field]


@dataclass(kw_only=True)
class FixedLayoutBand(BandProtocol):
    """The protocol that a profile file describes."""

    name: str
    advertised_name: str | None
    needs_pairing: bool
    rate_hz: float
    channels: tuple[str, ...]
    extras: tuple[str, ...]
    service_uuid: str
    notify_uuids: tuple[str, ...]
    write_uuid: str
    byte_order: ByteOrder
    commands: Mapping[str, Sequence[Command]]
    repeat_start_s: float | None
    leds: Mapping[str, int]
    led_limit: int
    record: RecordLayout
    packets: Sequence[PacketLayout]
    ignored: Sequence[re.Pattern[bytes]]
    counter_modulus: int | None
    profile_text: str | None
    calibration: str | None

    def with_leds(self, drive: Mapping[str, int]) -> Self:
        """The same band, with other drive levels for some of its LEDs."""
        for led, level in drive.items():
            if led not in self.leds:
                raise ProfileError(
                    f"{self.name} has no LED {led!r}; it has {', '.join(self.leds) or 'none to set'}"
                )
            if not 0 <= level <= self.led_limit:
                raise ProfileError(f"LED drive on {self.name} is from 0 to {self.led_limit}, not {level}")
        return replace(self, leds={**self.leds, **drive})

    async def set_up(self, gatt: Gatt) -> None:
        await self._send(gatt, self.commands["setup"])

    async def start(self, gatt: Gatt) -> None:
        await self._send(gatt, self.commands["start"])

    async def stop(self, gatt: Gatt) -> None:
        await self._send(gatt, self.commands["stop"])

    def unpack(self, records: bytes) -> np.ndarray:
        return self.record.unpack(records)

    def new_decoder(self) -> Decoder:
        recent: deque[bytes] = deque(maxlen=_REMEMBERED_PACKETS)

        def decode_unless_repeated(_: str, packet: bytes, arrival_s: float) -> Sequence[Frame | Values]:
            decoded = self.decode(packet, arrival_s)
            if decoded and isinstance(frame := decoded[0], Frame):
                if packet in recent and not self._may_recur(frame):
                    raise BadPacketError(Fault.REPEATED)
                recent.append(packet)
            return decoded

        return decode_unless_repeated

    def decode(self, packet: bytes, arrival_s: float) -> Sequence[Frame | Values]:
        """A packet's frame and then its values, if it has any. Nothing for a packet that is to be ignored."""
        for layout in self.packets:
            if layout.match.match(packet):
                try:
                    return self._decode_as(layout, packet, arrival_s)
                except BadPacketError:
                    # Some firmware acknowledges a command with the header of its data packets.
                    if len(packet) >= layout.records_at or not self._is_ignored(packet):
                        raise
        if self._is_ignored(packet):
            return ()
        raise BadPacketError(Fault.UNKNOWN)

    def _is_ignored(self, packet: bytes) -> bool:
        return any(pattern.match(packet) for pattern in self.ignored)

    def _decode_as(self, layout: PacketLayout, packet: bytes, arrival_s: float) -> Sequence[Frame | Values]:
        size = len(packet) - layout.records_at
        if size <= 0:
            raise BadPacketError(Fault.TRUNCATED)
        if isinstance(layout.records, Field):
            count = layout.records.read_integer(packet)
        else:
            count = layout.records or math.ceil(size / self.record.size)
        if size != count * self.record.size:
            raise BadPacketError(Fault.TRUNCATED if size < count * self.record.size else Fault.MALFORMED)
        frame = Frame(
            arrival_s,
            count,
            packet[layout.records_at :],
            layout.counter.read_integer(packet) if layout.counter else None,
            layout.stamp.read(packet) if layout.stamp else None,
        )
        if layout.values:
            return frame, {name: field.read(packet) for name, field in layout.values.items()}
        return (frame,)

    def _may_recur(self, frame: Frame) -> bool:
        """A dark or saturated sensor sends equal packets, unless a counter or stamp tells them apart."""
        constant = frame.records == frame.records[: self.record.size] * frame.sample_count
        return constant and frame.counter is None and frame.stamp_s is None

    async def _send(self, gatt: Gatt, commands: Sequence[Command]) -> None:
        for command in commands:
            if isinstance(command, tuple):
                await gatt.write(self.write_uuid, b"".join(map(self._bytes_of, command)))
            else:
                await asyncio.sleep(command)

    def _bytes_of(self, part: int | str) -> bytes:
        if isinstance(part, int):
            return bytes([part])
        if part in self.leds:
            return bytes([self.leds[part]])
        ticks_per_s, size = CLOCK_PLACEHOLDERS[part]
        return int(time.time() * ticks_per_s).to_bytes(size, self.byte_order)
