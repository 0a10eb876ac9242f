"""What the breathing network sees: how strongly each candidate rate modulates the beats and the baseline."""

import math
from itertools import islice

import numpy as np

from edge_ppg.dsp.beat_history import BeatHistory
from edge_ppg.dsp.beat_shapes import AMPLITUDE, DESCRIPTORS, INTERVAL
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.dsp.ring_buffer import RingBuffer
from edge_ppg.dsp.upright_wave import UprightWave

BREATH_WINDOW_S = 32
BREATH_STEP_S = 2
"""The window moves on by a sixteenth in this time, so working every second would only cost energy."""
CANDIDATES_PER_MIN = np.arange(3, 51, dtype=np.float32)

_MODULATED = np.array([DESCRIPTORS.index(n) for n in ("interval_s", "amplitude", "width_s", "rise_time_s")])
_SERIES = len(_MODULATED) + 1  # the baseline is the last
_TAPER_SPANS = ((0, 1), (0, 0.5), (0.25, 0.75), (0.5, 1))  # halves follow a rate that changes
_CANDIDATES = len(CANDIDATES_PER_MIN)
_SPECTRA = _SERIES * len(_TAPER_SPANS)
_LEVELS = _SERIES + 2
BREATH_FEATURE_COUNT = _SPECTRA + _SERIES + 2 + _LEVELS + 2
_TICKS_PER_S = 16
_BASELINE_RATE_HZ = 4
_CLIP = 3.0
_MEMORY_STEPS = 20
_DRIFT_PER_MIN = 8.0  # slower changes are turned down: most are vasomotion


def _fourier(age_s: np.ndarray) -> np.ndarray:
    """Per age: the tapered phasor of each span and candidate, as pairs of floats."""
    position = age_s[:, None] / BREATH_WINDOW_S
    starts, ends = np.transpose(_TAPER_SPANS)
    tapers = np.sin(np.pi * np.clip((position - starts) / (ends - starts), 0, 1)) ** 0.7 / (ends - starts)
    gain = CANDIDATES_PER_MIN / np.hypot(CANDIDATES_PER_MIN, _DRIFT_PER_MIN)
    phasors = gain * np.exp(2j * np.pi * np.outer(age_s, CANDIDATES_PER_MIN / 60))
    return (
        (tapers[:, :, None] * phasors[:, None]).reshape(len(age_s), -1).astype(np.complex64).view(np.float32)
    )


def _harmonic_reader() -> np.ndarray:
    """Reads a spectrum at twice and at half of each candidate."""
    wanted = np.concatenate([2 * CANDIDATES_PER_MIN, CANDIDATES_PER_MIN / 2])
    return np.maximum(0, 1 - np.abs(CANDIDATES_PER_MIN[:, None] - wanted)) / _SERIES


def _baseline_means() -> np.ndarray:
    """Takes two seconds of the grid to the newer one's baseline samples.

    Triangular, because plain means would let the pulse's harmonics alias into the breathing band.
    """
    step = GRID_RATE_HZ // _BASELINE_RATE_HZ
    centres = GRID_RATE_HZ + step * np.arange(_BASELINE_RATE_HZ)
    return np.maximum(0, step - np.abs(np.arange(2 * GRID_RATE_HZ)[:, None] - centres)) / step**2


_AT_TICKS = _fourier(np.arange(BREATH_WINDOW_S * _TICKS_PER_S + 1) / _TICKS_PER_S)
_BASELINE_LENGTH = BREATH_WINDOW_S * _BASELINE_RATE_HZ
_AT_BASELINE = _AT_TICKS[: 0 : -_TICKS_PER_S // _BASELINE_RATE_HZ] / _BASELINE_LENGTH
_AT_BASELINE -= _AT_BASELINE.mean(axis=0)
_BASELINE_MEANS = _baseline_means()
_HARMONICS = _harmonic_reader()


class BreathFeatures:
    """For one stretch between restarts. Beats enter the spectra at their own times, without resampling."""

    def __init__(self, wave: UprightWave, history: BeatHistory) -> None:
        self.wave, self.history = wave, history
        self._baseline = RingBuffer(1, _BASELINE_LENGTH)
        self._phasors = np.zeros((_SERIES, _AT_TICKS.shape[1]), np.float32)
        self._last_samples = np.zeros(GRID_RATE_HZ)
        self._depths = np.zeros(_SERIES, np.float32)
        self._steps = 0
        self._rows = np.zeros((BREATH_FEATURE_COUNT, _CANDIDATES), np.float32)
        self._spectra, self._remembered, self._harmonics, self._levels, self._scales = np.split(
            self._rows, np.cumsum([_SPECTRA, _SERIES, 2, _LEVELS])
        )
        self._scales[0] = np.linspace(0, 1, _CANDIDATES)

    def advance(self) -> bool:
        """Take in the wave's newest second, and say whether a new estimate is due."""
        samples = self.wave.samples
        self._baseline.append(np.concatenate((self._last_samples, samples)).dot(_BASELINE_MEANS)[None])
        self._last_samples = samples
        return self.wave.age_s % BREATH_STEP_S == 0 and self.wave.age_s >= BREATH_WINDOW_S - BREATH_STEP_S

    def __call__(self) -> np.ndarray | None:
        """Features from 0 to 1, of shape (candidates, BREATH_FEATURE_COUNT). None with too few beats."""
        history, time_s = self.history, self.wave.front_end.time_s
        ticks = []
        for peak_s in islice(reversed(history.peaks_s), 4 * BREATH_WINDOW_S):
            if time_s - peak_s > BREATH_WINDOW_S:
                break
            ticks.append(int((time_s - peak_s) * _TICKS_PER_S + 0.5))
        if len(ticks) < BREATH_WINDOW_S // 4:
            return None
        series = history.residuals(len(ticks)).take(_MODULATED, axis=1)
        series = np.minimum(np.maximum(series, -_CLIP), _CLIP)
        series -= np.add.reduce(series) / len(ticks)
        self._phasors[:-1] = series.T.dot(_AT_TICKS.take(ticks[::-1], axis=0))
        baseline = self._baseline.latest(_BASELINE_LENGTH)[0] * math.exp(-history.median.item(AMPLITUDE))
        self._phasors[-1] = (
            np.minimum(np.maximum(baseline, -_CLIP), _CLIP).astype(np.float32).dot(_AT_BASELINE)
        )

        magnitudes = np.abs(self._phasors.view(np.complex64))
        peaks = np.maximum.reduce(magnitudes, axis=1, keepdims=True) + np.float32(1e-9)
        np.divide(magnitudes, peaks, out=self._spectra.reshape(_SERIES, -1))
        whole = self._spectra[:: len(_TAPER_SPANS)]
        self._steps += 1
        self._remembered += (whole - self._remembered) / min(self._steps, _MEMORY_STEPS)
        self._harmonics.ravel()[:] = np.add.reduce(whole).dot(_HARMONICS)

        depths = self._depths = peaks.ravel()
        depths[:-1] *= history.spread.take(_MODULATED) / len(ticks)
        levels = [min(1.0, max(0.0, 1 + math.log10(depth) / 3.5)) for depth in depths.tolist()]
        self._levels.T[:] = (*levels, history.whole_share, min(1.0, self._steps / _MEMORY_STEPS))
        # Breathing faster than half the heart rate appears in the beats as its mirror image.
        np.minimum(
            CANDIDATES_PER_MIN * (math.exp(history.median.item(INTERVAL)) / 60), 1, out=self._scales[1]
        )
        return self._rows.T

    def depth_at(self, per_min: float) -> float:
        """Of the last features: the largest relative swing of interval, amplitude or baseline at a rate."""
        column = min(_CANDIDATES - 1, max(0, round(per_min - CANDIDATES_PER_MIN.item(0))))
        interval, amplitude, *_, baseline = (
            self._spectra[:: len(_TAPER_SPANS), column] * self._depths
        ).tolist()
        return max(interval, amplitude, baseline)

    def power_spectra(self) -> np.ndarray:
        """Of the last features: per series, the power over the window plus that of its running mean."""
        return self._spectra[:: len(_TAPER_SPANS)] ** 2 + self._remembered**2


def middle_rate(probabilities: np.ndarray) -> tuple[float, float]:
    """The median of a belief over the candidates, and the probability within about 2 a minute of it."""
    below = np.add.accumulate(probabilities)
    index = min(int(below.searchsorted(0.5)), _CANDIDATES - 1)
    rate = CANDIDATES_PER_MIN.item(index) + 0.5 - (below.item(index) - 0.5) / probabilities.item(index)
    return rate, below.item(min(index + 2, _CANDIDATES - 1)) - (below.item(index - 3) if index > 2 else 0.0)
