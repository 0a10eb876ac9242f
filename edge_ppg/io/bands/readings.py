"""Events in, readings out: one monitor for each band."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from edge_ppg.io.bands.calibrations import calibration_for
from edge_ppg.io.bands.devices import REFERENCE_FIELDS, Devices
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.stream import push_by_second
from edge_ppg.monitor import Monitor
from edge_ppg.reading import Reading
from firmware_bridge.events import Event
from firmware_bridge.text import printable

_DEFAULTS = MonitorOptions()


@dataclass(frozen=True)
class BandReading:
    """A reading, with the band that it came from and the monitor that made it."""

    device: int
    monitor: Monitor
    reading: Reading
    context: dict[str, Any]
    """The battery level; which band it is, if there are several; the reference's values, if there is one."""

    def to_dict(self) -> dict[str, Any]:
        return self.reading.to_dict() | self.context


def band_readings(
    devices: Devices,
    events: Iterable[Event],
    monitoring: MonitorOptions = _DEFAULTS,
    limit_s: int | None = None,
) -> Iterator[BandReading]:
    """Each reading as soon as it is complete. With `limit_s`, ends when every band has given that many."""
    monitors: dict[int, Monitor] = {}
    unfinished = set(devices.bands)
    for device, protocol, grid, samples in devices.rows(events):
        if device not in unfinished:
            continue
        if device not in monitors:
            choices = (monitoring.calibration, devices.calibration)
            calibration = calibration_for(protocol, devices.name(device), choices)
            monitors[device] = replace(monitoring, calibration=calibration).new_monitor(
                grid.rate_hz, protocol.channels
            )
        for reading in push_by_second(monitors[device], samples[:, : len(protocol.channels)]):
            time_s = grid.origin_s + reading.time_s
            timed = replace(reading, time_utc=devices.utc_at(time_s))
            yield BandReading(device, monitors[device], timed, _context(devices, device, time_s))
            if reading.time_s == limit_s:
                unfinished.remove(device)
                break
        if not unfinished:
            return


def _context(devices: Devices, device: int, time_s: float) -> dict[str, Any]:
    stream = devices.streams[device]
    context: dict[str, Any] = {}
    if len(devices.bands) > 1 and stream.identity:
        context = {"band": devices.name(device), "address": printable(stream.identity.address)}
    context["battery_pct"] = stream.battery_pct
    if devices.has_reference:
        context.update(zip(REFERENCE_FIELDS, devices.reference_at(time_s), strict=True))
    return context
