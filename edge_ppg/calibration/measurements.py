"""What a reference device measured, from whichever columns its file has."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_ppg.calibration import intervals
from edge_ppg.calibration.labelled import RATE_WINDOW_S, trailing_means
from edge_ppg.calibration.reference import (
    ECG,
    INTERVALS,
    RATE,
    RATE_RANGE_BPM,
    SPO2,
    ReferenceTable,
    columns_called,
    each_second,
    median_in_range,
    spo2_in_range,
)
from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file
from edge_ppg.io.files.formats import record_columns
from edge_ppg.io.files.sessions import find_recording

log = logging.getLogger(__name__)

_NO_ROWS = np.empty((0, 2))
_LEAST_ECG_HZ = 95  # 100, as a slow clock measures it
_USUAL_ECG_HZ = 250
_CHECKED_BEATS = 120
_CLOCK_TOLERANCE = 0.02
_LOWEST_USUAL_PCT = 70


@dataclass(frozen=True)
class Reference:
    """Each is rows of a time in seconds and a value, in order. It is false if all are empty."""

    spo2_pct: np.ndarray
    pulse_bpm: np.ndarray
    intervals_s: np.ndarray
    is_averaged: bool = False
    """Whether each rate is already a mean of the seconds before it, as most devices display."""

    @classmethod
    def of(
        cls,
        spo2_pct: np.ndarray = _NO_ROWS,
        pulse_bpm: np.ndarray = _NO_ROWS,
        intervals_s: np.ndarray = _NO_ROWS,
    ) -> "Reference":
        """Without the rows that have no value."""
        spo2_pct, pulse_bpm, intervals_s = (
            r[np.isfinite(r[:, 1])] for r in (spo2_pct, pulse_bpm, intervals_s)
        )
        return cls(spo2_pct, pulse_bpm, intervals_s)

    def __bool__(self) -> bool:
        return bool(len(self.spo2_pct) + len(self.pulse_bpm) + len(self.intervals_s))

    def moved(self, later_s: float, stretch: float = 1.0) -> "Reference":
        """On another clock. The lengths of intervals stay as the device measured them."""
        series = self.spo2_pct, self.pulse_bpm, self.intervals_s
        spo2_pct, pulse_bpm, intervals_s = (rows * (stretch, 1) + (later_s, 0) for rows in series)
        return Reference(spo2_pct, pulse_bpm, intervals_s, self.is_averaged)

    def rates_bpm(self, start_s: int, count: int) -> np.ndarray:
        """Over the window that ends with each of `count` seconds, as a reading's is. Intervals come first."""
        if len(self.intervals_s):
            return intervals.rates_bpm(self.intervals_s, start_s, count)
        if self.is_averaged:
            return each_second(self.pulse_bpm, start_s + 0.5, count)
        return trailing_means(each_second(self.pulse_bpm, start_s, count), RATE_WINDOW_S)


def read_table(
    path: Path,
    table: ReferenceTable,
    named: Mapping[str, str],
    kinds: Collection[str],
    samples_hz: float | None = None,
) -> tuple[Reference, float]:
    """Also the time of its first row. With `samples_hz`, the table is the recording itself."""
    taken = [table.columns(kind, name)[0] for kind, name in named.items()]
    columns = {
        kind: [i for i in table.columns(kind, named.get(kind)) if kind in named or i not in taken]
        for kind in kinds
    }
    if not any(columns.values()) and not samples_hz and (bare := table.bare_column()):
        columns = {_bare_kind(table, bare) if INTERVALS in kinds else SPO2: bare}
    found: dict[str, np.ndarray] = {}
    first_s = 0.0
    if indices := [*columns.get(SPO2, ()), *columns.get(RATE, ())]:
        rows, split = table.values(indices, samples_hz), 1 + len(columns.get(SPO2, ()))
        first_s = rows[0, 0]
        if columns.get(SPO2):
            found["spo2_pct"] = spo2_in_range(rows[:, :split])
        # A pulse wave is sometimes called "hr" or "pulse", and only passes through the range of rates.
        if columns.get(RATE) and _is_usually_in(rows[:, split:], *RATE_RANGE_BPM):
            found["pulse_bpm"] = median_in_range(np.delete(rows, np.s_[1:split], axis=1), *RATE_RANGE_BPM)
    if columns.get(INTERVALS) and not samples_hz:
        rows = table.values(columns[INTERVALS][:1], 1, are_beats=True)
        first_s = rows[0, 0]
        found["intervals_s"] = _strap_intervals(table, rows)
    if columns.get(ECG) and (ECG in named or not len(found.get("intervals_s", ()))):
        index = columns[ECG][0]
        first_s = table.values([index], samples_hz or _USUAL_ECG_HZ)[0, 0] if table.has_stamps else 0.0
        found["intervals_s"] = _read_ecg(path, str(index + 1), samples_hz) + np.array([first_s, 0])
    return Reference.of(**found), first_s


def read_record(path: Path, named: Mapping[str, str], kinds: Collection[str]) -> Reference | None:
    """The ECG of an EDF, BDF or WFDB record, timed from its start. None for any other file."""
    if (columns := record_columns(find_recording(path))) is None:
        return None
    numbers = [str(index + 1) for index in columns_called(ECG, [column.key for column in columns])]
    wanted = named.get(ECG) or next(iter(numbers), None)
    return Reference.of(intervals_s=_read_ecg(path, wanted) if wanted and ECG in kinds else _NO_ROWS)


def _read_ecg(path: Path, column: str, rate_hz: float | None = None) -> np.ndarray:
    try:
        source = open_file(path, rate_hz, {"ppg": column})
    except InputError as error:
        raise InputError(
            f"the ECG in {path} cannot be read: {str(error).removeprefix('--channel: ')}"
        ) from None
    if source.rate_hz < _LEAST_ECG_HZ:
        raise InputError(f"the ECG in {path} has {source.rate_hz:.0f} samples a second, and 100 are needed")
    ecg = np.concatenate(
        [np.empty(0), *(block[:, source.channels.index("ppg")].copy() for block in source.blocks)]
    )
    return intervals.from_ecg(ecg, source.rate_hz)


def _bare_kind(table: ReferenceTable, bare: list[int]) -> str:
    values = table.values(bare, 1, are_beats=True)[:, 1]
    is_fraction = np.nanmax(values, initial=0) <= 1 and np.allclose(values, values.round(2), equal_nan=True)
    if _is_usually_in(values * (100 if is_fraction else 1), _LOWEST_USUAL_PCT, 100):
        raise InputError(
            f"{table.name} does not say what it holds; give --column KIND={bare[0] + 1}, "
            f"where KIND is {RATE}, {INTERVALS} or {SPO2}"
        )
    return RATE if _is_usually_in(values, *RATE_RANGE_BPM) else INTERVALS


def _is_usually_in(values: np.ndarray, low: float, high: float) -> bool:
    given = values[np.isfinite(values) & (values != 0) & (values != 255)]  # these stand for no value
    return len(given) > 0 and bool(low <= np.median(given) <= high)


def _strap_intervals(table: ReferenceTable, rows: np.ndarray) -> np.ndarray:
    stamps_s, lengths = rows[rows[:, 1] > 0].T
    units_s = (u for u in (1, 1e-3) if _is_usually_in(u * lengths, intervals.SHORTEST_S, intervals.LONGEST_S))
    if (unit_s := next(units_s, None)) is None:
        return _NO_ROWS  # RR also stands for respiratory rate
    lengths_s = unit_s * lengths
    if not table.has_stamps:
        return intervals.from_strap(unit_s * np.where(rows[:, 1] > 0, rows[:, 1], np.nan))
    if beats := min(_CHECKED_BEATS, len(lengths_s) // 2):
        passed_s, summed_s = (t[beats:] - t[:-beats] for t in (stamps_s, np.cumsum(lengths_s)))
        # Lost packets only lengthen the time that passed. A stamp may be a second late.
        excess = np.percentile(passed_s / summed_s, 25) - 1
        if abs(excess) > _CLOCK_TOLERANCE + 1 / np.median(summed_s):
            log.warning(f"the intervals in {table.name} do not add up to its times, so they are not used")
            return _NO_ROWS
    return intervals.from_strap(lengths_s, stamps_s)
