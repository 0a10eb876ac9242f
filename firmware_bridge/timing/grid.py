"""Resamples a band's samples onto the evenly spaced times that the monitor expects."""

import math
from collections.abc import Iterator

import numpy as np

_MAX_GAP_BLOCK = 8192
# Lagrange's cubic through four samples, as polynomials in the place between the middle two. It is applied to
# differences from the second sample, so that a flat or clipped stretch stays exactly flat.
_CUBIC = np.array([[-2, 6, -1], [3, 3, 0], [-1, -3, 1]]) / 6
_NEIGHBOURS = np.array([-1, 1, 2])
_POWERS = np.arange(1, 4)


class Grid:
    """Row k is the signal at `origin_s + k / rate_hz`, or NaN where there is none. Each is given once."""

    def __init__(self, rate_hz: float, origin_s: float, columns: int) -> None:
        self.rate_hz = rate_hz
        self.origin_s = origin_s
        self.rows_given = 0
        self._columns = columns
        self._tail: tuple[np.ndarray, np.ndarray] | None = None  # the last three times and samples of a run

    def extend(self, times_s: np.ndarray, samples: np.ndarray) -> Iterator[np.ndarray]:
        """Continue the current run of samples, or start one. The last interval waits for what follows."""
        if self._tail is None:
            yield from self.skip_to(times_s[0])
            earlier = 2 * samples[:1] - samples[1:2] if len(samples) > 1 else samples
            self._tail = (times_s[:1] - 1 / self.rate_hz, earlier)
        times_s, samples = np.concatenate([self._tail[0], times_s]), np.concatenate([self._tail[1], samples])
        self._tail = (times_s[-3:], samples[-3:])
        rows = np.arange(self.rows_given, self._rows_before(times_s[-2]))
        if len(rows) and len(samples) > 3:
            place = np.interp(self.origin_s + rows / self.rate_hz, times_s, np.arange(len(times_s)))
            left = np.minimum(np.maximum(place.astype(int), 1), len(samples) - 3)
            weights = (place - left)[:, None, None] ** _POWERS @ _CUBIC
            base = samples[left]
            self.rows_given += len(rows)
            yield base + (weights @ (samples[left[:, None] + _NEIGHBOURS] - base[:, None]))[:, 0]

    def end_run(self) -> Iterator[np.ndarray]:
        """Give the rest of the run. What comes next is not joined to it."""
        if self._tail is not None:
            times_s, samples = self._tail
            yield from self.extend(2 * times_s[-1:] - times_s[-2:-1], 2 * samples[-1:] - samples[-2:-1])
            self._tail = None

    def skip_to(self, time_s: float, at_least: int = 0) -> Iterator[np.ndarray]:
        """Give the rows before `time_s` as lost."""
        end = max(self._rows_before(time_s), self.rows_given + at_least)
        while (count := min(end - self.rows_given, _MAX_GAP_BLOCK)) > 0:
            self.rows_given += count
            yield np.full((count, self._columns), np.nan)

    def _rows_before(self, time_s: float) -> int:
        return math.ceil((time_s - self.origin_s) * self.rate_hz - 1e-6)
