"""Decides the heart rate to show, or the reason to show none."""

from collections import deque

from edge_ppg.dsp.front_end import RATE_WINDOW_S, FrontEnd
from edge_ppg.dsp.repair import Damage
from edge_ppg.estimators.beats import FLAWLESS_LIKENESS, BeatReport, Interval
from edge_ppg.estimators.heart_rate import RateEstimate
from edge_ppg.estimators.leap_guard import LeapGuard
from edge_ppg.reading import Reason

MIN_BPM, MAX_BPM = 30.0, 220.0
_MOST_MISSING_S = 2.0
_SURELY_NO_PULSE = 0.05
_SHORTEST_COUNT_S = 4.5
_COUNT_AGREEMENT = 0.15
_IRREGULAR = 0.3  # the range of the intervals over their mean


class RateJudge:
    """Shows the network's rate, made exact by counting where trusted beats fill the window."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._run: deque[Interval] = deque()
        self._guard = LeapGuard()

    def update(self, estimate: RateEstimate, beats: BeatReport) -> float | Reason:
        """The rate over the window in bpm, or why it is withheld."""
        counted_bpm = self._count(beats.intervals)
        if (reason := self._lacks_signal()) is not None:
            self._guard.forget()
            return reason
        if not estimate.has_pulse:
            if estimate.pulse_probability < _SURELY_NO_PULSE:
                self._guard.forget()
            return self.hindrance(estimate) or Reason.NO_PULSE
        if counted_bpm is not None and self._count_stands(counted_bpm, estimate, beats.likeness):
            bpm, is_counted = counted_bpm, True
        elif estimate.is_sure:
            bpm, is_counted = estimate.bpm, False
        else:
            return self.hindrance(estimate) or Reason.POOR_SIGNAL
        if not self._front_end.axis_count and not self._guard.allows(self._front_end.time_s, bpm, is_counted):
            return Reason.POOR_SIGNAL
        return min(MAX_BPM, max(MIN_BPM, bpm))

    def hindrance(self, estimate: RateEstimate) -> Reason | None:
        """Anything known to be spoiling the window."""
        if self._front_end.faults:
            if self._front_end.damaged_s(Damage.CLIPPED) > 0.5:
                return Reason.CLIPPED
            if self._front_end.damaged_s(Damage.LONG_GAP) > 0:
                return Reason.GAP
        return Reason.MOTION if estimate.suggests_motion else None

    def _lacks_signal(self) -> Reason | None:
        front_end = self._front_end
        if front_end.faults:
            damaged_s = front_end.damaged_s
            if damaged_s(Damage.LONG_GAP, last_s=1) > 0 or damaged_s(Damage.LONG_GAP) > _MOST_MISSING_S:
                return Reason.GAP
            # One flat second can be the pause in a slow pulse from a coarse sensor.
            if damaged_s(Damage.FLAT, last_s=2) > 1.5 or damaged_s(Damage.FLAT) > _MOST_MISSING_S + 0.5:
                return Reason.NO_PULSE
        return Reason.WARMING_UP if front_end.time_s < RATE_WINDOW_S else None

    def _count(self, intervals: list[Interval]) -> float | None:
        """The rate of the newest unbroken run of intervals, if it leaves only the window's ends uncovered."""
        run = self._run
        for interval in intervals:
            if run and run[-1].end_s != interval.start_s:
                run.clear()
            run.append(interval)
        while run and run[0].start_s < self._front_end.time_s - RATE_WINDOW_S:
            run.popleft()
        if not run:
            return None
        span_s = run[-1].end_s - run[0].start_s
        mean_s = span_s / len(run)
        return 60 / mean_s if span_s >= max(_SHORTEST_COUNT_S, RATE_WINDOW_S - 1.5 - 2 * mean_s) else None

    def _count_stands(self, counted_bpm: float, estimate: RateEstimate, likeness: float) -> bool:
        """An irregular rhythm has no spectral line to be sure of. A regular one in doubt may be steps."""
        if likeness > FLAWLESS_LIKENESS and (counted_bpm < estimate.bpm or not estimate.is_sure):
            return True
        if estimate.is_sure:
            return abs(counted_bpm / estimate.bpm - 1) < _COUNT_AGREEMENT
        lengths_s = [end_s - start_s for start_s, end_s in self._run]
        return (max(lengths_s) - min(lengths_s)) * counted_bpm / 60 > _IRREGULAR
