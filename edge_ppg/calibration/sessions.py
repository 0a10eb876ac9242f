"""Opens the recordings that a user made beside a reference oximeter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from edge_ppg.calibration.labelled import Labelled
from edge_ppg.calibration.reference import ReferenceTable, each_second
from edge_ppg.dsp.oximetry.window import RED_IR
from edge_ppg.errors import InputError
from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.files import open_file
from edge_ppg.recordings.recording import Recording, is_recording
from edge_ppg.recordings.survey import Glance


@dataclass(frozen=True)
class Sessions:
    """Band recordings or sample files. `references` and `offsets_s` are empty, or hold one entry for each.

    An offset is the time from a recording's start to its reference's first row, in place of their clocks.
    """

    paths: Sequence[Path]
    references: Sequence[Path] = ()
    offsets_s: Sequence[float] = ()
    column: str | None = None
    band: str | None = None
    rate_hz: float | None = None
    channels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for option, given in ("--reference", self.references), ("--offset", self.offsets_s):
            if len(given) not in (0, len(self.paths)):
                raise InputError(f"give {option} once for each recording, in the same order, or not at all")
        if self.offsets_s and not self.references:
            raise InputError("--offset places the rows of a --reference table, and there is none")

    def __iter__(self) -> Iterator[Labelled]:
        """Each folder is one person. If all recordings share a folder, each recording is."""
        folders = [path.resolve().parent for path in self.paths]
        people = folders if len(set(folders)) > 1 else [path.resolve() for path in self.paths]
        for index, (path, person) in enumerate(zip(self.paths, people, strict=True)):
            recording, start_utc = self._read_band(path) if is_recording(path) else self._read_file(path)
            if not set(RED_IR) <= set(recording.channels):
                raise InputError(f"{path} has {', '.join(recording.channels)}; SpO2 needs red and ir")
            if self.references or not len(recording.spo2_pct):
                recording = recording._replace(spo2_pct=self._from_table(index, recording, start_utc))
            if np.isnan(recording.spo2_pct).all():
                advice = "check their clocks, or give --offset" if self.references else "give --reference"
                raise InputError(f"no reference value falls within {path}; {advice}")
            yield recording._replace(person=str(person))

    def _read_band(self, path: Path) -> tuple[Labelled, datetime | None]:
        data = bytearray()  # grows in place, where joining blocks would take twice the memory
        spo2_pct: list[float | None] = []
        with Recording(path) as recording:
            survey, devices = Glance(recording.targets, recording.events()), Devices(recording.targets)
            wanted = survey.choose_band(self.band)
            for device, protocol, grid, samples in devices.rows(recording.events()):
                if device == wanted:
                    data += samples[:, : len(protocol.channels)].astype(np.float32).tobytes()
                    seconds = range(len(spo2_pct), int(grid.rows_given / grid.rate_hz))
                    spo2_pct += [devices.reference_at(grid.origin_s + second + 0.5)[0] for second in seconds]
        extent = survey.extents[wanted]
        channels = extent.protocol.channels
        signal = extent.rate_hz, channels, np.frombuffer(data, np.float32).reshape(-1, len(channels))
        return Labelled("", *signal, np.array(spo2_pct, float), extent.protocol.name), survey.start_utc(
            wanted
        )

    def _read_file(self, path: Path) -> tuple[Labelled, datetime | None]:
        source = open_file(path, self.rate_hz, self.channels)
        blocks = [np.empty((0, len(source.channels))), *source.blocks]
        return Labelled(
            "", source.rate_hz, source.channels, np.concatenate(blocks), np.empty(0)
        ), source.start_utc

    def _from_table(self, index: int, recording: Labelled, start_utc: datetime | None) -> np.ndarray:
        count = int(len(recording.samples) / recording.rate_hz)
        if not self.references:
            return self._from_own_column(self.paths[index], recording.rate_hz, count)
        table = ReferenceTable(self.references[index])
        series = table.spo2_pct(self.column)
        first_s = series[0, 0]
        start_s = first_s - self.offsets_s[index] if self.offsets_s else table.start_s(first_s, start_utc)
        return each_second(series, start_s, count)

    def _from_own_column(self, path: Path, rate_hz: float, count: int) -> np.ndarray:
        try:
            table = ReferenceTable(path, self.channels)
        except InputError:  # not a table, though it was read as samples
            return np.full(count, np.nan)
        if not table.spo2_columns(self.column):
            return np.full(count, np.nan)
        series = table.spo2_pct(self.column, rate_hz)
        return each_second(series, series[0, 0], count)
