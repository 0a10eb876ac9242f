"""What tells a pulse from a lamp, a machine or a shaken sensor, however alike their rates are."""

import numpy as np

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import FAR, TINY, Array
from edge_ppg.pipeline.front_end import WINDOW_LENGTH, Window

TRAIT_COUNT = 8

_COLOURS = [OPTICAL_CHANNELS.index(name) for name in ("green", "red", "ir")]
_HALF = WINDOW_LENGTH // 2  # the filters have settled there by the first reading
_LARGEST_SWING = 0.5  # of its level, for light. More is a filtered or a generated signal


def wave_traits(window: Window) -> Array:
    """Each roughly within 3 of zero."""
    sizes = np.sqrt((window.optical * window.optical).mean(-1))
    shares, counts = (sizes * window.per_level).take(_COLOURS), (sizes * window.units).take(_COLOURS)
    is_lit = shares > TINY
    # Blood absorbs each colour differently. Shaking swings them by one share, and stray light by one amount.
    swings = np.stack([shares, counts / (counts.max() + TINY)])
    contrasts = np.log((swings.max(-1) + TINY) / (swings + FAR * ~is_lit).min(-1))

    wave = (window.weights @ window.optical)[-_HALF - 1 :]
    slope = _at_unit_size(wave[1:] - wave[:-1])
    middle, neighbours = slope[1:-1], slope[2:] + slope[:-2]
    # In a sine, each sample is one multiple of its two neighbours' sum.
    rest = neighbours - middle * (neighbours @ middle / (middle @ middle + TINY))
    axes = window.acceleration_g[:, -_HALF:]
    axes = _at_unit_size(np.concatenate([axes, axes - window.acceleration_g[:, -_HALF - 1 : -1]]))
    positives = [
        abs((slope * slope * slope).mean()) + 0.02,  # none in a wave that is the same backwards
        np.sqrt((rest * rest).mean()) + 1e-4,
        abs(axes @ slope).max() / _HALF + 0.1,  # however faint the acceleration is
        (slope * slope * slope * slope).mean() + 0.1,
    ]
    flags = [is_lit.sum() > 1, window.shares @ (sizes * window.per_level) < _LARGEST_SWING]
    logs = np.log(np.concatenate([np.clip(contrasts, 0, 1) + 0.02, np.stack(positives)]))
    return np.concatenate([logs, np.stack(flags)])


def _at_unit_size(rows: Array) -> Array:
    return rows / np.sqrt((rows * rows).mean(-1, keepdims=True) + TINY)
