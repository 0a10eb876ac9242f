"""Heart rate and beats together: each guides the other."""

from typing import NamedTuple

from edge_ppg.dsp.front_end import RATE_WINDOW_S, FrontEnd
from edge_ppg.dsp.motion_canceller import NOW_LENGTH, movement_now_g
from edge_ppg.estimators.beats import BeatEstimator, BeatReport
from edge_ppg.estimators.heart_rate import MOVING_G, RateEstimate, RateTracker
from edge_ppg.estimators.shown_rate import RateJudge
from edge_ppg.reading import Reason
from edge_ppg.runtime.int8_model import Int8Model

_LONGEST_REST_S = 4
_RESTING_G = MOVING_G / 2
_LARGEST_DEPARTURE = 0.15  # of an interval from the network's period
_BEAT_DELAY_S = 0.5  # from a peak to its report, at most


class Pulse(NamedTuple):
    """One second's findings."""

    estimate: RateEstimate
    beats: BeatReport
    rate: float | Reason
    """The rate to show, in bpm."""


class PulseEstimator:
    """While trusted beats fill the window and bear the network out, it runs only every fifth second.

    The rate shown is then counted from the beats, so it is new every second all the same. Movement, damage
    or one beat out of place brings the network back within that second.
    """

    def __init__(self, front_end: FrontEnd, model: Int8Model) -> None:
        self._front_end = front_end
        self._tracker = RateTracker(front_end, model)
        self._estimate = RateEstimate(0.0, 0.0, 0.0, has_pulse=False, is_moving=False)
        self._rested_s = 0
        self._steady_s = 0
        self._last_beat_s = 0.0
        self.beats = BeatEstimator(front_end)
        self.judge = RateJudge(front_end)

    def update(self) -> Pulse:
        """Take in the front end's newest second."""
        likeness = self.beats.likeness
        may_rest = self._steady_s >= RATE_WINDOW_S and self._rested_s < _LONGEST_REST_S and self._is_calm()
        if not may_rest:
            self._estimate = self._tracker.update(likeness)
        beats = self.beats.update(self._estimate)
        self._steady_s = self._steady_s + 1 if self._bear_out(beats) else 0
        if may_rest and not self._steady_s:
            self._estimate = self._tracker.update(likeness)
        self._rested_s = self._rested_s + 1 if may_rest and self._steady_s else 0
        return Pulse(self._estimate, beats, self.judge.update(self._estimate, beats))

    def _is_calm(self) -> bool:
        front_end = self._front_end
        if front_end.faults:
            return False
        return not front_end.axis_count or movement_now_g(front_end.acceleration_g(NOW_LENGTH)) < _RESTING_G

    def _bear_out(self, beats: BeatReport) -> bool:
        """Whether each beat was trusted and came when the network expected it, and none is overdue."""
        if beats.intervals:
            self._last_beat_s = beats.intervals[-1].end_s
        if not (beats.is_steady and self._estimate.is_sure) or len(beats.intervals) < len(beats.beats_s):
            return False
        period_s = 60 / self._estimate.bpm
        tolerance_s = _LARGEST_DEPARTURE * period_s
        is_overdue = self._front_end.time_s - self._last_beat_s > period_s + tolerance_s + _BEAT_DELAY_S
        return not is_overdue and all(
            abs(end_s - start_s - period_s) < tolerance_s for start_s, end_s in beats.intervals
        )
