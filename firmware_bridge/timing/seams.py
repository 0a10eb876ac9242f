"""Finds where a packet is missing from the shape of the signal, which jumps there."""

import numpy as np

BROKEN = 5.0
"""A score that an unbroken seam rarely reaches."""

_UNTRIM = 3.4  # makes up for the largest quarter, if the jumps are Gaussian noise
_REACH = 4  # samples on each side of a seam
_PLACES = np.arange(-_REACH, _REACH) + 0.5
# The height of the step in a least-squares fit of a cubic and a step, as weights on the samples.
_STEP = np.linalg.pinv(np.column_stack([np.vander(_PLACES, 4), _PLACES > 0]))[-1]


def seam_scores(samples: np.ndarray, seams: np.ndarray) -> np.ndarray:
    """For each row number in `seams`, the squared jump into that row relative to the usual squared jump."""
    scores = np.zeros(len(seams))
    inside = (seams >= _REACH) & (seams <= len(samples) - _REACH)
    if inside.any():
        windows = np.lib.stride_tricks.sliding_window_view(
            samples - np.nan_to_num(samples[0]), len(_STEP), axis=0
        )
        squared = np.nan_to_num(windows @ _STEP) ** 2
        # Leaving out the largest keeps the jumps that are looked for out of the scale.
        usual = np.sort(squared, axis=0)[: max(1, len(squared) * 3 // 4)].mean(axis=0) * _UNTRIM
        if (lit := usual > 0).any():
            jumps = np.pad((squared[:, lit] / usual[lit]).mean(axis=1), _REACH - 1)
            # A steep upstroke also fits a cubic badly, but seldom worst at the very seam.
            around = jumps[seams[inside, None] + np.arange(-_REACH, _REACH - 1)]
            at_seam = around[:, _REACH - 1]
            scores[inside] = np.where(at_seam < around.max(axis=1), np.minimum(at_seam, 1), at_seam)
    return scores
