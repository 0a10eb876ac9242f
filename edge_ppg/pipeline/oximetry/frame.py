"""Puts a window in the frame that both networks work in.

One point of SpO2 is 0.03 of the ratio, about what int8 can resolve of two raw waves. So the simple estimate
is taken out in float: red becomes what is left of it after the median ratio times infrared, scaled up to unit
size. The predictor answers in units of that remainder, so a clean window leaves it little to get wrong.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import Array, median
from edge_ppg.pipeline.oximetry.window import SPO2_WINDOW_S

CONTEXT_WIDTH = 5
"""The length of `context` for two colours."""
HALVES = 2 * SPO2_WINDOW_S
_LEAST_SPREAD = 0.01
_LOUDEST_POWER = 8.0  # of a half second; a usual one has 1 per colour
_SILENCE = 1e-20


class Frame(NamedTuple):
    """A window, with what is needed to read the networks' answers."""

    waves: Array
    """Each colour's remainder, then the last colour. Loud half seconds are turned down in all alike."""
    ratios: Array
    """For each colour but the last, the median of its half-second RMS ratios to the last."""
    spreads: Array
    """The size of each remainder, over that of the last colour."""
    size: Array
    """The RMS of the last colour in a median half second."""
    loudness: Array
    """Each second's power before it was turned down, in the frame's units and per colour."""


class Framed(NamedTuple):
    """What the networks need beside the frame."""

    mask: Array
    rate_step: Array
    context: Array
    quality: Array
    height: Array
    """As `pulse_height` gives it."""
    unasked_s: Array
    """Since they last ran."""


def frame_window(samples: Array) -> Frame:
    """`samples` is AC over DC, of shape (colours, WINDOW_LENGTH)."""
    colours, power = len(samples), _power(samples)
    ratios = np.sqrt(median(power[:-1] / power[-1]))
    samples = np.concatenate([samples[:-1] - ratios[:, None] * samples[-1], samples[-1:]])
    power = _power(samples)
    usual = median(power)
    usual = usual + _LEAST_SPREAD**2 * (np.arange(colours) < colours - 1) * usual[-1]
    loudness, halves = (1 / usual) @ power, samples.reshape(colours, HALVES, -1)
    sizes = np.sqrt(usual / halves.shape[-1])
    halves = halves / (sizes[:, None, None] * np.sqrt(np.maximum(loudness / _LOUDEST_POWER, 1))[:, None])
    per_second = loudness.reshape(SPO2_WINDOW_S, -1).mean(-1) / colours
    return Frame(halves.reshape(colours, -1), ratios, sizes[:-1] / sizes[-1], sizes[-1], per_second)


def context(frame: Frame, rate_bpm: Array, rate_confidence: Array, is_moving: Array) -> Array:
    """What the predictor is told about the window as a whole, each value roughly within 1 of zero."""
    colours = np.minimum(np.concatenate([frame.ratios - 1, 0.5 * np.log(10 * frame.spreads)]), 1.5)
    # The rate is less likely to be a stride's if an accelerometer feels the stride.
    return np.concatenate([colours, np.stack([np.log(rate_bpm / 80), rate_confidence, is_moving])])


def pulse_height(frame: Frame) -> Array:
    """The last colour's swing over its DC level, in the median 2 s. They hold a beat at any rate."""
    stretches = frame.waves[-1].reshape(SPO2_WINDOW_S // 2, -1)
    return frame.size * np.sort(stretches.max(-1) - stretches.min(-1))[SPO2_WINDOW_S // 4]


def _power(samples: Array) -> Array:
    return (samples * samples).reshape(len(samples), HALVES, -1).sum(-1) + _SILENCE
