"""Normal-to-normal intervals, with their holes and their timing noise."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_ppg.hindsight.table import BeatTable
from edge_ppg.pipeline.outputs.hrv import LEAST_KEPT, VARIANCE_PER_ERROR


@dataclass(frozen=True)
class NormalIntervals:
    """An element for each beat. A hole is NaN, so whatever is computed across one is NaN too."""

    time_s: np.ndarray
    lengths_ms: np.ndarray
    """Of the interval that ends there."""
    noise_ms2: np.ndarray
    """The variance of the beat's time."""

    @classmethod
    def of(cls, beats: BeatTable) -> "NormalIntervals":
        noise_ms2 = VARIANCE_PER_ERROR * (1000 * beats.rows["error_s"]) ** 2
        return cls(beats.rows["time_s"], 1000 * beats.normal_intervals_s, noise_ms2)

    def __getitem__(self, beats: slice) -> "NormalIntervals":
        return NormalIntervals(self.time_s[beats], self.lengths_ms[beats], self.noise_ms2[beats])

    @property
    def covered_s(self) -> float:
        return float(np.nansum(self.lengths_ms)) / 1000

    def runs_ms(self, count: int) -> np.ndarray:
        """A row for every `count` intervals in succession."""
        return self._windows(self.lengths_ms, count)[self.starts_run(count)]

    def run_noise_ms2(self, weights: tuple[float, ...]) -> float:
        """The mean variance that timing errors add to a weighted sum of successive intervals."""
        of_beats = self._windows(np.r_[self.noise_ms2[:1], self.noise_ms2], len(weights) + 1)
        return float((of_beats[self.starts_run(len(weights))] @ np.diff(np.r_[0, weights, 0]) ** 2).mean())

    def starts_run(self, count: int) -> np.ndarray:
        return np.asarray(self._windows(np.isfinite(self.lengths_ms), count).all(axis=1))

    @staticmethod
    def _windows(values: np.ndarray, count: int) -> np.ndarray:
        return (
            sliding_window_view(values, count) if len(values) >= count else np.empty((0, count), values.dtype)
        )


def less_noise(measured: float, noise: float) -> float:
    """Of two variances."""
    return max(measured - noise, LEAST_KEPT * measured)
