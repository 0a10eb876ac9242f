"""Predicts the part of the optical signal that the accelerometer explains."""

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory, may, solved
from edge_ppg.pipeline.front_end import ACCELERATION_LENGTH, STILL_G, WINDOW_LENGTH, Window

_STARTS = range(ACCELERATION_LENGTH - WINDOW_LENGTH, -1, -2)
_RIDGE = 0.01
_MEMORY_S = 25.0


def cancel_motion(memory: Memory, window: Window, pulse: Array) -> tuple[Array, Array]:
    """Ridge regression on lagged axes, fitted twice: to this window, and to the longer past.

    Returns each fit's artefact, which is zero while the arm is still, and the window's RMS acceleration.
    An axis that the sensor lacks is all zeros, which the ridge gives no weight.
    """
    lagged = np.concatenate([window.acceleration_g[:, start : start + WINDOW_LENGTH] for start in _STARTS])
    count, axes = len(lagged), np.maximum(window.axis_count, 1)
    current = lagged @ np.concatenate([lagged, pulse[None]]).T
    power = (current * np.eye(count, count + 1)).sum() / (len(_STARTS) * axes)
    past = memory.part("motion", products=current.shape, power=())
    past.products = past.products + (current - past.products) / _MEMORY_S
    past.power = past.power + (power - past.power) / _MEMORY_S
    movement_g = np.sqrt(power * axes / WINDOW_LENGTH)
    if not may(is_moving := movement_g >= STILL_G):
        return np.zeros((2, WINDOW_LENGTH)), movement_g

    ridges = _RIDGE * np.stack([power, past.power]) + STILL_G**2 * WINDOW_LENGTH
    products = np.stack([current, past.products])
    weights = solved(products[..., :-1] + ridges[:, None, None] * np.eye(count), products[..., -1:], 14)
    return (is_moving * weights[..., 0]) @ lagged, movement_g
