"""Takes every measurement."""

import gc
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from benchmarks.latency import process
from benchmarks.latency.contestants import StreamedMonitor, WindowedNeuroKit
from benchmarks.latency.machine import describe_machine
from benchmarks.latency.stages import time_stages
from benchmarks.latency.timing import Contestant, Cost, time_in_turns
from benchmarks.latency.workload import HEADLINE, LAYOUTS

_NEUROKIT = "neurokit2"


@dataclass(frozen=True)
class Peer:
    version: str
    cost: Cost
    headline_over_peer: float
    """The ratio of the mean costs."""
    import_s: float


@dataclass(frozen=True)
class Results:
    machine: dict[str, str]
    timed_s: int
    layouts: dict[str, Cost]
    heart_rate_shown: dict[str, float]
    stages: dict[str, Cost]
    neurokit2: Peer | None
    start_up_s: float
    peak_memory_mib: dict[int, float]
    """By the seconds of signal processed."""


def measure(timed_s: int, memory_lengths_s: list[int]) -> Results:
    monitors = {str(layout): StreamedMonitor(layout, timed_s) for layout in LAYOUTS}
    contestants: dict[str, Contestant] = dict(monitors)
    neurokit = import_module(_NEUROKIT) if find_spec(_NEUROKIT) else None
    if neurokit:
        contestants[_NEUROKIT] = WindowedNeuroKit(neurokit, HEADLINE, timed_s)
    gc.freeze()  # or one sweep of all that NeuroKit2 imports, about 0.1 s, lands on whoever is running
    costs = time_in_turns(contestants, timed_s)
    stages = time_stages(HEADLINE, timed_s)

    peer = None
    if neurokit:
        cost = costs.pop(_NEUROKIT)
        ratio = costs[str(HEADLINE)].mean_ms / cost.mean_ms
        peer = Peer(neurokit.__version__, cost, ratio, process.import_s(_NEUROKIT))
    return Results(
        machine=describe_machine(),
        timed_s=timed_s,
        layouts=costs,
        heart_rate_shown={name: monitor.shown_fraction() for name, monitor in monitors.items()},
        stages=stages,
        neurokit2=peer,
        start_up_s=process.start_up_s(),
        peak_memory_mib={length_s: process.peak_memory_mib(length_s) for length_s in memory_lengths_s},
    )
