"""A recording's oxygen figures, over valid time only."""

import numpy as np

from edge_ppg.analysis.overview.desaturations import Desaturation, find_desaturations
from edge_ppg.analysis.overview.history import History, percentile_of
from edge_ppg.calibration.stored import Calibration
from edge_ppg.outlets.summary import is_enough
from edge_ppg.reading import Reason

DEPTHS_PCT = (3, 4)
LOW_PCT = 90
LEAST_SCORED_S = 3600
"""An index is a count an hour, and is never scaled up from less."""


class Oxygen:
    """A second outside the calibrated range is valid: leaving it out would drop the worst of a night.

    It has no percentage to show, but its ratio still falls and rises, so it has a level for finding dips.
    With the name of an `oximeter`, the figures are those of the recording's reference instead of the band's.
    """

    def __init__(self, history: History, oximeter: str = "") -> None:
        self.oximeter = oximeter
        self.series = history["reference_spo2_pct" if oximeter else "spo2_pct"]
        self._ratio = history["spo2_ratio"]
        self.is_below = self.series.is_withheld_for(Reason.BELOW_CALIBRATION)
        self.is_above = self.series.is_withheld_for(Reason.ABOVE_CALIBRATION)
        self.levels_pct = self.series.values.copy()
        self.floor_pct, self.ceiling_pct = 0.0, 100.0
        """The lowest and highest values that the calibration can give."""
        if not oximeter and (calibration := history.calibration):
            ratios, (lowest, highest) = self._ratio.values, calibration.usable_ratios
            for is_outside, edge in (self.is_below, highest), (self.is_above, lowest):
                self.levels_pct[is_outside] = _continued(calibration, edge, ratios[is_outside])
            self.floor_pct, self.ceiling_pct = map(calibration.curve.spo2_pct, (highest, lowest))
        self.is_valid = np.isfinite(self.levels_pct)
        self.is_low = self.is_below | (self.levels_pct < LOW_PCT)
        self.dips, self.is_scored = find_desaturations(self.levels_pct)
        self.valid_s, self.scored_s, self.low_s, self.below_s = (
            int(flags.sum()) for flags in (self.is_valid, self.is_scored, self.is_low, self.is_below)
        )

    @property
    def has_enough(self) -> bool:
        return is_enough(self.valid_s, len(self.is_valid))

    @property
    def lowest_index(self) -> int:
        """The second of the lowest level. Some must be valid."""
        return int(np.nanargmin(self.levels_pct))

    def main_reason(self, seconds: slice = slice(None)) -> Reason:
        ratio = self._ratio[seconds]
        reason = self.series[seconds].main_reason()
        # A calibration is no help where there is no ratio to apply it to.
        return ratio.main_reason() if reason is Reason.UNCALIBRATED and not ratio.has_enough else reason

    def percentile(self, percent: float, seconds: slice = slice(None)) -> float | Reason:
        """Of the valid seconds. One that falls outside the calibrated range is given as that reason.

        The lowest is given however few are valid.
        """
        levels_pct, valid_s = self.levels_pct[seconds], int(self.is_valid[seconds].sum())
        if not is_enough(valid_s, len(levels_pct) if percent else 0):
            return self.main_reason(seconds)
        level_pct = percentile_of(levels_pct, percent)
        if level_pct <= levels_pct[self.is_below[seconds]].max(initial=-np.inf):
            return Reason.BELOW_CALIBRATION
        is_above = level_pct >= levels_pct[self.is_above[seconds]].min(initial=np.inf)
        return Reason.ABOVE_CALIBRATION if is_above else level_pct

    def dips_of(self, depth_pct: int) -> list[Desaturation]:
        return [dip for dip in self.dips if dip.falls_by(depth_pct)]

    def index(self, depth_pct: int) -> float | None:
        """Dips of at least this depth in an hour of scored time."""
        if self.scored_s < LEAST_SCORED_S:
            return None
        return 3600 * len(self.dips_of(depth_pct)) / self.scored_s


def _continued(calibration: Calibration, edge: float, ratios: np.ndarray) -> np.ndarray:
    """The curve carried on straight from an end of its range, and never flatter than in the middle."""
    curve = calibration.curve
    slope = min(curve.slope(edge), curve.slope(sum(calibration.usable_ratios) / 2))
    return np.minimum(curve.spo2_pct(edge) + slope * (ratios - edge), 100)
