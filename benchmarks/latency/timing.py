"""CPU time per second of signal."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from benchmarks.latency.workload import WARM_UP_S

_TURN_S = 23  # a prime, so that work done every few seconds is not always the part left out


class Contestant(Protocol):
    def time_second(self, second: int) -> float:
        """Handle the next second of signal, counted from 0, and return the CPU time it took in ms."""


@dataclass(frozen=True)
class Cost:
    """Milliseconds of CPU per second of signal."""

    mean_ms: float
    p50_ms: float
    p99_ms: float

    @classmethod
    def of(cls, times_ms: Sequence[float]) -> "Cost":
        return cls(float(np.mean(times_ms)), *np.percentile(times_ms, [50, 99]).tolist())


def cpu_ms() -> float:
    """A clock that counts every thread of this process, and not the time that others take from it."""
    return time.process_time() * 1000


def time_in_turns(contestants: Mapping[str, Contestant], timed_s: int) -> dict[str, Cost]:
    """Take short turns, so that a change in load or clock speed reaches every contestant alike."""
    seconds = range(WARM_UP_S + timed_s)
    times_ms: dict[str, list[float]] = {name: [] for name in contestants}
    for turn in seconds[::_TURN_S]:
        for name, contestant in contestants.items():
            times_ms[name] += map(contestant.time_second, seconds[turn : turn + _TURN_S])
    # A turn's first second pays for refilling the caches that the contestant before it used.
    counted = [second for second in seconds[WARM_UP_S:] if second % _TURN_S]
    return {name: Cost.of([times[second] for second in counted]) for name, times in times_ms.items()}
