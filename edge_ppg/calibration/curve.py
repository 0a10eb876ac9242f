"""The curve that turns a sensor's red/IR ratio into a percentage."""

from typing import Any, NamedTuple

import numpy as np


class Curve(NamedTuple):
    """SpO2 in percent as a polynomial in the ratio."""

    quadratic: float
    linear: float
    constant: float

    def __str__(self) -> str:
        bend = f" {self.quadratic:+.2f} R^2" if self.quadratic else ""
        return f"SpO2 = {self.constant:.2f} {self.linear:+.2f} R{bend}"

    def spo2_pct(self, ratio: Any) -> Any:
        """For a number, an array or a tensor. Not limited to 100."""
        return (self.quadratic * ratio + self.linear) * ratio + self.constant

    def slope(self, ratio: float) -> float:
        """Points of SpO2 per unit of the ratio."""
        return 2 * self.quadratic * ratio + self.linear

    def ratio(self, spo2_pct: Any) -> Any:
        """The inverse, on the falling branch."""
        excess = self.constant - spo2_pct
        return 2 * excess / (np.sqrt(self.linear**2 - 4 * self.quadratic * excess) - self.linear)


MAXIM = Curve(1.5958422, -34.6596622, 112.6898759)
"""Maxim's default for its MAX3010x and MAXM8616x sensors."""
