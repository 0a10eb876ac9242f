"""The monitor and its peers, timed in turns."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from benchmarks.latency.contestants import PEER_WINDOW_S, StreamedMonitor
from benchmarks.latency.peers import load_peers
from benchmarks.latency.timing import Contestant, Cost, time_in_turns
from benchmarks.latency.workload import BURST_EVERY_S, BURST_S, HEADLINE, LAYOUTS, WARM_UP_S
from benchmarks.results.table import Row, Table

_BUDGET_MS = 1300  # for each layout, which brings the whole benchmark to a minute on a slow machine
_LEAST_TIMED_S, _MOST_TIMED_S = 60, 1200


def affordable_s(bundle: Path | None) -> int:
    """How much signal this machine has time for."""
    monitor = StreamedMonitor(HEADLINE, 0, bundle)
    cost = Cost.of([monitor.time_second(second) for second in range(WARM_UP_S)][WARM_UP_S // 2 :])
    return min(_MOST_TIMED_S, max(_LEAST_TIMED_S, int(_BUDGET_MS / cost.mean_ms) - WARM_UP_S))


def race_tables(timed_s: int, bundle: Path | None) -> Iterator[Table]:
    monitors = {layout.name: StreamedMonitor(layout, timed_s, bundle) for layout in LAYOUTS}
    peers, remarks = load_peers(timed_s)
    contestants: dict[str, Contestant] = {**monitors, **{peer.name: one for peer, one in peers.items()}}
    with warnings.catch_warnings(action="ignore"):
        costs = time_in_turns(contestants, timed_s)
    yield _monitor_table(monitors, costs, timed_s)

    rows: dict[str, Row] = {
        peer.name: asdict(costs[peer.name])
        | {
            "of_ours": costs[peer.name].mean_ms / costs[peer.layout.name].mean_ms,
            "answered_pct": contestant.answered_pct(),
            "computes": peer.computes,
        }
        for peer, contestant in peers.items()
    }
    notes = [
        f"Each runs once a second on the last {PEER_WINDOW_S} s, in turns with the monitor.",
        '"Of ours" is its mean over the monitor\'s for everything on the same signal.',
        *(
            f"{peer.name} is faster than the monitor with every output on."
            for peer in peers
            if costs[peer.name].mean_ms < costs[peer.layout.name].mean_ms
        ),
    ]
    packages = f"Packages: {'; '.join(remarks)}."
    yield Table(
        "peers", "Peers", "Calls", rows, [*(notes if peers else ["The 'peers' extra adds them."]), packages]
    )


def _monitor_table(monitors: Mapping[str, StreamedMonitor], costs: Mapping[str, Cost], timed_s: int) -> Table:
    rows = {
        name: asdict(costs[name]) | {"shown_pct": " / ".join(map(str, monitor.shown_pct()))}
        for name, monitor in monitors.items()
    }
    notes = [
        f"{timed_s:,} s of simulated signal. Unless a row says otherwise: green, red, IR and acceleration",
        "at 100 Hz, at rest, ten chunks a second, every output on. Shown: heart rate / SpO2 / forecast.",
        f"Disturbed signal has a {BURST_S} s burst of movement every {BURST_EVERY_S} s.",
    ]
    return Table("layouts", "CPU per second of signal", "Monitor", rows, notes)
