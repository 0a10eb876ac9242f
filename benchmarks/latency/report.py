"""Results as plain text."""

from collections.abc import Iterator
from dataclasses import astuple

from benchmarks.latency.contestants import NEUROKIT_WINDOW_S
from benchmarks.latency.results import Results
from benchmarks.latency.timing import Cost
from benchmarks.latency.workload import HEADLINE
from edge_ppg.io.wording import clock_time


def report_lines(results: Results) -> Iterator[str]:
    yield from results.machine.values()
    yield f"One thread; {results.timed_s} s of simulated signal, half at rest and half running"

    peer = results.neurokit2
    yield "\n" + _row(
        "CPU per second of signal, ms", "mean", "p50", "p99", "HR shown", *(["of NK2"] if peer else [])
    )
    for name, cost in results.layouts.items():
        ratio = [f"{cost.mean_ms / peer.cost.mean_ms:.2f}"] if peer else []
        yield _cost_row(name, cost, f"{results.heart_rate_shown[name]:.0%}", *ratio)

    if peer:
        yield _cost_row(f"NeuroKit2 {peer.version}", peer.cost)
        yield f"NeuroKit2 runs ppg_clean + ppg_peaks each second on the last {NEUROKIT_WINDOW_S} s of green."
        yield "That gives beats only; the other rows give all that their channels allow, but for the second."
    else:
        yield "To time NeuroKit2 in the same run, install the 'peers' extra."

    yield "\n" + _row(f"Stages of {HEADLINE}", "mean", "p50", "p99")
    for name, cost in results.stages.items():
        yield _cost_row(name, cost)
    yield "Stages are timed in a pass of their own, and the timers add a little."

    yield "\nedge-ppg run, in a fresh process"
    yield _row("  start to the first reading of a CSV file, s", f"{results.start_up_s:.2f}")
    if peer:
        yield _row("  (importing NeuroKit2, s)", f"{peer.import_s:.2f}")
    for length_s, memory_mib in results.peak_memory_mib.items():
        yield _row(f"  peak memory over {clock_time(length_s)} of the demo, MiB", f"{memory_mib:.1f}")


def _cost_row(name: str, cost: Cost, *more: str) -> str:
    return _row(f"  {name}", *(f"{time_ms:.3f}" for time_ms in astuple(cost)), *more)


def _row(label: str, *cells: str) -> str:
    return label.ljust(46) + "".join(f" {cell:>7}" for cell in cells)
