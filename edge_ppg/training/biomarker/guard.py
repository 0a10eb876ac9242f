"""What a cohort's signal was like, so that a head can decline any other: its sensors and its embeddings."""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.outputs.sensor_setup import COLOUR, COLOURS, FORM, RATE, RATES_HZ, SETUP_WIDTH
from edge_ppg.training.biomarker.settings import CLOCK_TOLERANCE, LEAST_RATE_HZ

OUT_STRIKES = 2
"""A setup with this many is another sensor's."""
_SETTING_STRIKES, _EXPORT_STRIKES = 1.25, 0.75
"""A setting can change the rate, and an export both the colour's name and the form. Either alone passes."""

_FOLDS = 5
_SHRINKAGE = 0.1  # of the mean variance: int8 cannot resolve the narrowest directions
_LIMIT_SPREADS = 2.5  # of the log distance, above its mean. It passes 99.4% if that is normal
_LEAST_SHARE = 0.01  # of the segments, below which a setup is a stray: a dark LED, or a wrong polarity
_SAME_RATE_OCTAVES = 0.15  # two steps of `RATES_HZ`, which cover two clocks that err in opposite ways
_UNNAMED = COLOURS.index("ppg")


class Guard(NamedTuple):
    """The cohort's mean, axes along which it varies independently and alike, and strikes for each setup."""

    centre: np.ndarray
    axes: np.ndarray
    strikes: np.ndarray

    def distances(self, embeddings: np.ndarray) -> np.ndarray:
        """A recording whose mean is over 1 is unlike the cohort. Absolute values suit int8."""
        return np.abs((embeddings - self.centre) @ self.axes).mean(axis=-1)


def fit_guard(embeddings: np.ndarray, setups: np.ndarray, person: np.ndarray, recording: np.ndarray) -> Guard:
    """The limit comes from the recordings of people left out, who lie further off than those fitted to."""
    strikes = strikes_after(setups)

    def whitened(rows: np.ndarray) -> Guard:
        variances, axes = np.linalg.eigh(np.cov(rows.T))
        spreads = np.sqrt(variances + _SHRINKAGE * rows.var(axis=0).mean())
        return Guard(rows.mean(axis=0), axes / spreads, strikes)

    fold, distances = np.unique(person, return_inverse=True)[1] % _FOLDS, np.zeros(len(person))
    for is_held in (fold == index for index in range(_FOLDS)):
        distances[is_held] = whitened(embeddings[~is_held]).distances(embeddings[is_held])
    _, recording, counts = np.unique(recording, return_inverse=True, return_counts=True)
    logs, whole = np.log(np.bincount(recording, distances) / counts), whitened(embeddings)
    return whole._replace(axes=whole.axes / np.exp(logs.mean() + _LIMIT_SPREADS * logs.std()))


def strikes_after(setups: np.ndarray) -> np.ndarray:
    """For each element of a setup, how strongly it speaks against a sensor that gave these `setups`."""
    is_seen = np.bincount(setups.ravel(), minlength=SETUP_WIDTH) >= _LEAST_SHARE * len(setups)
    strikes = np.zeros(SETUP_WIDTH)

    # A sensor's settings and its averaging step the rate by factors of two.
    octaves = np.log2(RATES_HZ[:, None] / RATES_HZ[is_seen[RATE]])
    is_same, is_related = (
        (abs(gap) < _SAME_RATE_OCTAVES).any(axis=1) for gap in (octaves, octaves - np.rint(octaves))
    )
    shows_shape = RATES_HZ >= LEAST_RATE_HZ * (1 - 2 * CLOCK_TOLERANCE)
    strikes[RATE] = np.where(is_related & shows_shape, _SETTING_STRIKES * ~is_same, OUT_STRIKES)

    strikes[COLOUR] = (_EXPORT_STRIKES if is_seen[COLOUR][_UNNAMED] else OUT_STRIKES) * ~is_seen[COLOUR]
    strikes[COLOUR][_UNNAMED] = _EXPORT_STRIKES  # only a colour that matches can vouch for another rate
    strikes[FORM] = _EXPORT_STRIKES * ~is_seen[FORM]
    return strikes
