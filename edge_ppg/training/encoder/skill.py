"""Forecast error beside its two baselines, always on the same elements."""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.beat_shapes import INTERVAL


class Skill(NamedTuple):
    """The share by which mean absolute error is below a baseline's."""

    over_persistence: float
    over_median: float


def from_residuals(seconds: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The network's output as descriptors in their transformed space, shaped like `seconds["future"]`."""
    return seconds["median"][:, None] + seconds["spread"][:, None] * residuals.reshape(
        seconds["future"].shape
    )


def absolute_errors(seconds: np.ndarray, forecast: np.ndarray) -> np.ndarray:
    """Of the forecast, persistence and the trailing median: shape (3, seconds, horizons, descriptors)."""
    methods = np.broadcast_arrays(
        forecast, seconds["last_beat"][:, None], seconds["trailing_median"][:, None]
    )
    errors = np.abs(np.array(methods) - seconds["future"])
    errors[:, np.isnan(errors).any(axis=0)] = np.nan
    return errors


def skill(errors: np.ndarray) -> Skill:
    """Pooled over every valid element of `absolute_errors`, or of a slice of them."""
    ours, persistence, median = np.nansum(errors.reshape(3, -1), axis=1, dtype=float) + 1e-12
    return Skill(float(1 - ours / persistence), float(1 - ours / median))


def interval_skill(errors: np.ndarray) -> Skill:
    """The same for the interval alone."""
    return skill(errors[..., INTERVAL])
