"""The rate to show, from the beats and the spectrum together, and the restart when the band has been off.

A small network, the judge, gives four probabilities: that the count of the beats is right, that the spectral
rate is, that there is a pulse at all, and that the count is the closer of the two.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import FAR, Array, Memory, pick, sigmoid
from edge_ppg.pipeline.beats import Beats, Polarity
from edge_ppg.pipeline.counting import Count
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.front_end import MOVING_G, RATE_WINDOW_S, Signal, movement_level
from edge_ppg.pipeline.rate_belief import RATES_BPM, Estimate
from edge_ppg.pipeline.reasons import first_reason, is_without_signal, shown
from edge_ppg.pipeline.repair import Damage
from edge_ppg.reading import Reason

MIN_BPM, MAX_BPM = 30.0, 220.0
SURE, SURE_WITH_AXES = 0.8, 0.7
"""A rate is shown from this probability of being right. With no accelerometer, real steps fool it more."""

_BLENDED_BPM = 5.0
_RANGE_MARGIN_BPM = 2.0
_MOST_MISSING_S = 2.0
_OFF_PROBABILITY = 0.05  # in movement, which hides a pulse that is there
_OFF_S = 2
_NOTICING_S = 2  # a pulse has been back this long when it is first seen
_REPORTED_PROBABILITY = 0.65
_SURE_BEATS = 0.85
_LEAST_CONFIDENCE = 0.7
_RACING_BPM, _LEAST_COUNTED_S = 140, 2
_FULL_SCALES = 2.0 ** np.arange(8, 25) - 1  # of a converter with so many bits
_MEMORIES_S = np.array([4.0, 4.0, 20.0, 20.0])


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
    colour_contrast: Array,
) -> dict[str, Array]:
    kept = memory.part("pulse", absent_s=(), worn_s=(), was_lost=())
    evidence = values = _evidence(memory, signal, polarity, count, estimate, colour_contrast)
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
    is_sure = chance > np.where(signal.movement_g > 0, SURE_WITH_AXES, SURE)
    has_pulse = is_sure | (pulse_probability > 0.5)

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
    is_lost = just_now_s[Damage.LONG_GAP] + just_now_s[Damage.FLAT] > 1
    # History begins with the first second after a loss, since the last lost one is flat.
    restarts, kept.was_lost = is_off | is_lost | (kept.was_lost + polarity.has_turned > 0), is_lost

    # Steps repeat as faithfully as beats do, so in movement the beats must also give the heart's rate.
    are_not_steps = ~is_moving | ((by_count > SURE) & (count.probability > _SURE_BEATS))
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


def _evidence(
    memory: Memory,
    signal: Signal,
    polarity: Polarity,
    count: Count,
    estimate: Estimate,
    colour_contrast: Array,
) -> Array:
    """What the judge is told, each roughly within 3 of zero."""
    kept = memory.part("evidence", means=len(_MEMORIES_S), sure_bpm=(), sure_age_s=())
    mismatch = np.log(count.bpm / estimate.bpm)
    agreement = np.exp(-20 * abs(mismatch))
    followed = np.stack([sigmoid(estimate.pulse_logit), agreement, count.probability, estimate.confidence])
    kept.means = kept.means + (followed - kept.means) / np.minimum(signal.age_s, _MEMORIES_S)
    # A leap from the last rate that the beats were sure of is how steps look when they drown the pulse.
    is_sure = (count.least_probability > _SURE_BEATS) & (count.covered_s > RATE_WINDOW_S / 2)
    kept.update(is_sure | (kept.sure_bpm <= 0), sure_bpm=count.bpm)
    kept.sure_age_s = np.minimum(kept.sure_age_s + 1, 90) * ~is_sure
    positives = [
        count.bpm / 80,
        estimate.bpm / 80,
        1.01 - count.probability,
        1.01 - count.least_probability,
        1.01 - count.recent_probability,
        1.01 - estimate.confidence,
        count.doubt + 0.03,
        count.error_s + 1e-3,
        count.spread + 0.003,
        count.longest,
        count.shortest + 0.1,
        np.minimum(count.silence, 5) + 0.1,
        abs(mismatch) + 0.005,
        abs(np.log(estimate.bpm / kept.sure_bpm)) + 0.03,
        pick(estimate.near, count.bpm - RATES_BPM[0]) + 1e-3,
        kept.sure_age_s + 1,
        colour_contrast + 0.02,
    ]
    others = [
        np.clip(mismatch, -1.5, 1.5),
        count.covered_s / 4,
        np.minimum(signal.age_s, 16) / 8,
        estimate.pulse_logit / 4,
        polarity.agreement / 4,
        3 * movement_level(signal.movement_g),
    ]
    damaged_s = np.minimum(signal.damaged_s.sum(-1), 2)
    return np.concatenate(
        [np.log(np.stack(positives)), np.stack(others), 2 * kept.means, count.pulse_logits / 4, damaged_s]
    )
