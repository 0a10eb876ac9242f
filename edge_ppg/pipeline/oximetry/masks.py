"""Which seconds of a window are handed to the reconstructor."""

import numpy as np

from edge_ppg.pipeline.arrays import Array, pick
from edge_ppg.pipeline.oximetry.window import HIGH_QUALITY, SPO2_WINDOW_S

PAPER_MASK_S = 3
LONGEST_MASK_S = 5
_LOUD = 4.0
_USUAL = (0.2, 2.5)
_STEADY_SPREAD = 0.03  # the colours agree this well only where nothing but the pulse moves them
_GOOD_SECOND_COST = 0.6


def as_mask(seconds: range) -> np.ndarray:
    """1 for each masked second and 0 for the others."""
    mask = np.zeros(SPO2_WINDOW_S, np.float32)
    mask[seconds.start : seconds.stop] = 1
    return mask


def worst_seconds(quality: Array, length_s: int = PAPER_MASK_S) -> Array:
    """The paper's rule: a mask of the stretch of a fixed length with the lowest mean quality."""
    stretches = np.array([as_mask(range(at, at + length_s)) for at in range(SPO2_WINDOW_S - length_s + 1)])
    return pick(stretches, (quality @ -stretches.T).argmax(-1))


_STRETCHES = np.array(
    [as_mask(range(0))]
    + [
        as_mask(range(start, end))
        for start in range(SPO2_WINDOW_S)
        for end in range(start + 1, min(start + LONGEST_MASK_S, SPO2_WINDOW_S) + 1)
    ]
)


def spoiled_seconds(quality: Array, loudness: Array, spread: Array) -> Array:
    """A mask of the stretch, of up to 5 s, that takes in most spoiled seconds for fewest good ones, if any.

    A second is spoiled if it is far louder than the rest, or of unusual size and unlike the template while
    the colours disagree. An ectopic beat has the ratio of the others and does no harm, and under steady
    motion no second is better than another to rebuild from.
    """
    is_usual = (loudness > _USUAL[0]) & (loudness < _USUAL[1])
    is_odd = (spread > _STEADY_SPREAD) & (quality < HIGH_QUALITY) & ~is_usual
    gains = np.where(loudness > _LOUD, 2, np.where(is_odd, 1, -_GOOD_SECOND_COST))
    return pick(_STRETCHES, np.rint(100 * (_STRETCHES @ gains)).argmax(-1))  # rounded, so that ties stay ties
