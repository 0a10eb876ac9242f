"""Input and output of each stage, for an app's own tests. The signals are simulated."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_ppg.channels import CHANNELS, OPTICAL_CHANNELS
from edge_ppg.simulation import Scenario, simulate
from export.gates import SIMULATION_SEED
from export.mobile.agreement import TOLERANCES
from export.mobile.checks import LEAST_SHARE
from export.mobile.host import host_seconds
from export.mobile.players import Player, play

EXAMPLE_RATE_HZ = 25

_STEADY = Scenario(
    duration_s=45, rate_hz=EXAMPLE_RATE_HZ, channels=("green", "ir", "red", "acc_x", "acc_y", "acc_z")
)
_DAMAGED = Scenario(duration_s=12, rate_hz=130.5, channels=("green", "green2", "acc_x"))
_DIGITS = 7  # all that float32 holds
_HOST_TOLERANCE = 1e-5


def golden_file(players: Sequence[Player]) -> bytes:
    """As JSON, with null for NaN."""
    cases = {
        "steady": _case(_STEADY, _counts(_STEADY), players),
        "damaged": _case(_DAMAGED, _damaged(_counts(_DAMAGED)), players),
    }
    tolerances = {"host_relative": _HOST_TOLERANCE, "outputs": TOLERANCES, "least_share": LEAST_SHARE}
    return json.dumps({"tolerances": tolerances, "cases": cases}, separators=(",", ":")).encode()


def example_recording() -> bytes:
    """The steady case as CSV."""
    rows = [_STEADY.channels, *_counts(_STEADY).tolist()]
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def _counts(scenario: Scenario) -> np.ndarray:
    """Whole counts and thousandths of a g, so that the file holds the samples exactly."""
    steps = np.where(np.isin(scenario.channels, OPTICAL_CHANNELS), 1, 1000)
    return np.rint(simulate(scenario, SIMULATION_SEED).samples * steps) / steps


def _damaged(samples: np.ndarray) -> np.ndarray:
    """One of each fault that repair deals with."""
    first, second = samples[:, 0], samples[:, 1]
    height = np.ptp(first)
    first[200:] += np.rint(5 * height)  # a change of gain
    second[330] += np.rint(5 * height)  # a spike
    first[520:790] = np.minimum(first[520:790], np.rint(np.median(first[520:790])))
    second[900:1200] = second[900]
    for start, end in ((0, 3), (290, 292), (385, 400), (440, 450), (1280, 1340)):
        samples[start:end] = np.nan
    return samples


def _case(scenario: Scenario, samples: np.ndarray, players: Sequence[Player]) -> dict[str, Any]:
    seconds = list(host_seconds(scenario.rate_hz, scenario.channels, samples))
    outputs = play(players, [second.inputs for second in seconds])
    del outputs["history"]  # internal, and larger than all the rest
    return {
        "rate_hz": scenario.rate_hz,
        "channels": [name for name in CHANNELS if name in scenario.channels],
        "seconds": [
            {
                "raw": _listed(second.raw),
                "repaired": _listed(second.repaired),
                "inputs": {name: _listed(values) for name, values in second.inputs.items()},
                "outputs": {name: _listed(values[index]) for name, values in outputs.items()},
            }
            for index, second in enumerate(seconds)
        ],
    }


def _listed(values: np.ndarray) -> list[Any]:
    if values.ndim > 1:
        return [_listed(row) for row in values]
    return [None if value != value else json.loads(f"{value:.{_DIGITS}g}") for value in values.tolist()]
