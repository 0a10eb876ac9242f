"""Opens the recordings that a user made beside a reference: an oximeter, a chest strap or an ECG."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge_ppg.calibration import intervals
from edge_ppg.calibration.measurements import Reference, read_record, read_table
from edge_ppg.calibration.reference import KINDS, SPO2, ReferenceTable
from edge_ppg.calibration.stored import Calibration
from edge_ppg.errors import InputError
from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.files import open_file
from edge_ppg.io.files.sessions import file_on_disk
from edge_ppg.recordings.recording import Recording, is_recording
from edge_ppg.recordings.survey import Glance
from edge_ppg.wording import too_short
from firmware_bridge.events import Event, Kind
from firmware_bridge.protocols.base import BadPacketError, BandProtocol
from firmware_bridge.protocols.references import HeartRateStrap, decode_heart_rate

log = logging.getLogger(__name__)

_Values = tuple[float | None, float | None]
"""A reference device's SpO2 and pulse."""


@dataclass(frozen=True)
class Session:
    """One recording, with its reference placed as well as the two clocks tell."""

    name: str
    person: str
    rate_hz: float
    channels: tuple[str, ...]
    samples: np.ndarray
    reference: Reference
    start_utc: datetime | None = None
    protocol: BandProtocol | None = None
    calibration: Calibration | None = None
    """That of the live run."""

    @property
    def duration_s(self) -> int:
        return int(len(self.samples) / self.rate_hz)


@dataclass(frozen=True)
class Sessions:
    """Band recordings or sample files. `references` and `offsets_s` are empty, or hold one entry for each.

    An offset is the time from a recording's start to its reference's first row, in place of their clocks.
    `column` is the reference's, as KIND=NAME; a name alone is that of SpO2.
    """

    paths: Sequence[Path]
    references: Sequence[Path] = ()
    offsets_s: Sequence[float] = ()
    column: str | None = None
    band: str | None = None
    rate_hz: float | None = None
    channels: Mapping[str, str] = field(default_factory=dict)
    acceleration: Path | None = None

    def __post_init__(self) -> None:
        for option, given in ("--reference", self.references), ("--offset", self.offsets_s):
            if len(given) not in (0, len(self.paths)):
                raise InputError(f"give {option} once for each recording, in the same order, or not at all")
        if self.offsets_s and not self.references:
            raise InputError("--offset places the rows of a --reference table, and there is none")
        if not np.isfinite(self.offsets_s).all():
            raise InputError("--offset must be a number of seconds")
        if self.acceleration and (len(self.paths) > 1 or is_recording(self.paths[0])):
            raise InputError("--acceleration goes with one file of samples")

    def read(self, kinds: Collection[str] = KINDS) -> Iterator[Session]:
        """One at a time. Each folder is one person; if all recordings share a folder, each recording is."""
        paths = [path.resolve() for path in self.paths]
        folders = [path if path.is_dir() else path.parent for path in paths]
        people = folders if len(set(folders)) > 1 else paths
        top = os.path.commonpath([person.parent for person in people])
        counted = tqdm(self.paths, unit="recording", delay=0.5, leave=False, disable=None)
        for index, path in enumerate(map(file_on_disk, counted)):
            session = self._read_band(path) if is_recording(path) else self._read_file(path)
            if not session.duration_s:
                raise InputError(too_short(str(path), is_recording=bool(session.protocol)))
            if self.references:
                session = replace(session, reference=self._from_table(index, session, kinds))
            elif not session.protocol and (self.column or not session.reference):
                session = replace(session, reference=self._from_own_columns(path, session, kinds))
            if not session.reference:
                raise InputError(f"{path} holds no reference values; give --reference")
            yield replace(session, person=os.path.relpath(people[index], top))

    @property
    def _named(self) -> dict[str, str]:
        if self.column is None:
            return {}
        kind, _, name = self.column.partition("=")
        return {kind.lower(): name} if kind.lower() in KINDS and name else {SPO2: self.column}

    def _read_band(self, path: Path) -> Session:
        data = bytearray()  # grows in place, where joining blocks would take twice the memory
        values: list[_Values] = []
        beats: list[tuple[float, float]] = []
        with Recording(path) as recording:
            survey, devices = Glance(recording.targets, recording.events()), Devices(recording.targets)
            wanted = survey.choose_band(self.band)
            for device, protocol, grid, samples in devices.rows(_noting_beats(recording.events(), beats)):
                if device == wanted:
                    data += samples[:, : len(protocol.channels)].astype(np.float32).tobytes()
                    seconds = range(len(values), int(grid.rows_given / grid.rate_hz))
                    values += [devices.reference_at(grid.origin_s + second + 0.5) for second in seconds]
        extent = survey.extents[wanted]
        channels = extent.protocol.channels
        arrivals_s, lengths_s = np.reshape(beats, (-1, 2)).T
        strap = intervals.from_strap(lengths_s, arrivals_s - extent.origin_s)
        reference = replace(_of_each_second(values), intervals_s=strap)
        signal = extent.rate_hz, channels, np.frombuffer(data, np.float32).reshape(-1, len(channels))
        start_utc = survey.start_utc(wanted)
        return Session(str(path), "", *signal, reference, start_utc, extent.protocol, devices.calibration)

    def _read_file(self, path: Path) -> Session:
        source, data = open_file(path, self.rate_hz, self.channels, self.acceleration), bytearray()
        values: list[_Values] = []
        rows = 0
        for block in source.blocks:
            data += block.astype(float).tobytes()
            rows += len(block)
            if source.reference_at:
                seconds = range(len(values), int(rows / source.rate_hz))
                values += [source.reference_at(second + 0.5) for second in seconds]
        signal = source.rate_hz, source.channels, np.frombuffer(data).reshape(-1, len(source.channels))
        return Session(str(path), "", *signal, _of_each_second(values), source.start_utc)

    def _from_table(self, index: int, session: Session, kinds: Collection[str]) -> Reference:
        path, start_utc = self.references[index], session.start_utc
        first_s, tells_time_of_day = 0.0, False
        if (reference := read_record(path, self._named, kinds)) is None:
            table = ReferenceTable(path, start_utc=None if self.offsets_s else start_utc)
            reference, first_s = read_table(path, table, self._named, kinds)
            tells_time_of_day = table.tells_time_of_day
        if not reference:
            wanted = "heart rate, RR intervals, ECG or SpO2" if len(kinds) == len(KINDS) else "SpO2"
            raise InputError(f"{path.name} has no usable {wanted}; name a column with --column")
        if self.offsets_s:
            return reference.moved(self.offsets_s[index] - first_s)
        if tells_time_of_day and not start_utc:
            log.warning(f"the recording has no clock, so it is taken to start with {path.name}; see --offset")
            return reference.moved(-first_s)
        return reference

    def _from_own_columns(self, path: Path, session: Session, kinds: Collection[str]) -> Reference:
        if (reference := read_record(path, self._named, kinds)) is not None:
            return reference
        try:
            table = ReferenceTable(path, self.channels)
        except InputError:  # not a table, though it was read as samples
            return Reference.of()
        reference, first_s = read_table(path, table, self._named, kinds, session.rate_hz)
        return reference.moved(-first_s)


def _of_each_second(values: Sequence[_Values]) -> Reference:
    rows = np.column_stack([np.arange(len(values)) + 0.5, np.array(values, float).reshape(-1, 2)])
    return Reference.of(rows[:, [0, 1]], rows[:, [0, 2]])


def _noting_beats(events: Iterable[Event], beats: list[tuple[float, float]]) -> Iterator[Event]:
    """Adds the arrival and the length of each interval that a chest strap sent."""
    for event in events:
        if event.kind is Kind.PACKET and event.characteristic in HeartRateStrap.notify_uuids:
            with suppress(BadPacketError):
                if (found := decode_heart_rate(event.data)).has_contact is not False:
                    beats += [(event.time_us / 1e6, count / 1024) for count in found.intervals_1024ths_s]
        yield event
