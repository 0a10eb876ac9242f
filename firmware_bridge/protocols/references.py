"""Devices whose finished values a band is compared with: pulse oximeters and heart rate straps."""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from firmware_bridge.events import Role
from firmware_bridge.protocols.base import (
    BadPacketError,
    Decoded,
    Decoder,
    DeviceProtocol,
    Fault,
    Values,
    sig_uuid,
)

_PLX_CONTINUOUS_UUID = sig_uuid(0x2A5F)
_PLX_SPOT_CHECK_UUID = sig_uuid(0x2A5E)
# Stored, demonstration, test, calibrating, unavailable, questionable or invalid: not this finger, now.
_UNUSABLE_MEASUREMENT = 0xFE00
# Malfunction, an inadequate or pulseless signal, or a sensor that is off the finger, broken or unplugged.
_UNUSABLE_SENSOR = 0b1110_1000_1000_1010
_BCI_RECORD = rb"[\x80-\xff][\x00-\x7f]{4}"
# One record has no check but its five top bits, which any other stream meets all the time. Eight in a row
# are longer than a frame of BerryMed's other protocol, whose header then breaks the run.
_BCI_RUN = re.compile(rb"(%b){8}(?:[\x80-\xff][\x00-\x7f]{0,3})?\Z" % _BCI_RECORD)
_BCI_RUN_BYTES = 44
_BERRY_HEADER = b"\xff\xaa"
_BERRY_SIZES = (23, 20)
_BERRY_NOT_MEASURING = 0b111  # the sensor is off, there is no finger, or no pulse
_KEPT_BYTES = 3 * max(_BERRY_SIZES)
_JOINED_WITHIN_S = 2.0
# In packets that must frame before a value is believed: at first, more for each that does not, and at most.
_FIRST_DOUBT, _ADDED_DOUBT, _MOST_DOUBT = 2, 3, 12


class PlxMeasurement(NamedTuple):
    spo2_pct: float | None
    pulse_bpm: float | None
    measurement_status: int
    sensor_status: int
    amplitude_index_pct: float | None


class BerryMedRecord(NamedTuple):
    strength: int
    pleth: int
    has_finger: bool
    pulse_bpm: int | None
    spo2_pct: int | None


class HeartRateMeasurement(NamedTuple):
    pulse_bpm: int
    has_contact: bool | None
    energy_kj: int | None
    intervals_1024ths_s: list[int]


def decode_sfloat(data: bytes) -> float | None:
    """An IEEE 11073 16-bit float. None stands for NaN, the infinities and the reserved values."""
    word = int.from_bytes(data, "little")
    if 0x07FE <= word <= 0x0802:
        return None
    mantissa, exponent = ((word & 0xFFF) ^ 0x800) - 0x800, ((word >> 12) ^ 8) - 8
    return mantissa / 10**-exponent if exponent < 0 else float(mantissa * 10**exponent)


def decode_plx(packet: bytes, *, spot_check: bool = False) -> PlxMeasurement:
    """A continuous or spot-check measurement of the standard Pulse Oximeter service."""
    optional_sizes = (7, 2, 3, 2) if spot_check else (4, 4, 2, 3, 2)
    flags = packet[0] if packet else 0
    at, fields = 5, []
    for bit, size in enumerate(optional_sizes):
        present_size = size * (flags >> bit & 1)
        fields.append(packet[at : at + present_size])
        at += present_size
    if len(packet) < at:
        raise BadPacketError(Fault.TRUNCATED)
    if flags >> 5 or any(packet[at:]):
        raise BadPacketError(Fault.MALFORMED)
    measurement_status, sensor_status, amplitude = fields[-3:]
    return PlxMeasurement(
        decode_sfloat(packet[1:3]),
        decode_sfloat(packet[3:5]),
        int.from_bytes(measurement_status, "little"),
        int.from_bytes(sensor_status, "little"),
        decode_sfloat(amplitude) if amplitude else None,
    )


def decode_berrymed(record: bytes) -> BerryMedRecord:
    """One five-byte record of the BCI protocol."""
    if not re.fullmatch(_BCI_RECORD, record):
        raise BadPacketError(Fault.TRUNCATED if len(record) < 5 else Fault.MALFORMED)
    pulse_bpm = (record[2] & 0x40) << 1 | record[3]
    return BerryMedRecord(
        strength=record[0] & 0x0F,
        pleth=record[1],
        has_finger=not (record[0] & 0x20 or record[2] & 0x10),
        pulse_bpm=None if pulse_bpm == 255 else pulse_bpm,
        spo2_pct=None if record[4] == 127 else record[4],
    )


def decode_heart_rate(packet: bytes) -> HeartRateMeasurement:
    """A measurement of the standard Heart Rate service."""
    flags = packet[0] if packet else 0
    energy_at = 3 if flags & 0x01 else 2
    intervals_at = energy_at + (2 if flags & 0x08 else 0)
    intervals = packet[intervals_at:] if flags & 0x10 else b""
    if len(packet) < intervals_at or len(intervals) % 2:
        raise BadPacketError(Fault.TRUNCATED)
    if flags >> 5 or any(packet[intervals_at + len(intervals) :]):
        raise BadPacketError(Fault.MALFORMED)
    return HeartRateMeasurement(
        pulse_bpm=int.from_bytes(packet[1:energy_at], "little"),
        has_contact=bool(flags & 0x02) if flags & 0x04 else None,
        energy_kj=int.from_bytes(packet[energy_at:intervals_at], "little") if flags & 0x08 else None,
        intervals_1024ths_s=[interval for (interval,) in struct.iter_unpack("<H", intervals)],
    )


def _values(spo2_pct: float | None, pulse_bpm: float | None, *, usable: bool) -> Sequence[Values]:
    """Many devices send 0 while they search, so impossible values count as none."""
    return (
        {
            "spo2_pct": spo2_pct if usable and spo2_pct and 0 < spo2_pct <= 100 else None,
            "pulse_bpm": pulse_bpm if usable and pulse_bpm and 0 < pulse_bpm <= 300 else None,
        },
    )


def _once_framed(decode: Decoder) -> Decoder:
    """The standard packets have no checksum, so some of another protocol's pass. A run of them does not."""
    doubt = _FIRST_DOUBT

    def decode_unless_doubted(characteristic: str, packet: bytes, arrival_s: float) -> Decoded:
        nonlocal doubt
        try:
            values = decode(characteristic, packet, arrival_s)
        except BadPacketError:
            doubt = min(doubt + _ADDED_DOUBT, _MOST_DOUBT)
            raise
        is_believed = doubt <= (
            _FIRST_DOUBT if characteristic == _PLX_SPOT_CHECK_UUID else 0
        )  # it comes alone
        doubt = max(0, doubt - 1)
        return values if is_believed else ()

    return decode_unless_doubted


def _last_berry_frame(stream: bytes) -> tuple[bytes, int] | None:
    """The last frame that follows straight on another, both with the right sum, and where it ends."""
    at = len(stream)
    while (at := stream.rfind(_BERRY_HEADER, 0, at)) > 0:
        for size in _BERRY_SIZES:
            if size <= at <= len(stream) - size:
                frames = stream[at - size : at], stream[at : at + size]
                if all(f.startswith(_BERRY_HEADER) and sum(f[:-1]) % 256 == f[-1] for f in frames):
                    return frames[1], at + size
    return None


class _Reference(DeviceProtocol):
    role = Role.REFERENCE
    silence_limit_s = 60.0  # some go quiet without a finger, and a spot check takes a while


class PulseOximeter(_Reference):
    """Any oximeter with the standard service."""

    name = "Pulse Oximeter"
    service_uuid = sig_uuid(0x1822)
    notify_uuids = (_PLX_CONTINUOUS_UUID, _PLX_SPOT_CHECK_UUID)

    def new_decoder(self) -> Decoder:
        def decode(characteristic: str, packet: bytes, _: float) -> Sequence[Values]:
            found = decode_plx(packet, spot_check=characteristic == _PLX_SPOT_CHECK_UUID)
            unusable = (
                found.measurement_status & _UNUSABLE_MEASUREMENT or found.sensor_status & _UNUSABLE_SENSOR
            )
            return _values(found.spo2_pct, found.pulse_bpm, usable=not unusable)

        return _once_framed(decode)


class BerryMed(_Reference):
    """A byte stream in one of two protocols with the same name and UUIDs: BCI records or Berry frames."""

    name = "BerryMed"
    advertised_name = "BerryMed"
    service_uuid = "49535343-fe7d-4ae5-8fa9-9fafd205e455"
    notify_uuids = ("49535343-1e4d-4bd9-ba61-23c647249616",)

    def new_decoder(self) -> Decoder:
        kept, kept_at_s = b"", 0.0

        def decode(_: str, packet: bytes, arrival_s: float) -> Sequence[Values]:
            nonlocal kept, kept_at_s
            stream = (kept if arrival_s - kept_at_s < _JOINED_WITHIN_S else b"") + packet
            kept, kept_at_s = stream[-_KEPT_BYTES:], arrival_s
            if run := _BCI_RUN.search(stream[-_BCI_RUN_BYTES:]):
                latest = decode_berrymed(run[1])
                return _values(latest.spo2_pct, latest.pulse_bpm, usable=latest.has_finger)
            if found := _last_berry_frame(stream):
                frame, end = found
                if end <= len(stream) - len(packet):
                    return ()  # given already
                pulse_bpm = None if frame[6] == 255 else frame[6]
                return _values(frame[4], pulse_bpm, usable=not frame[3] & _BERRY_NOT_MEASURING)
            if len(stream) < _KEPT_BYTES:
                return ()
            raise BadPacketError(Fault.MALFORMED)

        return decode


class HeartRateStrap(_Reference):
    """Any chest strap with the standard service."""

    name = "Heart Rate"
    service_uuid = sig_uuid(0x180D)
    notify_uuids = (sig_uuid(0x2A37),)

    def new_decoder(self) -> Decoder:
        def decode(_: str, packet: bytes, __: float) -> Sequence[Values]:
            found = decode_heart_rate(packet)
            return _values(None, found.pulse_bpm, usable=found.has_contact is not False)

        return _once_framed(decode)
