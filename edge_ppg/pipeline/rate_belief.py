"""The spectral network's output, how it is fed back as its next input, and when it may rest.

The network is a learned Bayesian filter: it takes its own earlier beliefs beside the new evidence.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory, sigmoid, softmax
from edge_ppg.pipeline.counting import Count
from edge_ppg.pipeline.front_end import MOVING_G, Signal

BIN_BPM = 2
CANDIDATES_BPM = np.arange(30, 222, BIN_BPM)
RATES_BPM = np.arange(CANDIDATES_BPM[0], CANDIDATES_BPM[-1] + BIN_BPM, dtype=np.float32)

# The belief's rows: for each whole bpm in a candidate, its log-probability; then the root of the candidate's
# probability now, and remembered over two longer times; then the probability of a pulse.
_MEMORIES_S = np.array([[1], [10], [40]], np.float32)
BELIEF_FEATURE_COUNT = BIN_BPM + len(_MEMORIES_S) + 1
NO_BELIEF = np.zeros((BELIEF_FEATURE_COUNT, len(CANDIDATES_BPM)), np.float32)
"""Before the first second, every rate is alike."""
NO_BELIEF[:BIN_BPM], NO_BELIEF[-1] = 1, 0.5
_DEPTH = 14.0  # how far below the best rate, in nats, others are still told apart
_NEAR_BPM = 5

_LONGEST_REST_S = 9
_RESTING_CONFIDENCE = 0.75
_LARGEST_DEPARTURE = 0.15  # of an interval from the network's period
_BEAT_DELAY_S = 0.6  # from an upstroke to its report, at most


class Estimate(NamedTuple):
    """What the spectral network believes."""

    bpm: Array
    confidence: Array
    """The probability that the rate is within 5 bpm of that."""
    pulse_logit: Array
    near: Array
    """The same probability for each of `RATES_BPM`."""


NO_ESTIMATE = Estimate._make([*np.zeros(3), np.zeros(len(RATES_BPM))])


def rate_belief(memory: Memory, rate_logits: Array, pulse_logit: Array) -> dict[str, Array]:
    """`learnt` is the belief less `NO_BELIEF`, because what is fed back starts as zeros."""
    kept = memory.part("belief", learnt=NO_BELIEF.shape)
    rate_logits, pulse_logit = rate_logits.reshape(-1), pulse_logit.reshape(1)
    kept.learnt = next_belief(kept.learnt, rate_logits, sigmoid(pulse_logit)) - NO_BELIEF
    bpm, confidence, near = most_likely_rate(softmax(rate_logits))
    return {"estimate": Estimate(bpm, confidence, pulse_logit[0], near), "learnt": kept.learnt}


def next_belief(belief: Array, rate_logits: Array, pulse_probability: Array) -> Array:
    """Leading batch axes are allowed, so training shares this. `pulse_probability` ends in an axis of one."""
    by_candidate = (*rate_logits.shape[:-1], -1, BIN_BPM)
    depths = np.maximum(1 + (rate_logits - rate_logits.max(-1, keepdims=True)) / _DEPTH, 0)
    roots = np.sqrt(softmax(rate_logits).reshape(by_candidate).sum(-1))[..., None, :]
    remembered = belief[..., BIN_BPM:-1, :]
    rows = [
        np.swapaxes(depths.reshape(by_candidate), -1, -2),
        remembered + (roots - remembered) / _MEMORIES_S,
        pulse_probability[..., None] * np.ones(len(CANDIDATES_BPM), np.float32),
    ]
    return np.concatenate(rows, -2)


def most_likely_rate(probabilities: Array) -> tuple[Array, Array, Array]:
    """The mean rate in the likeliest region, 5 bpm to either side; its probability; that of every region."""
    padding, span = np.zeros(_NEAR_BPM + 1), 2 * _NEAR_BPM + 1
    below = np.concatenate([padding, probabilities, padding[1:]]).cumsum(-1)
    near = below[span:] - below[:-span]
    within = probabilities * (abs(np.arange(len(RATES_BPM)) - near.argmax(-1)) <= _NEAR_BPM)
    return within @ RATES_BPM / within.sum(), within.sum(), near


def may_rest(memory: Memory, intervals_s: Array, count: Count, signal: Signal, estimate: Estimate) -> Array:
    """While sure beats fill the window and come when it expects them, the network runs every tenth second.

    Movement, damage or one beat out of place brings it back within that second.
    """
    kept, hz = memory.part("rest", seconds=()), estimate.bpm / 60
    departure = (abs(intervals_s * hz - 1) * (intervals_s > 0)).max()
    is_steady = (
        (np.maximum(departure, abs(estimate.bpm / count.bpm - 1)) < _LARGEST_DEPARTURE)
        & (count.silence < 1 + _LARGEST_DEPARTURE + _BEAT_DELAY_S * hz)
        & (np.minimum(estimate.confidence, count.least_probability) > _RESTING_CONFIDENCE)
        & (count.covered_s > 6)
        & (signal.movement_g < MOVING_G / 2)
        & (signal.damaged_s.sum() <= 0)
    )
    kept.seconds = (kept.seconds + 1) * (is_steady & (kept.seconds < _LONGEST_REST_S))
    return kept.seconds > 0
