"""A virtual band that sends what a profile describes, so that a profile can be tried before its hardware."""

import heapq
import struct
from collections.abc import Iterator
from itertools import count
from typing import cast

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.simulation.virtual.devices import Notification, VirtualDevice
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.events import Identity
from firmware_bridge.protocols.catalogue import protocol_of
from firmware_bridge.protocols.fixed_layout import FixedLayoutBand
from firmware_bridge.protocols.layout import Field
from firmware_bridge.protocols.packets import MAX_PACKET_BYTES, PacketLayout

_PACKET_S = 0.1  # where the profile leaves the number of records open
_WEARER_FULL_SCALE = 2**18 - 1


class VirtualProfileBand(VirtualDevice):
    """It sends unasked. Of the packets with light, it sends the first type. Extras and values are zero."""

    advertises_services = True

    def __init__(
        self, wearer: Wearer, band: FixedLayoutBand, number: int = 0, clock_error: float = 0.0
    ) -> None:
        super().__init__(wearer, clock_error)
        self.band = band
        self.name = f"{band.advertised_name or band.name} {number:04x}"
        self.address = f"C0:DE:00:00:01:{number:02X}"
        self.protocol = band.name
        self.splits_packets = band.is_stream
        self._notify = next(iter(band.notify_uuids), "")
        flags = {band.write_uuid: ["write"]} if band.write_uuid else {}
        flags.setdefault(self._notify, []).append("notify")
        self.services = {band.service_uuid: flags}

    def notifications(self, from_s: float) -> Iterator[Notification]:
        light = next(layout for layout in self.band.packets if not layout.side_rate_hz)
        sides = {layout.columns: layout for layout in self.band.packets if layout.side_rate_hz}
        return heapq.merge(*(self._packets(layout, from_s) for layout in (light, *sides.values())))

    def _packets(self, layout: PacketLayout, from_s: float) -> Iterator[Notification]:
        band, rate_hz = self.band, layout.side_rate_hz or self.band.rate_hz
        room = (MAX_PACKET_BYTES - 4 - layout.records_at) // layout.record.size
        if isinstance(layout.records, Field):
            room = min(room, 2**layout.records.bits - 1)
        size = (
            layout.records
            if isinstance(layout.records, int)
            else max(1, min(room, round(_PACKET_S * rate_hz)))
        )
        names = (*band.channels, *band.extras)
        fields = {
            names[column]: field
            for column, field in zip(layout.columns, layout.record.fields, strict=True)
            if column < len(band.channels)
        }
        seen = tuple("green" if name == "ppg" else name for name in fields)
        gains = np.array([self._gain(name, field) for name, field in fields.items()])
        for number in count():
            times_s = from_s + (number * size + np.arange(size)) / (rate_hz * (1 + self.clock_error))
            packet = bytearray(byte or 0 for byte in layout.pattern)
            packet = packet.ljust(layout.records_at + size * layout.record.size, b"\0")
            header = ((layout.counter, number), (layout.records, size), (layout.stamp, times_s[-1]))
            for header_field, value in header:
                if isinstance(header_field, Field):
                    _put(packet, 0, header_field, value)
            for place, row in enumerate((self.wearer.samples(times_s, seen) * gains).tolist()):
                for field, value in zip(fields.values(), row, strict=True):
                    _put(packet, layout.records_at + place * layout.record.size, field, value)
            checksum = band.checksum.of(bytes(packet)) if band.checksum else b""
            yield Notification(times_s.item(-1), self._notify, bytes(packet) + checksum)

    def _gain(self, name: str, field: Field) -> float:
        """Light is dimmed to fit a narrow field."""
        if name in ACCELERATION_CHANNELS:
            return 1.0
        most_counts = min(_WEARER_FULL_SCALE, (field.sign_bit or 2**field.bits) - 1)
        return min(field.scale * most_counts, self.band.full_scale or np.inf) / _WEARER_FULL_SCALE


def _put(packet: bytearray, start: int, field: Field, value: float) -> None:
    place = slice(start + field.at, start + field.end)
    if field.type == "f32":
        packet[place] = struct.pack(field.float_format, value / field.scale)
    else:
        word = int.from_bytes(packet[place], field.byte_order)
        word |= round(value / field.scale) % 2**field.bits << field.shift
        packet[place] = word.to_bytes(field.size, field.byte_order)


def reference_firmware() -> FixedLayoutBand:
    return cast(FixedLayoutBand, protocol_of(Identity("", "", "MAX3010x with motion")))
