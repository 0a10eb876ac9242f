"""Beat-to-beat intervals, as rows of the time at which one ends and its length, both in seconds."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_ppg.calibration.labelled import HRV_WINDOW_S, RATE_WINDOW_S
from edge_ppg.calibration.reference import RATE_RANGE_BPM
from edge_ppg.errors import MissingExtraError

SHORTEST_S, LONGEST_S = 60 / RATE_RANGE_BPM[1], 60 / RATE_RANGE_BPM[0]

_MISSED_BEAT = 1.6  # times the intervals around it; the pause after a premature beat is shorter
_NEIGHBOURS = 9
_SAME_BEAT_S = 0.1
_LEAST_COVERED = 0.75
_EXACT_STAMP_S = 0.02
_SLIP_S = 1.2  # a strap sends once a second, so a stamp can be that late with nothing lost
_SLIP_BEATS = 31
_PEAK_REACH_S = 0.07


def between(beats_s: np.ndarray) -> np.ndarray:
    """From the times of beats, of which some may be missing."""
    return _plausible(np.column_stack([beats_s[1:], np.diff(beats_s)]))


def from_strap(lengths_s: np.ndarray, stamps_s: np.ndarray | None = None) -> np.ndarray:
    """Stamps may be the beats' own, or their packets'. Without any, NaN marks an interval that was lost."""
    known = np.flatnonzero(np.isfinite(lengths_s))
    ends_s = np.cumsum(
        np.interp(np.arange(len(lengths_s)), known, lengths_s[known]) if len(known) else lengths_s
    )
    if stamps_s is None or len(lengths_s) < 2:
        return _plausible(np.column_stack([ends_s, lengths_s]))
    steps_s = np.diff(stamps_s)
    if np.percentile(np.abs(steps_s - lengths_s[1:]), 75) < _EXACT_STAMP_S:
        ends_s = stamps_s
    elif np.percentile(np.abs(steps_s - lengths_s[:-1]), 75) < _EXACT_STAMP_S:
        ends_s = stamps_s + lengths_s
    else:
        ends_s = ends_s + _held(stamps_s - ends_s)
    rows = _plausible(np.column_stack([ends_s, lengths_s]))
    return rows[np.argsort(rows[:, 0], kind="stable")]


def from_ecg(ecg: np.ndarray, rate_hz: float) -> np.ndarray:
    """From evenly spaced samples, NaN where lost. The first is at 0 s."""
    try:
        from sleepecg import detect_heartbeats
    except ImportError:
        raise MissingExtraError("Finding the beats of an ECG", "ecg") from None
    kept = np.flatnonzero(np.isfinite(ecg))
    if len(kept) < RATE_WINDOW_S * rate_hz or not np.ptp(ecg[kept]):
        return np.empty((0, 2))
    filled = np.interp(np.arange(len(ecg)), kept, ecg[kept])
    beats_s = _exact_peaks(filled, detect_heartbeats(filled, rate_hz), rate_hz) / rate_hz
    rows = between(beats_s)
    spans = np.column_stack([rows[:, 0] - rows[:, 1], rows[:, 0]]) * rate_hz
    lost_before = np.searchsorted(np.flatnonzero(np.isnan(ecg)), spans)
    return rows[lost_before[:, 0] == lost_before[:, 1]]


def changes_s(intervals: np.ndarray) -> np.ndarray:
    """Each length minus the one before. NaN where that is not its neighbour."""
    ends_s, lengths_s = intervals.T
    follows = np.abs(np.diff(ends_s, prepend=-np.inf) - lengths_s) < _SAME_BEAT_S
    return np.where(follows, np.diff(lengths_s, prepend=0), np.nan)


def index_at(intervals: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """The interval in which each time lies, or -1."""
    if not len(intervals):
        return np.full(len(times_s), -1)
    found = np.minimum(np.searchsorted(intervals[:, 0], times_s), len(intervals) - 1)
    ends_s, lengths_s = intervals[found].T
    return np.where((times_s <= ends_s) & (times_s >= ends_s - lengths_s), found, -1)


def rates_bpm(intervals: np.ndarray, start_s: float, count: int) -> np.ndarray:
    """Over the window that ends with each of `count` seconds. NaN where too much of it is unknown."""
    return 60 / _window_means(intervals, intervals[:, 1], start_s, count, RATE_WINDOW_S)


def rmssd_ms(intervals: np.ndarray, count: int) -> np.ndarray:
    """Likewise."""
    squares = changes_s(intervals) ** 2
    paired = np.isfinite(squares)
    return 1000 * np.sqrt(_window_means(intervals[paired], squares[paired], 0, count, HRV_WINDOW_S))


def _window_means(
    intervals: np.ndarray, values: np.ndarray, start_s: float, count: int, window_s: int
) -> np.ndarray:
    ends_s = start_s + np.arange(1, count + 1)
    first, stop = np.searchsorted(intervals[:, 0], [ends_s - window_s, ends_s], "right")
    covered_s, totals = (np.r_[0, np.cumsum(column)] for column in (intervals[:, 1], values))
    means = (totals[stop] - totals[first]) / np.maximum(stop - first, 1)
    return np.where(covered_s[stop] - covered_s[first] > _LEAST_COVERED * window_s, means, np.nan)


def _plausible(rows: np.ndarray) -> np.ndarray:
    rows = rows[(rows[:, 1] >= SHORTEST_S) & (rows[:, 1] <= LONGEST_S)]
    return rows[rows[:, 1] < _MISSED_BEAT * _running_median(rows[:, 1], _NEIGHBOURS)] if len(rows) else rows


def _running_median(values: np.ndarray, width: int) -> np.ndarray:
    return np.median(sliding_window_view(np.pad(values, width // 2, "reflect"), width), axis=1)


def _held(offsets_s: np.ndarray) -> np.ndarray:
    """Jittery offsets as a level that steps only where beats were lost."""
    held_s, level_s = np.empty(len(offsets_s)), np.inf
    for index, usual_s in enumerate(_running_median(offsets_s, _SLIP_BEATS).tolist()):
        if abs(usual_s - level_s) > _SLIP_S:
            level_s = float(np.median(offsets_s[index : index + _SLIP_BEATS]))
        held_s[index] = level_s
    return held_s


def _exact_peaks(ecg: np.ndarray, found: np.ndarray, rate_hz: float) -> np.ndarray:
    """Between samples: at a strap's 130 Hz, whole ones would put a floor of 5 ms under RMSSD."""
    reach = round(_PEAK_REACH_S * rate_hz)
    found = found[(found > reach) & (found < len(ecg) - reach - 1)]
    if not len(found):
        return np.empty(0)
    around = ecg[found[:, None] + np.arange(-reach, reach + 1)]
    sign = np.sign(np.median(around.max(axis=1) + around.min(axis=1) - around[:, 0] - around[:, -1])) or 1
    peaks = found + np.argmax(sign * around, axis=1) - reach
    before, top, after = (sign * ecg[peaks + step] for step in (-1, 0, 1))
    bend = np.minimum(before - 2 * top + after, -1e-12)
    return peaks + np.clip((before - after) / (2 * bend), -0.5, 0.5)
