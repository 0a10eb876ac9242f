"""Training examples: recordings passed through the same pulse stage as live samples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import signal

from edge_ppg.calibration.labelled import Labelled
from edge_ppg.errors import InputError
from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.design import SPO2_BAND, Design
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.pipeline.oximetry.frame import context, frame_window
from edge_ppg.pipeline.oximetry.masks import spoiled_seconds
from edge_ppg.pipeline.oximetry.patches import rate_step
from edge_ppg.pipeline.oximetry.window import HIGH_QUALITY, RED_IR, SPO2_WINDOW_S, follow_colours
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host


def design_band() -> dict[str, list[list[float]]]:
    """The paper's AC band, as second-order sections for the grid rate."""
    return {SPO2_BAND: signal.butter(3, (0.5, 5), "bandpass", fs=GRID_RATE_HZ, output="sos").tolist()}


class Windows(NamedTuple):
    """One row per ten-second window. The first three are its `Frame`."""

    waves: Any
    ratios: Any
    spreads: Any
    anchor: Any
    """The simple estimate of the ratio, and the unit of the predictor's correction to it."""
    context: Any
    rate_step: Any
    quality: Any
    spoiled: Any
    """The mask that the monitor would choose."""
    plain_ratio: Any
    levels: Any
    """Each colour's DC level, then the size of the last one's AC over DC."""
    spo2_pct: Any
    """The reference's mean over the window."""
    person: Any

    def rows(self, chosen: np.ndarray | slice) -> "Windows":
        """Some of the windows."""
        return Windows(*(column[chosen] for column in self))

    def joined(self, other: "Windows") -> "Windows":
        """The rows of both."""
        return Windows(*map(np.concatenate, zip(self, other, strict=True)))

    @property
    def is_high_quality(self) -> np.ndarray:
        """The paper's rule."""
        return self.quality.min(axis=1) >= HIGH_QUALITY


_TYPES = Windows(*[np.float32] * len(Windows._fields))._replace(rate_step=np.int32, person=np.int32)


class Hosts:
    """Keeps one for each sensor, because making it takes longer than running a pair."""

    def __init__(self, bundle: Bundle, part: str) -> None:
        self._host = lru_cache(16)(lambda rate_hz, channels: Host(bundle, rate_hz, channels, [part]))

    def fresh(self, recording: Labelled) -> Host:
        host = self._host(recording.rate_hz, tuple(recording.channels))
        host.reset()
        return host


@dataclass
class WindowCutter:
    """`bundle` supplies the stages and networks that find the pulse."""

    bundle: Bundle
    colours: Sequence[str] = RED_IR
    sections: Mapping[str, list[list[float]]] = field(default_factory=design_band)

    def __post_init__(self) -> None:
        self._band, self._hosts = Design(self.sections).spo2_band, Hosts(self.bundle, "pulse")

    def __call__(self, recordings: Iterable[Labelled]) -> Windows:
        """Every window with a reference. People are numbered as they appear; a nameless one is new."""
        people: dict[str | int, int] = {}
        parts = []
        for index, recording in enumerate(recordings):
            person = people.setdefault(recording.person or index, len(people))
            if rows := list(self._cut(recording, person)):
                parts.append([np.array(c, t) for c, t in zip(zip(*rows, strict=True), _TYPES, strict=True)])
        if not parts:
            raise InputError(f"no {SPO2_WINDOW_S} s of signal has a reference SpO2 throughout")
        return Windows(*map(np.concatenate, zip(*parts, strict=True)))

    def _cut(self, recording: Labelled, person: int) -> Iterator[Windows]:
        host = self._hosts.fresh(recording)
        memory, band, means_pct = Memory(), self._band, recording.window_means()
        for time_s, _ in zip(host.push(recording.samples), recording.spo2_pct, strict=False):
            rate, steps = host["estimate"], host["colour_steps"]
            window = follow_colours(
                memory, band, steps, host["levels"], host["damage"], rate.bpm, self.colours
            )
            if time_s < SPO2_WINDOW_S or np.isnan(spo2_pct := means_pct[time_s - SPO2_WINDOW_S]):
                continue
            sizes, frame = np.linalg.norm(window.samples, axis=1) + 1e-20, frame_window(window.samples)
            yield Windows(
                frame.waves,
                frame.ratios,
                frame.spreads,
                [frame.ratios[0], frame.spreads[0]],
                context(frame, rate.bpm, rate.confidence, host["pulse"].is_moving),
                rate_step(rate.bpm),
                window.quality,
                spoiled_seconds(window.quality, frame.loudness, frame.spreads[0]),
                sizes[0] / sizes[-1],
                [*window.levels, frame.size],
                spo2_pct,
                person,
            )
