"""Whether the sensor is too slow to show when a beat came and what shape it had.

A slow sensor's samples may have been interpolated to a faster rate before they get here. That leaves the
spectrum mirrored about half the true rate, in step with the sensor's clock. Only a resampler that is nearly
ideal removes the mirror image, and it leaves a cliff there instead. Samples that were only repeated are found
as they are repaired.
"""

import numpy as np

from edge_ppg.channels import DETAIL_RATE_HZ
from edge_ppg.pipeline.arrays import TINY, Array, Memory, pick
from edge_ppg.pipeline.counting import Count
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.front_end import Window
from edge_ppg.pipeline.grid import GRID_RATE_HZ, SAMPLING_CHECK_S
from edge_ppg.pipeline.reasons import first_reason
from edge_ppg.reading import Reason

SETTLING_S = 40
"""Interpolation is noticed within this long."""

_LEAST_HZ = 0.95 * DETAIL_RATE_HZ  # a sensor's clock may run a little slow
_EVERY = 3  # the wave has been low-passed
_LENGTH = SAMPLING_CHECK_S * GRID_RATE_HZ // _EVERY
_BLOCK = 7  # divides the length
_PER_HZ = 2 * SAMPLING_CHECK_S  # bins. With fewer, a rate that falls between two shows only faintly
_BINS = 12 * _PER_HZ
_FAINTEST = 1e-3  # of the strongest bin: under it is rounding

# For each rate that the sensor could have had, the pairs of bins that would mirror each other.
_RATES = np.arange(4 * _PER_HZ, round(_LEAST_HZ * _PER_HZ))
_BELOW = (_RATES[:, None] + 1) // 2 - np.arange(2, 2 * _PER_HZ + 1, 2)
_ABOVE = _RATES[:, None] - _BELOW
_IS_PAIR = _BELOW >= 0.75 * _PER_HZ  # under that is the baseline
_IS_CANDIDATE = _RATES >= 7.5 * _PER_HZ  # a slower sensor also shows at two and three times its rate
_NEAR_BINS, _SIDEBAND_BINS = 0.3 * _PER_HZ, 3 * _PER_HZ
_LEAST_WINDOWS, _MOST_WINDOWS = 8, 16
_MIRRORED = 0.52  # real hearts reach 0.5 unless they are paced, and interpolation gives 0.57 or more
_LEAD_OVER_HEART, _HYSTERESIS = 0.1, 0.1

_EDGES = np.arange(round(4.5 * _PER_HZ), round(8.5 * _PER_HZ), 2)[:, None]
_BEFORE_EDGE, _AFTER_EDGE = _EDGES - np.arange(0, 16, 2), _EDGES + np.arange(10, 18, 2)
_NEAR_EDGE, _FAR_FROM_EDGE = _EDGES - np.arange(0, 10, 2), _EDGES - np.arange(10, 20, 2)
_CLIFF_DB = 19
_EVEN_S = 0.0025
_OFTEN = 0.4


def judge_sampling(
    memory: Memory,
    design: Design,
    upright: Array,
    window: Window,
    count: Count,
    sensor_hz: Array,
    held: Array,
) -> dict[str, Array]:
    """`slow_reason` withholds every output that needs the detail of a beat."""
    kept = memory.part(
        "sampling",
        windows=(),
        mirror=(2, len(_RATES)),
        steady=(2, len(_RATES)),
        level_db=_BINS,
        is_mirrored=(),
        shares=2,
    )
    wave = upright[-_EVERY * _LENGTH - 1 :: _EVERY]
    steps = wave[1:] - wave[:-1]
    spectrum = _spectrum(design, steps / (abs(steps).max() + TINY) * np.hanning(_LENGTH))
    sizes = np.sqrt((spectrum * spectrum).sum(0))
    phases = spectrum / (sizes + _FAINTEST * sizes.max() + TINY)
    pairs = _product(phases.take(_BELOW, 1, mode="clip"), phases.take(_ABOVE, 1))
    mirror = (pairs * (_IS_PAIR / _IS_PAIR.sum(-1, keepdims=True))).sum(-1)

    # Any sharp beat mirrors itself a little, but only a clock keeps step from one window to the next.
    kept.windows = np.minimum(kept.windows + 1, _MOST_WINDOWS)
    step = _product(mirror, kept.mirror * np.c_[[1, -1]])
    kept.steady, kept.mirror = kept.steady + (step - kept.steady) / kept.windows, mirror
    trust = np.minimum(kept.windows / _LEAST_WINDOWS, 1)
    steadiness = np.sqrt((kept.steady * kept.steady).sum(0))
    # A steady heart is a clock too, and then shows at least as well at the lower multiples of its rate.
    best = (steadiness * _IS_CANDIDATE).argmax(-1)
    rate = best + _RATES[0]
    is_fraction = abs(_RATES - rate / np.c_[[2, 3]]).min(0) < _NEAR_BINS
    is_heart = ~_IS_CANDIDATE & ~is_fraction & (rate - _RATES > _SIDEBAND_BINS)
    needed = np.maximum(_MIRRORED, (steadiness * is_heart).max() + _LEAD_OVER_HEART)
    kept.is_mirrored = trust * pick(steadiness, best) > needed - _HYSTERESIS * kept.is_mirrored

    level_db = 20 * np.log10((sizes + TINY) / (sizes.max() + TINY) + 1e-5)
    kept.level_db = kept.level_db + (level_db - kept.level_db) / kept.windows
    fall_db = kept.level_db.take(_BEFORE_EDGE).min(-1) - kept.level_db.take(_AFTER_EDGE).max(-1)
    # A filter that only smooths a fast sensor may fall as steeply, but it starts to before the edge.
    slope_db = (kept.level_db.take(_FAR_FROM_EDGE) - kept.level_db.take(_NEAR_EDGE)).mean(-1)
    fall_db = fall_db - np.maximum(slope_db, 0)
    # A flawless synthetic pulse can mimic either sign. But its beats are even, as a slow sensor's never are.
    is_even = (count.covered_s > SAMPLING_CHECK_S) & (60 * count.spread < _EVEN_S * count.bpm)
    kept.shares = kept.shares + (np.stack([window.shares @ held, 1.0 * is_even]) - kept.shares) / kept.windows
    held_share, even_share = kept.shares
    is_resampled = ((kept.is_mirrored > 0) | (trust * fall_db.max() > _CLIFF_DB)) & (even_share < _OFTEN)
    is_slow = (sensor_hz < _LEAST_HZ) | is_resampled | (trust * held_share > _OFTEN)
    return {"slow_reason": first_reason((is_slow, Reason.SLOW_SENSOR))}


def _spectrum(design: Design, values: Array) -> Array:
    """Its real and imaginary parts, as it was before the low-pass filter.

    A table of sines would be a fifth of a phone's file. In blocks, so few are needed that they are computed.
    """
    turns = -2 * np.pi * np.arange(_BINS) / _PER_HZ / GRID_RATE_HZ
    places = np.r_[np.arange(0, _LENGTH, _BLOCK), np.arange(_BLOCK) - (_LENGTH - 1) / 2]
    angles = (_EVERY * places + 0 * values[0])[:, None] * turns  # the zero keeps them from being stored
    waves, blocks = np.stack([np.cos(angles), np.sin(angles)]), values.reshape(-1, _BLOCK).T
    summed = np.stack([blocks @ part for part in waves[:, :-_BLOCK]])
    undone = 1 / (design.low_pass[0, :GRID_RATE_HZ] @ np.exp(1j * np.arange(GRID_RATE_HZ)[:, None] * turns))
    return _product(_product(summed, waves[:, -_BLOCK:]).sum(1), np.stack([undone.real, undone.imag]))


def _product(first: Array, second: Array) -> Array:
    """Of complex numbers, whose two parts lie along the first axis."""
    (a, b), (c, d) = first, second
    return np.stack([a * c - b * d, a * d + b * c])
