"""Cuts a whole recording into the windows that an imported model takes. It is not causal."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, signal, stats

from edge_ppg.channels import check_layout
from edge_ppg.errors import InputError
from edge_ppg.pipeline.repair import LONG_GAP_S
from edge_ppg.pipeline.seconds import as_block

_ORDER, _STOP_BAND_DB = 4, 20
_HIGHEST_EDGE = 0.45  # of the recording's rate
_SMOOTHING_S, _SMOOTHED_FROM_HZ = 0.05, 75
_PADDING_S = 5
_LONGEST_PLATEAU_S = 1.0
_PULSE_HZ = (0.6, 3.5)
_POLARITY_S, _POLARITY_VOTES = 5, 200


@dataclass(frozen=True)
class Preprocessing:
    """PaPaGei's recipe: a zero-phase Chebyshev band-pass, a moving average, resampling and a z-score.

    The pulse is also turned so that systole points up, as in the clinical data that such models learn from.
    """

    rate_hz: float
    length: int
    """Samples in a window."""
    band_hz: tuple[float, float] = (0.5, 12.0)

    def described(self) -> dict[str, Any]:
        """For a manifest, in enough detail to do the same in another language."""
        return {
            "band_hz": list(self.band_hz),
            "steps": [
                "bridge lost samples with a line",
                f"band-pass forwards and backwards: Chebyshev II, order {_ORDER}, {_STOP_BAND_DB} dB, "
                f"with the upper edge at most {_HIGHEST_EDGE} of the recording's rate",
                f"from {_SMOOTHED_FROM_HZ} Hz up, average {_SMOOTHING_S} s forwards and backwards",
                "turn systole upwards",
                "resample to rate_hz",
                "scale each window to mean 0 and standard deviation 1",
            ],
        }

    def windows(self, samples: ArrayLike, rate_hz: float) -> np.ndarray:
        """One row for each whole window of one channel, end to end. A lost or flat stretch makes it NaN."""
        check_layout(rate_hz, ["ppg"])
        raw = as_block(samples, 1)[:, 0]
        count = int(len(raw) * self.rate_hz / rate_hz / self.length + 1e-9)
        is_usable = self._usable(raw, rate_hz, count)
        windows = np.full((count, self.length), np.nan, np.float32)
        if is_usable.any():
            wave = self._filtered(raw, rate_hz)
            wave *= _polarity(wave, rate_hz)
            kept = self._resampled(wave, rate_hz, count * self.length).reshape(count, -1)[is_usable]
            windows[is_usable] = (kept - kept.mean(axis=1, keepdims=True)) / kept.std(axis=1, keepdims=True)
        return windows

    def _usable(self, raw: np.ndarray, rate_hz: float, count: int) -> np.ndarray:
        is_lost = ~np.isfinite(raw)
        is_flat = np.concatenate([[False], raw[1:] == raw[:-1]])
        is_bad = _in_long_run(is_lost, LONG_GAP_S * rate_hz)
        is_bad |= _in_long_run(is_flat | is_lost, _LONGEST_PLATEAU_S * rate_hz)
        edges = np.rint(np.arange(count + 1) * self.length * rate_hz / self.rate_hz).astype(int)
        return np.array([not is_bad[start:end].any() for start, end in pairwise(edges)], bool)

    def _filtered(self, raw: np.ndarray, rate_hz: float) -> np.ndarray:
        known = np.flatnonzero(np.isfinite(raw))
        wave = np.interp(np.arange(len(raw)), known, raw[known] - raw[known[0]])
        low_hz, high_hz = self.band_hz[0], min(self.band_hz[1], _HIGHEST_EDGE * rate_hz)
        if low_hz >= high_hz:
            raise InputError(f"a recording at {rate_hz:g} Hz holds nothing above {low_hz:g} Hz")
        sections = signal.cheby2(_ORDER, _STOP_BAND_DB, [low_hz, high_hz], "band", fs=rate_hz, output="sos")
        wave = signal.sosfiltfilt(sections, wave, padlen=min(len(wave) - 1, round(_PADDING_S * rate_hz)))
        if rate_hz < _SMOOTHED_FROM_HZ:
            return wave
        taps = round(_SMOOTHING_S * rate_hz)
        return signal.filtfilt(np.full(taps, 1 / taps), 1, wave, padlen=0)

    def _resampled(self, wave: np.ndarray, rate_hz: float, length: int) -> np.ndarray:
        """By a spline, which takes any ratio of rates. The band-pass has left little that could alias."""
        return ndimage.map_coordinates(wave, [np.arange(length) * (rate_hz / self.rate_hz)], mode="nearest")


def _in_long_run(mask: np.ndarray, shortest: float) -> np.ndarray:
    runs, _ = ndimage.label(mask)
    return mask & (np.bincount(runs, minlength=1)[runs] >= shortest)


def _polarity(wave: np.ndarray, rate_hz: float) -> float:
    """1 if the pulse points up, or else -1, by a vote of stretches from the whole recording."""
    length = min(len(wave), round(_POLARITY_S * rate_hz))
    frequencies_hz = np.fft.rfftfreq(4 * length, 1 / rate_hz)
    is_pulse = (frequencies_hz >= max(_PULSE_HZ[0], 2 * rate_hz / length)) & (frequencies_hz <= _PULSE_HZ[1])
    votes = 0.0
    for start in np.linspace(0, len(wave) - length, min(_POLARITY_VOTES, 2 * len(wave) // length), dtype=int):
        stretch = wave[start : start + length]
        pulse_hz = frequencies_hz[np.argmax(np.abs(np.fft.rfft(stretch, 4 * length)) * is_pulse)]
        if pulse_hz:
            votes += np.sign(_skew(stretch, int(rate_hz / pulse_hz)))
    return 1.0 if votes >= 0 else -1.0


def _skew(wave: np.ndarray, period: int) -> float:
    """Positive for an upright pulse: it rises faster than it falls and spends less time high than low."""
    height = (wave - ndimage.uniform_filter1d(wave, period))[period // 2 :][: len(wave) - period]
    height = height[len(height) % period :]  # part of a beat would add a skew of its own
    return float(stats.skew(np.diff(height)) + 0.25 * stats.skew(height)) if np.ptp(height) else 0.0
