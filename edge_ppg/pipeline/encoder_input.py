"""One second as the encoder takes it: a 50 Hz patch, views derived from it, and the beats so far.

Everything is scaled by the past alone, and nothing depends on the pulse's unit or polarity.
The embedding reads only `TRUNK_VIEWS`, which forget within seconds, so it soon cannot tell how long a run
has lasted. What takes minutes to fill is for the forecast head alone.
"""

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory, pick
from edge_ppg.pipeline.beat_history import (
    AHEAD,
    FITS,
    FITTED_BEATS,
    LAGS,
    LEVELS,
    MEDIAN_BEATS,
    Fit,
    History,
    level_residuals,
    linear_forecasts,
)
from edge_ppg.pipeline.beat_shapes import AMPLITUDE, DESCRIPTORS, HAS_UNIT, INTERVAL, KNOWN_AT_PEAK, Shapes
from edge_ppg.pipeline.beats import WAVE_LENGTH
from edge_ppg.pipeline.counting import Count
from edge_ppg.pipeline.front_end import Signal
from edge_ppg.pipeline.grid import GRID_RATE_HZ

PATCH_LENGTH = 50
HORIZONS = 4
EMBEDDING_WIDTH = 96
GUARD_S = 0.36
"""A forecast is of the beats that peak later than this after the reading."""
STEPS_PER_UNIT = 32
"""A patch is int8, in training as on the device, so it spans -4 to 4."""

_COUNT = len(DESCRIPTORS)
PULSE = slice(0, PATCH_LENGTH)
WAVE_VIEWS = slice(0, 3 * PATCH_LENGTH + 1)  # the pulse, its slope, its curvature and its mean
_LEVELS = slice(WAVE_VIEWS.stop, WAVE_VIEWS.stop + 10)
_MEDIAN = slice(_LEVELS.stop, _LEVELS.stop + _COUNT)
_SPREAD = slice(_MEDIAN.stop, _MEDIAN.stop + _COUNT)
RECENT = slice(_SPREAD.stop, _SPREAD.stop + LAGS * _COUNT)
BEAT_VIEWS = slice(_LEVELS.start, RECENT.stop)
LINEAR_FORECASTS = slice(RECENT.stop, RECENT.stop + HORIZONS * FITS * _COUNT)
SHORT_FEATURE_COUNT = LINEAR_FORECASTS.stop
"""Encoders from 0.2.0 read this many, which therefore never change."""
LEVEL_RESIDUALS = slice(SHORT_FEATURE_COUNT, SHORT_FEATURE_COUNT + 2 * LEVELS * _COUNT)
FIT_TRAITS = slice(LEVEL_RESIDUALS.stop, LEVEL_RESIDUALS.stop + 2 * _COUNT)
_NEWEST = slice(FIT_TRAITS.stop, FIT_TRAITS.stop + 2 * _COUNT)
_SERIES = slice(_NEWEST.stop, _NEWEST.stop + 2 * LAGS + 4 * (LAGS - 1))
ALIGNED_BEAT = slice(_SERIES.stop, _SERIES.stop + 24)
LIKENESS = ALIGNED_BEAT.stop
TOKEN_TYPES = slice(LIKENESS + 6, LIKENESS + 8)
"""One of the two is set: a second with a sound beat, or one without."""
FEATURE_COUNT = TOKEN_TYPES.stop
TRUNK_VIEWS = (slice(0, _LEVELS.start + 2), slice(_NEWEST.start, FEATURE_COUNT))

_SIZE_MEMORY_S = 8
_MOST_UNSEEN = AHEAD - HORIZONS - 1  # beats between the last one found and the first one forecast
# A typical median of each descriptor, once the amplitude is divided out.
_TYPICAL = (-0.3, 1.1, -1.8, 2.3, -1.2, 1.6, -1.1, 0.8, 0.4)
_MEDIAN_GAIN = 3.0
_LONGEST_LOG_S = np.log(2.5)  # and the first beat of a run seems to follow a longer interval
_KNEE = 0.1  # changes from beat to beat are finely resolved below this
_PHASES = np.linspace(0, 1, ALIGNED_BEAT.stop - ALIGNED_BEAT.start) ** 1.3  # closer on the upstroke


def _horizon_positions(unseen: int) -> np.ndarray:
    """Where each forecast beat's descriptors lie among the history's linear forecasts."""
    row = (
        unseen
        + np.arange(HORIZONS)[:, None, None]
        + AHEAD * np.arange(FITS)[:, None]
        + (np.arange(_COUNT) >= KNOWN_AT_PEAK)
    )
    return (row * _COUNT + np.arange(_COUNT)).ravel()


_GRADIENT = np.array(np.gradient(np.eye(PATCH_LENGTH), axis=1))
_VIEWS = np.column_stack(
    [
        np.eye(PATCH_LENGTH) - 1 / PATCH_LENGTH,
        3 * _GRADIENT,
        7 * _GRADIENT @ _GRADIENT,
        np.full(PATCH_LENGTH, 1 / PATCH_LENGTH),
    ]
)
_UNTILTED = np.eye(len(_PHASES))
_UNTILTED[[0, -1]] -= [1 - _PHASES, _PHASES]
_UNTILTED -= _UNTILTED.mean(-1, keepdims=True)
_HORIZON_POSITIONS = np.array([_horizon_positions(unseen) for unseen in range(_MOST_UNSEEN + 1)])
_MEDIAN_VIEW = _MEDIAN_GAIN * (np.eye(_COUNT) - np.outer(np.eye(_COUNT)[AMPLITUDE], HAS_UNIT))
_MEDIAN_VIEW[AMPLITUDE, AMPLITUDE] = _MEDIAN_GAIN  # itself divided by the wave's size instead
_OFFSETS = np.zeros(SHORT_FEATURE_COUNT, np.float32)
_OFFSETS[_MEDIAN], _OFFSETS[_SPREAD] = -_MEDIAN_GAIN * np.array(_TYPICAL), 3.0


def encoder_input(
    memory: Memory, history: History, fit: Fit, signal: Signal, shapes: Shapes, count: Count, upright: Array
) -> dict[str, Array]:
    """`patch` has `FEATURE_COUNT` values, which the network's first op rounds to int8 steps."""
    kept = memory.part("encoder_input", log_size=())
    views = history.samples.reshape(PATCH_LENGTH, -1).mean(-1) @ _VIEWS
    log_size = 0.5 * np.log(views[PULSE] @ views[PULSE] / PATCH_LENGTH + 1e-30)
    usual = kept.log_size + (log_size - kept.log_size) / np.minimum(history.age_s, _SIZE_MEMORY_S)
    kept.log_size = np.maximum(usual, log_size - 3)  # a pulse that returns must not saturate for long
    levels = np.stack([2 * (log_size - kept.log_size), signal.damaged_s.sum() > 0])
    offset = _MEDIAN_GAIN * np.eye(_COUNT)[AMPLITUDE] * kept.log_size
    beats = _describe_beats(history, linear_forecasts(history, fit), offset)
    beats = (beats + _OFFSETS[-len(beats) :]) * (history.beat_count > 0)
    short = np.concatenate([views * np.exp(-kept.log_size), levels, beats])
    newest, is_linked, is_sound = _newest_beats(memory, shapes, offset)
    beat, likeness = _aligned_beat(memory, shapes, upright * is_linked, signal.delay_s)
    counted = [count.bpm / 25 - 3.6, 4 * count.recent_probability - 2, 30 * count.error_s, count.doubt]
    others = np.stack([likeness, *counted, count.pulse_logits[-1] / 4, is_sound, ~is_sound])
    parts = [short, 2 * level_residuals(history, fit).reshape(-1), fit.traits * fit.is_made, *newest, beat]
    return {"patch": np.concatenate([*parts, others]), "short_patch": short}


def in_steps(patch: np.ndarray) -> np.ndarray:
    """A patch as the network takes it."""
    return np.rint(patch * STEPS_PER_UNIT).clip(-128, 127).astype(np.int8)


def _describe_beats(history: History, coming: Array, offset: Array) -> Array:
    """Where the cutoff falls among the beats, then the views of their history."""
    choices = np.arange(_MOST_UNSEEN + 1)
    median, spread = history.median[INTERVAL], history.spread[INTERVAL]
    period_s = np.exp(median)
    intervals_s = np.exp(np.minimum(median + spread * coming[0, : len(choices), INTERVAL], 5))
    beyond_s = intervals_s.cumsum(-1) - history.silence_s - GUARD_S
    unseen = (beyond_s[:-1] <= 0).sum()
    recent = history.recent[-LAGS:].reshape(-1)
    parts = [
        np.stack([2 * history.silence_s / period_s - 1, 4 * pick(beyond_s, unseen) / period_s - 2]),
        np.maximum(1 - abs(unseen - choices), 0),
        3 * (history.whole_share[None] - 1),
        np.minimum(history.beat_count / np.array([MEDIAN_BEATS, FITTED_BEATS]), 1),
        history.median @ _MEDIAN_VIEW - offset,
        np.log(history.spread),
        np.log(abs(recent) + np.sqrt(recent * recent + 1)) * (1 - 2 * (recent < 0)),  # arcsinh
        pick(coming.reshape(-1), pick(_HORIZON_POSITIONS, unseen)),
    ]
    return np.concatenate(parts)


def _newest_beats(memory: Memory, shapes: Shapes, offset: Array) -> tuple[list[Array], Array, Array]:
    """The last beat's descriptors and the rhythm of the last few, doubtful ones included.

    Then whether the last has an interval at all, and whether it is sound and new in this second.
    """
    kept, found = memory.part("newest_beats", rows=(LAGS, 2 * _COUNT + 1)), shapes.is_found.sum()
    rows = np.concatenate([shapes.values, shapes.is_valid, shapes.values[:, :1] < _LONGEST_LOG_S], -1)
    kept.rows = pick(np.concatenate([kept.rows, rows]), np.arange(LAGS) + found)
    values, is_valid, is_linked = kept.rows[-1, :_COUNT], kept.rows[-1, _COUNT:-1], kept.rows[:, -1]
    changes = (kept.rows[1:, :2] - kept.rows[:-1, :2]) * kept.rows[:-1, -1:]
    changes = (4 * changes / (abs(changes) + _KNEE)).reshape(-1)
    parts = [
        (values @ _MEDIAN_VIEW - offset + _OFFSETS[_MEDIAN]) * is_valid,
        is_valid,
        4 * (kept.rows[:, INTERVAL] - _TYPICAL[INTERVAL]) * is_linked,
        is_linked,
        changes,
        abs(changes),
    ]
    return parts, is_linked[-1], found * is_valid[INTERVAL] > 0


def _aligned_beat(memory: Memory, shapes: Shapes, upright: Array, delay_s: Array) -> tuple[Array, Array]:
    """The last whole beat from onset to onset, and how like the one before it is."""
    kept, found = memory.part("aligned_beat", beat=len(_PHASES), likeness=()), shapes.is_found.sum()
    ends_s = pick(np.stack([shapes.previous_onset_s, shapes.onset_s], -1), found - 1) + delay_s
    positions = ends_s @ (GRID_RATE_HZ * np.stack([1 - _PHASES, _PHASES])) + (WAVE_LENGTH + 0.5)
    beat = pick(upright, positions) @ _UNTILTED
    beat = beat * np.sqrt(len(_PHASES) / (beat @ beat + 1e-30))
    likeness = -np.log(1.003 - beat @ kept.beat / len(_PHASES)) / 2
    kept.update(found > 0, beat=beat, likeness=likeness)
    return kept.beat, kept.likeness
