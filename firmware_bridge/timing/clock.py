"""The line that gives the host time at which a band took each sample.

A packet can be delayed by any amount but cannot be early. So the earliest arrivals lie along the line, and
the rest say nothing about it: the clock is fed only the least late packet of each second.
"""

from collections.abc import Sequence

import numpy as np

_ARRIVAL_NOISE_S = 0.015  # of the least late packet: part of a connection interval
_PHASE_WANDER_S = 0.0005  # per root second
_RATE_WANDER = 5e-5  # per root second, as a share of the rate: an RC oscillator that warms up
_UNKNOWN_PHASE_S = 0.1
_BIAS_WEIGHT = 0.3
_USUAL_BIAS_S = 0.008
_BIAS_BUILDS_IN_S = 3.0


class SampleClock:
    """A Kalman filter over the time of one sample and the period. Positions count samples, even lost ones."""

    def __init__(self, period_s: float) -> None:
        self.period_s = period_s
        self.bias_s = 0.0
        """How late the last few observations were, on average."""
        self._position = 0.0
        self._time_s = 0.0
        self._time_variance = self._covariance = self._period_variance = 0.0

    def time_at(self, position: float) -> float:
        return self._time_s + (position - self._position) * self.period_s

    def doubt_at_s(self, position: float) -> float:
        """The standard deviation of `time_at`."""
        return self._variance_after(position - self._position) ** 0.5

    def set_time(self, position: float, time_s: float) -> None:
        """Move the line through a point, and let the next observations correct it freely."""
        self._position, self._time_s = position, time_s
        self._time_variance, self._covariance = _UNKNOWN_PHASE_S**2, 0.0
        self.bias_s = 0.0

    def set_period(self, period_s: float, relative_doubt: float) -> None:
        self.period_s = period_s
        self._period_variance, self._covariance = (relative_doubt * period_s) ** 2, 0.0

    def loosen(self, doubt_s: float) -> None:
        """Allow for a gap whose length is only an estimate, so that its error is not taken for drift."""
        self._time_variance += doubt_s**2

    def observe(self, position: float, arrival_s: float) -> None:
        steps = position - self._position
        elapsed_s = abs(steps) * self.period_s
        variance = self._variance_after(steps) + _PHASE_WANDER_S**2 * elapsed_s
        covariance = self._covariance + steps * self._period_variance
        expected_s = self.time_at(position)
        total = variance + _ARRIVAL_NOISE_S**2
        limit_s = 3 * total**0.5
        surprise_s = max(-limit_s, min(limit_s, arrival_s - expected_s))

        self._position, self._time_s = position, expected_s + surprise_s * variance / total
        self.period_s += max(-0.1 * self.period_s, surprise_s * covariance / total)
        self._period_variance += (_RATE_WANDER * self.period_s) ** 2 * elapsed_s - covariance**2 / total
        # Errors that keep one sign show that the period is less certain than it seemed.
        self.bias_s += _BIAS_WEIGHT * (surprise_s - self.bias_s)
        unexplained_s = max(0.0, abs(self.bias_s) - _USUAL_BIAS_S)
        self._period_variance += (unexplained_s / _BIAS_BUILDS_IN_S * self.period_s) ** 2
        self._time_variance = variance * _ARRIVAL_NOISE_S**2 / total
        self._covariance = covariance * _ARRIVAL_NOISE_S**2 / total

    def _variance_after(self, steps: float) -> float:
        return max(0.0, self._time_variance + 2 * steps * self._covariance + steps**2 * self._period_variance)


def envelope_period_s(positions: Sequence[float], arrivals_s: Sequence[float]) -> float | None:
    """The slope of the line that lies under all arrivals and closest to them. None if they are too few."""
    hull: list[tuple[float, float]] = []
    for position, arrival_s in zip(positions, arrivals_s, strict=True):
        while len(hull) > 1 and (hull[-1][1] - hull[-2][1]) * (position - hull[-1][0]) >= (
            arrival_s - hull[-1][1]
        ) * (hull[-1][0] - hull[-2][0]):
            hull.pop()
        hull.append((position, arrival_s))
    if len(hull) < 2:
        return None
    edge = max(1, int(np.searchsorted([position for position, _ in hull], np.mean(positions))))
    (first, first_s), (second, second_s) = hull[edge - 1 : edge + 1]
    return (second_s - first_s) / (second - first) or None
