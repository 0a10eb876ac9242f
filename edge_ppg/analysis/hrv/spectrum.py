"""The spectrum of the intervals: a Lomb-Scargle periodogram, which needs no hole filled."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.signal import lombscargle

from edge_ppg.analysis.hrv.series import NormalIntervals, less_noise

LF_HZ, HF_HZ = (0.04, 0.15), (0.15, 0.4)
LEAST_COVERED = 0.5

_SEGMENT_S = 300
_STEP_HZ = 0.002
FREQUENCIES_HZ = np.arange(0.02, 0.45, _STEP_HZ) + _STEP_HZ / 2
_MOST_CARRIED = 0.9


class Spectrum(NamedTuple):
    """One-sided densities in ms² a hertz, at `FREQUENCIES_HZ`."""

    measured: np.ndarray
    noise: np.ndarray

    def power_ms2(self, band_hz: tuple[float, float]) -> float:
        is_inside = (band_hz[0] < FREQUENCIES_HZ) & (band_hz[1] > FREQUENCIES_HZ)
        return _STEP_HZ * less_noise(self.measured[is_inside].sum(), self.noise[is_inside].sum())


def spectrum_of(series: NormalIntervals, start_s: float, end_s: float) -> Spectrum | None:
    """The mean over segments of about 5 minutes, of those that are covered well enough, if any is."""
    edges_s = np.linspace(start_s, end_s, max(1, round((end_s - start_s) / _SEGMENT_S)) + 1)
    segments = (series[first:stop] for first, stop in pairwise(np.searchsorted(series.time_s, edges_s)))
    least_ms = 1000 * LEAST_COVERED * (edges_s[1] - edges_s[0])
    spectra = [_periodogram(segment) for segment in segments if segment.runs_ms(2)[:, 1].sum() >= least_ms]
    return Spectrum(*np.mean(spectra, axis=0)) if spectra else None


def _periodogram(series: NormalIntervals) -> Spectrum:
    """Holes smear strong slow waves over every frequency, so those are damped first and restored after."""
    before, after = series.runs_ms(2).T
    time_s, interval_s = series.time_s[1:][series.starts_run(2)], after.mean() / 1000
    time_s = time_s - time_s.mean()
    before, after = (values - np.polyval(np.polyfit(time_s, values, 1), time_s) for values in (before, after))
    carried = np.clip(before @ after / (before @ before + 1e-9), 0, _MOST_CARRIED)
    turns = 2 * np.pi * FREQUENCIES_HZ
    power = lombscargle(time_s, after - carried * before, turns)
    measured = power / (1 + carried**2 - 2 * carried * np.cos(turns * interval_s))
    noise = series.run_noise_ms2((1,)) * (1 - np.cos(turns * interval_s))
    # Beats cannot show a wave of over half their rate: a slower one would be counted twice.
    scale = 2 * interval_s * (turns * interval_s < np.pi)
    return Spectrum(scale * measured, scale * noise)
