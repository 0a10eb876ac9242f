"""From a path to readings, whether it is a file of samples or a recording of bands."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from edge_ppg.errors import InputError
from edge_ppg.io.bands.devices import REFERENCE_FIELDS, Devices
from edge_ppg.io.bands.profiles import open_profile
from edge_ppg.io.bands.readings import BandReading, band_readings
from edge_ppg.io.files import open_file
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.source import SampleSource
from edge_ppg.io.stream import stream_readings
from edge_ppg.monitor import Monitor
from edge_ppg.recordings.recording import Recording, is_recording
from edge_ppg.recordings.survey import Glance
from edge_ppg.wording import too_short
from firmware_bridge.events import Kind

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FileOptions:
    """How to read a path. `profile` and `band` are for recordings; `limit_s` is for any file."""

    rate_hz: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    profile: Path | None = None
    band: str | None = None
    limit_s: int | None = None
    acceleration: Path | None = None


@dataclass(frozen=True)
class Replay:
    """A file of samples is one band without a name. The bands of a recording take turns."""

    readings: Iterator[BandReading]
    fraction_read: Callable[[], float] | None
    band_name: Callable[[int], str] = lambda _device: ""
    reference_name: Callable[[], str] = lambda: ""
    start_local: datetime | None = None


def replay_samples(title: str, source: SampleSource, monitor: Monitor, limit_s: int | None = None) -> Replay:
    def context(time_s: float) -> dict[str, float | None]:
        return (
            dict(zip(REFERENCE_FIELDS, source.reference_at(time_s), strict=True))
            if source.reference_at
            else {}
        )

    readings = (
        BandReading(0, monitor, reading, context(reading.time_s))
        for reading in stream_readings(source, monitor, limit_s)
    )
    return Replay(
        _at_least_one(readings, too_short(title)), source.fraction_read, start_local=source.start_local
    )


@contextmanager
def replay_file(
    path: Path, options: FileOptions, monitoring: MonitorOptions, *, one_band: bool = False
) -> Iterator[Replay]:
    """With `one_band`, a recording of several is refused unless the options choose among them."""
    if not is_recording(path):
        source = open_file(path, options.rate_hz, options.columns, options.acceleration)
        monitor = monitoring.new_monitor(source.rate_hz, source.channels)
        yield replay_samples(path.name, source, monitor, options.limit_s)
        return

    profile = open_profile(options.profile) if options.profile else None
    with Recording(path) as recording:
        devices, events = Devices(recording.targets, profile), recording.events()
        wanted = set(devices.bands)
        if options.band is not None or (one_band and len(wanted) > 1):
            wanted = {Glance(recording.targets, recording.events(), profile).choose_band(options.band)}
            others = set(devices.bands) - wanted
            events = (e for e in events if e.device not in others or e.kind is not Kind.PACKET)
        complaint = too_short(path.name, is_recording=True)
        readings = _at_least_one(band_readings(devices, events, monitoring, options.limit_s), complaint)
        yield Replay(
            _naming_silent_bands(readings, wanted, devices),
            recording.fraction_read,
            devices.name,
            devices.reference_name,
        )


def _at_least_one(readings: Iterator[BandReading], complaint: str) -> Iterator[BandReading]:
    if (first := next(readings, None)) is None:
        raise InputError(complaint)
    yield first
    yield from readings


def _naming_silent_bands(
    readings: Iterator[BandReading], bands: set[int], devices: Devices
) -> Iterator[BandReading]:
    silent = set(bands)
    for taken in readings:
        silent.discard(taken.device)
        yield taken
    for device in sorted(silent):
        log.warning(f"{devices.name(device)} sent less than a second of signal")
