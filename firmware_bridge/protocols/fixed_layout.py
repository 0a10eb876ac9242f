"""Bands whose packets are a header and then records, as a profile describes them."""

import asyncio
import math
import time
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from firmware_bridge.errors import ProfileError
from firmware_bridge.protocols.base import (
    BadPacketError,
    BandProtocol,
    Decoded,
    Decoder,
    Fault,
    Frame,
    Gatt,
    Values,
)
from firmware_bridge.protocols.joining import Arrivals, Columns, Joiner
from firmware_bridge.protocols.layout import ByteOrder
from firmware_bridge.protocols.packets import Checksum, Deframer, PacketLayout, Pattern, any_of

CLOCK_PLACEHOLDERS = {"unix_s": (1, 4), "unix_ms": (1000, 8)}  # ticks per second, and bytes
_REMEMBERED_PACKETS = 4
_FOUND_AFTER_PACKETS = 3

Command = float | tuple[int | str, ...]
"""Seconds to wait, or bytes and the names of placeholders to write."""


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
    packets: Sequence[PacketLayout]
    ignored: Sequence[Pattern]
    checksum: Checksum | None
    is_stream: bool
    """Whether its packets are found in a stream of bytes, as on a port, instead of coming one by one."""
    full_scale: float | None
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

    @cached_property
    def has_one_record(self) -> bool:
        """If so, a frame keeps its records packed. Otherwise they become rows of floats at once."""
        return all(layout.record is self.packets[0].record for layout in self.packets)

    def unpack(self, records: bytes) -> np.ndarray:
        if self.has_one_record:
            return self.packets[0].record.unpack(records)
        return np.frombuffer(records).reshape(-1, len(self.channels) + len(self.extras))

    def new_decoder(self) -> Decoder:
        decoder = _Decoder(self)
        return decoder.decode_stream if self.is_stream else decoder.decode_packet

    def is_found_in(self, stream: bytes) -> bool:
        found = [
            item
            for item in Deframer(self.packets, self.ignored, self.checksum).packets(stream)
            if isinstance(item, bytes)
        ]
        # Without a checksum a few packets can be chance, but not most of the stream.
        return len(found) >= _FOUND_AFTER_PACKETS and (
            bool(self.checksum) or 2 * sum(map(len, found)) > len(stream)
        )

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


class _Decoder:
    """Serves one connection."""

    def __init__(self, band: FixedLayoutBand) -> None:
        self._band = band
        self._ignored = any_of(band.ignored)
        self._deframer = Deframer(band.packets, band.ignored, band.checksum)
        self._recent: deque[bytes] = deque(maxlen=_REMEMBERED_PACKETS)
        self._joiner = Joiner(layout.columns for layout in band.packets if layout.side_rate_hz)
        self._has_stamps = all(layout.stamp for layout in band.packets)
        self._arrivals: dict[Columns, Arrivals] = defaultdict(Arrivals)

    def decode_stream(self, _: str, chunk: bytes, arrival_s: float) -> Decoded:
        decoded: list[Frame | Values | Fault] = []
        for item in self._deframer.packets(chunk):
            try:
                decoded += [item] if isinstance(item, Fault) else self.decode_packet("", item, arrival_s)
            except BadPacketError as bad:
                decoded.append(bad.fault)
        return decoded

    def decode_packet(self, _: str, packet: bytes, arrival_s: float) -> Decoded:
        """A packet's frame and then its values, if it has any. Nothing for a packet that is to be ignored."""
        layout = next((layout for layout in self._band.packets if layout.match.match(packet)), None)
        # Some firmware acknowledges a command with the header of its data packets.
        if (layout is None or len(packet) < layout.records_at) and self._ignored.match(packet):
            return ()
        if layout is None:
            raise BadPacketError(Fault.UNKNOWN)
        frame = self._frame(layout, packet, arrival_s)
        if packet in self._recent and not _may_recur(frame):
            raise BadPacketError(Fault.REPEATED)
        self._recent.append(packet)
        frames = [frame] if self._band.has_one_record else self._joined(layout, frame)
        if layout.values:
            return [*frames, {name: field.read(packet) for name, field in layout.values.items()}]
        return frames

    def _frame(self, layout: PacketLayout, packet: bytes, arrival_s: float) -> Frame:
        checksum = self._band.checksum
        size = len(packet) - layout.records_at - (checksum.size if checksum else 0)
        if size <= 0:
            raise BadPacketError(Fault.TRUNCATED)
        if (count := layout.stated_count(packet)) is None:
            count = math.ceil(size / layout.record.size)
        if size < count * layout.record.size:
            raise BadPacketError(Fault.TRUNCATED)
        if size > count * layout.record.size or (checksum and not checksum.holds(packet)):
            raise BadPacketError(Fault.MALFORMED)
        return Frame(
            arrival_s,
            count,
            packet[layout.records_at : layout.records_at + size],
            layout.counter.read_integer(packet) if layout.counter else None,
            layout.stamp.read(packet) if layout.stamp else None,
        )

    def _joined(self, layout: PacketLayout, frame: Frame) -> list[Frame]:
        period_s = 1 / (layout.side_rate_hz or self._band.rate_hz)
        times_s = (
            self._last_sample_s(layout, frame, period_s) - period_s * np.arange(frame.sample_count)[::-1]
        )
        values = layout.record.unpack(frame.records)
        if layout.side_rate_hz:
            self._joiner.add_side(layout.columns, times_s, values, period_s)
        else:
            rows = np.full((len(values), len(self._band.channels) + len(self._band.extras)), np.nan)
            rows[:, layout.columns] = values
            self._joiner.add_light(frame, times_s, rows)
        return self._joiner.ready(frame.arrival_s)

    def _last_sample_s(self, layout: PacketLayout, frame: Frame, period_s: float) -> float:
        if self._has_stamps and frame.stamp_s is not None:
            return frame.stamp_s
        arrivals = self._arrivals[layout.columns if layout.side_rate_hz else ()]
        return arrivals.last_sample_s(frame.arrival_s, frame.sample_count * period_s)


def _may_recur(frame: Frame) -> bool:
    """A dark or saturated sensor sends equal packets, unless a counter or stamp tells them apart."""
    first = frame.records[: len(frame.records) // frame.sample_count]
    return frame.records == first * frame.sample_count and frame.counter is None and frame.stamp_s is None
