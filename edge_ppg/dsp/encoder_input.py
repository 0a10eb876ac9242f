"""One second as the encoder takes it: a 50 Hz patch, views derived from it, and the beats so far.

Everything is scaled by the past alone, and nothing depends on the pulse's unit or polarity.
"""

import math

import numpy as np

from edge_ppg.dsp.beat_history import AHEAD, FITS, FITTED_BEATS, LAGS, MEDIAN_BEATS, OWN_LAGS, BeatHistory
from edge_ppg.dsp.beat_shapes import AMPLITUDE, DESCRIPTORS, HAS_UNIT, INTERVAL, KNOWN_AT_PEAK
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.dsp.upright_wave import UprightWave

PATCH_LENGTH = 50
HORIZONS = 4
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
_TINY = 1e-30


def _view_matrix() -> np.ndarray:
    samples = np.eye(GRID_RATE_HZ).reshape(GRID_RATE_HZ, PATCH_LENGTH, -1).mean(axis=2)
    mean = samples.mean(axis=1, keepdims=True)
    slope = np.gradient(samples, axis=1)
    return np.hstack([samples - mean, 3 * slope, 7 * np.gradient(slope, axis=1), mean])


def _horizon_positions(unseen: int) -> np.ndarray:
    """Where each forecast beat's descriptors lie among the history's linear forecasts."""
    row = (
        unseen
        + np.arange(HORIZONS)[:, None, None]
        + AHEAD * np.arange(FITS)[:, None]
        + (np.arange(_COUNT) >= KNOWN_AT_PEAK)
    )
    return (row * _COUNT + np.arange(_COUNT)).ravel()


_VIEWS = _view_matrix()
_HORIZON_POSITIONS = [_horizon_positions(unseen) for unseen in range(_MOST_UNSEEN + 1)]
_MEDIAN_VIEW = _MEDIAN_GAIN * (np.eye(_COUNT) - np.outer(np.eye(_COUNT)[AMPLITUDE], HAS_UNIT))
_MEDIAN_VIEW[AMPLITUDE, AMPLITUDE] = _MEDIAN_GAIN  # itself divided by the wave's size instead
_OFFSETS = np.zeros(FEATURE_COUNT, np.float32)
_OFFSETS[_MEDIAN], _OFFSETS[_SPREAD] = -_MEDIAN_GAIN * np.array(_TYPICAL), 3.0


class EncoderInput:
    """Call once a second, after the wave has advanced."""

    def __init__(self, wave: UprightWave) -> None:
        self.wave = wave
        self.history = BeatHistory()
        self._log_size = 0.0

    def __call__(self) -> np.ndarray:
        """The newest second, of shape (FEATURE_COUNT,), in int8 steps."""
        wave = self.wave
        if wave.age_s == 1:
            self.history = BeatHistory()
        history = self.history
        history.update(wave.peaks)

        views = wave.samples.dot(_VIEWS)
        pulse = views[PULSE]
        log_size = 0.5 * math.log(pulse.dot(pulse) / PATCH_LENGTH + _TINY)
        self._log_size += (log_size - self._log_size) / min(wave.age_s, _SIZE_MEMORY_S)
        self._log_size = max(self._log_size, log_size - 3)  # a pulse that returns must not saturate for long
        features = np.zeros(FEATURE_COUNT, np.float32)
        features[WAVE_VIEWS] = views * math.exp(-self._log_size)
        levels = [2 * (log_size - self._log_size), float(bool(wave.front_end.faults))]
        if history.count:
            features[_LEVELS] = levels + self._describe_beats(features)
            features += _OFFSETS
        else:
            features[_LEVELS][: len(levels)] = levels
        features *= STEPS_PER_UNIT
        return np.minimum(np.maximum(np.rint(features), -128), 127).astype(np.int8)

    def _describe_beats(self, features: np.ndarray) -> list[float]:
        """Fill in the views of the history, and return where the cutoff falls among the beats."""
        history = self.history
        recent = history.residuals(OWN_LAGS)
        coming = history.linear_forecasts(recent)
        features[_MEDIAN] = history.median.dot(_MEDIAN_VIEW)
        features[_MEDIAN.start + AMPLITUDE] -= _MEDIAN_GAIN * self._log_size
        np.log(history.spread, out=features[_SPREAD])
        np.arcsinh(recent[-LAGS:].ravel(), out=features[_RECENT])

        median, spread = history.median.item(INTERVAL), history.spread.item(INTERVAL)
        period_s = math.exp(median)
        since_s = self.wave.front_end.time_s - history.peaks_s[-1]
        beyond_s = -since_s - GUARD_S
        for unseen in range(_MOST_UNSEEN + 1):
            beyond_s += math.exp(median + spread * coming.item(0, unseen, INTERVAL))
            if beyond_s > 0:
                break
        features[LINEAR_FORECASTS] = coming.take(_HORIZON_POSITIONS[unseen])
        return [
            2 * since_s / period_s - 1,
            4 * beyond_s / period_s - 2,
            *(float(unseen == count) for count in range(_MOST_UNSEEN + 1)),
            3 * (history.whole_share - 1),
            min(1.0, history.count / MEDIAN_BEATS),
            min(1.0, history.count / FITTED_BEATS),
        ]
