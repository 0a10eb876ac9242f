"""Which of a table's columns tells the time, and in what unit."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks, fill_forward, peek
from edge_ppg.io.files.columns import COUNTER, TIME, find_column, named_channels
from edge_ppg.io.files.dates import DateTimeReader, is_unix_time, match_date_time
from edge_ppg.io.files.layout import PREVIEW_ROWS, Layout
from edge_ppg.io.files.timeline import Cadence, measure_cadence, place_rows
from edge_ppg.io.files.tracks import MAX_PAUSE_S, timed, warn_if_rates_differ

log = logging.getLogger(__name__)

_UNITS_S = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "\N{GREEK SMALL LETTER MU}s", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanos", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minutes"], 60.0),
}
_UNSTATED_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9, 86400.0)  # A spreadsheet's dates are days.
_ARRIVAL_WORDS = {"phone", "received", "arrival", "host", "pc", "system"}
_MEASURE_S = 6
_MEASURE_BATCHES = 5
_MAX_MEASURE_ROWS = 30_000


@dataclass(frozen=True)
class ClockColumn:
    index: int
    unit_s: float | None = None
    dates: DateTimeReader | None = None
    counts_samples: bool = False


@dataclass(frozen=True)
class TimedRows:
    rate_hz: float
    blocks: Blocks
    """Each row is its time in seconds from the first, then its values."""
    origin_s: float | None = None
    """The first row's time on the file's own clock, if it has one."""
    start_utc: datetime | None = None


def find_clock(layout: Layout, values: np.ndarray, requested: Mapping[str, str]) -> ClockColumn | None:
    """The column with the finest stamps, or else a sample counter. `values` are the first rows."""
    columns = layout.columns
    if layout.start_unix_s:
        return None
    if TIME in requested:
        if requested[TIME].lower() == "none":
            return None
        return _stamp_column(layout, values, find_column(columns, requested[TIME]))
    taken = {find_column(columns, wanted) for wanted in requested.values()}
    free = [index for index in range(len(columns)) if index not in taken] if len(columns) > 1 else []
    counters = [
        i for i in free if counts_rows(values[:, i]) and (columns[i].role == COUNTER or not columns[i].key)
    ]
    stamps = [i for i in free if columns[i].role == TIME or _first_date(layout, i)]
    if not stamps and not named_channels(columns, free):
        # With no names to go by, a column that keeps rising is the time, if there is one that does not.
        numeric = np.flatnonzero(np.isfinite(values).any(axis=0))
        rising = [i for i in numeric.tolist() if _keeps_rising(values[:, i])]
        unknown = [i for i in free if columns[i].role in (None, "acc_x") and not counts_rows(values[:, i])]
        stamps = [i for i in rising if i in unknown][:1] if len(rising) < len(numeric) else []

    def merit(clock: ClockColumn) -> tuple[bool, bool, float, bool]:
        column = values[:, clock.index]
        if clock.dates:
            column = np.array([clock.dates(row[clock.index]) for row in layout.first_rows])
        is_device_time = not _ARRIVAL_WORDS & set(columns[clock.index].words)
        rising = float(np.mean(np.diff(column, prepend=-np.inf) > 0))
        return (
            bool(np.isfinite(column).any()),
            rising > 0.9 and is_device_time,
            round(rising, 1),
            not clock.dates,
        )

    candidates = [_stamp_column(layout, values, index) for index in stamps]
    if candidates and merit(best := max(candidates, key=merit))[0]:
        return best
    return ClockColumn(counters[0], counts_samples=True) if counters else None


def _first_date(layout: Layout, index: int) -> DateTimeReader | None:
    matches = [match for row in layout.first_rows if (match := match_date_time(row[index]))]
    is_dates = len(matches) > sum(bool(row[index].strip("0")) for row in layout.first_rows) / 2
    return DateTimeReader(matches[0]) if is_dates else None


def _stamp_column(layout: Layout, values: np.ndarray, index: int) -> ClockColumn:
    if dates := _first_date(layout, index):
        return ClockColumn(index, 1.0, dates)
    typical = _middle(values[:, index][values[:, index] > 0])
    unix_units_s = [unit_s for unit_s in _UNSTATED_UNITS_S[:4] if is_unix_time(typical * unit_s)]
    stated_units_s = [_UNITS_S[unit] for unit in layout.columns[index].units if unit in _UNITS_S]
    # An uptime in a finer unit can be as large as a Unix time, but moves far faster.
    if (
        unix_units_s
        and _middle(np.abs(np.diff(values[:, index][values[:, index] > 0]))) * unix_units_s[0] > 2
    ):
        unix_units_s = []
    unit_s = next(iter(stated_units_s + unix_units_s), None)
    return ClockColumn(index, unit_s, counts_samples=unit_s is None and counts_rows(values[:, index]))


def _middle(values: np.ndarray) -> float:
    values = np.sort(values[np.isfinite(values)])
    return float(values[len(values) // 2]) if len(values) else math.nan


def counts_rows(values: np.ndarray) -> bool:
    return len(values) > 1 and bool(np.mean(np.diff(values) == 1) > 0.8)


def _keeps_rising(values: np.ndarray) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    least_rising = 0.0 if _middle(values) > 1e9 else 0.5  # Unix stamps may be shared by a batch.
    return len(steps) > 0 and bool(np.mean(steps < 0) < 0.02 and np.mean(steps > 0) > least_rising)


def time_by_rate(blocks: Blocks, clock: ClockColumn | None, rate_hz: float) -> Blocks:
    """Time rows by their number: the one in column 0 if there is a counter, or else their position."""
    if clock:
        yield from place_rows(_counted_seconds(blocks, rate_hz), Cadence(1 / rate_hz, 1 / rate_hz))
        return
    done = 0
    for block in blocks:
        yield timed(block, done, rate_hz)
        done += len(block)


def _counted_seconds(blocks: Blocks, rate_hz: float) -> Blocks:
    previous, wrapped = math.nan, 0.0
    for block in blocks:
        counts = fill_forward(block[:, 0], previous)
        steps = np.diff(counts, prepend=previous)
        # Counters as short as four bits wrap round to their start.
        wraps = wrapped + np.cumsum(np.where((steps < 0) & (counts < 16), 1 - steps, 0))
        previous, wrapped = counts[-1], wraps[-1]
        yield np.column_stack([(block[:, 0] + wraps) / rate_hz, block[:, 1:]])


def time_by_stamps(blocks: Blocks, clock: ClockColumn, declared_hz: float | None) -> TimedRows:
    """Time rows by the stamps in column 0, of which the first few seconds give the rate."""
    rows = PREVIEW_ROWS
    while True:
        head, blocks = peek(blocks, rows)
        stamps = head[:, 0]
        # Some loggers write 0 on every row that has no stamp of its own.
        zero_is_blank = bool(((stamps[1:] == 0) & (np.fmax.accumulate(stamps)[:-1] > 0)).any())
        stamps = np.where(zero_is_blank & (stamps == 0), np.nan, stamps)
        cadence = measure_cadence(stamps)
        unit_s = clock.unit_s or (_likeliest_unit_s(cadence, declared_hz) if cadence else 1.0)
        is_enough = cadence and rows * cadence.period >= max(
            _MEASURE_S / unit_s, _MEASURE_BATCHES * cadence.batch
        )
        if is_enough or len(head) < rows or rows > _MAX_MEASURE_ROWS:
            break
        rows += rows // 4

    if cadence is None:
        if declared_hz is None:
            raise InputError("the time stamps do not advance, so the sample rate is unknown; give --rate HZ")
        log.warning(f"the time stamps do not advance, so they are ignored and the rate is {declared_hz:g} Hz")
        return TimedRows(declared_hz, time_by_rate((block[:, 1:] for block in blocks), None, declared_hz))
    if not clock.unit_s and not declared_hz and 0.4 < cadence.period < 1.6:
        raise InputError(
            f"the time stamps rise by {cadence.period:.2g} and have no unit: if they are milliseconds, give "
            f"--rate {1000 / cadence.period:.0f}; if seconds, these are heart rates (bpm), not PPG"
        )

    rate_hz = _rounded_rate_hz(1 / (cadence.period * unit_s))
    warn_if_rates_differ(rate_hz, declared_hz)
    first_row = _first_sound_row(stamps * unit_s, cadence.batch * unit_s)
    first = stamps[first_row]
    in_seconds = _in_seconds(blocks, first_row, first, unit_s, zero_is_blank)
    origin_s = first * unit_s - first_row / rate_hz
    placed = place_rows(in_seconds, Cadence(1 / rate_hz, max(cadence.batch * unit_s, 1 / rate_hz)))
    if clock.dates:
        return TimedRows(rate_hz, placed, origin_s, clock.dates.utc(origin_s))
    return TimedRows(rate_hz, placed, origin_s, unix_utc(origin_s) if unit_s <= 1 else None)


def _first_sound_row(stamps_s: np.ndarray, batch_s: float) -> int:
    """The first row whose stamp is no stray, nor from before the clock was set."""
    rows = np.flatnonzero(np.abs(stamps_s - _middle(stamps_s)) < MAX_PAUSE_S)
    is_followed = np.abs(np.diff(stamps_s[rows])) < 2 * batch_s + 1
    return int(rows[np.argmax(is_followed) if is_followed.any() else 0])


def unix_utc(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds and is_unix_time(seconds) else None


def _likeliest_unit_s(cadence: Cadence, declared_hz: float | None) -> float:
    """Units lie 1000 apart and usable rates only 100, so at most one unit gives a usable rate."""
    return min(
        _UNSTATED_UNITS_S, key=lambda unit_s: abs(math.log(cadence.period * unit_s * (declared_hz or 100)))
    )


def _rounded_rate_hz(rate_hz: float) -> float:
    return float(round(rate_hz) if abs(round(rate_hz) / rate_hz - 1) < 3e-4 else f"{rate_hz:.6g}")


def _in_seconds(blocks: Blocks, first_row: int, first: float, unit_s: float, zero_is_blank: bool) -> Blocks:
    for block in blocks:
        stamps = block[:, 0]
        if zero_is_blank:
            stamps[stamps == 0] = np.nan
        stamps[:first_row] = np.nan
        first_row = max(0, first_row - len(block))
        block[:, 0] = (stamps - first) * unit_s
        yield block
