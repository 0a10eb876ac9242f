"""One second as the encoder takes it: a 50 Hz patch, views derived from it, and the beats so far.

Everything is scaled by the past alone, and nothing depends on the pulse's unit or polarity.
"""

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory, pick
from edge_ppg.pipeline.beat_history import (
    AHEAD,
    FITS,
    FITTED_BEATS,
    LAGS,
    MEDIAN_BEATS,
    Fit,
    History,
    linear_forecasts,
)
from edge_ppg.pipeline.beat_shapes import AMPLITUDE, DESCRIPTORS, HAS_UNIT, INTERVAL, KNOWN_AT_PEAK
from edge_ppg.pipeline.front_end import Signal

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
_RECENT = slice(_SPREAD.stop, _SPREAD.stop + LAGS * _COUNT)
BEAT_VIEWS = slice(_LEVELS.start, _RECENT.stop)
LINEAR_FORECASTS = slice(_RECENT.stop, _RECENT.stop + HORIZONS * FITS * _COUNT)
FEATURE_COUNT = LINEAR_FORECASTS.stop

_SIZE_MEMORY_S = 8
_MOST_UNSEEN = AHEAD - HORIZONS - 1  # beats between the last one found and the first one forecast
# A typical median of each descriptor, once the amplitude is divided out.
_TYPICAL = (-0.3, 1.1, -1.8, 2.3, -1.2, 1.6, -1.1, 0.8, 0.4)
_MEDIAN_GAIN = 3.0


def _horizon_positions(unseen: int) -> np.ndarray:
    """Where each forecast beat's descriptors lie among the history's linear forecasts."""
    row = (
        unseen
        + np.arange(HORIZONS)[:, None, None]
        + AHEAD * np.arange(FITS)[:, None]
        + (np.arange(_COUNT) >= KNOWN_AT_PEAK)
    )
    return (row * _COUNT + np.arange(_COUNT)).ravel()


_GRADIENT = np.gradient(np.eye(PATCH_LENGTH), axis=1)
_HORIZON_POSITIONS = np.array([_horizon_positions(unseen) for unseen in range(_MOST_UNSEEN + 1)])
_MEDIAN_VIEW = _MEDIAN_GAIN * (np.eye(_COUNT) - np.outer(np.eye(_COUNT)[AMPLITUDE], HAS_UNIT))
_MEDIAN_VIEW[AMPLITUDE, AMPLITUDE] = _MEDIAN_GAIN  # itself divided by the wave's size instead
_OFFSETS = np.zeros(FEATURE_COUNT, np.float32)
_OFFSETS[_MEDIAN], _OFFSETS[_SPREAD] = -_MEDIAN_GAIN * np.array(_TYPICAL), 3.0


def encoder_input(memory: Memory, history: History, fit: Fit, signal: Signal) -> dict[str, Array]:
    """`patch` has `FEATURE_COUNT` values, which the network's first op rounds to int8 steps."""
    kept = memory.part("encoder_input", log_size=())
    samples = history.samples.reshape(PATCH_LENGTH, -1).mean(-1)
    mean, slope = samples.mean(-1, keepdims=True), samples @ _GRADIENT
    pulse = samples - mean
    log_size = 0.5 * np.log(pulse @ pulse / PATCH_LENGTH + 1e-30)
    usual = kept.log_size + (log_size - kept.log_size) / np.minimum(history.age_s, _SIZE_MEMORY_S)
    kept.log_size = np.maximum(usual, log_size - 3)  # a pulse that returns must not saturate for long
    views = np.concatenate([pulse, 3 * slope, 7 * (slope @ _GRADIENT), mean]) * np.exp(-kept.log_size)
    levels = np.stack([2 * (log_size - kept.log_size), signal.damaged_s.sum() > 0])
    beats = _describe_beats(history, linear_forecasts(history, fit), kept.log_size)
    beats = (beats + _OFFSETS[-len(beats) :]) * (history.beat_count > 0)
    return {"patch": np.concatenate([views, levels, beats])}


def in_steps(patch: np.ndarray) -> np.ndarray:
    """A patch as the network takes it."""
    return np.rint(patch * STEPS_PER_UNIT).clip(-128, 127).astype(np.int8)


def _describe_beats(history: History, coming: Array, log_size: Array) -> Array:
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
        history.median @ _MEDIAN_VIEW - _MEDIAN_GAIN * np.eye(_COUNT)[AMPLITUDE] * log_size,
        np.log(history.spread),
        np.log(abs(recent) + np.sqrt(recent * recent + 1)) * (1 - 2 * (recent < 0)),  # arcsinh
        pick(coming.reshape(-1), pick(_HORIZON_POSITIONS, unseen)),
    ]
    return np.concatenate(parts)
