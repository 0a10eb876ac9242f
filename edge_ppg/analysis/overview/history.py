"""One band's readings as columns: about a hundred bytes a second."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.fields import QUANTITIES
from edge_ppg.hindsight.table import BeatTable
from edge_ppg.hindsight.tape import Tape
from edge_ppg.io.bands.devices import REFERENCE_FIELDS
from edge_ppg.io.bands.readings import BandReading
from edge_ppg.monitor import Monitor
from edge_ppg.outlets.summary import Tally, is_enough
from edge_ppg.reading import Reason

REASONS = (None, *Reason)
"""By their codes in a `Series`."""
_CODES = {reason: code for code, reason in enumerate(REASONS)}
_BIOMARKERS = "biomarkers"


@dataclass(frozen=True)
class Series:
    """One value for each second. Where it is withheld it is NaN, and its reason's code is not 0."""

    values: np.ndarray
    codes: np.ndarray

    def __getitem__(self, seconds: slice) -> "Series":
        return Series(self.values[seconds], self.codes[seconds])

    @property
    def shown_s(self) -> int:
        return int(np.isfinite(self.values).sum())

    @property
    def withheld_s(self) -> Counter[Reason]:
        counts = zip(REASONS, np.bincount(self.codes).tolist(), strict=False)
        return Counter({reason: count for reason, count in counts if reason and count})

    @property
    def has_enough(self) -> bool:
        return is_enough(self.shown_s, self.shown_s + self.withheld_s.total())

    def main_reason(self) -> Reason:
        return Tally(withheld_s=self.withheld_s).main_reason()

    def is_withheld_for(self, reason: Reason) -> np.ndarray:
        return self.codes == _CODES[reason]

    def percentile(self, percent: float) -> float | Reason:
        """Of the values that were shown, or the main reason that there are too few."""
        return percentile_of(self.values, percent) if self.has_enough else self.main_reason()


def percentile_of(values: np.ndarray, percent: float) -> float:
    """Always one of the values, as in the summary on a terminal."""
    return float(np.nanpercentile(values, percent, method="inverted_cdf"))


class History:
    """Index 0 is the reading at `time_s` 1. `with_tape` keeps the pulse wave too, which `beats` needs."""

    def __init__(self, band: str, monitor: Monitor, *, with_tape: bool = False) -> None:
        self.tape, self._is_taping = Tape(), with_tape
        self.band = band
        self.rate_hz = monitor.rate_hz
        self.channels = tuple(monitor.channels)
        self.calibration = monitor.calibration
        self.duration_s = 0
        self.beats_s = array("d")
        self._end_utc: datetime | None = None
        self._values: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._codes: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._series: dict[str, Series] = {}
        self._scores: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, taken: BandReading) -> None:
        reading = taken.reading
        self._series.clear()
        if self._is_taping:
            self.tape.add(taken.monitor, reading)
        for quantity in QUANTITIES:
            name = quantity.field
            self._append(name, getattr(reading, name), reading.withheld.get(name))
        for name in REFERENCE_FIELDS:
            if name in taken.context:
                self._append(name, taken.context[name], Reason.GAP if taken.context[name] is None else None)
        for name, score in (reading.biomarkers or {}).items():
            self._scores[name].extend([math.nan] * (self.duration_s - len(self._scores[name])) + [score])
        self._codes[_BIOMARKERS].append(_CODES[reading.withheld.get(_BIOMARKERS)])
        self.duration_s += 1
        self.beats_s.extend(reading.beats_s)
        self._end_utc = reading.time_utc

    @property
    def start_utc(self) -> datetime | None:
        """By the clock as it stood at the end, which on a Pi is the likeliest to be right."""
        return self._end_utc and self._end_utc - timedelta(seconds=self.duration_s)

    @cached_property
    def beats(self) -> BeatTable:
        """With hindsight, once the last reading is in."""
        from edge_ppg.hindsight.review import review  # scipy takes longer to import than a short file to read

        return review(self.tape)

    def span_s(self, start_s: float | None = None, end_s: float | None = None) -> tuple[float, float]:
        """The part of a span that lies within the recording. None is its start or its end."""
        start_s, end_s = start_s or 0, self.duration_s if end_s is None else end_s
        if not max(start_s, 0) < min(end_s, self.duration_s):
            raise InputError(
                f"the span from {start_s:g} to {end_s:g} s holds none of the recording's {self.duration_s} s"
            )
        return max(start_s, 0), min(end_s, self.duration_s)

    def biomarkers(self) -> dict[str, Series]:
        """By name, for each that was ever scored."""
        codes = np.array(self._codes[_BIOMARKERS], np.uint8)
        return {
            name: Series(np.r_[scores, np.full(self.duration_s - len(scores), np.nan)], codes)
            for name, scores in self._scores.items()
        }

    def why_no_biomarkers(self) -> Reason | None:
        """None if some were scored, or the bundle has no heads."""
        never = Series(np.empty(0), np.array(self._codes[_BIOMARKERS], np.uint8))
        return never.main_reason() if never.codes.all() else None

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __getitem__(self, name: str) -> Series:
        if name not in self._series:  # a study asks once for each of thousands of windows
            self._series[name] = Series(np.array(self._values[name]), np.array(self._codes[name], np.uint8))
        return self._series[name]

    def _append(self, name: str, value: float | None, reason: Reason | None) -> None:
        self._values[name].append(math.nan if value is None else value)
        self._codes[name].append(_CODES[reason])


def gather(
    readings: Iterable[BandReading], band_name: Callable[[int], str], *, with_tape: bool = False
) -> dict[int, History]:
    """A history for each band, by its device number and in that order."""
    histories: dict[int, History] = {}
    for taken in readings:
        if taken.device not in histories:
            histories[taken.device] = History(band_name(taken.device), taken.monitor, with_tape=with_tape)
        histories[taken.device].add(taken)
    return dict(sorted(histories.items()))
