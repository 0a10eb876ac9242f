"""Where a second's time goes. Timers are patched in for one run, so the monitor carries none."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.latency.contestants import StreamedMonitor
from benchmarks.latency.timing import Cost, cpu_ms
from benchmarks.latency.workload import DISTURBED, HEADLINE, WARM_UP_S, Layout
from benchmarks.results.table import Row, Table
from edge_ppg.pipeline.grid import Grid
from edge_ppg.pipeline.wiring import BEATS, HEART_RATE, RECONSTRUCTOR, Step
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle

RECONSTRUCTION = "SpO2 reconstruction"
_GRID, _REST = "Repair and resampling", "Buffering and the rest"
_STEPS = {
    "Filters and mixing": ("front_end",),
    "Beats": (BEATS, "find_beats"),
    "Heart-rate spectra and network": ("rate_evidence", HEART_RATE, "rate_belief"),
    "Heart rate to show": ("pulse",),
    "HRV": ("hrv",),
    "SpO2": ("colours", "spo2"),
    RECONSTRUCTION: ("mask_frame", RECONSTRUCTOR),
    "Beat shapes": ("shapes",),
    "Breathing": ("breath_features", "breathing"),
    "Encoder": ("patches", "embedding"),
    "Forecast": ("forecast",),
    "Biomarkers": ("segments", "biomarkers"),
}
"""The steps in each row, by their model, or else by their part."""
STAGES = (_GRID, *_STEPS, _REST)


def stage_tables(timed_s: int, bundle: Path | None) -> Iterator[Table]:
    notes = ["Each stage includes its model, and a second in which it did not run counts as zero."]
    if not Bundle.load(bundle or DEFAULT_BUNDLE).heads:
        notes.append("This bundle has no biomarker head; --bundle times one that has.")
    for key, layout in (("stages", HEADLINE), ("disturbed_stages", DISTURBED)):
        rows = time_stages(layout, timed_s, bundle)
        yield Table(key, f"Stages, {layout.signal} signal", "Stage", rows, notes)
        notes = ["Stages are timed in a pass of their own, and the timers add a little to the last one."]


def time_stages(layout: Layout, timed_s: int, bundle: Path | None = None) -> dict[str, Row]:
    """Each stage's cost per second of signal, and the share of seconds in which it ran."""
    streamed = StreamedMonitor(layout, timed_s, bundle)
    seconds: list[dict[str, float]] = []

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def with_timer(*arguments: Any) -> Any:
            start_ms = cpu_ms()
            result = function(*arguments)
            seconds[-1][stage] += cpu_ms() - start_ms
            return result

        return with_timer

    with ExitStack() as patches:
        patches.enter_context(patch.object(Grid, "__call__", timed(_GRID, Grid.__call__)))
        for step, runner in streamed.monitor.host.runners:
            patches.enter_context(patch.object(runner, "run", timed(_stage_of(step), runner.run)))
        for second in range(WARM_UP_S + timed_s):
            seconds.append(defaultdict(float))
            seconds[-1][_REST] = streamed.time_second(second) - sum(seconds[-1].values())
    counted = seconds[WARM_UP_S:]
    return {
        stage: asdict(Cost.of(spent_ms.get(stage, 0.0) for spent_ms in counted))
        | {"ran_pct": round(100 * sum(stage in spent_ms for spent_ms in counted) / timed_s)}
        for stage in STAGES
    }


def _stage_of(step: Step) -> str:
    return next(stage for key in (step.model, step.part) for stage, keys in _STEPS.items() if key in keys)
