"""Decides the heart rate to show, or the reason to show none."""

from collections import deque

from edge_ppg.dsp.front_end import WINDOW_S, FrontEnd
from edge_ppg.dsp.repair import Damage
from edge_ppg.estimators.beats import BeatReport, Interval
from edge_ppg.estimators.heart_rate import RateEstimate
from edge_ppg.reading import Reason

MIN_BPM, MAX_BPM = 30.0, 220.0
_MOST_MISSING_S = 3.0
_MOVING_G = 0.05
R = dict(conf=0.75, near=0.15, cover=5.5, count=1)


class RateJudge:
    """Counts beats where the whole window has trusted ones, which is exact for any rhythm. Otherwise uses the network."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._run: deque[Interval] = deque()

    def update(self, estimate: RateEstimate, beats: BeatReport) -> float | Reason:
        """The rate over the window in bpm, or why it is withheld."""
        counted_bpm = self._count(beats.intervals)
        if (reason := self._lacks_signal()) is not None:
            return reason
        is_sure = estimate.confidence >= R["conf"]
        if estimate.pulse_probability >= 0.5:
            if (
                R["count"]
                and counted_bpm is not None
                and (not is_sure or abs(counted_bpm / estimate.bpm - 1) < R["near"])
            ):
                return min(MAX_BPM, max(MIN_BPM, counted_bpm))
            if is_sure:
                return min(MAX_BPM, estimate.bpm)
        return self.hindrance(estimate) or (
            Reason.NO_PULSE if estimate.pulse_probability < 0.5 else Reason.POOR_SIGNAL
        )

    def hindrance(self, estimate: RateEstimate) -> Reason | None:
        """Anything known to be spoiling the window."""
        if self._front_end.damaged_s(Damage.CLIPPED) > 0.5:
            return Reason.CLIPPED
        if self._front_end.damaged_s(Damage.LONG_GAP) > 0:
            return Reason.GAP
        if estimate.movement_g > _MOVING_G and estimate.pulse_probability > 0.1:
            return Reason.MOTION
        return None

    def _lacks_signal(self) -> Reason | None:
        front_end = self._front_end
        if front_end.faults:
            if (
                front_end.damaged_s(Damage.LONG_GAP, 1) > 0
                or front_end.damaged_s(Damage.LONG_GAP) > _MOST_MISSING_S
            ):
                return Reason.GAP
            if (
                front_end.damaged_s(Damage.FLAT, 2) > 1.5
                or front_end.damaged_s(Damage.FLAT) > _MOST_MISSING_S
            ):
                return Reason.NO_PULSE
        return Reason.WARMING_UP if front_end.time_s < WINDOW_S else None

    def _count(self, intervals: list[Interval]) -> float | None:
        run, time_s = self._run, self._front_end.time_s
        for interval in intervals:
            if run and run[-1].end_s != interval.start_s:
                run.clear()
            run.append(interval)
        while run and run[0].start_s < time_s - WINDOW_S:
            run.popleft()
        if not run:
            return None
        span_s = run[-1].end_s - run[0].start_s
        mean_s = span_s / len(run)
        return 60 / mean_s if span_s >= max(4.5, WINDOW_S - 0.5 - 2 * mean_s) else None
