"""Where a second's time goes. Timers are patched in for one run, so the monitor carries none."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

from edge_ppg.estimators.beats import BeatEstimator
from edge_ppg.estimators.biomarkers import BiomarkerEstimator, load_heads
from edge_ppg.estimators.encoder import Encoder
from edge_ppg.estimators.heart_rate import RateTracker
from edge_ppg.estimators.hrv import VariabilityEstimator
from edge_ppg.estimators.pulse import PulseEstimator
from edge_ppg.estimators.spo2.estimator import Spo2Estimator
from edge_ppg.estimators.spo2.model import RatioModel

from benchmarks.latency.contestants import StreamedMonitor
from benchmarks.latency.timing import Cost, cpu_ms
from benchmarks.latency.workload import DISTURBED, HEADLINE, WARM_UP_S, Layout
from benchmarks.results.table import Row, Table
from edge_ppg import monitor
from edge_ppg.pipeline.front_end import FrontEnd
from edge_ppg.pipeline.outputs.breathing import BreathEstimator
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle

RECONSTRUCTION, BIOMARKERS = "SpO2 reconstruction", "Biomarkers"
STAGES: dict[str, tuple[object, str]] = {
    "Repair, resampling and filters": (FrontEnd, "advance"),
    "Heart rate to show": (PulseEstimator, "update"),
    "Heart-rate spectra and network": (RateTracker, "update"),
    "Beats and quality": (BeatEstimator, "update"),
    "HRV": (VariabilityEstimator, "update"),
    "Beat shapes and encoder": (Encoder, "update"),
    "Breathing": (BreathEstimator, "update"),
    "Forecast": (monitor, "forecast_beats"),
    "SpO2": (Spo2Estimator, "update"),
    RECONSTRUCTION: (RatioModel, "reconstruct"),
    BIOMARKERS: (BiomarkerEstimator, "update"),
    "Buffering and the rest": (monitor.Monitor, "push"),
}


class StageClock:
    """Charges time to the innermost stage that is running, so that none is counted twice."""

    def __init__(self) -> None:
        self.spent_ms: dict[str, float] = {}
        self._inner_ms = 0.0

    def timed(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def with_timer(*arguments: Any, **keywords: Any) -> Any:
            siblings_ms, self._inner_ms = self._inner_ms, 0.0
            start_ms = cpu_ms()
            result = function(*arguments, **keywords)
            elapsed_ms = cpu_ms() - start_ms
            self.spent_ms[stage] = self.spent_ms.get(stage, 0.0) + elapsed_ms - self._inner_ms
            self._inner_ms = siblings_ms + elapsed_ms
            return result

        return with_timer


def stage_tables(timed_s: int, bundle: Path | None) -> Iterator[Table]:
    notes = ["Each stage includes its model, and a second in which it did not run counts as zero."]
    if not load_heads(Bundle.load(bundle or DEFAULT_BUNDLE)):
        notes.append("This bundle has no biomarker head; --bundle times one that has.")
    for key, layout in (("stages", HEADLINE), ("disturbed_stages", DISTURBED)):
        rows = time_stages(layout, timed_s, bundle)
        yield Table(key, f"Stages, {layout.signal} signal", "Stage", rows, notes)
        notes = ["Stages are timed in a pass of their own, and the timers add a little to the last one."]


def time_stages(layout: Layout, timed_s: int, bundle: Path | None = None) -> dict[str, Row]:
    """Each stage's cost per second of signal, and the share of seconds in which it ran."""
    clock, seconds = StageClock(), []
    with ExitStack() as patches:
        for stage, (owner, method) in STAGES.items():
            patches.enter_context(patch.object(owner, method, clock.timed(stage, getattr(owner, method))))
        streamed = StreamedMonitor(layout, timed_s, bundle)
        for second in range(WARM_UP_S + timed_s):
            clock.spent_ms = {}
            streamed.time_second(second)
            seconds.append(clock.spent_ms)
    timed = seconds[WARM_UP_S:]
    return {
        stage: asdict(Cost.of(spent_ms.get(stage, 0.0) for spent_ms in timed))
        | {"ran_pct": round(100 * sum(stage in spent_ms for spent_ms in timed) / timed_s)}
        for stage in STAGES
    }
