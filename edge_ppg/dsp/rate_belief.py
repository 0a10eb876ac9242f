"""The heart-rate network's output, and how it is fed back as the next second's input.

The network is a learned Bayesian filter: it takes its own last belief beside the new evidence. These functions
take any leading batch axes, so training and the runtime share them.
"""

import numpy as np

from edge_ppg.dsp.rate_features import BIN_BPM, CANDIDATES_BPM

RATES_BPM = np.arange(CANDIDATES_BPM[0], CANDIDATES_BPM[-1] + BIN_BPM, dtype=np.float32)
BELIEF_FEATURE_COUNT = 2 * BIN_BPM + 1
BELIEF_DEPTH = 14.0
"""How far below the best rate, in nats, others are still told apart."""
_NEAR_BPM = 5
_NEAR = np.ones(2 * _NEAR_BPM + 1, np.float32)


def belief_features(rate_logits: np.ndarray, pulse_probability: np.ndarray | float) -> np.ndarray:
    """Last second's outputs as features from 0 to 1, of shape (..., candidates, BELIEF_FEATURE_COUNT)."""
    below_best = rate_logits - np.maximum.reduce(rate_logits, axis=-1, keepdims=True)
    below_best = below_best.reshape(*rate_logits.shape[:-1], -1, BIN_BPM)
    features = np.empty((*below_best.shape[:-1], BELIEF_FEATURE_COUNT), np.float32)
    features[..., :BIN_BPM] = np.maximum(1 + below_best / BELIEF_DEPTH, 0)
    features[..., BIN_BPM:-1] = np.exp(0.5 * below_best)
    features[..., -1] = pulse_probability
    return features


def no_belief() -> np.ndarray:
    """The features before the first second: every rate alike."""
    return belief_features(np.zeros_like(RATES_BPM), 0.5)


def most_likely_rate(rate_logits: np.ndarray) -> tuple[float, float]:
    """The mean of the belief around its heaviest region, in bpm, and the probability that the rate is in there."""
    weights = np.exp(rate_logits - rate_logits.max())
    near = np.correlate(weights, _NEAR, "same")
    centre = int(near.argmax())
    region = slice(max(0, centre - _NEAR_BPM), centre + _NEAR_BPM + 1)
    mass = near.item(centre)
    return float(weights[region].dot(RATES_BPM[region])) / mass, mass / float(weights.sum())
