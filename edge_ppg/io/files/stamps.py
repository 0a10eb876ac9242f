"""A table's rows with their times in seconds, from its stamps, its counter or its rate."""

import logging
import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks, fill_forward, peek, quantile
from edge_ppg.io.files.clock import SECOND_FRACTIONS_S, ClockColumn
from edge_ppg.io.files.dates import unix_utc
from edge_ppg.io.files.layout import PREVIEW_ROWS
from edge_ppg.io.files.timeline import Cadence, measure_cadence, place_rows
from edge_ppg.io.files.tracks import MAX_PAUSE_S, timed, warn_if_rates_differ

log = logging.getLogger(__name__)

_SPREADSHEET_DAY_S = 86400.0
_MEASURE_S = 6
_MEASURE_BATCHES = 12
_MAX_MEASURE_ROWS = 30_000


@dataclass(frozen=True)
class TimedRows:
    rate_hz: float
    blocks: Blocks
    """Each row is its time in seconds from the first, then its values."""
    origin_s: float | None = None
    """The first row's time on the file's own clock, if it has one."""
    start_utc: datetime | None = None


def time_by_position(blocks: Blocks, rate_hz: float) -> Blocks:
    done = 0
    for block in blocks:
        yield timed(block, done, rate_hz)
        done += len(block)


def time_by_counter(blocks: Blocks, rate_hz: float) -> Blocks:
    """Time rows by the sample numbers in column 0, which show where samples were lost."""
    return place_rows(_counted_seconds(blocks, rate_hz), Cadence(1 / rate_hz, 1 / rate_hz))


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
        highest = np.fmax.accumulate(stamps)
        zero_is_blank = bool(highest[-1] > 1e9 or ((stamps == 0) & (highest > 0)).any())
        stamps = np.where(zero_is_blank & (stamps == 0), np.nan, stamps)
        cadence = measure_cadence(stamps)
        unit_s = clock.unit_s or _likeliest_unit_s(cadence, declared_hz)
        if len(head) < rows or rows > _MAX_MEASURE_ROWS or (cadence and _is_enough(stamps, cadence, unit_s)):
            break
        rows += rows // 4

    if cadence is None:
        if measure_cadence(-stamps):
            raise InputError("the time stamps run backwards; sort the rows with the oldest first")
        if declared_hz is None:
            raise InputError("the time stamps are too few or do not advance; give --rate HZ")
        log.warning(f"the time stamps do not advance, so they are ignored and the rate is {declared_hz:g} Hz")
        return TimedRows(declared_hz, time_by_position((block[:, 1:] for block in blocks), declared_hz))
    if not clock.unit_s and not declared_hz and 0.4 < cadence.period < 1.6:
        raise InputError(
            f"the time stamps rise by {cadence.period:.2g} and have no unit: if they are milliseconds, give "
            f"--rate {1000 / cadence.period:.0f}; if seconds, these are heart rates (bpm), not PPG"
        )

    rate_hz = _rounded_rate_hz(1 / (cadence.period * unit_s))
    warn_if_rates_differ(rate_hz, declared_hz)
    batch_s = max(cadence.batch * unit_s, 1 / rate_hz)
    first_row = _first_sound_row(stamps * unit_s, batch_s)
    in_seconds = _in_seconds(blocks, first_row, stamps[first_row], unit_s, zero_is_blank)
    origin_s = stamps[first_row] * unit_s - first_row / rate_hz
    start_utc = clock.dates.utc(origin_s) if clock.dates else unix_utc(origin_s) if unit_s <= 1 else None
    return TimedRows(rate_hz, place_rows(in_seconds, Cadence(1 / rate_hz, batch_s)), origin_s, start_utc)


def _is_enough(stamps: np.ndarray, cadence: Cadence, unit_s: float) -> bool:
    """Whether the rows last long enough, both by their count, which leaves out pauses, and by the clock."""
    duration = min(len(stamps) * cadence.period, np.nansum(np.abs(np.diff(fill_forward(stamps, np.nan)))))
    return duration >= max(_MEASURE_S / unit_s, _MEASURE_BATCHES * cadence.batch)


def _likeliest_unit_s(cadence: Cadence | None, declared_hz: float | None) -> float:
    """Units lie 1000 apart and usable rates only 100, so at most one unit gives a usable rate."""
    units_s = np.array([*SECOND_FRACTIONS_S, _SPREADSHEET_DAY_S])
    misfits = np.abs(np.log(cadence.period * units_s * (declared_hz or 100))) if cadence else 0
    return float(units_s[np.argmin(misfits)])


def _rounded_rate_hz(rate_hz: float) -> float:
    return float(round(rate_hz) if abs(round(rate_hz) / rate_hz - 1) < 3e-4 else f"{rate_hz:.6g}")


def _first_sound_row(stamps_s: np.ndarray, batch_s: float) -> int:
    """The first row whose stamp is no stray, nor from before the clock was set."""
    rows = np.flatnonzero(np.abs(stamps_s - quantile(stamps_s, 0.5)) < MAX_PAUSE_S)
    is_followed = np.abs(np.diff(stamps_s[rows])) < 2 * batch_s + 1
    return int(rows[np.argmax(is_followed) if is_followed.any() else 0])


def _in_seconds(blocks: Blocks, first_row: int, first: float, unit_s: float, zero_is_blank: bool) -> Blocks:
    for block in blocks:
        stamps = block[:, 0]
        if zero_is_blank:
            stamps[stamps == 0] = np.nan
        stamps[:first_row] = np.nan
        first_row = max(0, first_row - len(block))
        block[:, 0] = (stamps - first) * unit_s
        yield block
