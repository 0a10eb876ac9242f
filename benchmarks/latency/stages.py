"""Where a second's time goes. Timers are patched in for one run, so the monitor carries none."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from benchmarks.latency.contestants import StreamedMonitor
from benchmarks.latency.timing import Cost, cpu_ms
from benchmarks.latency.workload import WARM_UP_S, Layout
from edge_ppg.dsp.block_filter import BlockFilter
from edge_ppg.dsp.encoder_input import EncoderInput
from edge_ppg.dsp.front_end import FrontEnd
from edge_ppg.dsp.rate_features import RateFeatures
from edge_ppg.dsp.repair import Repairer
from edge_ppg.dsp.resampler import Resampler
from edge_ppg.dsp.upright_wave import UprightWave
from edge_ppg.estimators.beats import BeatEstimator
from edge_ppg.estimators.breathing import BreathEstimator
from edge_ppg.estimators.heart_rate import RateTracker
from edge_ppg.estimators.hrv import VariabilityEstimator
from edge_ppg.monitor import Monitor
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.runtime.step_model import StepModel

STAGES: dict[str, tuple[type, str]] = {
    "repair": (Repairer, "__call__"),
    "resampling": (Resampler, "__call__"),
    "filters": (BlockFilter, "__call__"),
    "histories and channel mix": (FrontEnd, "advance"),
    "heart-rate features": (RateFeatures, "__call__"),
    "int8 model": (Int8Model, "__call__"),
    "heart-rate belief": (RateTracker, "update"),
    "beats and quality": (BeatEstimator, "update"),
    "HRV": (VariabilityEstimator, "update"),
    "beat shapes": (UprightWave, "advance"),
    "encoder input": (EncoderInput, "__call__"),
    "encoder step": (StepModel, "step"),
    "breathing": (BreathEstimator, "update"),
    "buffering and the rest": (Monitor, "push"),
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


def time_stages(layout: Layout, timed_s: int) -> dict[str, Cost]:
    monitor, clock = StreamedMonitor(layout, timed_s), StageClock()
    seconds = []
    with ExitStack() as patches:
        for stage, (owner, method) in STAGES.items():
            patches.enter_context(patch.object(owner, method, clock.timed(stage, getattr(owner, method))))
        for second in range(WARM_UP_S + timed_s):
            clock.spent_ms = dict.fromkeys(STAGES, 0.0)
            monitor.time_second(second)
            seconds.append(clock.spent_ms)
    return {stage: Cost.of([spent_ms[stage] for spent_ms in seconds[WARM_UP_S:]]) for stage in STAGES}
