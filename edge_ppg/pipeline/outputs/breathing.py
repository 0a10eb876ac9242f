"""Breaths a minute over the last 32 s: when the network runs, and when its rate is shown."""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory, appended, pick, softmax
from edge_ppg.pipeline.beat_history import History
from edge_ppg.pipeline.outputs.breath_features import (
    BREATH_STEP_S,
    BREATH_WINDOW_S,
    CANDIDATES_PER_MIN,
    Spectra,
    follow_baseline,
)
from edge_ppg.pipeline.pulse import Pulse
from edge_ppg.pipeline.reasons import SHOWN, first_reason, is_without_signal, shown
from edge_ppg.reading import Reason

MIN_PER_MIN, MAX_PER_MIN = 5.0, 45.0
SURE = 0.9
"""A rate is shown from this probability. On BIDMC's validation people, under 3% are then over 4 off."""

_LEAST_DEPTH = 0.004  # 98% of BIDMC's training windows exceed it, and a signal generator does not
_MOST_DOUBTED_S = 12  # of the window. The heart rate's own warm-up takes seven
_NEWEST_WEIGHT = 0.75
_KEPT_TRUST = 0.5
_STEADY_PER_MIN = 0.3
_LEAD_S = 10  # how long before a rate could be shown the network starts to run


class BreathRate(NamedTuple):
    """As of the network's last run."""

    per_min: Array
    chance: Array
    """That it is within 4 a minute. Zero if it is outside the range, or moves the pulse too little."""
    is_steady: Array


_NO_RATE = BreathRate(*np.zeros(3))


def time_breathing(
    memory: Memory, history: History, pulse: Pulse, breath_rate: BreathRate = _NO_RATE
) -> dict[str, Array]:
    """The network runs every other second, or every fourth while the rate is steady."""
    kept = memory.part("breathing", is_doubted=BREATH_WINDOW_S, last_doubt=(), waited_s=())
    # Steps beat against the pulse, at rates that pass for breathing.
    is_absent = is_without_signal(history.obstacle)
    obstacle = first_reason(((pulse.is_moving > 0) & ~is_absent, Reason.MOTION), history.obstacle)
    kept.is_doubted = appended(kept.is_doubted, (obstacle > SHOWN)[None])
    kept.update(obstacle > SHOWN, last_doubt=first_reason((is_absent, Reason.WARMING_UP), obstacle))
    doubted_s = kept.is_doubted.sum()
    is_wanted = (history.age_s >= BREATH_WINDOW_S - BREATH_STEP_S) & (doubted_s <= _MOST_DOUBTED_S + _LEAD_S)
    runs = is_wanted & (
        kept.waited_s + 1 >= BREATH_STEP_S * (1 + breath_rate.is_steady * (obstacle <= SHOWN))
    )
    kept.waited_s = np.minimum(kept.waited_s + 1, BREATH_WINDOW_S) * ~runs
    reason = first_reason(
        (is_absent, obstacle),
        (history.age_s < BREATH_WINDOW_S, Reason.WARMING_UP),
        (doubted_s > _MOST_DOUBTED_S, kept.last_doubt),
    )
    return {
        "baseline": follow_baseline(memory, history.samples),
        "breath_reason": reason,
        "breath_is_due": runs,
        "breath_is_idle": ~is_wanted,
    }


def believe_breathing(memory: Memory, breath_logits: Array, breath_spectra: Spectra) -> dict[str, Array]:
    """Averages the network's beliefs."""
    kept = memory.part("belief", belief=len(CANDIDATES_PER_MIN), per_min=(), chance=())
    belief = softmax(breath_logits.reshape(-1))
    belief = belief + (1 - _NEWEST_WEIGHT) * (kept.belief - belief * kept.belief.sum())
    per_min, confidence = middle_rate(belief)
    swing = pick(breath_spectra.swings, per_min - CANDIDATES_PER_MIN[0] + 0.5)
    is_possible = (per_min >= MIN_PER_MIN - 0.3) & (per_min <= MAX_PER_MIN + 1)
    chance = confidence * (is_possible & (swing * breath_spectra.has_beats >= _LEAST_DEPTH))
    # Trust returns over a few runs, because a slow wave can look like breathing for one or two.
    kept.chance = kept.chance + (chance - kept.chance) * (1 - _KEPT_TRUST * kept.belief.sum())
    chance = np.minimum(chance, kept.chance)
    is_steady = (chance >= SURE) & (abs(per_min - kept.per_min) < _STEADY_PER_MIN)
    kept.belief, kept.per_min = belief * breath_spectra.has_beats, per_min * (chance > 0)
    return {"breath_rate": BreathRate(np.clip(per_min, MIN_PER_MIN, MAX_PER_MIN), chance, is_steady)}


def show_breathing(breath_rate: BreathRate, breath_reason: Array) -> dict[str, Array]:
    reason = first_reason(breath_reason, (breath_rate.chance < SURE, Reason.UNCLEAR_BREATHING))
    return {"breaths_per_min": shown(breath_rate.per_min, reason)}


def middle_rate(probabilities: Array) -> tuple[Array, Array]:
    """The median of a belief over the candidates, and the probability within 3 candidates of it."""
    below = probabilities.cumsum(-1)
    index = (below[:-1] < 0.5).sum()
    rate = CANDIDATES_PER_MIN[0] + index + 0.5 - (pick(below, index) - 0.5) / pick(probabilities, index)
    return rate, probabilities @ (abs(np.arange(len(probabilities)) - index) <= 3)
