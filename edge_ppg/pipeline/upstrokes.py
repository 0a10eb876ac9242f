"""Times beats on the signal itself. Positions are in grid samples, and each argument has one per beat."""

import numpy as np

from edge_ppg.pipeline.arrays import TINY, Array, first_position, pick

_SLOPE_REACH = 3
_TREND_LENGTH = 20
_SEARCH = np.arange(-6, 7)
_CREST = np.arange(-14, 15)
_CREST_FLOOR = 0.5  # of the steepest
_RISE = np.arange(40)


def slopes_of(wave: Array) -> Array:
    """Each sample's slope over 60 ms, less that of the 0.2 s before: a wrist's baseline can be steeper."""
    length, reach = len(wave), _SLOPE_REACH
    padded = np.concatenate([wave[:_TREND_LENGTH], wave, wave[-1] * np.ones(reach)])
    earlier, later = (
        padded[_TREND_LENGTH + shift : _TREND_LENGTH + shift + length] for shift in (-reach, reach)
    )
    return later - earlier - (2 * reach / _TREND_LENGTH) * (wave - padded[:length])


def upstroke_near(slopes: Array, near: Array) -> tuple[Array, Array]:
    """The centre of mass of the slope's crest, and its height. Noise moves it less than a peak or a foot."""
    around = pick(slopes, near[:, None] + _SEARCH)
    top, steepest = near + _SEARCH[0] + around.argmax(-1), around.max(-1)
    above = pick(slopes, top[:, None] + _CREST) - _CREST_FLOOR * steepest[:, None]
    breaks = (above <= 0).cumsum(-1)
    mass = np.maximum(above, 0) * (abs(breaks - breaks[:, -_CREST[0], None]) < 1)
    return top + mass @ _CREST / (mass.sum(-1) + TINY), steepest


def peak_after(steps: Array, upstroke: Array) -> tuple[Array, Array]:
    """Where the wave first stops rising, and whether it does. `steps[i]` leads up to sample i."""
    start = np.floor(upstroke)
    rising = first_position(pick(steps, start[:, None] + _RISE) <= 0)
    end = start + rising
    before, after = pick(steps, end - 1), pick(steps, end)
    part = np.clip(before / np.maximum(before - after, TINY), 0, 1)
    return end - 1.5 + part, (rising > 0) & (rising < len(_RISE))
