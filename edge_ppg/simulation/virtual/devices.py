"""The firmware of the virtual devices, apart from any radio.

They are written from the same public facts as the decoders but share no code or constant with them, so each
checks the other. They show nothing about real hardware.
"""

# ruff: noqa: RUF012 - the tables of services are replaced, never changed

import heapq
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from itertools import count
from typing import ClassVar, NamedTuple

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, AMBIENT, GREEN_CHANNELS
from edge_ppg.simulation.virtual.wearer import Wearer

_SIG = "0000{}-0000-1000-8000-00805f9b34fb".format
_BATTERY_SERVICE = {_SIG("180f"): {_SIG("2a19"): ["read"]}}


class Notification(NamedTuple):
    """A packet, and the wearer's time at which it is ready to send."""

    time_s: float
    characteristic: str
    data: bytes


class VirtualDevice(ABC):
    """`clock_error` is how fast the device's clock runs: 0.01 is 1% fast."""

    name: str
    address: str
    protocol: str
    """The name under which the bridge knows it."""
    services: Mapping[str, Mapping[str, list[str]]]
    """Service -> characteristic -> its flags, as BlueZ spells them."""
    advertises_services = False
    splits_packets = False
    """Whether a packet that is too long for the link goes in pieces, instead of being cut short."""
    passkey: int | None = None

    def __init__(self, wearer: Wearer, clock_error: float = 0.0) -> None:
        self.wearer = wearer
        self.clock_error = clock_error
        self.battery_pct = 87

    @abstractmethod
    def notifications(self, from_s: float) -> Iterator[Notification]:
        """All that it would send from that time on, if it were started."""

    def sends(self, packet: bytes) -> bool:
        """Whether the stream of that packet has been started."""
        return True

    def write(self, data: bytes) -> list[tuple[str, bytes]]:
        """Obey a command, and return the characteristics and packets of the answer."""
        return []

    def reset(self) -> None:  # noqa: B027 - only bands have anything to stop
        """The link has ended."""

    def _chunks(
        self, from_s: float, rate_hz: float, size: int, channels: tuple[str, ...]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The times and values of `size` samples after another: counts, and acceleration in mg."""
        scale = [1000 if name in ACCELERATION_CHANNELS else 1 for name in channels]
        for first in count(0, size):
            times_s = from_s + np.arange(first, first + size) / (rate_hz * (1 + self.clock_error))
            yield times_s, np.rint(self.wearer.samples(times_s, channels) * scale).astype(np.int64)


class _CommandedBand(VirtualDevice):
    running = False

    def sends(self, packet: bytes) -> bool:
        return self.running

    def reset(self) -> None:
        self.running = False


class VirtualWeBe(_CommandedBand):
    """Sends a summary packet and two signal packets for every 25 samples, with no counter."""

    _UUID = "2a3b580{}-7263-4249-a647-e0af6f5966ab".format
    name = "We-Be 5a1e"
    address = "C0:DE:00:00:5A:1E"
    protocol = "We-Be"
    services = {
        _UUID("a"): {_UUID("b"): ["write", "write-without-response"], _UUID("c"): ["notify"]},
        **_BATTERY_SERVICE,
    }
    passkey = 123456
    rate_hz = 100.0
    unix_s = 0
    leds = (60, 91, 61)

    def write(self, data: bytes) -> list[tuple[str, bytes]]:
        if data == bytes.fromhex("05 02 00 00"):
            return [(self._UUID("c"), bytes.fromhex("05 02 00 04") + self.unix_s.to_bytes(4))]
        if data.startswith(bytes.fromhex("05 01 00 04")):
            self.unix_s = int.from_bytes(data[4:])
        elif data.startswith(bytes.fromhex("01 17 11 03")):
            self.leds = (data[4], data[5], data[6])
        elif data == bytes.fromhex("01 09 00 01 02 01"):
            self.running = True
        elif data == bytes.fromhex("01 12"):
            self.running = False
        return []

    def notifications(self, from_s: float) -> Iterator[Notification]:
        channels = ("green", "ir", "red", "green2", *ACCELERATION_CHANNELS)
        for times_s, values in self._chunks(from_s, self.rate_hz, 100, channels):
            green, red, ir = np.divide(self.leds, VirtualWeBe.leds)
            light = np.minimum(values[:, :4] * [green, ir, red, green], 2**19 - 1).astype(">u4", order="C")
            records = np.zeros((100, 20), np.uint8)
            records[:, :12] = light.view(np.uint8).reshape(100, 4, 4)[:, :, 1:].reshape(100, 12)
            records[:, 12:18] = values[:, 4:].astype(">i2", order="C").view(np.uint8)
            summary = struct.pack(
                ">2s4x2sIf30x", b"\x01\x92", b"\xff\xee", self.unix_s + int(times_s[0]), 33.5
            )
            signal = b"\x01\x93" + bytes(4)
            for at in range(0, 100, 25):
                for header, first, end in ((summary, 0, 7), (signal, 7, 16), (signal, 16, 25)):
                    packet = header + records[at + first : at + end].tobytes()
                    yield Notification(times_s.item(at + end - 1), self._UUID("c"), packet)


class VirtualRing(_CommandedBand):
    """A tau-Ring: five samples a packet, with a counter."""

    _UUID = "bae800{}-4f05-4503-8e65-3af1f7329d1f".format
    name = "BCL603 0001"
    address = "C0:DE:00:00:00:01"
    protocol = "tau-Ring"
    services = {_UUID("01"): {_UUID("10"): ["write-without-response"], _UUID("11"): ["notify"]}}

    def write(self, data: bytes) -> list[tuple[str, bytes]]:
        self.running = data[2:4] == b"\x3c\x00"
        return [(self._UUID("11"), data[:4])]

    def notifications(self, from_s: float) -> Iterator[Notification]:
        chunks = self._chunks(from_s, 25, 5, ("green", "red", "ir", *ACCELERATION_CHANNELS))
        for number, (times_s, values) in enumerate(chunks):
            header = struct.pack("<4sBBQ", b"\x00\x01\x3c\x02", number % 256, 5, int(1000 * times_s[0]))
            records = b"".join(struct.pack("<3I3h12x", *row) for row in values.tolist())
            yield Notification(times_s.item(-1), self._UUID("11"), header + records)


class VirtualPolar(VirtualDevice):
    """A Verity Sense with the firmware that lists 135 Hz and sends 55.

    It sends only full packets: 0.94 s of light or 2.4 s of acceleration, as measured on real ones.
    """

    _UUID = "fb005c8{}-02e7-f387-1cad-8acd2d8df0c8".format
    _SETTINGS: ClassVar = {
        1: bytes.fromhex("00 01 87 00 01 01 16 00 04 01 04"),
        2: bytes.fromhex("00 01 34 00 01 01 10 00 02 01 08 00 04 01 03"),
    }
    _COUNTS_PER_G = 4096
    _DARK_COUNTS = (0, 0, 0, -640)
    name = "Polar Sense C0DE0002"
    address = "C0:DE:00:00:00:02"
    protocol = "Polar Verity Sense"
    services = {
        _UUID("0"): {_UUID("1"): ["read", "write", "indicate"], _UUID("2"): ["notify"]},
        **_BATTERY_SERVICE,
    }
    running: frozenset[int] = frozenset()
    refusal = 0
    """The status with which it answers a start, such as 13 on the charger."""

    def write(self, data: bytes) -> list[tuple[str, bytes]]:
        operation, measurement = data[:2]
        status, settings = 0, b""
        if operation == 1:
            settings = self._SETTINGS[measurement]
        elif (operation == 2) == (measurement in self.running):
            status = 6
        elif operation == 3:
            self.running -= {measurement}
        elif not (status := self.refusal if data[2:] == self._SETTINGS[measurement] else 5):
            self.running |= {measurement}
            settings = struct.pack("<BBf", 5, 1, 1 / self._COUNTS_PER_G if measurement == 2 else 1)
        return [(self._UUID("1"), bytes([0xF0, operation, measurement, status, 0]) + settings)]

    def sends(self, packet: bytes) -> bool:
        return packet[0] in self.running

    def reset(self) -> None:
        self.running = frozenset()

    def notifications(self, from_s: float) -> Iterator[Notification]:
        light = (
            self._frame(1, times_s, values + self._DARK_COUNTS, 3)
            for times_s, values in self._chunks(from_s, 55, 52, (*GREEN_CHANNELS, AMBIENT))
        )
        acceleration = (
            self._frame(2, times_s, values * self._COUNTS_PER_G // 1000, 2)
            for times_s, values in self._chunks(from_s, 52, 125, ACCELERATION_CHANNELS)
        )
        return heapq.merge(light, acceleration)

    def _frame(self, measurement: int, times_s: np.ndarray, values: np.ndarray, size: int) -> Notification:
        stamp_ns = 787_000_000 * 10**9 + round(times_s[-1] * (1 + self.clock_error) * 1e9)
        header = struct.pack("<BQB", measurement, stamp_ns, 0x80)
        return Notification(times_s.item(-1), self._UUID("2"), header + delta_compress(values, size))


def delta_compress(values: np.ndarray, value_bytes: int, block_rows: int = 16) -> bytes:
    """Polar's compression: the first row whole, then blocks of differences, each as narrow as it can be."""
    payload = b"".join(value.to_bytes(value_bytes, "little", signed=True) for value in values[0].tolist())
    deltas = np.diff(values, axis=0)
    for first in range(0, len(deltas), block_rows):
        block = deltas[first : first + block_rows]
        bits = int(np.abs(block).max()).bit_length() + 1
        packed = sum((delta % 2**bits) << (bits * at) for at, delta in enumerate(block.ravel().tolist()))
        payload += bytes([bits, len(block)]) + packed.to_bytes((bits * block.size + 7) // 8, "little")
    return payload


class VirtualOximeter(VirtualDevice):
    """The standard Pulse Oximeter service, once a second."""

    name = "Oximeter 0003"
    address = "C0:DE:00:00:00:03"
    protocol = "Pulse Oximeter"
    services = {_SIG("1822"): {_SIG("2a5f"): ["notify"]}}
    advertises_services = True

    def notifications(self, from_s: float) -> Iterator[Notification]:
        for time_s in count(from_s):
            tenths = round(10 * self.wearer.spo2_pct(time_s))
            packet = struct.pack("<BHH", 0, 0xF000 | tenths, round(self.wearer.heart_rate_bpm(time_s)))
            yield Notification(time_s, _SIG("2a5f"), packet)


class VirtualBerryMed(VirtualDevice):
    """A hundred five-byte records a second, four to a packet."""

    _NOTIFY = "49535343-1e4d-4bd9-ba61-23c647249616"
    name = "BerryMed"
    address = "C0:DE:00:00:00:04"
    protocol = "BerryMed"
    services = {"49535343-fe7d-4ae5-8fa9-9fafd205e455": {_NOTIFY: ["notify"]}}

    def notifications(self, from_s: float) -> Iterator[Notification]:
        for time_s in count(from_s, 0.04):
            pulse_bpm, spo2_pct = (
                round(self.wearer.heart_rate_bpm(time_s)),
                round(self.wearer.spo2_pct(time_s)),
            )
            record = bytes([0x86, 50, pulse_bpm >> 7 << 6, pulse_bpm & 0x7F, spo2_pct])
            yield Notification(time_s, self._NOTIFY, 4 * record)


DEVICE_TYPES = (VirtualWeBe, VirtualPolar, VirtualRing, VirtualOximeter, VirtualBerryMed)
