"""The messages and data frames of Polar's measurement service (PMD), as pure functions."""

import struct
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from firmware_bridge.protocols.base import BadPacketError, Fault

REPLY = 0xF0
_HEADER = struct.Struct("<BQB")
_COMPRESSED = 0x80
_MAX_DELTA_BITS = 32


class Operation(IntEnum):
    LIST_SETTINGS = 1
    START = 2
    STOP = 3


class Measurement(IntEnum):
    PPG = 1
    ACCELERATION = 2


class Setting(IntEnum):
    SAMPLE_RATE = 0
    RESOLUTION = 1
    RANGE = 2
    CHANNELS = 4
    FACTOR = 5


_SETTING_FORMATS = {
    Setting.SAMPLE_RATE: "<H",
    Setting.RESOLUTION: "<H",
    Setting.RANGE: "<H",
    Setting.CHANNELS: "<B",
    Setting.FACTOR: "<f",
}
# (measurement, frame type with its compression bit) -> channels, and bytes in a whole value
_SAMPLE_SHAPES: dict[tuple[int, int], tuple[int, int]] = {
    (Measurement.PPG, 0): (4, 3),
    (Measurement.PPG, _COMPRESSED): (4, 3),
    (Measurement.ACCELERATION, 0): (3, 1),
    (Measurement.ACCELERATION, 1): (3, 2),
    (Measurement.ACCELERATION, 2): (3, 3),
    (Measurement.ACCELERATION, _COMPRESSED): (3, 2),
    (Measurement.ACCELERATION, _COMPRESSED | 1): (3, 2),
}


class Reply(NamedTuple):
    operation: int
    measurement: int
    status: int
    more_follows: bool
    settings: dict[Setting, list[float]]


class DataFrame(NamedTuple):
    measurement: int
    stamp_ns: int
    """Of the last sample, since the year 2000."""
    frame_type: int
    compressed: bool
    samples: np.ndarray


def start_command(measurement: Measurement, settings: Mapping[Setting, float]) -> bytes:
    """The command that starts a stream with one value for each setting."""
    return bytes([Operation.START, measurement]) + b"".join(
        bytes([setting, 1]) + struct.pack(_SETTING_FORMATS[setting], value)
        for setting, value in settings.items()
    )


def decode_reply(packet: bytes) -> Reply:
    """The control point's answer to a command."""
    if packet[:1] != bytes([REPLY]):
        raise BadPacketError(Fault.UNKNOWN)
    if len(packet) < 4:
        raise BadPacketError(Fault.TRUNCATED)
    settings: dict[Setting, list[float]] = {}
    rest = packet[5:]
    # Some firmware pads its replies, so what is not a whole known setting ends the list.
    while len(rest) > 2 and rest[0] in _SETTING_FORMATS:
        setting = Setting(rest[0])
        end = 2 + rest[1] * struct.calcsize(_SETTING_FORMATS[setting])
        if not 2 < end <= len(rest):
            break
        settings[setting] = [value for (value,) in struct.iter_unpack(_SETTING_FORMATS[setting], rest[2:end])]
        rest = rest[end:]
    return Reply(packet[1], packet[2], packet[3], any(packet[4:5]), settings)


def decode_data(packet: bytes) -> DataFrame:
    """A frame of PPG (three channels and ambient light) or acceleration, in counts."""
    if len(packet) <= _HEADER.size:
        raise BadPacketError(Fault.TRUNCATED)
    measurement, stamp_ns, frame_type = _HEADER.unpack_from(packet)
    measurement &= 0x3F
    if (measurement, frame_type) not in _SAMPLE_SHAPES:
        raise BadPacketError(Fault.UNKNOWN)
    channels, value_bytes = _SAMPLE_SHAPES[measurement, frame_type]
    payload = packet[_HEADER.size :]
    compressed = bool(frame_type & _COMPRESSED)
    if compressed:
        samples = _undo_deltas(payload, channels, value_bytes)
    else:
        samples = _signed_values(
            payload, 8 * value_bytes, -(-len(payload) // (channels * value_bytes)), channels
        )
    return DataFrame(measurement, stamp_ns, frame_type & ~_COMPRESSED, compressed, samples)


def _undo_deltas(payload: bytes, channels: int, value_bytes: int) -> np.ndarray:
    """One whole sample, then blocks of differences until the payload ends, each with its own bit width."""
    rows = [_signed_values(payload, 8 * value_bytes, 1, channels)]
    at = channels * value_bytes
    while at < len(payload):
        if at + 2 > len(payload):
            raise BadPacketError(Fault.TRUNCATED)
        bits, count = payload[at : at + 2]
        if bits > _MAX_DELTA_BITS:
            raise BadPacketError(Fault.MALFORMED)
        rows.append(_signed_values(payload[at + 2 :], bits, count, channels))
        at += 2 + (bits * count * channels + 7) // 8
    return np.concatenate(rows).cumsum(axis=0)


def _signed_values(data: bytes, bits: int, count: int, channels: int) -> np.ndarray:
    """Two's-complement numbers packed from the lowest bit up."""
    if bits * count * channels > 8 * len(data):
        raise BadPacketError(Fault.TRUNCATED)
    weights = 1 << np.arange(bits, dtype=np.int64)
    weights[-1:] *= -1
    digits = np.unpackbits(np.frombuffer(data, np.uint8), count=bits * count * channels, bitorder="little")
    return digits.reshape(count, channels, bits) @ weights
