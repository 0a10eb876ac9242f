"""The simulated signals that are timed, and how they arrive."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, GREEN_CHANNELS
from edge_ppg.fields import OPTIONAL_OUTPUTS
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate

WARM_UP_S = 60
"""Untimed signal that fills every window."""
BURST_S, BURST_EVERY_S = 2, 9

_SIX_CHANNELS = ("green", "red", "ir", *ACCELERATION_CHANNELS)


class Signal(StrEnum):
    """Bursts are the dearest: the reconstructor runs in nearly every window, and little is withheld."""

    CLEAN = "clean"
    DISTURBED = "disturbed"
    RUNNING = "running"


@dataclass(frozen=True)
class Layout:
    name: str
    rate_hz: int = 100
    channels: tuple[str, ...] = _SIX_CHANNELS
    chunk_samples: int = 10
    signal: Signal = Signal.CLEAN
    without: tuple[str, ...] = ()

    def samples(self, timed_s: int) -> np.ndarray:
        """The warm-up, then `timed_s` seconds."""
        return _simulated(self.signal, self.rate_hz, self.channels, WARM_UP_S + timed_s)

    def chunks_in_second(self, samples: np.ndarray, second: int) -> list[np.ndarray]:
        starts = range(second * self.rate_hz, (second + 1) * self.rate_hz, self.chunk_samples)
        return [samples[start : start + self.chunk_samples] for start in starts]


@cache
def _simulated(signal: Signal, rate_hz: int, channels: tuple[str, ...], duration_s: int) -> np.ndarray:
    scenario = Scenario(duration_s, rate_hz, channels)
    if signal is Signal.RUNNING:
        scenario = replace(scenario, heart_rate_bpm=140, movements=[Gait(0, duration_s)])
    elif signal is Signal.DISTURBED:
        starts_s = range(0, duration_s, BURST_EVERY_S)
        scenario = replace(scenario, movements=[Gestures(at, at + BURST_S, 0.3, 3, 1) for at in starts_s])
    return simulate(scenario).samples


HEADLINE = Layout("Everything, clean signal")
DISTURBED = Layout("Everything, disturbed signal", signal=Signal.DISTURBED)
RATE_AND_SPO2 = Layout(
    "Heart rate and SpO2 alone", without=tuple(name for name in OPTIONAL_OUTPUTS if name != "spo2")
)
LAYOUTS = (
    HEADLINE,
    DISTURBED,
    Layout("Everything, running", signal=Signal.RUNNING),
    RATE_AND_SPO2,
    Layout("Every optional output off", without=OPTIONAL_OUTPUTS),
    Layout("A second at a time", chunk_samples=100),
    Layout("A sample at a time", chunk_samples=1),
    Layout("Green and acceleration", channels=("green", *ACCELERATION_CHANNELS)),
    Layout("Three greens and acceleration, 55 Hz", 55, (*GREEN_CHANNELS, *ACCELERATION_CHANNELS), 11),
    Layout("Green, 25 Hz", 25, ("green",), 5),
    Layout("Green, 1,000 Hz", 1000, ("green",), 100),
)
