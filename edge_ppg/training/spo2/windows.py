"""Training examples: recordings passed through the same front end and heart-rate tracker as live samples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import signal

from edge_ppg.calibration.labelled import Labelled
from edge_ppg.dsp.block_filter import block_matrix
from edge_ppg.dsp.front_end import Filters, FrontEnd
from edge_ppg.dsp.oximetry.frame import context, frame_window
from edge_ppg.dsp.oximetry.masks import as_mask, spoiled_seconds
from edge_ppg.dsp.oximetry.patches import rate_step
from edge_ppg.dsp.oximetry.window import BAND_FILTER, HIGH_QUALITY, RED_IR, SPO2_WINDOW_S, OximetryWindow
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.dsp.seconds import SecondCollector
from edge_ppg.errors import InputError
from edge_ppg.estimators.heart_rate import RateTracker
from edge_ppg.runtime.bundle import Bundle


def design_band() -> dict[str, list[list[float]]]:
    """The paper's AC band, as second-order sections for the grid rate."""
    return {BAND_FILTER: signal.butter(3, (0.5, 5), "bandpass", fs=GRID_RATE_HZ, output="sos").tolist()}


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


@dataclass
class WindowCutter:
    """`bundle` supplies the front end's filters and the heart-rate model."""

    bundle: Bundle
    colours: Sequence[str] = RED_IR
    sections: Mapping[str, list[list[float]]] = field(default_factory=design_band)

    def __post_init__(self) -> None:
        self._filters = Filters.from_sections(self.bundle.filters)
        self._band = block_matrix(np.array(self.sections[BAND_FILTER]), GRID_RATE_HZ)
        self._model = self.bundle.model("heart_rate")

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
        front_end = FrontEnd(recording.rate_hz, recording.channels, self._filters)
        tracker = RateTracker(front_end, self._model)
        window = OximetryWindow(front_end, recording.channels, self._band, self.colours)
        seconds = SecondCollector(recording.rate_hz, len(recording.channels)).push(recording.samples)
        means_pct = recording.window_means()
        for second, _ in zip(seconds, recording.spo2_pct, strict=False):
            front_end.advance(second)
            rate = tracker.update()
            window.advance(second, rate.bpm)
            if not window.is_full or np.isnan(spo2_pct := means_pct[front_end.time_s - SPO2_WINDOW_S]):
                continue
            samples = window.samples()
            sizes = np.linalg.norm(samples, axis=1) + 1e-20
            frame = frame_window(samples)
            yield Windows(
                frame.waves,
                frame.ratios,
                frame.spreads,
                [frame.ratios[0], frame.spreads[0]],
                context(frame, rate.bpm, rate.confidence, rate.is_moving),
                rate_step(rate.bpm),
                list(window.quality),
                as_mask(spoiled_seconds(window.quality, frame.loudness.tolist(), frame.spreads.item(0))),
                sizes[0] / sizes[-1],
                [*window.levels, frame.size],
                spo2_pct,
                person,
            )
