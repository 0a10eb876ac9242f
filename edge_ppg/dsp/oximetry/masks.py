"""Which seconds of a window are handed to the reconstructor."""

from collections.abc import Sequence

import numpy as np

from edge_ppg.dsp.oximetry.window import HIGH_QUALITY, SPO2_WINDOW_S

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


def worst_seconds(quality: Sequence[float], length_s: int = PAPER_MASK_S) -> range:
    """The paper's rule: the stretch of a fixed length with the lowest mean quality."""
    scores = list(quality)
    start = min(range(SPO2_WINDOW_S - length_s + 1), key=lambda first: sum(scores[first : first + length_s]))
    return range(start, start + length_s)


def spoiled_seconds(quality: Sequence[float], loudness: Sequence[float], spread: float) -> range:
    """The stretch, of up to 5 s, that takes in most spoiled seconds for fewest good ones. It can be empty.

    A second is spoiled if it is far louder than the rest, or of unusual size and unlike the template while
    the colours disagree. An ectopic beat has the ratio of the others and does no harm, and under steady
    motion no second is better than another to rebuild from.
    """
    if _USUAL[0] < min(loudness) and max(loudness) < _USUAL[1]:
        return range(0)
    is_unsteady = spread > _STEADY_SPREAD
    gains = [-_GOOD_SECOND_COST] * SPO2_WINDOW_S
    for second, (score, loud) in enumerate(zip(quality, loudness, strict=True)):
        if loud > _LOUD:
            gains[second] = 2.0
        elif is_unsteady and score < HIGH_QUALITY and not _USUAL[0] < loud < _USUAL[1]:
            gains[second] = 1.0
    spoiled = [second for second, gain in enumerate(gains) if gain > 0]
    stretches = (range(a, b + 1) for a in spoiled for b in spoiled if a <= b < a + LONGEST_MASK_S)
    return max(stretches, key=lambda seconds: sum(gains[seconds.start : seconds.stop]), default=range(0))
