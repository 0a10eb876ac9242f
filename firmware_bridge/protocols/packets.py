"""The packets that a profile describes, and how to find them in a stream of bytes."""

import binascii
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import xor

from firmware_bridge.protocols.base import Fault
from firmware_bridge.protocols.joining import Columns
from firmware_bridge.protocols.layout import ByteOrder, Field, RecordLayout

MAX_PACKET_BYTES = 512  # the longest value that ATT allows
CHECKSUMS: dict[str, tuple[int, Callable[[bytes], int]]] = {
    "sum8": (1, lambda data: sum(data) % 256),
    "xor8": (1, lambda data: reduce(xor, data, 0)),
    "crc16-ccitt": (2, lambda data: binascii.crc_hqx(data, 0xFFFF)),
    "crc16-xmodem": (2, lambda data: binascii.crc_hqx(data, 0)),
    "crc32": (4, zlib.crc32),
}

Pattern = tuple[int | None, ...]
"""A packet's first bytes. None is any byte."""


def any_of(patterns: Sequence[Pattern]) -> re.Pattern[bytes]:
    choices = (b"".join(b"." if byte is None else b"\\x%02x" % byte for byte in p) for p in patterns)
    return re.compile(b"|".join(choices) if patterns else b"(?!)", re.DOTALL)


@dataclass(frozen=True)
class Checksum:
    """It ends the packet, and covers all from `start` up to itself."""

    type: str
    start: int
    byte_order: ByteOrder

    @cached_property
    def size(self) -> int:
        return CHECKSUMS[self.type][0]

    def of(self, body: bytes) -> bytes:
        return CHECKSUMS[self.type][1](body[self.start :]).to_bytes(self.size, self.byte_order)

    def holds(self, packet: bytes) -> bool:
        return self.of(packet[: -self.size]) == packet[-self.size :]


@dataclass(frozen=True)
class PacketLayout:
    """One type of packet that holds samples."""

    pattern: Pattern
    records_at: int
    records: int | Field | None
    """How many records it holds, or the field that says so. None is as many as fit."""
    counter: Field | None
    stamp: Field | None
    values: Mapping[str, Field]
    record: RecordLayout
    columns: Columns
    """Where the record's fields go among the band's channels and extras."""
    side_rate_hz: float | None
    """None for a packet with the light."""

    @cached_property
    def match(self) -> re.Pattern[bytes]:
        return any_of([self.pattern])

    def stated_count(self, packet: bytes) -> int | None:
        return self.records.read_integer(packet) if isinstance(self.records, Field) else self.records


class Deframer:
    """Cuts a stream into packets, wherever it starts and however it is split. Each layout needs a count."""

    def __init__(
        self, layouts: Sequence[PacketLayout], ignored: Sequence[Pattern], checksum: Checksum | None
    ) -> None:
        patterns = [layout.pattern for layout in layouts]
        self._layouts = layouts
        self._checksum = checksum
        self._starts, self._ignored = any_of(patterns), any_of(ignored)
        self._longest_start = max(map(len, [*patterns, *ignored]))
        self._rest = b""
        self._is_skipping = True  # the stream may begin within a packet, which is no fault

    def packets(self, chunk: bytes) -> Iterator[bytes | Fault]:
        """Also a fault for each stretch of bytes that is no packet."""
        stream, at = self._rest + chunk, 0
        while len(stream) - at >= self._longest_start:
            end = self._end_of_packet(stream, at)
            if end is None:
                break
            if end > at:
                yield stream[at:end]
                self._is_skipping, at = False, end
                continue
            if not (self._is_skipping or self._ignored.match(stream, at)):
                yield Fault.MALFORMED
            self._is_skipping = True
            following = self._starts.search(stream, at + 1)
            at = following.start() if following else len(stream) - self._longest_start + 1
        self._rest = stream[at:]

    def _end_of_packet(self, stream: bytes, at: int) -> int | None:
        """`at` if none starts there, and None if that cannot be told yet."""
        layout = next((layout for layout in self._layouts if layout.match.match(stream, at)), None)
        if layout is None:
            return at
        if len(stream) < at + layout.records_at:
            return None
        count = layout.stated_count(stream[at : at + layout.records_at]) or 0
        end = at + layout.records_at + count * layout.record.size
        if not count or end - at > MAX_PACKET_BYTES:
            return at
        if checksum := self._checksum:
            end += checksum.size
            return None if len(stream) < end else end if checksum.holds(stream[at:end]) else at
        # With no checksum, the only sign that no byte was lost is that the next packet starts on time.
        if len(stream) < end + self._longest_start:
            return None
        return end if self._starts.match(stream, end) or self._ignored.match(stream, end) else at
