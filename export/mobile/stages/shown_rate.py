"""Decides the heart rate to show, or the reason to show none."""

import numpy as np

from edge_ppg.dsp.front_end import RATE_WINDOW_S
from edge_ppg.dsp.repair import Damage
from edge_ppg.estimators import leap_guard
from edge_ppg.estimators import shown_rate as source
from edge_ppg.estimators.beats import FLAWLESS_LIKENESS
from edge_ppg.reading import Reason
from export.mobile.stages.beat_finder import MOST_BEATS
from export.mobile.stages.beats import BeatReport
from export.mobile.stages.front_end import FrontEnd
from export.mobile.stages.heart_rate import RateEstimate
from export.mobile.stages.reasons import SHOWN, first_reason
from export.mobile.tracing import values as xp
from export.mobile.tracing.idioms import FAR, pushed
from export.mobile.tracing.program import Program
from export.mobile.tracing.values import Value

SAME_BEAT_S = 0.001
"""Two times closer than this are one beat's."""


def judge_rate(
    program: Program, front_end: FrontEnd, estimate: RateEstimate, beats: BeatReport
) -> tuple[Value, Value]:
    """The rate over the window in bpm, and the reason to withhold it, if any."""
    counted_bpm, is_counted = _count(program, estimate, beats)
    bpm = xp.where(is_counted, counted_bpm, estimate.bpm)
    lack, obstacle = _lacks_signal(front_end), hindrance(front_end, estimate)
    reason = first_reason(
        lack,
        (~estimate.has_pulse, first_reason(obstacle, Reason.NO_PULSE)),
        (~is_counted & ~estimate.is_sure, first_reason(obstacle, Reason.POOR_SIGNAL)),
    )
    is_off = (lack > SHOWN) | (estimate.pulse_probability < source._SURELY_NO_PULSE)
    is_guarded = reason.equals(SHOWN) & front_end.axis_count.equals(0)
    is_refused = _refuses_leap(program, bpm, is_counted, is_guarded, is_off)
    return xp.clip(bpm, source.MIN_BPM, source.MAX_BPM), first_reason(
        (is_refused, Reason.POOR_SIGNAL), reason
    )


def hindrance(front_end: FrontEnd, estimate: RateEstimate) -> Value:
    """Anything known to be spoiling the window."""
    return first_reason(
        (front_end.damaged_s(Damage.CLIPPED) > 0.5, Reason.CLIPPED),
        (front_end.damaged_s(Damage.LONG_GAP) > 0, Reason.GAP),
        (estimate.suggests_motion, Reason.MOTION),
    )


def _lacks_signal(front_end: FrontEnd) -> Value:
    damaged_s, most_s = front_end.damaged_s, source._MOST_MISSING_S
    return first_reason(
        ((damaged_s(Damage.LONG_GAP, 1) > 0) | (damaged_s(Damage.LONG_GAP) > most_s), Reason.GAP),
        ((damaged_s(Damage.FLAT, 2) > 1.5) | (damaged_s(Damage.FLAT) > most_s + 0.5), Reason.NO_PULSE),
        (front_end.time_s < RATE_WINDOW_S, Reason.WARMING_UP),
    )


def _count(program: Program, estimate: RateEstimate, beats: BeatReport) -> tuple[Value, Value]:
    """The rate of the newest unbroken run of intervals, and whether it stands."""
    memory = program.memory(spans_s=np.full((2, RATE_WINDOW_S * MOST_BEATS), -FAR))
    memory.spans_s = pushed(
        memory.spans_s - 1, xp.stack([beats.previous_s, beats.peak_s]), beats.ends_interval
    )
    start_s, end_s = memory.spans_s[0], memory.spans_s[1]
    ends_run = xp.concatenate([abs(start_s[1:] - end_s[:-1]) > SAME_BEAT_S, [False]])
    is_in_run = ends_run.cumsum(reverse=True).equals(0) & (start_s >= -RATE_WINDOW_S)
    lengths_s = xp.where(is_in_run, end_s - start_s, 0)
    span_s = lengths_s.sum()
    mean_s = span_s / xp.maximum(is_in_run.sum(), 1)
    fills_window = span_s >= xp.maximum(source._SHORTEST_COUNT_S, RATE_WINDOW_S - 1.5 - 2 * mean_s)

    bpm = 60 / mean_s
    is_flawless = (beats.likeness > FLAWLESS_LIKENESS) & ((bpm < estimate.bpm) | ~estimate.is_sure)
    agrees = abs(bpm / estimate.bpm - 1) < source._COUNT_AGREEMENT
    is_irregular = (lengths_s.max() - xp.where(is_in_run, lengths_s, FAR).min()) / mean_s > source._IRREGULAR
    return bpm, fills_window & (is_flawless | xp.where(estimate.is_sure, agrees, is_irregular))


def _refuses_leap(program: Program, bpm: Value, is_counted: Value, is_asked: Value, is_off: Value) -> Value:
    memory = program.memory(last_bpm=0.0, since_s=0.0, followed_s=0.0)
    memory.since_s += 1
    memory.update(is_off, followed_s=0.0)
    is_leap = abs(bpm - memory.last_bpm) > leap_guard._LEAP_BPM + leap_guard._DRIFT_BPM_PER_S * memory.since_s
    holds = (memory.followed_s >= leap_guard._ESTABLISHED_S) & (memory.since_s <= leap_guard._LONGEST_HOLD_S)
    is_refused = is_asked & is_leap & holds & ~is_counted
    followed_s = xp.where(is_leap, 1, memory.followed_s + 1)
    memory.update(is_asked & ~is_refused, last_bpm=bpm, since_s=0.0, followed_s=followed_s)
    return is_refused
