"""Heart-rate variability over the last minute of trusted intervals."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from edge_ppg.estimators.beats import Interval

HRV_WINDOW_S = 60
LEAST_COVERED_S = 30


class Variability(NamedTuple):
    """Both in milliseconds."""

    rmssd_ms: float
    sdnn_ms: float


class VariabilityEstimator:
    """Premature beats count like any other, so an irregular rhythm shows as the large figure that it is."""

    def __init__(self) -> None:
        self._ends_s: deque[float] = deque()
        self._lengths_s: deque[float] = deque()
        self._changes_s: deque[float] = deque()  # from the interval before; 0 where that is not its neighbour
        self._is_paired: deque[bool] = deque()

    def update(self, time_s: int, intervals: Iterable[Interval]) -> Variability | None:
        """Add the newest intervals. None until neighbouring ones cover half of the window."""
        for start_s, end_s in intervals:
            is_paired = bool(self._ends_s) and self._ends_s[-1] == start_s
            self._changes_s.append(end_s - start_s - self._lengths_s[-1] if is_paired else 0.0)
            self._is_paired.append(is_paired)
            self._lengths_s.append(end_s - start_s)
            self._ends_s.append(end_s)
        while self._ends_s and self._ends_s[0] <= time_s - HRV_WINDOW_S:
            for column in (self._ends_s, self._lengths_s, self._changes_s, self._is_paired):
                column.popleft()

        count, pairs = len(self._lengths_s), sum(self._is_paired)
        mean_s = sum(self._lengths_s) / count if count else 0.0
        if pairs * mean_s < LEAST_COVERED_S:
            return None
        rmssd_s = math.hypot(*self._changes_s) / math.sqrt(pairs)
        sdnn_s = math.dist(self._lengths_s, [mean_s] * count) / math.sqrt(count - 1)
        return Variability(1000 * rmssd_s, 1000 * sdnn_s)
