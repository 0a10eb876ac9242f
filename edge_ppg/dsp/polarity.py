"""Finds which way up the pulse is."""

import math

import numpy as np

_MEMORY = 8.0
_HEIGHT_WEIGHT = 0.4
_SETTLED = 0.25
_TURNING = 0.05


class Polarity:
    """An upright pulse rises faster than it falls, and spends less time high than low.

    Both are skews. The slope's is read before the high-pass filter, whose phase lead would bias it.
    """

    def __init__(self) -> None:
        self.sign = 1.0
        self._evidence = 0.0
        self._weight = 0.0

    @property
    def is_settled(self) -> bool:
        """Whether the evidence is clear enough to need only an occasional look."""
        return self._weight > 4 and abs(self._evidence) > _SETTLED

    def update(self, smooth: np.ndarray, band: np.ndarray, weight: float) -> None:
        """Add a few seconds of signal, with a weight from 0 to 1 for how surely it is a pulse."""
        if weight <= 0:
            return
        skew = _skew(smooth[1:] - smooth[:-1]) + _HEIGHT_WEIGHT * _skew(band)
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
