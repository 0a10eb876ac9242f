"""Times each upstroke against the mean of the good ones before and after it."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from edge_ppg.pipeline.arrays import TINY

_AROUND = np.arange(-30, 15)  # the foot and the rise, which change least with the vessels' tone
_TAPER = np.minimum(1, np.sin(np.linspace(0, np.pi, len(_AROUND) + 2)[1:-1]) / np.sin(np.pi / 4))
_LEVEL = _TAPER / np.linalg.norm(_TAPER)
_NEIGHBOURS = 41
_BESIDE = (20, 35)
_ROUNDS = 3
_LARGEST_STEP = 3


class Match(NamedTuple):
    """For each beat. Positions and lengths are in grid samples."""

    upstroke: np.ndarray
    likeness: np.ndarray
    """The correlation with its template."""
    misfit: np.ndarray
    """The shift that would spoil a perfect match as much as its noise does."""
    jitter: np.ndarray
    """The standard deviation that the noise on either side of the upstroke would give its time."""
    size: np.ndarray
    """Over that of its neighbours."""


def match_upstrokes(wave: np.ndarray, upstrokes: np.ndarray, weights: np.ndarray) -> Match:
    """`weights` are the beats' shares in the templates. No beat has a share in its own."""
    slope = np.gradient(wave)
    bend, weights = np.gradient(slope), weights[:, None] + 1e-6

    def around(values: np.ndarray, offset: int = 0) -> np.ndarray:
        """A steady slope is taken out, so that a drifting baseline does not count."""
        pieces = np.interp(upstrokes[:, None] + (offset + _AROUND), np.arange(len(values)), values) * _TAPER
        return pieces - np.outer(pieces @ _LEVEL, _LEVEL)

    def of_neighbours(rows: np.ndarray) -> np.ndarray:
        weighted = np.hstack([weights * rows, weights])
        sums = _NEIGHBOURS * uniform_filter1d(weighted, _NEIGHBOURS, axis=0, mode="constant") - weighted
        return sums[:, :-1] / np.maximum(sums[:, -1:], 1e-6)

    for _ in range(_ROUNDS):
        pieces = around(slope)
        sizes = np.linalg.norm(pieces, axis=1, keepdims=True) + TINY
        pieces /= sizes
        templates, shifted = of_neighbours(pieces), of_neighbours(around(bend) / sizes)
        lengths = np.linalg.norm(templates, axis=1, keepdims=True) + TINY
        templates, shifted = templates / lengths, shifted / lengths
        shifted -= templates * (shifted * templates).sum(1, keepdims=True)
        likeness, sharpness = (pieces * templates).sum(1), (shifted * shifted).sum(1) + TINY
        steps = (pieces * shifted).sum(1) / (np.maximum(likeness, 0.3) * sharpness)
        upstrokes = upstrokes - np.clip(steps, -_LARGEST_STEP, _LARGEST_STEP)
    misfit = np.sqrt(np.maximum(1 - likeness**2, 0) / sharpness) / np.maximum(likeness, 0.01)

    # Beside the upstroke the true shift is known to be none, so any that is measured there is noise.
    false_steps = []
    for offset in _BESIDE:
        beside = around(slope, offset) / sizes
        false_steps.append(((beside - of_neighbours(beside)) * shifted).sum(1) / sharpness)
    squares = np.column_stack([np.mean(np.square(false_steps), axis=0), misfit**2])
    noise, misfits = of_neighbours(squares).T
    jitter = misfit * np.sqrt(np.clip(noise / (misfits + TINY), 0, 1))
    log_sizes = np.log(sizes)
    return Match(upstrokes, likeness, misfit, jitter, np.exp(log_sizes - of_neighbours(log_sizes)).ravel())
