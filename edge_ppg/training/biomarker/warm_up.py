"""How the embedding moves while the encoder's history fills, which a head must not depend on.

Otherwise a head trained on short recordings would read high or low through hours of wear.
"""

from pathlib import Path

import numpy as np

from edge_ppg.embedder import Embedder
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.simulation import Scenario, simulate

_RATE_HZ = 25
_SETTLED_S = 270
_AGES_S = (10, 20, 40, 100)
_WEARERS = 12
_DIRECTIONS = 2


def warm_up_shifts(bundle: Path) -> np.ndarray:
    """By simulated wearer and age: a segment's embedding soon after a restart, less that long after."""
    embedder, rng = Embedder(_RATE_HZ, ["green"], bundle), np.random.default_rng(0)

    def last_segment(samples: np.ndarray, age_s: int) -> np.ndarray:
        embedder.reset()
        return embedder.push(samples[-age_s * _RATE_HZ :])[-SEGMENT_S:].mean(axis=0, dtype=float)

    shifts = []
    for bpm, variability in zip(
        np.linspace(55, 95, _WEARERS), rng.uniform(0.01, 0.06, _WEARERS), strict=True
    ):
        scenario = Scenario(_SETTLED_S, _RATE_HZ, ("green",), float(bpm), float(variability))
        upright = -simulate(scenario, rng).samples
        shifts.append([last_segment(upright, age_s) for age_s in _AGES_S] - last_segment(upright, _SETTLED_S))
    return np.array(shifts)


def warm_up_directions(shifts: np.ndarray) -> np.ndarray:
    """Orthonormal rows that hold most of the shift that wearers share."""
    return np.linalg.svd(shifts.sum(axis=0), full_matrices=False)[2][:_DIRECTIONS]
