"""Finds dips in a series of SpO2. docs/reports.md gives the definition in words, with its sources."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_ppg.analysis.overview.runs import runs_of

LEAST_DEPTH_PCT = 3
BASELINE_S = 120
LEAST_DURATION_S = 10
LEAST_STRETCH_S = 60
"""A shorter stretch would hold few whole dips, and only water the index down."""
LONGEST_HOLE_S = 5
"""Half the window of a reading: those on either side still cover the hole's signal between them."""

_MEDIAN_S = 5
_NEAR_BASELINE_PCT = 1
_RECOVERY_PCT = 3
_ROUNDING_PCT = 1e-3  # so that 96.1 - 93.1 is 3


@dataclass
class Desaturation:
    """Times are indices into the series."""

    start_s: int
    nadir_s: int
    end_s: int
    baseline_pct: float
    nadir_pct: float

    def falls_by(self, depth_pct: float) -> bool:
        return self.baseline_pct - self.nadir_pct >= depth_pct - _ROUNDING_PCT


def find_desaturations(spo2_pct: np.ndarray) -> tuple[list[Desaturation], np.ndarray]:
    """The dips in one value a second, NaN where there is none, and which seconds were searched."""
    is_valid = np.isfinite(spo2_pct)
    is_scored = np.zeros(len(spo2_pct), bool)
    finder = _Finder()
    for start_s, stop_s in runs_of(is_valid, bridge=LONGEST_HOLE_S):
        times_s = start_s + np.flatnonzero(is_valid[start_s:stop_s])
        if len(times_s) >= LEAST_STRETCH_S:
            is_scored[times_s] = True
            finder.search(times_s.tolist(), _steadied(spo2_pct[times_s]).tolist())
    return finder.found, is_scored


def _steadied(values: np.ndarray) -> np.ndarray:
    """A running median, so that one stray reading is neither a baseline nor a nadir."""
    return np.median(sliding_window_view(np.pad(values, _MEDIAN_S // 2, "reflect"), _MEDIAN_S), axis=1)


class _Finder:
    """A dip that a gap cuts ends there. What is left of it after the gap is waited out, not counted again."""

    def __init__(self) -> None:
        self.found: list[Desaturation] = []
        self._cut: Desaturation | None = None

    def search(self, times_s: list[int], values: list[float]) -> None:
        index = 0
        if self._cut:
            remains = Desaturation(**vars(self._cut))
            index = _follow(remains, times_s, values, 0)
            self._cut = remains if index == len(values) else None
        while onset := _next_onset(times_s, values, index):
            dip, index = onset
            index = _follow(dip, times_s, values, index)
            if dip.end_s - dip.start_s >= LEAST_DURATION_S:
                self.found.append(dip)
                self._cut = dip if index == len(values) else None


def _next_onset(times_s: list[int], values: list[float], first: int) -> tuple[Desaturation, int] | None:
    """The first value from `first` on that is far enough below the highest before it, and its index."""
    for index in range(first, len(values)):
        while times_s[first] < times_s[index] - BASELINE_S:
            first += 1
        baseline_pct = max(values[first : index + 1])
        if baseline_pct - values[index] >= LEAST_DEPTH_PCT - _ROUNDING_PCT:
            start = next(i for i in range(index, -1, -1) if values[i] >= baseline_pct - _NEAR_BASELINE_PCT)
            now_s = times_s[index]
            return Desaturation(times_s[start], now_s, now_s, baseline_pct, values[index]), index
    return None


def _follow(dip: Desaturation, times_s: list[int], values: list[float], first: int) -> int:
    """Extend a dip, and return the index at which it ends: the length of `values`, if it does not."""
    for index in range(first, len(values)):
        if times_s[index] - dip.nadir_s > BASELINE_S:  # the low level is the baseline by now
            return index
        dip.end_s = times_s[index]
        if values[index] < dip.nadir_pct:
            dip.nadir_s, dip.nadir_pct = times_s[index], values[index]
        recovered_pct = min(dip.baseline_pct - _NEAR_BASELINE_PCT, dip.nadir_pct + _RECOVERY_PCT)
        if values[index] >= recovered_pct - _ROUNDING_PCT:
            return index
    return len(values)
