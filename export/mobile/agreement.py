"""How closely the phone models follow the monitor."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from edge_ppg import Reading
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS

TOLERANCES = {
    "heart_rate_bpm": 1.0,
    "rmssd_ms": 2.0,
    "sdnn_ms": 2.0,
    "breaths_per_min": 1.0,
    "forecast": 0.02,
    "spo2_pct": 1.0,
    "spo2_ratio": 0.03,
    "perfusion_pct": 0.05,
    "biomarkers": 0.05,
}
"""In each field's own unit. A forecast is judged by its four intervals."""


class Agreement(NamedTuple):
    """Of one field, with an element per second."""

    agrees: np.ndarray
    """Whether both withhold it, or both show it within its tolerance."""
    is_shown: np.ndarray
    """By either."""


def compare(readings: Sequence[Reading], outputs: Mapping[str, np.ndarray]) -> dict[str, Agreement]:
    """For each field among the outputs, which have a row per second and NaN where they withhold."""
    agreement = {}
    for name in TOLERANCES.keys() & outputs.keys():
        found = outputs[name].reshape(len(readings), -1)[:, :: len(DESCRIPTORS) if name == "forecast" else 1]
        expected = np.array([np.broadcast_to(_numbers(r, name), found.shape[1:]) for r in readings], float)
        agrees = np.isclose(found, expected, rtol=0, atol=TOLERANCES[name], equal_nan=True).all(axis=1)
        agreement[name] = Agreement(agrees, ~np.isnan(found[:, 0]) | ~np.isnan(expected[:, 0]))
    return agreement


def pooled(recordings: Iterable[Mapping[str, Agreement]]) -> dict[str, Agreement]:
    """The seconds of several recordings, end to end."""
    each = list(recordings)
    return {
        name: Agreement(*np.concatenate([one[name] for one in each], axis=1))
        for name in TOLERANCES
        if name in each[0]
    }


def _numbers(reading: Reading, name: str) -> Any:
    value = getattr(reading, name)
    if isinstance(value, dict):
        return list(value.values())
    return [beat.interval_s for beat in value] if isinstance(value, list) else value
