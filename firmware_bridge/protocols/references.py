"""Devices whose finished values a band is compared with: pulse oximeters and heart rate straps."""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from firmware_bridge.events import Role
from firmware_bridge.protocols.base import BadPacketError, Decoder, DeviceProtocol, Fault, Values, sig_uuid

_PLX_CONTINUOUS_UUID = sig_uuid(0x2A5F)
_PLX_SPOT_CHECK_UUID = sig_uuid(0x2A5E)
# Stored, demonstration, test, calibrating, unavailable, questionable or invalid: not this finger, now.
_UNUSABLE_MEASUREMENT = 0xFE00
# Malfunction, an inadequate or pulseless signal, or a sensor that is off the finger, broken or unplugged.
_UNUSABLE_SENSOR = 0b1110_1000_1000_1010
_BERRYMED_RECORD = re.compile(rb"[\x80-\xff][\x00-\x7f]{4}")
_BERRYMED_PARTIAL = re.compile(rb"[\x80-\xff][\x00-\x7f]{0,3}\Z")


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
    if not _BERRYMED_RECORD.fullmatch(record):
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

        return decode


class BerryMed(_Reference):
    """A byte stream in which only the first byte of a record has its top bit set."""

    name = "BerryMed"
    advertised_name = "BerryMed"
    service_uuid = "49535343-fe7d-4ae5-8fa9-9fafd205e455"
    notify_uuids = ("49535343-1e4d-4bd9-ba61-23c647249616",)

    def new_decoder(self) -> Decoder:
        begun, begun_at_s = b"", 0.0

        def decode(_: str, packet: bytes, arrival_s: float) -> Sequence[Values]:
            nonlocal begun, begun_at_s
            stream = (begun if arrival_s - begun_at_s < 1 else b"") + packet
            partial = _BERRYMED_PARTIAL.search(stream)
            begun, begun_at_s = partial[0] if partial else b"", arrival_s
            if records := _BERRYMED_RECORD.findall(stream):
                latest = decode_berrymed(records[-1])
                return _values(latest.spo2_pct, latest.pulse_bpm, usable=latest.has_finger)
            if begun == stream:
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

        return decode
