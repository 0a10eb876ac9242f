"""Converts one band of a recording to a table or an EDF file: the rows that the monitor is given."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.bands.devices import REFERENCE_FIELDS, Devices
from edge_ppg.private_files import create_private
from edge_ppg.recordings.edf_writer import Signal, write_edf
from edge_ppg.recordings.recording import Recording
from edge_ppg.recordings.survey import Glance, Survey
from firmware_bridge.events import Event
from firmware_bridge.protocols.base import BandProtocol

_SUFFIXES = (".csv", ".edf", ".bdf")
_REFERENCE_SIGNALS = (Signal("reference SpO2", "%", 0, 100), Signal("reference pulse", "bpm", 0, 300))
_REFERENCE_STEP_S = 0.1


def convert(
    recording: Recording,
    path: Path,
    band: str | None = None,
    profile: BandProtocol | None = None,
    watch: Callable[[Iterator[Event]], Iterable[Event]] = iter,
) -> None:
    """Write a new file in the format that its suffix names. `watch` wraps each of the two passes."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: the name must end in one of {', '.join(_SUFFIXES)}")
    file = create_private(path)
    try:
        with file:
            first_pass = Glance if suffix == ".csv" else Survey  # an EDF header states lengths and ranges
            survey = first_pass(recording.targets, watch(recording.events()), profile)
            device = survey.choose_band(band)
            extent, start_utc = survey.extents[device], survey.start_utc(device)
            names = (*extent.protocol.channels, *extent.protocol.extras)
            devices = Devices(recording.targets, profile)
            blocks = _blocks(devices, device, watch(recording.events()))
            if suffix == ".csv":
                names += REFERENCE_FIELDS * devices.has_reference
                _write_csv(file, names, extent.rate_hz, start_utc, blocks)
            else:
                signals = [
                    Signal(name, "g" if name in ACCELERATION_CHANNELS else "", low, high)
                    for name, low, high in zip(
                        names, extent.lowest.tolist(), extent.highest.tolist(), strict=True
                    )
                ]
                signals += _REFERENCE_SIGNALS * devices.has_reference
                write_edf(file, signals, extent.rate_hz, extent.rows, start_utc, blocks, bdf=suffix == ".bdf")
    except BaseException:
        path.unlink()  # half a file would pass for a whole one
        raise


def _blocks(devices: Devices, wanted: int, events: Iterable[Event]) -> Iterator[np.ndarray]:
    """The band's rows, with the reference's values at their times in two more columns if there is one."""
    ours = (event for event in events if event.device == wanted or event.device not in devices.bands)
    for _, _, grid, samples in devices.rows(ours):
        if devices.has_reference:
            step = max(1, round(_REFERENCE_STEP_S * grid.rate_hz))
            rows = range(grid.rows_given - len(samples), grid.rows_given, step)
            values = np.array(
                [devices.reference_at(grid.origin_s + row / grid.rate_hz) for row in rows], float
            )
            samples = np.hstack([samples, values.repeat(step, axis=0)[: len(samples)]])
        yield samples


def _write_csv(
    file: BinaryIO,
    names: tuple[str, ...],
    rate_hz: float,
    start_utc: datetime | None,
    blocks: Iterable[np.ndarray],
) -> None:
    cells = [b"%.4f" if name in ACCELERATION_CHANNELS else b"%.8g" for name in names]
    line = b",".join([b"%.6f", *cells]) + b"\n"
    file.write(",".join(["timestamp", *names]).encode() + b"\n")
    start_s, done = start_utc.timestamp() if start_utc else 0.0, 0
    for block in blocks:
        table = np.column_stack([start_s + (done + np.arange(len(block))) / rate_hz, block])
        file.write((line * len(block) % tuple(table.ravel().tolist())).replace(b"nan", b""))
        done += len(block)
