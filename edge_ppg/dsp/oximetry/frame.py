"""Puts a window in the frame that both networks work in.

One point of SpO2 is 0.03 of the ratio, about what int8 can resolve of two raw waves. So the simple estimate
is taken out in float: red becomes what is left of it after the median ratio times infrared, scaled up to unit
size. The predictor answers in units of that remainder, so a clean window leaves it little to get wrong.
"""

import math
from typing import NamedTuple

import numpy as np

from edge_ppg.dsp.oximetry.window import SPO2_WINDOW_S, WINDOW_LENGTH

CONTEXT_WIDTH = 5
"""The length of `context` for two colours."""
HALVES = 2 * SPO2_WINDOW_S
_LEAST_SPREAD = 0.01
_LOUDEST_POWER = 8.0  # of a half second; a usual one has 1 per colour
_SILENCE = 1e-20
_SUM_OF_HALF = np.ones(WINDOW_LENGTH // HALVES)
_MIDDLE = 0.5 * np.isin(np.arange(HALVES), (HALVES // 2 - 1, HALVES // 2))


class Frame(NamedTuple):
    """A window, with what is needed to read the networks' answers."""

    waves: np.ndarray
    """Each colour's remainder, then the last colour. Loud half seconds are turned down in all alike."""
    ratios: np.ndarray
    """For each colour but the last, the median of its half-second RMS ratios to the last."""
    spreads: np.ndarray
    """The size of each remainder, over that of the last colour."""
    size: float
    """The RMS of the last colour in a median half second."""
    loudness: np.ndarray
    """Each second's power before it was turned down, in the frame's units and per colour."""


def frame_window(samples: np.ndarray) -> Frame:
    """`samples` is AC over DC, of shape (colours, WINDOW_LENGTH). It is overwritten."""
    halves = samples.reshape(len(samples), HALVES, -1)
    power = _power(samples)
    ratios = np.sqrt(_median(power[:-1] / power[-1]))
    samples[:-1] -= ratios[:, None] * samples[-1]
    power = _power(samples)
    usual = _median(power)
    usual[:-1] += _LEAST_SPREAD**2 * usual[-1]
    loudness = (1 / usual).dot(power)
    sizes = np.sqrt(usual / halves.shape[-1])
    halves /= sizes[:, None, None] * np.sqrt(np.maximum(loudness / _LOUDEST_POWER, 1))[:, None]
    size = sizes.item(-1)
    per_second = (loudness[::2] + loudness[1::2]) / (2 * len(samples))
    return Frame(samples.astype(np.float32), ratios, sizes[:-1] / size, size, per_second)


def context(frame: Frame, rate_bpm: float, rate_confidence: float, is_moving: bool) -> list[float]:
    """What the predictor is told about the window as a whole, each value roughly within 1 of zero."""
    return [
        *(min(1.5, ratio - 1) for ratio in frame.ratios.tolist()),
        *(min(1.5, 0.5 * math.log(10 * spread)) for spread in frame.spreads.tolist()),
        math.log(rate_bpm / 80),
        rate_confidence,
        # The rate is less likely to be a stride's if an accelerometer feels the stride.
        float(is_moving),
    ]


def pulse_height(frame: Frame) -> float:
    """The last colour's swing over its DC level, in the median 2 s. They hold a beat at any rate."""
    stretches = frame.waves[-1].reshape(SPO2_WINDOW_S // 2, -1).copy()
    stretches.sort()
    return frame.size * sorted((stretches[:, -1] - stretches[:, 0]).tolist())[SPO2_WINDOW_S // 4]


def _power(samples: np.ndarray) -> np.ndarray:
    return (samples * samples).reshape(-1, len(_SUM_OF_HALF)).dot(_SUM_OF_HALF).reshape(-1, HALVES) + _SILENCE


def _median(rows: np.ndarray) -> np.ndarray:
    """Ten times faster than `np.median` at this size."""
    ranked = rows.copy()
    ranked.sort()
    return ranked.dot(_MIDDLE)
