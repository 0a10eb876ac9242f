"""Causal resampling of any rate to the fixed internal grid."""

import math

import numpy as np

from edge_ppg.dsp.ring_buffer import RingBuffer
from edge_ppg.dsp.seconds import samples_before

GRID_RATE_HZ = 100
_LOBES = 3
_PHASES = 512


class Resampler:
    """A Lanczos kernel, widened when the rate goes down so that lamp flicker does not alias into the pulse.

    The output runs `delay_s` behind the input, which is what makes it causal.
    """

    def __init__(self, rate_hz: float, rows: int) -> None:
        self._rate_hz = rate_hz
        self._seconds_done = 0
        widening = max(1.0, rate_hz / GRID_RATE_HZ)
        reach = math.ceil(_LOBES * widening)
        self.delay_s = 0.0 if rate_hz == GRID_RATE_HZ else reach / rate_hz

        self._taps = np.arange(2 * reach)
        distance = (self._taps + 1 - reach - np.linspace(0, 1, _PHASES + 1)[:, None]) / widening
        kernels = np.sinc(distance) * np.sinc(distance / _LOBES) * (np.abs(distance) < _LOBES)
        self._kernels = kernels / kernels.sum(axis=1, keepdims=True)
        self._history = RingBuffer(rows, math.ceil(rate_hz) + 2 * reach + 1)
        self._plan(0.0)

    def __call__(self, second: np.ndarray) -> np.ndarray:
        """Turn the next second, of shape (rows, n), into shape (rows, GRID_RATE_HZ)."""
        if self._rate_hz == GRID_RATE_HZ:
            return second
        lateness = samples_before(self._seconds_done, self._rate_hz) - self._seconds_done * self._rate_hz
        if lateness != self._lateness:
            self._plan(lateness)
        self._seconds_done += 1
        self._history.append(second)
        history = self._history.latest(second.shape[1] + len(self._taps))
        return np.einsum("rot,ot->ro", history.take(self._indices, axis=1, mode="clip"), self._weights)

    def _plan(self, lateness: float) -> None:
        """Choose taps for a second whose first sample comes `lateness` samples after its start."""
        position = np.arange(GRID_RATE_HZ) * (self._rate_hz / GRID_RATE_HZ) - lateness + 1
        whole = position.astype(int)
        self._lateness = lateness
        self._indices = whole[:, None] + self._taps
        self._weights = self._kernels[((position - whole) * _PHASES + 0.5).astype(int)]
