"""The heart-rate network's output, and how it is fed back as the next second's input.

The network is a learned Bayesian filter: it takes its own earlier beliefs beside the new evidence.
"""

import numpy as np

from edge_ppg.dsp.rate_features import BIN_BPM, CANDIDATES_BPM

RATES_BPM = np.arange(CANDIDATES_BPM[0], CANDIDATES_BPM[-1] + BIN_BPM, dtype=np.float32)

# The belief's rows: for each whole bpm in a candidate, its log-probability; then the root of the candidate's
# probability now, and remembered over two longer times; then the probability of a pulse.
_MEMORIES_S = np.array([[1], [10], [40]], np.float32)
BELIEF_FEATURE_COUNT = BIN_BPM + len(_MEMORIES_S) + 1
_DEPTH = 14.0  # how far below the best rate, in nats, others are still told apart
_NEAR_BPM = 5
_NEAR = np.ones(2 * _NEAR_BPM + 1, np.float32)


def no_belief() -> np.ndarray:
    """The belief before the first second, of shape (BELIEF_FEATURE_COUNT, candidates): every rate alike."""
    belief = np.zeros((BELIEF_FEATURE_COUNT, len(CANDIDATES_BPM)), np.float32)
    belief[:BIN_BPM], belief[-1] = 1, 0.5
    return belief


def update_belief(
    belief: np.ndarray, rate_logits: np.ndarray, pulse_probability: np.ndarray | float
) -> np.ndarray:
    """Put the network's outputs into `belief`, and return each rate's probability.

    Leading batch axes are allowed, so training and the runtime share this.
    """
    below_best = rate_logits - np.maximum.reduce(rate_logits, axis=-1, keepdims=True)
    probabilities = np.exp(below_best)
    probabilities /= np.add.reduce(probabilities, axis=-1, keepdims=True)
    depths = np.maximum(1 + below_best / _DEPTH, 0)
    belief[..., 0, :], belief[..., 1, :] = depths[..., ::2], depths[..., 1::2]
    remembered = belief[..., BIN_BPM:-1, :]
    roots = np.sqrt(probabilities[..., None, ::2] + probabilities[..., None, 1::2])
    remembered += (roots - remembered) / _MEMORIES_S
    belief[..., -1, :] = pulse_probability
    return probabilities


def most_likely_rate(probabilities: np.ndarray) -> tuple[float, float]:
    """The mean rate in the most probable region, 5 bpm to either side, and the probability of that region."""
    near = np.correlate(probabilities, _NEAR, "same")
    centre = int(near.argmax())
    region = slice(max(0, centre - _NEAR_BPM), centre + _NEAR_BPM + 1)
    mass = near.item(centre)
    return float(probabilities[region].dot(RATES_BPM[region])) / mass, mass
