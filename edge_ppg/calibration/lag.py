"""Finds how far a reference trails a band, from what both measured."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge_ppg.calibration import intervals
from edge_ppg.calibration.labelled import RATE_WINDOW_S, earlier
from edge_ppg.calibration.measurements import Reference

LEAST_CORRELATION = 0.7
"""Of the red/IR ratio with SpO2."""

_SPO2_LAGS_S = range(-30, 61)
_LEAST_SPO2_S, _LEAST_SPO2_RANGE_PCT = 50, 2
_CLEAR_SPO2_LAG = 1.25  # how much worse the fit must be at some earlier and at some later lag

_FARTHEST_S = 15 * 3600  # past any time zone
_LARGEST_STAMP_S = 1e10
_NEAR_S = 60
_GAIN_BY_AVERAGING = 1.1
_LEAST_OVERLAP_S = 20
_LEAST_RANGE_BPM = 1.0  # a steadier rate changes only by its own error
_CLEAR_NEAR, _CLEAR_FAR = 3.5, 5.0  # standard errors; the more lags are tried, the better one fits by chance
_CLEAR_OF_RIVAL = 1.3
_BEAT_GRID_HZ = 5
_PIECE_S, _MOST_PIECES = 300, 12
_SAME_LAG_S = 3
_MOST_DRIFT = 0.03
_BEAT_PIECE_S = 60
_BEAT_SHIFTS_S = np.arange(-30, 31) / 10
_WORST_INTERVAL_S = 0.1
_BETTER_SHIFT = 0.8
_LEAST_BEATS = 10


class Lag(NamedTuple):
    """At the recording's start. `drift` is how much it grows each second."""

    lag_s: float
    drift: float = 0.0
    jump_s: float = 0.0
    """How far from it some stretch of the recording clearly lies, as after a pause that was not stamped."""

    def removed_from(self, reference: Reference) -> Reference:
        return reference.moved(-self.lag_s / (1 + self.drift), 1 / (1 + self.drift))


def is_averaged(rates_bpm: np.ndarray, reference: Reference) -> bool:
    """True unless averaging clearly brings its rates closer to ours. A second time would only delay them."""
    if len(reference.intervals_s) or not (extent := _searched(reference, len(rates_bpm))):
        return False
    forms = (replace(reference, is_averaged=form).rates_bpm(*extent) for form in (True, False))
    as_given, averaged = (
        _scores(_rate_changes(rates_bpm), _rate_changes(r), 1, RATE_WINDOW_S).max() for r in forms
    )
    return bool(averaged < _GAIN_BY_AVERAGING * as_given)


def find_clock_lag(rates_bpm: np.ndarray, our_intervals: np.ndarray, reference: Reference) -> Lag | None:
    """By the changes of heart rate, then more exactly from beat to beat. None unless one fits clearly."""
    if not (extent := _searched(reference, len(rates_bpm))):
        return None
    start_s, count = extent
    lag = _by_rates(rates_bpm, reference.rates_bpm(start_s, count), start_s)
    if not (len(our_intervals) and len(reference.intervals_s)):
        return lag
    if lag:
        reference, start_s, count = lag.removed_from(reference), 0, len(rates_bpm)
    ours = _beat_changes(our_intervals, 0, len(rates_bpm))
    theirs = _beat_changes(reference.intervals_s, start_s, count)
    more_s = _clear_lag_s(ours, theirs, start_s, _BEAT_GRID_HZ, 1, RATE_WINDOW_S if lag else np.inf)
    return lag if more_s is None else Lag(more_s) if lag is None else lag._replace(lag_s=lag.lag_s + more_s)


def on_our_beats(theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """Intervals moved onto our beats a minute at a time, since clocks wander by more than a beat lasts."""
    if not (len(theirs) and len(ours)):
        return theirs
    pieces = (ours[:, 0] // _BEAT_PIECE_S).astype(int)
    counts, middles_s = np.bincount(pieces), ours[:, 0] - ours[:, 1] / 2

    def misfits_s(shift_s: float) -> np.ndarray:
        found = intervals.index_at(theirs, middles_s + shift_s)
        errors_s = np.where(found < 0, np.inf, np.abs(theirs[found, 1] - ours[:, 1]))
        return np.bincount(pieces, np.minimum(errors_s, _WORST_INTERVAL_S))

    table = np.array([misfits_s(shift_s) for shift_s in _BEAT_SHIFTS_S])
    is_better = table.min(axis=0) < _BETTER_SHIFT * misfits_s(0)
    shifts_s = np.where(is_better & (counts >= _LEAST_BEATS), _BEAT_SHIFTS_S[table.argmin(axis=0)], 0)
    found = intervals.index_at(theirs, middles_s + shifts_s[pieces])
    groups = np.split(np.where(found < 0, np.nan, theirs[found, 0] - ours[:, 0]), np.cumsum(counts)[:-1])
    knots = [
        (_BEAT_PIECE_S * (piece + 0.5), np.nanmedian(offsets_s))
        for piece, offsets_s in enumerate(groups)
        if np.isfinite(offsets_s).sum() >= _LEAST_BEATS
    ]
    if not knots:
        return theirs
    return np.column_stack([theirs[:, 0] - np.interp(theirs[:, 0], *np.transpose(knots)), theirs[:, 1]])


def find_spo2_lag_s(ratios: np.ndarray, reference_pct: np.ndarray) -> int | None:
    """The lag at which a curve fits best. None for a level or steadily falling reference, which fits any."""
    misfits = np.full(len(_SPO2_LAGS_S), np.nan)
    for index, lag_s in enumerate(_SPO2_LAGS_S):
        moved = earlier(reference_pct, lag_s)
        both = np.isfinite(ratios + moved)
        if both.sum() >= _LEAST_SPO2_S and np.ptp(moved[both]) >= _LEAST_SPO2_RANGE_PCT:
            powers = np.vander(ratios[both], 3)
            errors = powers @ np.linalg.lstsq(powers, moved[both], rcond=None)[0] - moved[both]
            misfits[index] = errors.var() / moved[both].var()
    if np.isnan(misfits).all():
        return None
    best = int(np.nanargmin(misfits))
    is_worse = misfits > _CLEAR_SPO2_LAG * misfits[best] + 1e-3
    is_clear = misfits[best] < 1 - LEAST_CORRELATION**2 and is_worse[:best].any() and is_worse[best:].any()
    return _SPO2_LAGS_S[best] if is_clear else None


def _searched(reference: Reference, duration_s: int) -> tuple[int, int] | None:
    """A start and a length. Of a table that spans days, the part near the recording, or else its middle."""
    times_s = (reference.intervals_s if len(reference.intervals_s) else reference.pulse_bpm)[:, 0]
    if not len(times_s := times_s[np.abs(times_s) < _LARGEST_STAMP_S]):
        return None
    reach_s = _FARTHEST_S + duration_s
    middle_s = 0 if np.abs(times_s).min() < reach_s else times_s[len(times_s) // 2]
    times_s = times_s[np.abs(times_s - middle_s) < reach_s]
    return int(times_s[0]), int(np.ptp(times_s)) + 1


def _by_rates(ours_bpm: np.ndarray, theirs_bpm: np.ndarray, start_s: int) -> Lag | None:
    """Pieces of a long recording each find their own lag, which shows whether the clocks drift apart."""
    shown_bpm = ours_bpm[np.isfinite(ours_bpm)]
    if not len(shown_bpm) or np.ptp(np.percentile(shown_bpm, [2, 98])) < _LEAST_RANGE_BPM:
        return None
    ours, theirs = _rate_changes(ours_bpm), _rate_changes(theirs_bpm)
    knots = []
    for first_s in np.linspace(0, len(ours) - _PIECE_S, min(_MOST_PIECES, len(ours) // _PIECE_S), dtype=int):
        lag_s = _clear_lag_s(ours[first_s : first_s + _PIECE_S], theirs, start_s - first_s, 1, RATE_WINDOW_S)
        knots += [] if lag_s is None else [(first_s + _PIECE_S / 2, lag_s)]
    times_s, lags_s = np.reshape(knots, (-1, 2)).T
    lag = _drifting(times_s, lags_s, len(ours))
    if lag is None:
        whole_s = _clear_lag_s(ours, theirs, start_s, 1, RATE_WINDOW_S)
        if whole_s is None and not _is_confirmed(lags_s).any():
            return None
        lag = Lag(float(lags_s[_is_confirmed(lags_s)][0]) if whole_s is None else whole_s)
    departures_s = lags_s - lag.lag_s - lag.drift * times_s
    jump_s = float(np.abs(departures_s[_is_confirmed(departures_s)]).max(initial=0))
    return lag._replace(jump_s=jump_s) if jump_s > 2 * _SAME_LAG_S else lag


def _is_confirmed(lags_s: np.ndarray) -> np.ndarray:
    """Whether the next piece found the same."""
    return np.abs(np.diff(lags_s, append=np.inf)) < _SAME_LAG_S


def _drifting(times_s: np.ndarray, lags_s: np.ndarray, duration_s: int) -> Lag | None:
    """Theil and Sen's line, if most pieces lie on it and its slope matters."""
    if len(lags_s) < 3:
        return None
    first, second = np.triu_indices(len(lags_s), 1)
    drift = float(np.median((lags_s[second] - lags_s[first]) / (times_s[second] - times_s[first])))
    at_start_s = lags_s - drift * times_s
    agreeing = np.sum(np.abs(at_start_s - np.median(at_start_s)) < _SAME_LAG_S / 2)
    if (
        agreeing < max(3, len(lags_s) / 2)
        or abs(drift) * duration_s <= _SAME_LAG_S
        or abs(drift) > _MOST_DRIFT
    ):
        return None
    return Lag(float(np.median(at_start_s)), drift)


def _rate_changes(rates_bpm: np.ndarray) -> np.ndarray:
    return _tamed(rates_bpm - earlier(rates_bpm, -RATE_WINDOW_S))


def _beat_changes(rows: np.ndarray, start_s: int, count: int) -> np.ndarray:
    found = intervals.index_at(rows, start_s + np.arange(count * _BEAT_GRID_HZ) / _BEAT_GRID_HZ)
    return np.where(found < 0, np.nan, _tamed(intervals.changes_s(rows))[found])


def _tamed(changes: np.ndarray) -> np.ndarray:
    """So that a few wild values, of either device, cannot decide the lag."""
    sizes = np.abs(changes[np.abs(changes) > 1e-9])
    return np.tanh(changes / (3 * np.median(sizes))) if len(sizes) else changes * np.nan


def _clear_lag_s(
    ours: np.ndarray, theirs: np.ndarray, start_s: int, rate_hz: int, alike_s: int, reach_s: float = np.inf
) -> float | None:
    """`theirs` starts at `start_s` on our clock."""
    lags_s = start_s + np.arange(1 - len(ours), len(theirs)) / rate_hz
    scores = np.where(np.abs(lags_s) <= reach_s, _scores(ours, theirs, rate_hz, alike_s), 0)
    best = int(scores.argmax())
    is_near = np.abs(lags_s) <= _NEAR_S
    is_rival = (np.abs(lags_s - lags_s[best]) > 1.5 * alike_s) & (is_near | ~is_near[best])
    least = _CLEAR_NEAR if is_near[best] else _CLEAR_FAR
    if scores[best] < max(least, _CLEAR_OF_RIVAL * scores[is_rival].max(initial=0)):
        return None
    return float(lags_s[best])


def _scores(ours: np.ndarray, theirs: np.ndarray, rate_hz: int, alike_s: int) -> np.ndarray:
    """Each lag's correlation in standard errors. Values closer than `alike_s` are not independent."""
    counts, correlations = _correlations(ours, theirs)
    scores = np.arctanh(correlations.clip(0, 0.999)) * np.sqrt(counts / rate_hz / alike_s)
    return np.where(counts < _LEAST_OVERLAP_S * rate_hz, 0, scores)


def _correlations(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At every lag at once: how many values both have, and Pearson's r over those."""
    count = len(ours) + len(theirs) - 1
    size = 1 << count.bit_length()
    a, b = (
        [np.fft.rfft(part, size) for part in (np.isfinite(x), np.nan_to_num(x), np.nan_to_num(x) ** 2)]
        for x in (ours[::-1], theirs)
    )

    def total(our_power: int, their_power: int) -> np.ndarray:
        return np.fft.irfft(a[our_power] * b[their_power], size)[:count]

    counts, our_sums, their_sums = total(0, 0).round().clip(1), total(1, 0), total(0, 1)
    spreads = (total(2, 0) - our_sums**2 / counts).clip(1e-3) * (total(0, 2) - their_sums**2 / counts).clip(
        1e-3
    )
    return counts, (total(1, 1) - our_sums * their_sums / counts) / np.sqrt(spreads)
