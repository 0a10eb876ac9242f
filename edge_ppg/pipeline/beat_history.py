"""The last few minutes of beats: their trailing median and spread, and linear forecasts fitted to them."""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import FAR, Array, Memory, pick, solved, weighted_mean
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, INTERVAL, measure_beats
from edge_ppg.pipeline.beats import Beats
from edge_ppg.pipeline.front_end import Signal
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.pipeline.pulse import Pulse
from edge_ppg.pipeline.reasons import first_reason
from edge_ppg.reading import Reason

MEDIAN_BEATS = 30
FITTED_BEATS = 240
LAGS = 6
OWN_LAGS = 14
FITS = 2
AHEAD = 7
LEVELS = 2
MOST_INTERVAL_SPREAD = 0.12
"""Breathing stays below this, and fibrillation mostly above."""

_COUNT = len(DESCRIPTORS)
_PEAK_TIME, _IS_WHOLE = _COUNT, _COUNT + 1
_LEAST_SPREAD = np.array([0.002] + [0.005] * (_COUNT - 1))
_CLIP = 2.0  # in spreads: one ectopic beat must not steer the fit
_RIDGE = np.diag(np.repeat(70 / 0.85 ** (2 * np.arange(LAGS)[::-1]), _COUNT))  # firmer on older beats
_OWN_RIDGE = np.diag(8 / 0.92 ** (2 * np.arange(OWN_LAGS)[::-1]))
_REFIT_S = 10
_MOST_RATE_MISMATCH = 0.2
_OLDEST_S = 2**23  # float32 counts no further
_AGES = np.arange(FITTED_BEATS)[::-1]
_LEVEL_WEIGHTS = np.exp(-_AGES / np.c_[[30, 150]])
_LATELY_WEIGHTS = np.exp(-_AGES[-OWN_LAGS:] / np.c_[[2.5, 12]])
_LATELY_WEIGHTS /= _LATELY_WEIGHTS.sum(-1, keepdims=True)


def _quartile_weights(count: int) -> np.ndarray:
    """Takes the first `count` of the sorted values to their median and half their quartile range."""
    places = (count - 1) * np.c_[[0.25, 0.5, 0.75]]
    lower, middle, upper = (count > 0) * np.maximum(0, 1 - np.abs(np.arange(MEDIAN_BEATS) - places))
    return np.column_stack([middle, (upper - lower) / 2])


_QUARTILE_WEIGHTS = np.array([_quartile_weights(count) for count in range(MEDIAN_BEATS + 1)])


class History(NamedTuple):
    """Of the beats since the last restart."""

    age_s: Array
    """Seconds since then, this one included."""
    samples: Array
    """The newest second of the upright wave."""
    beat_count: Array
    """Up to `FITTED_BEATS`."""
    silence_s: Array
    """Since the last peak."""
    median: Array
    spread: Array
    recent: Array
    """The last `OWN_LAGS` beats, oldest first, in spreads from the median. Zero before the first."""
    whole_share: Array
    """Of the beats behind the median, the share whose every descriptor was valid."""
    obstacle: Array
    """Why these beats may not be the heart's: steps can be as regular as a pulse."""


class Fit(NamedTuple):
    """Two ridge regressions from the last beats' residuals to those of the next.

    One shares what the last few beats show across descriptors. The other follows each descriptor alone, far
    enough back to span a slow breath.
    """

    shared: Array
    own: Array
    levels: Array
    """Where each descriptor has lain, for each of `LEVELS` memories. The median's 30 beats are noisy."""
    traits: Array
    """How much `own` found to follow in each descriptor, then how widely each has scattered."""
    is_made: Array


def follow_beats(
    memory: Memory, beats: Beats, upright: Array, signal: Signal, pulse: Pulse
) -> dict[str, Array]:
    """`beat_rows` has a row per beat, newest last. The median stands in for an element that is not valid."""
    kept = memory.part(
        "history", rows=(FITTED_BEATS, _COUNT + 2), count=(), median=_COUNT, age_s=(), unfitted_s=()
    )
    shapes = measure_beats(memory, beats, upright, signal.delay_s)
    is_whole = shapes.is_valid.min(-1) * shapes.is_found
    usual = np.where(kept.count > 0, kept.median, pick(shapes.values, is_whole.argmax(-1)))
    columns = [np.where(shapes.is_valid, shapes.values, usual), shapes.peak_s[:, None], is_whole[:, None]]
    aged = kept.rows - (np.arange(_COUNT + 2) == _PEAK_TIME)
    kept.rows = pick(np.concatenate([aged, np.concatenate(columns, -1)]), _AGES[::-1] + shapes.is_found.sum())
    counted = shapes.is_found * (kept.count + is_whole.cumsum(-1) > 0)
    kept.count = np.minimum(kept.count + counted.sum(), FITTED_BEATS)
    kept.age_s = np.minimum(kept.age_s + 1, _OLDEST_S)

    newest, is_filled = kept.rows[-MEDIAN_BEATS:].T, _AGES[-MEDIAN_BEATS:] < kept.count
    quartiles = np.sort(newest[:_COUNT] + FAR * ~is_filled) @ pick(_QUARTILE_WEIGHTS, kept.count)
    kept.median, spread = quartiles[:, 0], quartiles[:, 1] + _LEAST_SPREAD
    # The median of irregular intervals need not match their mean, and they are not steps.
    is_astray = abs(kept.median[INTERVAL] + np.log(pulse.bpm / 60)) > _MOST_RATE_MISMATCH
    is_astray = is_astray & (spread[INTERVAL] <= MOST_INTERVAL_SPREAD) & (kept.count > 0)
    history = History(
        age_s=kept.age_s,
        samples=upright[-GRID_RATE_HZ:],
        beat_count=kept.count,
        silence_s=-kept.rows[-1, _PEAK_TIME],
        median=kept.median,
        spread=spread,
        recent=_residuals(kept.rows[-OWN_LAGS:], kept.median, spread, kept.count),
        whole_share=weighted_mean(newest[_IS_WHOLE], is_filled),
        obstacle=first_reason(pulse.reason, (is_astray, Reason.POOR_SIGNAL)),
    )
    refits = (kept.unfitted_s >= _REFIT_S - 1) & (kept.count > OWN_LAGS + 2 * AHEAD)
    kept.unfitted_s = (kept.unfitted_s + 1) * ~refits
    # Fitted to no beats, the forecasts are zero, which clears those from before a restart.
    return {"shapes": shapes, "history": history, "beat_rows": kept.rows, "refits": refits | (kept.age_s < 2)}


def newest_beats(history: History, beat_rows: Array, count: int) -> tuple[Array, Array]:
    """Their residuals like `History.recent`, and the ages of their peaks, `FAR` before the first."""
    rows = beat_rows[-count:]
    ages_s = FAR * (_AGES[-count:] >= history.beat_count) - rows[:, _PEAK_TIME]
    return _residuals(rows, history.median, history.spread, history.beat_count), ages_s


def fit_history(history: History, beat_rows: Array) -> dict[str, Array]:
    residuals = np.clip(newest_beats(history, beat_rows, FITTED_BEATS)[0], -_CLIP, _CLIP)

    def runs(length: int) -> Array:
        """Every run of so many beats, or zeros for one that begins before the first."""
        starts = np.arange(FITTED_BEATS - length + 1)[:, None]
        is_whole = FITTED_BEATS - starts[:, None] <= history.beat_count
        return residuals.take(starts + np.arange(length), 0) * is_whole

    shared = _regress(runs(LAGS + AHEAD).reshape(-1, (LAGS + AHEAD) * _COUNT), _RIDGE)
    own = _regress(np.swapaxes(np.swapaxes(runs(OWN_LAGS + AHEAD), 1, 2), 0, 1), _OWN_RIDGE)
    own = np.swapaxes(own, 0, 2)
    weights = _LEVEL_WEIGHTS * (history.beat_count > _AGES)
    weights = weights / np.maximum(weights.sum(-1, keepdims=True), 1)
    levels = history.median + history.spread * (weights @ residuals)
    traits = [2 * np.sqrt((own * own).reshape(-1, _COUNT).sum(0)), 4 * weights[-1] @ abs(residuals) - 4]
    return {"fit": Fit(shared, own, levels, np.concatenate(traits), history.beat_count > OWN_LAGS)}


def level_residuals(history: History, fit: Fit) -> Array:
    """Other centres than the median, in spreads from it: `LEVELS` of the last beats, then the fit's."""
    lately = _LATELY_WEIGHTS @ np.clip(history.recent, -_CLIP, _CLIP)
    return np.concatenate([lately, (fit.levels - history.median) / history.spread * fit.is_made])


def linear_forecasts(history: History, fit: Fit) -> Array:
    """The next residuals, of shape (FITS, AHEAD, descriptors)."""
    recent = np.clip(history.recent, -_CLIP, _CLIP)
    return np.stack(
        [(recent[-LAGS:].reshape(-1) @ fit.shared).reshape(AHEAD, _COUNT), (fit.own * recent).sum(1)]
    )


def _residuals(rows: Array, median: Array, spread: Array, count: Array) -> Array:
    return (rows[:, :_COUNT] - median) / spread * (_AGES[-len(rows) :, None] < count)


def _regress(runs: Array, ridge: np.ndarray) -> Array:
    """Predicts the later columns from the first `len(ridge)`. Leading batch axes are allowed."""
    products = np.swapaxes(runs[..., : len(ridge)], -1, -2) @ runs
    return solved(products[..., : len(ridge)] + ridge, products[..., len(ridge) :], 11)
