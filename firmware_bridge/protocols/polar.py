"""Polar Verity Sense: agrees on settings, and joins its separate PPG and acceleration streams."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from firmware_bridge.errors import LinkError, SmallMtuError
from firmware_bridge.protocols.base import BadPacketError, BandProtocol, Decoder, Fault, Frame, Gatt
from firmware_bridge.protocols.joining import Joiner
from firmware_bridge.protocols.polar_packets import (
    REPLY,
    DataFrame,
    Measurement,
    Operation,
    Reply,
    Setting,
    decode_data,
    decode_reply,
    start_command,
)
from firmware_bridge.timing.numbering import StampSpacing

CONTROL_UUID = "fb005c81-02e7-f387-1cad-8acd2d8df0c8"
DATA_UUID = "fb005c82-02e7-f387-1cad-8acd2d8df0c8"

_PPG_RATE_HZ = 55
_ACCELERATION_RATE_HZ = 52
_RANGE_G = 8
_PREFERRED = {
    Measurement.PPG: {Setting.SAMPLE_RATE: _PPG_RATE_HZ, Setting.RESOLUTION: 22, Setting.CHANNELS: 4},
    Measurement.ACCELERATION: {
        Setting.SAMPLE_RATE: _ACCELERATION_RATE_HZ,
        Setting.RESOLUTION: 16,
        Setting.RANGE: _RANGE_G,
        Setting.CHANNELS: 3,
    },
}
_ALREADY_RUNNING, _MTU_TOO_SMALL, _ON_CHARGER = 6, 10, 13
_STREAM_STOPPED = b"\x01"
_ACCELERATION_COLUMNS = (3, 4, 5)
_KEPT_FRAMES = 64


class PolarVeritySense(BandProtocol):
    """Three green channels, acceleration and ambient light, without SDK mode."""

    name = "Polar Verity Sense"
    advertised_name = "Polar Sense"
    service_uuid = "fb005c80-02e7-f387-1cad-8acd2d8df0c8"
    notify_uuids = (CONTROL_UUID, DATA_UUID)
    reply_uuid = CONTROL_UUID
    rate_hz = float(_PPG_RATE_HZ)
    channels = ("green", "green2", "green3", "acc_x", "acc_y", "acc_z", "ambient")

    async def start(self, gatt: Gatt) -> None:
        for measurement, preferred in _PREFERRED.items():
            listed = await _ask(gatt, bytes([Operation.LIST_SETTINGS, measurement]))
            _check_status(listed, gatt)
            chosen = {
                setting: min((abs(value - wanted), value) for value in listed.settings[setting])[1]
                for setting, wanted in preferred.items()
                if setting in listed.settings
            }
            started = await _ask(gatt, start_command(measurement, chosen))
            if started.status == _ALREADY_RUNNING:  # left so by a process that died, with unknown settings
                await _ask(gatt, bytes([Operation.STOP, measurement]))
                started = await _ask(gatt, start_command(measurement, chosen))
            _check_status(started, gatt)

    async def stop(self, gatt: Gatt) -> None:
        for measurement in Measurement:
            await _ask(gatt, bytes([Operation.STOP, measurement]))

    def new_decoder(self) -> Decoder:
        return _StreamJoiner().decode

    def unpack(self, records: bytes) -> np.ndarray:
        return np.frombuffer(records).reshape(-1, len(self.channels))


async def _ask(gatt: Gatt, command: bytes) -> Reply:
    await gatt.write(CONTROL_UUID, command)
    settings: dict[Setting, list[float]] = {}
    while True:
        packet = await gatt.next_reply()
        if len(packet) > 3 and packet[:3] == bytes([REPLY]) + command[:2]:
            reply = decode_reply(packet)
            settings |= reply.settings
            if reply.status or not reply.more_follows:
                return reply._replace(settings=settings)


def _check_status(reply: Reply, gatt: Gatt) -> None:
    if reply.status == _MTU_TOO_SMALL:
        raise SmallMtuError(gatt.mtu)
    if reply.status == _ON_CHARGER:
        raise LinkError("the sensor is on its charger; take it off to measure")
    if reply.status:
        raise LinkError(
            f"the sensor refused to stream {Measurement(reply.measurement).name} (status {reply.status}); "
            "restart it in heart rate mode, with the blue light"
        )


class _StreamJoiner:
    """PPG and acceleration both carry the sensor's own clock."""

    def __init__(self) -> None:
        self._factor: float | None = None
        self._recent_stamps: deque[tuple[int, int]] = deque(maxlen=_KEPT_FRAMES)
        self._ppg_spacing = StampSpacing(_PPG_RATE_HZ)
        self._acceleration_spacing = StampSpacing(_ACCELERATION_RATE_HZ)
        self._joiner = Joiner([_ACCELERATION_COLUMNS])

    def decode(self, characteristic: str, packet: bytes, arrival_s: float) -> Sequence[Frame]:
        if characteristic == CONTROL_UUID:
            self._note_reply(packet)
            return ()
        data = decode_data(packet)
        if (data.measurement, data.stamp_ns) in self._recent_stamps:
            raise BadPacketError(Fault.REPEATED)
        self._recent_stamps.append((data.measurement, data.stamp_ns))
        if data.measurement == Measurement.PPG:
            times_s, rows = _sample_times_s(data, self._ppg_spacing), np.full((len(data.samples), 7), np.nan)
            rows[:, :3], rows[:, 6] = data.samples[:, :3], data.samples[:, 3]
            self._joiner.add_light(
                Frame(arrival_s, len(rows), b"", stamp_s=float(times_s[-1])), times_s, rows
            )
        else:
            self._add_acceleration(data)
        return self._joiner.ready(arrival_s)

    def _note_reply(self, packet: bytes) -> None:
        if not packet.startswith(_STREAM_STOPPED):
            reply = decode_reply(packet)
            if reply.measurement == Measurement.ACCELERATION and Setting.FACTOR in reply.settings:
                factor = reply.settings[Setting.FACTOR][0]
                self._factor = factor if 0 < factor < 1e3 else None

    def _add_acceleration(self, data: DataFrame) -> None:
        if not data.compressed:
            g_per_count = 0.001
        elif data.frame_type == 0:
            g_per_count = self._factor or _RANGE_G / 2**15
        else:
            g_per_count = 0.001 * (self._factor or 1)
        spacing = self._acceleration_spacing
        times_s = _sample_times_s(data, spacing)
        self._joiner.add_side(_ACCELERATION_COLUMNS, times_s, g_per_count * data.samples, spacing.period_s)


def _sample_times_s(data: DataFrame, spacing: StampSpacing) -> np.ndarray:
    stamp_s = data.stamp_ns / 1e9
    spacing.add(stamp_s, len(data.samples))
    return stamp_s - spacing.period_s * np.arange(len(data.samples))[::-1]
