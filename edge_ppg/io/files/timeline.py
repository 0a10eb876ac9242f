"""From the stamps that loggers write to the times at which the samples were taken.

A sensor samples evenly, but its stamps are rounded, late, shared by a batch, missing or plain wrong.
All of this shows in the lag: a row's stamp minus the time that counting rows would give it. Late and
shared stamps are narrow peaks in the lag, and stray ones are narrow peaks or valleys, so a running
minimum and maximum remove them. What is left is drift, which is followed, and lasting steps: up where
samples were lost, and down where rows were sent twice or the clock restarted.
"""

import logging
import math

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks, fill_forward, quantile, with_context
from edge_ppg.io.files.cadence import Cadence, measure_cadence

log = logging.getLogger(__name__)

_MOST_CONTEXT_ROWS = 2_000_000
_LONGEST_DELAY_S = 1.5
_LONGEST_JITTER_S = 0.25
_LONGEST_OVERLAP_S = 2.0
# Jitter is averaged over this many times its size, so that it reaches neither a rate nor an interval.
_JITTERS_SMOOTHED, _LONGEST_SMOOTHING_S = 200, 60
_BLANK_AFTER_RESTART_S = 1.0
_MARK_S, _MARK_EVERY_S = 0.035, 0.3  # a gap that the monitor bridges, but counts as damage
_HIDES_A_BEAT_S = 0.15
_ROUNDING_S = 1e-5  # keeps whole rows off a limit, where the cutting of blocks would tip them
# 16- and 32-bit counters of milliseconds and microseconds, and the end of summer time.
_CLOCK_WRAPS_S = np.array([2**16 / 1e3, 2**32 / 1e6, 2**32 / 1e3, 3600])


def place_rows(blocks: Blocks, cadence: Cadence) -> Blocks:
    """Replace the stamps in column 0, in seconds from the first stamp, with sample times from 0."""
    wide = round(max(_LONGEST_DELAY_S, 4.5 * cadence.batch, 6 * cadence.jitter) / cadence.period) + 3
    if cadence.jitter and math.isfinite(cadence.least_doubt):
        wide *= 3  # a coarse clock shows lateness only now and then
    if wide > _MOST_CONTEXT_ROWS:
        raise InputError("the time stamps are too erratic to follow; give --channel time=none --rate HZ")
    narrow = wide // 3 | 1
    least_jump_s = min(0.5 * cadence.batch, max(_LONGEST_JITTER_S, 0.5 * cadence.period))
    least_jump_s = max(least_jump_s, 1.5 * cadence.jitter)
    smooth = max(
        narrow, round(min(_JITTERS_SMOOTHED * cadence.jitter, _LONGEST_SMOOTHING_S) / cadence.period) | 1
    )
    restarts = _Restarts(max(_LONGEST_OVERLAP_S, 2 * cadence.batch), cadence)
    slips = _Slips(cadence)
    origin_s, has_warned = None, False
    for window, part in with_context(
        _with_lag(blocks, cadence, wide), wide + narrow + max(narrow, smooth // 2) + 2
    ):
        counted_s = window[:, 0]
        lag_s = _without_spikes(window[:, -1], wide, narrow, cadence)
        steps_s = np.diff(lag_s, prepend=lag_s[0])
        is_jump = (np.abs(steps_s) > least_jump_s) | (steps_s > cadence.least_loss)
        if math.isfinite(cadence.least_loss):
            # A packet too many in a tick lowers the lag row by row. A faster rate goes on doing so.
            falls_s = -narrow * _running_mean(np.minimum(steps_s, 0), narrow)
            is_jump |= (steps_s < 0) & (falls_s > 2.5 * cadence.period) & (falls_s < 0.55 * cadence.batch)
        jumps_s = np.where(is_jump, steps_s, 0)
        drift_s = np.cumsum(steps_s - jumps_s)
        rows = window[part, :-1].copy()
        rows[:, 0] = (counted_s + lag_s - drift_s + _running_mean(drift_s, smooth))[part]
        rows[:, 0] += slips.owed_s(jumps_s[part])
        if math.isfinite(cadence.least_doubt):
            is_doubtful = _doubtful_rows(counted_s, steps_s, cadence)[part]
            rows[is_doubtful, 1:] = np.nan
            if is_doubtful.any() and not has_warned:
                has_warned = True
                log.warning("rows seem to be lost, and the stamps are too coarse to say where; gaps follow")
        if origin_s is None:
            origin_s = rows[0, 0]
        rows[:, 0] -= origin_s
        restarts.join(rows, jumps_s[part])
        yield rows


def _doubtful_rows(counted_s: np.ndarray, steps_s: np.ndarray, cadence: Cadence) -> np.ndarray:
    """A coarse clock shows that a tick is short of rows, but not where.

    A short gap in every possible beat keeps that tick out of HRV. If a beat may be missing, all of it goes.
    """
    rises_s = np.maximum(steps_s, 0)
    # Whole ticks are missing at a known place.
    shortfalls_s = np.abs(rises_s - cadence.batch * np.round(rises_s / cadence.batch)) + _ROUNDING_S

    def follows(least_s: float, span_s: float) -> np.ndarray:
        short_at_s = np.maximum.accumulate(np.where(shortfalls_s > least_s, counted_s, -np.inf))
        return counted_s - short_at_s + _ROUNDING_S < span_s

    ticks = 3 if cadence.jitter else 1  # among late packets, a shortfall starts to show early
    is_doubtful = follows(cadence.least_doubt, ticks * cadence.batch + _MARK_EVERY_S)
    is_mark = (counted_s + _ROUNDING_S) % _MARK_EVERY_S < max(_MARK_S, cadence.period)
    return (is_doubtful & is_mark) | follows(_HIDES_A_BEAT_S, cadence.batch - _HIDES_A_BEAT_S)


def _with_lag(blocks: Blocks, cadence: Cadence, span_rows: int) -> Blocks:
    """Put the time found by counting rows in column 0, and the stamps' lag behind it in a last column."""
    counter = _RowClock(cadence, span_rows)
    last_lag_s = None
    for block in blocks:
        counted_s = counter.count(block[:, 0])
        lag_s = block[:, 0] - counted_s
        if last_lag_s is None:
            last_lag_s = next(iter(lag_s[np.isfinite(lag_s)]), 0.0)
        lag_s = fill_forward(lag_s, last_lag_s)
        last_lag_s = lag_s[-1]
        yield np.column_stack([counted_s, block[:, 1:], lag_s])


class _RowClock:
    """Tells time by counting rows, and measures the period again if the sensor changes its rate."""

    _SPANS_TO_AGREE = 3
    _CHANGE, _CHANGE_AMID_LOSS = 1.25, 1.85  # on a coarse clock, lost packets look like a slower sensor

    def __init__(self, cadence: Cadence, span_rows: int) -> None:
        self._period_s = cadence.period
        self._change = self._CHANGE_AMID_LOSS if math.isfinite(cadence.least_loss) else self._CHANGE
        self._span_rows = span_rows
        self._next_s = 0.0
        self._recent = np.empty(0)
        self._spans_since_change = math.inf

    def count(self, stamps_s: np.ndarray) -> np.ndarray:
        span, spans = self._span_rows, self._SPANS_TO_AGREE
        seen = fill_forward(np.concatenate([self._recent, stamps_s]), np.nan)
        marks_s = seen[::span]
        span_periods_s = (np.diff(marks_s) / span).tolist()
        periods_s = np.full(len(stamps_s), self._period_s)
        for end in range(spans, len(marks_s)):
            latest = span_periods_s[end - spans : end]
            slower, faster = self._period_s * self._change, self._period_s / self._CHANGE
            is_changed = min(latest) > slower or max(latest) < faster
            self._spans_since_change = 0 if is_changed else self._spans_since_change + 1
            # The first measurement may still span the old rate, so a second one follows.
            is_due = self._spans_since_change in (0, spans)
            if is_due and (cadence := measure_cadence(seen[(end - spans) * span : end * span])):
                self._period_s = periods_s[end * span - len(self._recent) :] = cadence.period
        self._recent = seen[max(0, len(marks_s) - spans) * span :]
        times_s = self._next_s + np.cumsum(periods_s)
        self._next_s = times_s[-1]
        return times_s


class _Slips:
    """Where a sensor runs fast, a coarse clock now and then shows one tick twice.

    No row was sent twice, so none is dropped: the tick is made up slowly instead.
    """

    _CATCH_UP = 0.02

    def __init__(self, cadence: Cadence) -> None:
        self._most_s = 1.5 * cadence.batch if cadence.batch > _LONGEST_JITTER_S else 0.0
        self._paid_per_row_s = self._CATCH_UP * cadence.period
        self._owed_s = 0.0

    def owed_s(self, jumps_s: np.ndarray) -> np.ndarray:
        if not self._most_s:
            return np.zeros(len(jumps_s))
        balance_s = np.cumsum(-np.where(jumps_s < -self._most_s, 0, jumps_s) - self._paid_per_row_s)
        owed_s = balance_s - np.minimum(-self._owed_s, np.minimum.accumulate(balance_s))
        self._owed_s = owed_s[-1]
        return np.minimum(owed_s, self._most_s)


class _Restarts:
    """Carries time on where the clock falls back."""

    def __init__(self, least_fall_s: float, cadence: Cadence) -> None:
        self._least_fall_s = least_fall_s
        self._wrap_tolerance_s = max(_LONGEST_JITTER_S, cadence.batch)
        self._offset_s = 0.0
        self._blank_until_s = -np.inf

    def join(self, rows: np.ndarray, steps_s: np.ndarray) -> None:
        times_s = rows[:, 0]
        times_s += self._offset_s
        rows[times_s < self._blank_until_s, 1:] = np.nan
        for row in np.flatnonzero(steps_s < -self._least_fall_s):
            fall_s = -steps_s[row]
            self._offset_s += fall_s
            times_s[row:] += fall_s
            if np.abs(_CLOCK_WRAPS_S - fall_s).min() > self._wrap_tolerance_s:
                log.warning(
                    f"the time stamps go back by {fall_s:.0f} s at {times_s[row]:.0f} s; "
                    "reading on as if no time had passed"
                )
                # The two sides may be different recordings, so no beat interval should span them.
                self._blank_until_s = times_s[row] + _BLANK_AFTER_RESTART_S
                rows[row:][times_s[row:] < self._blank_until_s, 1:] = np.nan


def _without_spikes(lag_s: np.ndarray, peak_rows: int, valley_rows: int, cadence: Cadence) -> np.ndarray:
    """Remove narrow peaks and valleys, and keep slopes and steps (a morphological opening and closing)."""
    # Deep strays go first, or the good rows between two of them would count as a peak.
    around_s = np.concatenate([lag_s[:1], lag_s[:1], lag_s, lag_s[-1:], lag_s[-1:]])
    filled_s = _running(np.minimum, _running(np.maximum, around_s, 3), 3)
    lag_s = np.where(filled_s - lag_s > _LONGEST_OVERLAP_S + cadence.batch, filled_s, lag_s)

    # The first rows may have waited in a buffer and the last batch may be unfinished; neither is a loss.
    margin = peak_rows + valley_rows - 2
    before_s = quantile(lag_s[:3], 0.5) - max(_LONGEST_DELAY_S, cadence.batch)
    after_s = quantile(lag_s[-3:], 0.5) - (cadence.batch - cadence.period)
    padded_s = np.concatenate([np.full(margin, before_s), lag_s, np.full(margin, after_s)])
    floor_s = _running(np.minimum, padded_s, peak_rows)
    return _running(np.minimum, _running(np.maximum, floor_s, peak_rows + valley_rows - 1), valley_rows)


def _running(extreme: np.ufunc, values: np.ndarray, width: int) -> np.ndarray:
    """The extreme of every `width` neighbours, in log2(width) passes."""
    covered = 1
    while covered < width:
        shift = min(covered, width - covered)
        values = extreme(values[:-shift], values[shift:])
        covered += shift
    return values


def _running_mean(values: np.ndarray, odd_width: int) -> np.ndarray:
    half = odd_width // 2
    sums = np.cumsum(np.concatenate([[0.0], np.full(half, values[0]), values, np.full(half, values[-1])]))
    return (sums[odd_width:] - sums[:-odd_width]) / odd_width
