"""The gate on the finished files: run as an app would, they must give the monitor's readings."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from edge_ppg import Monitor
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate
from export.gates import SIMULATION_SEED, ExportError
from export.mobile.agreement import TOLERANCES, compare, pooled
from export.mobile.host import CALIBRATION, host_seconds
from export.mobile.players import Player, play

LEAST_SHARE = 0.95

_SCENARIOS = (
    Scenario(duration_s=100, spo2_pct=[(40, 98), (80, 90)], movements=[Gestures(75, 85)]),
    Scenario(
        duration_s=80,
        rate_hz=25,
        heart_rate_bpm=[(10, 90), (60, 150)],
        movements=[Gait(15, 55)],
        off_wrist_s=[(60, 70)],
    ),
)


def check_readings(bundle: Bundle, runtimes: Mapping[str, Sequence[Player]]) -> dict[str, dict[str, float]]:
    """By runtime and field, the share of simulated seconds that agree with the monitor. Raises if too few."""
    bands = [simulate(scenario, SIMULATION_SEED) for scenario in _SCENARIOS]
    with tempfile.TemporaryDirectory() as folder:
        bundle.save(Path(folder))
        readings = [Monitor(b.rate_hz, b.channels, folder, CALIBRATION).push(b.samples) for b in bands]
    inputs = [[second.inputs for second in host_seconds(b.rate_hz, b.channels, b.samples)] for b in bands]
    found = {}
    for runtime, players in runtimes.items():
        fields = pooled(map(compare, readings, (play(players, each) for each in inputs)))
        found[runtime] = {name: round(float(field.agrees.mean()), 4) for name, field in fields.items()}
        for name, share in found[runtime].items():
            if share < LEAST_SHARE:
                raise ExportError(
                    f"in {runtime}, {name} is within {TOLERANCES[name]:g} of the monitor's in {share:.1%} of "
                    f"seconds, and {LEAST_SHARE:.0%} is required; if the weights are yours, train for longer"
                )
    return found
