import numpy as np

from edge_ppg import Embedder
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.biomarker.warm_up import warm_up_directions, warm_up_shifts


def test_the_directions_hold_most_of_a_new_wearers_shift():
    samples = -simulate(Scenario(400, 50, ("green",), 77), 99).samples
    early, settled = (
        Embedder(50, ["green"]).push(part)[-10:].mean(axis=0) for part in (samples[-1000:], samples)
    )
    shift = early - settled
    assert np.linalg.norm(warm_up_directions(warm_up_shifts(DEFAULT_BUNDLE)) @ shift) > 0.85 * np.linalg.norm(
        shift
    )
