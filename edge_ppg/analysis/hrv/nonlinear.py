"""Sample entropy and detrended fluctuation, from runs of intervals that have no hole."""

import numpy as np
from scipy.spatial import KDTree

from edge_ppg.analysis.hrv.series import NormalIntervals, less_noise

PATTERN_LENGTH = 2
TOLERANCE = 0.2
"""Times SDNN."""
SCALES = range(4, 17)

_MOST_PATTERNS = 5000  # that are compared with all the rest; more would add time and no precision


def sample_entropy(series: NormalIntervals) -> float:
    """NaN if no two patterns are alike."""
    patterns = series.runs_ms(PATTERN_LENGTH + 1)
    tolerance_ms = TOLERANCE * np.nanstd(series.lengths_ms, ddof=1)
    chosen = patterns[:: len(patterns) // _MOST_PATTERNS + 1]
    shorter, longer = (
        KDTree(chosen[:, :length]).count_neighbors(KDTree(patterns[:, :length]), tolerance_ms, np.inf)
        - len(chosen)
        for length in (PATTERN_LENGTH, PATTERN_LENGTH + 1)
    )
    return float(np.log(shorter / longer)) if longer else np.nan


def dfa_alpha1(series: NormalIntervals) -> float:
    """Windows start at every beat. Summed intervals are beat times, so their noise is the beats' own."""
    variances = []
    for scale in SCALES:
        walks = series.runs_ms(scale).cumsum(axis=1)
        line = np.linalg.qr(np.vander(np.arange(scale), 2))[0]
        measured = np.mean((walks - walks @ line @ line.T) ** 2)
        noise = series.run_noise_ms2((1,) * scale) / 2 * (scale - 2) / scale
        variances.append(less_noise(measured, noise))
    return float(np.polyfit(np.log(SCALES), np.log(variances), 1)[0] / 2) if min(variances) > 1e-9 else np.nan
