"""Which candidate beats are reported, and which intervals between them can be trusted."""

from collections import deque
from typing import NamedTuple

from edge_ppg.dsp.beat_finder import HISTORY_LENGTH, Beat, BeatFinder
from edge_ppg.dsp.front_end import FrontEnd
from edge_ppg.dsp.polarity import Polarity
from edge_ppg.dsp.repair import Damage
from edge_ppg.estimators.heart_rate import RateEstimate

_FIRST_SECOND = 3  # before this, the network has too little to say about the period
_QUALITY_WINDOW_S = 4.0
_RISE_S = 0.3  # how long before its peak a beat can begin
Q = dict(rep=0.5, repq=0.75, tr=0.86, trq=0.9, clean=0.95, pp=0.5, conf=0.5, agree=0.2)


class Interval(NamedTuple):
    """The time between two neighbouring trusted beats."""

    start_s: float
    end_s: float


class BeatReport(NamedTuple):
    """One second's findings."""

    beats_s: list[float]
    intervals: list[Interval]
    likeness: float
    """The mean template match of the last few seconds' candidates, from 0 to 1."""


class BeatEstimator:
    """Reports a beat when it is like its neighbours and the heart-rate network agrees that they are a pulse."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._leading_row = 0
        self._polarity = Polarity()
        self._find = BeatFinder()
        self._recent: deque[Beat] = deque(maxlen=16)
        self._trusted_s: float | None = None
        self._period_s = 0.8

    @property
    def sign(self) -> float:
        """1 if the front end's pulse is upright, -1 if it is inverted."""
        return self._polarity.sign

    def update(self, rate: RateEstimate) -> BeatReport:
        """Take in the front end's newest second."""
        front_end = self._front_end
        if front_end.time_s < _FIRST_SECOND:
            return BeatReport([], [], 0.0)
        smooth, band = front_end.smooth_pulse(HISTORY_LENGTH), front_end.band_pulse(HISTORY_LENGTH)
        sign = self.sign
        if front_end.mixer.rows[0] != self._leading_row:
            self._leading_row, self._polarity, sign = front_end.mixer.rows[0], Polarity(), 0.0
        if not self._polarity.is_settled or front_end.time_s % 3 == 0:
            self._polarity.update(smooth, band, rate.pulse_probability * rate.confidence)
        if sign != self.sign:
            self._find, self._trusted_s = BeatFinder(), None
        if self.sign < 0:
            smooth, band = -smooth, -band
        if rate.confidence > 0.3:
            self._period_s = 60 / rate.bpm

        found = self._find(smooth, band, front_end.time_s - front_end.delay_s, self._period_s)
        self._recent.extend(found)
        since_s = front_end.time_s - _QUALITY_WINDOW_S
        matches = [beat.match for beat in self._recent if beat.peak_s > since_s and beat.match is not None]
        likeness = max(0.0, sum(matches) / len(matches)) if matches else 0.0

        report = BeatReport([], [], likeness)
        is_pulse = self._is_pulse(rate, likeness)
        for beat in found:
            match = likeness if beat.match is None else beat.match
            is_reported = is_pulse and match > Q["rep"] and not self._is_lost(beat.peak_s)
            if is_reported:
                report.beats_s.append(beat.peak_s)
            is_trusted = (
                is_reported
                and match > Q["tr"]
                and likeness > Q["trq"]
                and not self._is_damaged(beat.peak_s - _RISE_S, beat.peak_s)
            )
            last_s = self._trusted_s
            if (
                is_trusted
                and last_s is not None
                and not beat.follows_doubt
                and not self._is_damaged(last_s, beat.peak_s)
                and beat.peak_s - last_s < 2.4
            ):
                report.intervals.append(Interval(last_s, beat.peak_s))
            self._trusted_s = beat.peak_s if is_trusted else None
        return report

    def _is_pulse(self, rate: RateEstimate, likeness: float) -> bool:
        if rate.pulse_probability < Q["pp"] or likeness < Q["repq"]:
            return False
        if likeness > Q["clean"] and rate.movement_g < 0.05:
            return True
        count = min(len(self._recent), 6)
        if count < 2 or rate.confidence < Q["conf"]:
            return False
        found_bpm = 60 * (count - 1) / (self._recent[-1].peak_s - self._recent[-count].peak_s)
        return abs(found_bpm / rate.bpm - 1) < Q["agree"]

    def _is_lost(self, peak_s: float) -> bool:
        return any(
            f.damage in (Damage.LONG_GAP, Damage.FLAT) and f.start_s < peak_s and f.end_s > peak_s - _RISE_S
            for f in self._front_end.faults
        )

    def _is_damaged(self, start_s: float, end_s: float) -> bool:
        return any(f.start_s < end_s and f.end_s > start_s for f in self._front_end.faults)
