"""The CPU time of a step, beside re-encoding the window and beside NeuroKit2."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy.peers import HAS_NEUROKIT
from benchmarks.encoder.subject import Subject
from benchmarks.latency.contestants import WindowedNeuroKit
from benchmarks.latency.timing import Contestant, cpu_ms, time_in_turns
from benchmarks.latency.workload import HEADLINE
from edge_ppg.errors import MissingExtraError
from edge_ppg.pipeline.encoder_input import STEPS_PER_UNIT
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.corpus import in_memory
from edge_ppg.training.encoder.layers import BAND_S
from edge_ppg.training.encoder.network import MEMORY_SHAPE
from export.quantize import quantize, with_listed_inputs

_TIMED_S = 1200


class _Timed:
    def __init__(self, work: Callable[[int], object]) -> None:
        self._work = work

    def time_second(self, second: int) -> float:
        start_ms = cpu_ms()
        self._work(second)
        return cpu_ms() - start_ms


def cost(_data: Path, subject: Subject) -> Iterator[dict[str, str]]:
    """CPU time per second of a simulated resting pulse, on one thread."""
    if not HAS_NEUROKIT:
        raise MissingExtraError("Timing NeuroKit2", "peers")
    import neurokit2

    band = simulate(Scenario(2 * _TIMED_S, channels=("green",)))
    patches = np.concatenate(subject.stretches(in_memory(band.rate_hz, band.samples)))["patch"]
    inputs = patches * np.float32(1 / STEPS_PER_UNIT)
    contestants: dict[str, Contestant] = {
        "NeuroKit2 on 30 s": WindowedNeuroKit(neurokit2, HEADLINE, _TIMED_S),
        "a step with its heads": _Timed(lambda second: subject.in_int8(patch=inputs[second])),
        "re-encoding 30 s, without heads": _Timed(_window_encoder(subject, inputs)),
    }
    costs = time_in_turns(contestants, _TIMED_S)
    for name, measured in costs.items():
        yield {
            "work": name,
            "mean, ms": f"{measured.mean_ms:.3f}",
            "p99, ms": f"{measured.p99_ms:.3f}",
            "of NeuroKit2": f"1/{costs['NeuroKit2 on 30 s'].mean_ms / measured.mean_ms:.1f}",
        }


def _window_encoder(subject: Subject, inputs: np.ndarray) -> Callable[[int], object]:
    """The same network in int8 over a whole window, as the paper runs its own. Only its time is used."""
    whole = subject.in_float(BAND_S, batch_size=1)
    memory = np.zeros((1, *MEMORY_SHAPE), np.float32)
    trunk = with_listed_inputs(whole, "embedding")
    model = Int8Model(quantize(trunk, [{"patch": inputs[None, :BAND_S], "memory": memory + 1}]))
    return lambda second: model(patch=inputs[None, second : second + BAND_S], memory=memory)
