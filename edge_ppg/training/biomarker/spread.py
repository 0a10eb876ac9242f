"""How far a cohort's embeddings spread, so that a head can decline signal that is unlike them."""

from typing import NamedTuple

import numpy as np

_FOLDS = 5
_SHRINKAGE = 0.1  # of the mean variance: int8 cannot resolve the narrowest directions
_WARM_UP_REACH = 2.0  # in sizes of its shifts, so that a cohort of short recordings admits long wear
_LIMIT_SPREADS = 2.3  # of the log distance, above its mean. It passes 99% if that is normal


class Spread(NamedTuple):
    """The cohort's mean, and axes along which it varies independently and alike."""

    centre: np.ndarray
    axes: np.ndarray

    def distances(self, embeddings: np.ndarray) -> np.ndarray:
        """A recording whose mean is over 1 is unlike the cohort. Absolute values suit int8."""
        return np.abs((embeddings - self.centre) @ self.axes).mean(axis=-1)


def fit_spread(
    embeddings: np.ndarray, person: np.ndarray, recording: np.ndarray, warm_up_shifts: np.ndarray
) -> Spread:
    """The limit comes from the recordings of people left out, who lie further off than those fitted to."""
    shifts = _WARM_UP_REACH * warm_up_shifts.reshape(-1, embeddings.shape[1])

    def whitened(rows: np.ndarray) -> Spread:
        variances, axes = np.linalg.eigh(np.cov(rows.T) + shifts.T @ shifts / len(shifts))
        return Spread(rows.mean(axis=0), axes / np.sqrt(variances + _SHRINKAGE * rows.var(axis=0).mean()))

    fold, distances = np.unique(person, return_inverse=True)[1] % _FOLDS, np.zeros(len(person))
    for is_held in (fold == index for index in range(_FOLDS)):
        distances[is_held] = whitened(embeddings[~is_held]).distances(embeddings[is_held])
    _, recording, counts = np.unique(recording, return_inverse=True, return_counts=True)
    logs, whole = np.log(np.bincount(recording, distances) / counts), whitened(embeddings)
    return Spread(whole.centre, whole.axes / np.exp(logs.mean() + _LIMIT_SPREADS * logs.std()))
