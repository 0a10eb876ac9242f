"""What the judge of the pulse is told about the beats, the spectrum and their past."""

import numpy as np

from edge_ppg.pipeline.arrays import TINY, Array, Memory, pick, sigmoid
from edge_ppg.pipeline.beats import Polarity
from edge_ppg.pipeline.counting import Count
from edge_ppg.pipeline.front_end import RATE_WINDOW_S, Signal, movement_level
from edge_ppg.pipeline.rate_belief import BIN_BPM, CANDIDATES_BPM, RATES_BPM, Estimate

SURE_BEATS = 0.85

_MEMORIES_S = np.array([[4.0], [20.0]])
_SURE_MEMORIES_S = np.array([[1.0], [40.0]])
_LONGEST_UNSURE_S = 90


def judge_evidence(
    memory: Memory, signal: Signal, polarity: Polarity, count: Count, estimate: Estimate, rate_evidence: Array
) -> Array:
    """Each roughly within 3 of zero."""
    kept = memory.part("evidence", means=(2, 7), estimate=(), sure=(2, 2), sure_s=(), unsure_s=())
    slope = signal.wave[4::4] - signal.wave[:-4:4]
    logs = np.log(np.stack([count.bpm, abs(slope).sum() + TINY, estimate.bpm]))
    mismatch, change, kept.estimate = logs[0] - logs[2], abs(logs[2] - kept.estimate), logs[2]
    followed = [
        sigmoid(estimate.pulse_logit),
        np.exp(-20 * abs(mismatch)),
        count.probability,
        estimate.confidence,
        np.minimum(30 * change, 1),  # a stride is steadier than a heart
        np.minimum(count.doubt, 1),
        np.minimum(5 * count.spread, 1),
    ]
    kept.means = kept.means + (np.stack(followed) - kept.means) / np.minimum(signal.age_s, _MEMORIES_S)

    # When steps drown the pulse, the rate leaps from where the beats were sure of it, and the wave swells.
    is_sure = (count.least_probability > SURE_BEATS) & (count.covered_s > RATE_WINDOW_S / 2)
    kept.sure_s = np.minimum(kept.sure_s + is_sure, _SURE_MEMORIES_S.max()) * (1 - signal.has_new_leader)
    weights = np.maximum(is_sure / np.clip(kept.sure_s, 1, _SURE_MEMORIES_S), kept.sure_s < 1)
    kept.sure = kept.sure + weights * (logs[:2] - kept.sure)
    kept.unsure_s = np.minimum(kept.unsure_s + 1, _LONGEST_UNSURE_S) * ~is_sure
    departures = np.concatenate(
        [(logs[:2] - kept.sure).reshape(-1), logs[2] - kept.sure[:, 0], mismatch[None]]
    )

    positives = [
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
        pick(estimate.near, count.bpm - RATES_BPM[0]) + 1e-3,
        kept.unsure_s + 1,
        kept.sure_s + 1,
        signal.delay_s,  # longer for a slower sensor
    ]
    others = [
        count.covered_s / 4,
        np.minimum(signal.age_s, 16) / 8,
        estimate.pulse_logit / 4,
        polarity.agreement / 4,
        3 * movement_level(signal.movement_g),
    ]
    candidates = (np.stack([count.bpm, estimate.bpm]) - CANDIDATES_BPM[0]) / BIN_BPM + 0.5
    parts = [
        logs[::2] - np.log(80),
        np.log(np.stack(positives)),
        np.stack(others),
        np.clip(departures, -2, 2),
        kept.means.reshape(-1),
        count.pulse_logits / 4,
        np.minimum(signal.damaged_s.sum(-1), 2),
        pick(rate_evidence, candidates).reshape(-1),
    ]
    return np.concatenate(parts)
