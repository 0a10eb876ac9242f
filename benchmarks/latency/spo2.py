"""`python -m benchmarks.latency.spo2`: what SpO2 adds to a second of signal, at rest and under bursts."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from benchmarks.latency.contestants import StreamedMonitor, WindowedNeuroKit
from benchmarks.latency.timing import Contestant, time_in_turns
from benchmarks.latency.workload import WARM_UP_S, Layout
from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.simulation import Gestures, Scenario, Simulation, simulate

_TIMED_S = 1200


@dataclass(frozen=True)
class _Steady(Layout):
    has_bursts: bool

    def simulate(self, timed_s: int) -> Simulation:
        end_s = WARM_UP_S + timed_s
        bursts = [Gestures(start_s, start_s + 3, 0.3, 10, 1) for start_s in range(0, end_s, 9)]
        return simulate(Scenario(end_s, self.rate_hz, self.channels, movements=bursts * self.has_bursts))


def main() -> None:
    """Print CPU times."""
    for has_bursts in (False, True):
        layouts = [
            _Steady(
                name, 100, ("green", "red", "ir", *ACCELERATION_CHANNELS), 10, has_bursts, without=without
            )
            for name, without in (("with SpO2", ()), ("without", ("spo2",)))
        ]
        contestants: dict[str, Contestant] = {one.name: StreamedMonitor(one, _TIMED_S) for one in layouts}
        if find_spec("neurokit2"):
            contestants["NeuroKit2"] = WindowedNeuroKit(import_module("neurokit2"), layouts[0], _TIMED_S)
        costs = time_in_turns(contestants, _TIMED_S)
        times = ", ".join(f"{name} {cost.mean_ms:.3f}" for name, cost in costs.items())
        print(f"{'Bursts' if has_bursts else 'Rest'}, mean ms per second of signal: {times}")


if __name__ == "__main__":
    main()
