"""How closely another runtime's readings follow the monitor's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edge_ppg.fields import QUANTITIES

TOLERANCES = {quantity.field: quantity.tolerance for quantity in QUANTITIES}
TOLERANCES |= {"beats_s": 0.005, "forecast": 0.02, "biomarkers": 0.05}
"""In each field's own unit. A forecast is judged by its intervals."""

Readings = Sequence[Mapping[str, Any]]
"""As `Reading.to_dict` gives them."""


def agreement(expected: Readings, found: Readings) -> dict[str, float]:
    """By field, the share of seconds in which both give the same reason, or values within tolerance."""
    pairs = list(zip(expected, found, strict=True))
    return {field: sum(_agrees(field, *pair) for pair in pairs) / len(pairs) for field in TOLERANCES}


def _agrees(field: str, *pair: Mapping[str, Any]) -> bool:
    reason, other_reason = (reading["withheld"].get(field) for reading in pair)
    if reason or other_reason:
        return reason == other_reason
    ours, theirs = (_numbers(field, reading[field]) for reading in pair)
    return ours.shape == theirs.shape and bool((abs(ours - theirs) <= TOLERANCES[field]).all())


def _numbers(field: str, value: Any) -> np.ndarray:
    if field == "biomarkers":
        return np.array([value[name] for name in sorted(value)])
    return np.array([beat["interval_s"] for beat in value] if field == "forecast" else value, float)
