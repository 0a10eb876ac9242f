"""Takes the room's light out of the LEDs' channels.

Some sensors have done so already, and still report it. Subtracting it again would put a lamp into a clean
pulse, so it is left alone while its swings show to be absent from the LEDs.
"""

from functools import cache

import numpy as np

from edge_ppg.pipeline.arrays import TINY, Array, Memory

_PARTS = 10  # of a second. Their means hold the pulse's band, and little of a fast sensor's noise
_MEMORY_S = 60
# Evidence is the sum of each second's log power as the LEDs came, over that with the light subtracted.
_EVIDENCE_RANGE = (-4, 6)
_ABSENT = -1.5
_LEAST_FLICKER = 0.01  # of the light's level. Less may be noise, which says nothing of that level
_BRIGHTEST = 1.1  # of an LED's level. Brighter light cannot be a part of it


def subtract_ambient(memory: Memory, steps: Array, levels: Array, is_live: Array) -> tuple[Array, Array]:
    """Takes the LEDs' rows and then the light's, and gives the LEDs'.

    `is_live` marks the samples of the LEDs that can have seen the light: neither lost nor saturated.
    """
    kept = memory.part("ambient", evidence=2)
    leds, light = steps[:-1], steps[-1] * is_live
    swings = np.stack([leds, leds - light, light]) @ _between_parts(steps.shape[-1])
    as_came, subtracted, of_light = (swings * swings).mean(-1) + TINY
    vote = (np.log(as_came) - np.log(subtracted)).mean()
    flickers = np.sqrt(of_light.max()) > _LEAST_FLICKER * abs(levels[-1])
    votes = np.stack([vote, vote * (flickers | (vote > 0))])
    kept.evidence = np.clip((1 - 1 / _MEMORY_S) * kept.evidence + votes, *_EVIDENCE_RANGE)
    has_swings, has_level = kept.evidence > _ABSENT
    has_level = has_level & (abs(levels[-1]) < _BRIGHTEST * abs(levels[:-1]))
    return leds - has_swings * light, levels[:-1] - has_level * levels[-1]


@cache
def _between_parts(length: int) -> np.ndarray:
    """From a second's steps to the rise from the mean of each part to that of the next."""
    position = np.arange(length)[:, None] * _PARTS / length
    return np.maximum(1 - abs(position - np.arange(1, _PARTS)), 0)
