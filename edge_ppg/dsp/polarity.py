"""Finds which way up the pulse is."""

import math

import numpy as np

_MEMORY = 8.0
_HEIGHT_WEIGHT = 0.25
_SETTLED = 0.25
_TURNING = 0.05


class Polarity:
    """An upright pulse rises faster than it falls, and spends less time high than low.

    Both are skews, read without the high-pass filter, whose phase lead would bias them.
    """

    def __init__(self) -> None:
        self.sign = 1.0
        self._evidence = 0.0
        self._weight = 0.0

    @property
    def is_settled(self) -> bool:
        """Whether the evidence is clear enough to need only an occasional look."""
        return self._weight > 4 and abs(self._evidence) > _SETTLED

    def update(self, wave: np.ndarray, period: int, weight: float) -> None:
        """Add two periods of signal or more, with a weight from 0 to 1 for how surely it is a pulse."""
        if weight <= 0:
            return
        total = np.add.accumulate(wave)
        baseline = (total[period:] - total[:-period]) / period
        height = wave[period // 2 + 1 :][: len(baseline)] - baseline
        height = height[len(height) % period :]  # part of a beat would add a skew of its own
        skew = _skew(height[1:] - height[:-1]) + _HEIGHT_WEIGHT * _skew(height)
        self._weight = min(self._weight + weight, _MEMORY)
        self._evidence += (min(1.5, max(-1.5, skew)) - self._evidence) * weight / self._weight
        if self._evidence * self.sign < -_TURNING:
            self.sign = -self.sign


def _skew(values: np.ndarray) -> float:
    centred = values - values.sum() / len(values)
    spread = math.sqrt(centred.dot(centred) / len(values))
    if spread == 0:
        return 0.0
    centred /= spread
    return float((centred * centred).dot(centred)) / len(values)
