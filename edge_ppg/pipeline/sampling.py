"""Whether the sensor is too slow to show when a beat came and what shape it had.

A slow sensor's samples may have been interpolated to a faster rate before they get here. That leaves the
spectrum mirrored about half the true rate, in step with the sensor's clock. Only a resampler that is nearly
ideal removes the mirror image, and it leaves a cliff there instead. Samples that were only repeated are found
as they are repaired.
"""

import numpy as np

from edge_ppg.channels import DETAIL_RATE_HZ
from edge_ppg.pipeline.arrays import TINY, Array, Memory, pick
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
_PER_HZ = SAMPLING_CHECK_S  # bins of the spectrum
_BINS = 12 * _PER_HZ
_FAINTEST = 1e-3  # of the strongest bin: under it is rounding

# For each rate that the sensor could have had, the pairs of bins that would mirror each other.
_RATES = np.arange(4 * _PER_HZ, round(_LEAST_HZ * _PER_HZ))
_BELOW = (_RATES[:, None] + 1) // 2 - np.arange(1, 2 * _PER_HZ + 1)
_ABOVE = _RATES[:, None] - _BELOW
_IS_PAIR = _BELOW >= 0.75 * _PER_HZ  # under that is the baseline
_IS_CANDIDATE = _RATES >= 7.5 * _PER_HZ  # a slower sensor also shows at twice its rate
_NEAR_BINS, _RIVAL_BINS = 2.5, 3.6 * _PER_HZ
_LEAST_COUNT, _MOST_COUNT = 8, 16
_STEADIEST, _LEAST_ROOM = 0.9, 0.25
_MIRRORED, _STILL_MIRRORED = 0.33, 0.2

_EDGES = np.arange(round(4.5 * _PER_HZ), round(6.5 * _PER_HZ))[:, None]
_BEFORE_EDGE, _AFTER_EDGE = _EDGES - np.arange(2 * _PER_HZ), _EDGES + np.arange(5, 9)
_CLIFF_DB = 28
_MOSTLY_HELD = 0.4


def judge_sampling(
    memory: Memory, design: Design, upright: Array, window: Window, sensor_hz: Array, held: Array
) -> dict[str, Array]:
    """`slow_reason` withholds every output that needs the detail of a beat."""
    kept = memory.part(
        "sampling",
        count=(),
        mirror=(2, len(_RATES)),
        steady=(2, len(_RATES)),
        level_db=_BINS,
        is_mirrored=(),
        held=(),
    )
    wave = upright[-_EVERY * _LENGTH - 1 :: _EVERY]
    steps = wave[1:] - wave[:-1]
    spectrum = ((steps / (abs(steps).max() + TINY) * np.hanning(_LENGTH)) @ _fourier(design)).reshape(2, -1)
    sizes = np.sqrt((spectrum * spectrum).sum(0))
    phases = spectrum / (sizes + _FAINTEST * sizes.max() + TINY)
    pairs = _product(phases.take(_BELOW, 1, mode="clip"), phases.take(_ABOVE, 1))
    mirror = (pairs * (_IS_PAIR / _IS_PAIR.sum(-1, keepdims=True))).sum(-1)

    # Any sharp beat mirrors itself a little, but only a clock keeps step from one window to the next.
    kept.count = np.minimum(kept.count + 1, _MOST_COUNT)
    step = _product(mirror, kept.mirror * np.c_[[1, -1]])
    kept.steady, kept.mirror = kept.steady + (step - kept.steady) / kept.count, mirror
    trust = np.minimum(kept.count / _LEAST_COUNT, 1)
    steadiness = np.sqrt((kept.steady * kept.steady).sum(0))
    # A paced heart is a clock too. It shows at every multiple of its rate, where a sensor's stands alone.
    best = (steadiness * _IS_CANDIDATE).argmax(-1)
    apart = abs(np.arange(len(_RATES)) - best)
    rival = (steadiness * ((apart > _NEAR_BINS) & (apart < _RIVAL_BINS))).max()
    lead = trust * (pick(steadiness, best) - rival) / np.maximum(_STEADIEST - rival, _LEAST_ROOM)
    kept.is_mirrored = lead > np.where(kept.is_mirrored > 0, _STILL_MIRRORED, _MIRRORED)

    level_db = 20 * np.log10((sizes + TINY) / (sizes.max() + TINY) + 1e-5)
    kept.level_db = kept.level_db + (level_db - kept.level_db) / kept.count
    fall_db = kept.level_db.take(_BEFORE_EDGE).min(-1) - kept.level_db.take(_AFTER_EDGE).max(-1)
    kept.held = kept.held + (window.shares @ held - kept.held) / kept.count
    is_resampled = (kept.is_mirrored > 0) | (trust * fall_db.max() > _CLIFF_DB)
    is_slow = (sensor_hz < _LEAST_HZ) | is_resampled | (trust * kept.held > _MOSTLY_HELD)
    return {"slow_reason": first_reason((is_slow, Reason.SLOW_SENSOR))}


def _fourier(design: Design) -> np.ndarray:
    """To the real and then the imaginary parts of the spectrum as it was before the low-pass filter."""
    turns = -2j * np.pi * np.arange(_BINS) / _PER_HZ / GRID_RATE_HZ
    response = design.low_pass[0, :GRID_RATE_HZ] @ np.exp(np.arange(GRID_RATE_HZ)[:, None] * turns)
    waves = np.exp(_EVERY * (np.arange(_LENGTH)[:, None] - (_LENGTH - 1) / 2) * turns) / response
    return np.hstack([waves.real, waves.imag])


def _product(first: Array, second: Array) -> Array:
    """Of complex numbers, whose two parts lie along the first axis."""
    (a, b), (c, d) = first, second
    return np.stack([a * c - b * d, a * d + b * c])
