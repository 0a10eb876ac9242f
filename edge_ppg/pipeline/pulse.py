"""The rate to show, from the beats and the spectrum together, and the restart when the band has been off.

A small network, the judge, gives four probabilities: that the count of the beats is right, that the spectral
rate is, that there is a pulse at all, and that the count is the closer of the two.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import FAR, Array, Memory, sigmoid
from edge_ppg.pipeline.beats import Beats, Polarity
from edge_ppg.pipeline.counting import Count
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.front_end import MOVING_G, RATE_WINDOW_S, Signal
from edge_ppg.pipeline.judge_evidence import SURE_BEATS, judge_evidence
from edge_ppg.pipeline.rate_belief import Estimate
from edge_ppg.pipeline.reasons import SHOWN, first_reason, is_without_signal, shown
from edge_ppg.pipeline.repair import Damage
from edge_ppg.reading import Reason

MIN_BPM, MAX_BPM = 30.0, 220.0
SURE, SURE_WITH_AXES = 0.93, 0.72
"""A rate is shown from this probability of being right. With no accelerometer, real steps fool it more."""

_BLENDED_BPM = 5.0
_LEAP_SHARE, _LEAP_S = 0.2, 5
_RANGE_MARGIN_BPM = 2.0
_MOST_MISSING_S = 2.0
_OFF_PROBABILITY = 0.05  # in movement, which hides a pulse that is there
_OFF_S = 2
_PLAIN_PULSE = 0.98
_NOTICING_S = 2  # a pulse has been back this long when it is first seen
_REPORTED_PROBABILITY, _SURE_COUNT = 0.65, 0.8
_LEAST_CONFIDENCE = 0.5
_RACING_BPM, _LEAST_COUNTED_S = 140, 2
_FULL_SCALES = 2.0 ** np.arange(8, 25) - 1  # of a converter with so many bits


class Pulse(NamedTuple):
    """What every output is told."""

    bpm: Array
    reason: Array
    """Why that is not shown, if it is not."""
    chance: Array
    """That it is right."""
    hindrance: Array
    """Any damage or movement that would explain a doubtful value."""
    has_pulse: Array
    is_moving: Array
    is_lost: Array
    """Whether most of the last two seconds are missing or flat."""
    worn_s: Array
    """Since the band was last off, when it may have changed wearer."""


def judge_pulse(
    memory: Memory,
    design: Design,
    signal: Signal,
    beats: Beats,
    polarity: Polarity,
    count: Count,
    estimate: Estimate,
    rate_evidence: Array,
    traits: Array,
) -> dict[str, Array]:
    kept = memory.part("pulse", absent_s=(), worn_s=(), was_lost=(), sure_s=(), last_bpm=())
    evidence = values = np.concatenate(
        [judge_evidence(memory, signal, polarity, count, estimate, rate_evidence), traits]
    )
    for weights, biases in design.judge_layers[:-1]:
        values = np.maximum(values @ weights + biases, 0)
    chances = sigmoid(values @ design.judge_layers[-1][0] + design.judge_layers[-1][1])
    by_count, by_spectrum, pulse_probability, count_is_closer = chances
    # Where the two agree, a blend is closer than either.
    count_share = np.where(
        abs(count.bpm - estimate.bpm) < _BLENDED_BPM, count_is_closer, by_count > by_spectrum
    )
    bpm = estimate.bpm + count_share * (count.bpm - estimate.bpm)
    # Alone, a vague spectrum may only be remembering the last rate it saw.
    is_credible, is_moving = estimate.confidence > _LEAST_CONFIDENCE, signal.movement_g > MOVING_G
    # A racing heart shows its beats unless movement hides them. A fast tone with none is electrical ripple.
    is_credible = is_credible & (
        is_moving | (estimate.bpm < _RACING_BPM) | (count.covered_s > _LEAST_COUNTED_S)
    )
    chance = np.maximum(by_count, by_spectrum * is_credible)
    has_axes = signal.movement_g > 0
    is_sure = chance > np.where(has_axes, SURE_WITH_AXES, SURE)
    # A pulse on a still arm leaves no doubt that there is one, but a lamp or a machine does.
    is_sure = is_sure & (~has_axes | is_moving | (pulse_probability > _PLAIN_PULSE))
    has_pulse = is_sure | (pulse_probability > 0.5)
    # Steps fool the judge for a second or two, where a new rhythm goes on.
    kept.sure_s = np.minimum(kept.sure_s + 1, _LEAP_S) * is_sure
    is_leap = (kept.last_bpm > 0) & (abs(bpm - kept.last_bpm) > _LEAP_SHARE * kept.last_bpm)
    is_sure = is_sure & (has_axes | ~is_leap | (kept.sure_s >= _LEAP_S))

    damaged_s, just_now_s = signal.damaged_s.sum(-1), signal.damaged_s[:, -2:].sum(-1)
    has_gap = signal.damaged_s[Damage.LONG_GAP, -1] > 0
    # One flat second can be the pause in a slow pulse from a coarse sensor.
    is_flat = just_now_s[Damage.FLAT] > 1.5
    is_absent = has_gap | is_flat | (~has_pulse & (~is_moving | (pulse_probability < _OFF_PROBABILITY)))
    kept.absent_s = (kept.absent_s + np.where(has_gap, _OFF_S / RATE_WINDOW_S, 1)) * is_absent
    is_off = kept.absent_s >= _OFF_S
    kept.worn_s = np.minimum(kept.worn_s + 1, FAR) * ~is_off

    hindrance = first_reason(
        (damaged_s[Damage.CLIPPED] > 0.5, Reason.CLIPPED),
        (damaged_s[Damage.LONG_GAP] > 0, Reason.GAP),
        (is_moving, Reason.MOTION),
    )
    reason = first_reason(
        (has_gap, Reason.GAP),
        (
            is_flat,
            first_reason((abs(signal.level - _FULL_SCALES).min() < 0.5, Reason.CLIPPED), Reason.NO_PULSE),
        ),
        (signal.age_s < RATE_WINDOW_S, Reason.WARMING_UP),
        (~has_pulse, first_reason(hindrance, Reason.NO_PULSE)),
        (kept.worn_s < RATE_WINDOW_S - _NOTICING_S, Reason.WARMING_UP),
        (damaged_s[Damage.LONG_GAP] > _MOST_MISSING_S, Reason.GAP),
        (~is_sure, first_reason(hindrance, Reason.POOR_SIGNAL)),
        (
            abs(bpm - (MIN_BPM + MAX_BPM) / 2) > (MAX_BPM - MIN_BPM) / 2 + _RANGE_MARGIN_BPM,
            Reason.OUT_OF_RANGE,
        ),
    )
    bpm = np.clip(bpm, MIN_BPM, MAX_BPM)
    kept.last_bpm = np.where(reason <= SHOWN, bpm, kept.last_bpm * ~is_off)
    is_lost = just_now_s[Damage.LONG_GAP] + just_now_s[Damage.FLAT] > 1
    # History begins with the first second after a loss, since the last lost one is flat.
    restarts, kept.was_lost = is_off | is_lost | (kept.was_lost + polarity.has_turned > 0), is_lost

    # Steps repeat as faithfully as beats do, so in movement the beats must also give the heart's rate.
    are_not_steps = ~is_moving | ((by_count > _SURE_COUNT) & (count.probability > SURE_BEATS))
    are_beats = (count.recent_probability > _REPORTED_PROBABILITY) & are_not_steps
    are_beats = are_beats & has_pulse & (count.covered_s > 0)
    is_reported = beats.is_found * are_beats
    quality = count.recent_probability * pulse_probability * ~is_without_signal(reason)
    return {
        "pulse": Pulse(bpm, reason, chance, hindrance, has_pulse, is_moving, is_lost, kept.worn_s),
        "evidence": evidence,
        "is_off": is_off,
        "is_away": is_off & is_lost,
        "restarts": restarts,
        "heart_rate_bpm": shown(bpm, reason),
        "quality": np.stack([np.zeros(()), quality]),
        "beats_s": np.where(is_reported > 0, beats.time_s, np.nan),
    }
