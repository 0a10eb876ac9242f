"""What the SpO2 judge is told, and how its answer is read.

The predictor sees one window and gives one value. The judge also sees the accelerometer, the pulse stage's
verdict and the last seconds, and gives a probability for each candidate ratio. So it can say that the pulse
has one of two ratios, and a stride the other.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import TINY, Array, Memory, pick, sigmoid, softmax, weighted_mean
from edge_ppg.pipeline.counting import Count
from edge_ppg.pipeline.front_end import Signal, Window, movement_level
from edge_ppg.pipeline.oximetry.candidates import RATIO_STEP, RATIOS, describe_candidates
from edge_ppg.pipeline.oximetry.frame import Frame, Framed
from edge_ppg.pipeline.pulse import Pulse
from edge_ppg.pipeline.rate_belief import Estimate

CANDIDATE_WIDTH, FACTS_WIDTH = 122, 17
FAR_OFF_RATIO = 0.155
"""5 points on Maxim's curve."""

_POINTS_PER_RATIO = 32
_PEAK_RATIO = 0.11  # to either side
_JUDGES_PRECISION_PCT = 0.5
_SLIGHT_RATIO, _SLIGHT_ERROR_PCT = 0.015, 0.5  # half a point each
# A verdict stands while the predictor is sure, and neither its answer nor the wave's height has moved.
_STANDS_S, _STANDING_CHANCE, _STANDING_ERROR_PCT = 20, 0.96, 1.0
_STANDING_RATIO, _STANDING_LOG_SIZE = 0.04, 0.15


class Prediction(NamedTuple):
    ratio: Array
    correction: Array
    """That, less the window's median ratio."""
    error_pct: Array
    """What the predictor expects."""
    unjudged_s: Array
    """Since the judge last ran."""
    is_plain: Array
    """Whether there was little to correct or to doubt."""


class Verdict(NamedTuple):
    correction: Array
    """To the predictor's ratio."""
    chance: Array
    """That the result is within `FAR_OFF_RATIO` of the pulse's."""
    size_chance: Array
    """That artefact has not inflated the wave."""


NO_PREDICTION, NO_VERDICT = Prediction(*np.zeros(5)), Verdict(*np.zeros(3))


def heed_predictor(
    memory: Memory,
    frame: Frame,
    framed: Framed,
    correction: Array,
    log_error: Array,
    verdict: Verdict = NO_VERDICT,
) -> dict[str, Array]:
    """The judge costs more than the other two networks together, so it is asked only about what is new."""
    kept = memory.part("judged", ratio=(), log_size=(), age_s=())
    change, error_pct = frame.spreads[0] * correction[0, 0], np.exp(log_error[0, 0])
    ratio, log_size, age_s = (
        frame.ratios[0] + change,
        np.log(framed.height + TINY),
        kept.age_s + framed.unasked_s,
    )
    is_sure = (verdict.chance > _STANDING_CHANCE) & (error_pct < _STANDING_ERROR_PCT)
    has_moved = (abs(ratio - kept.ratio) + abs(verdict.correction) > _STANDING_RATIO) | (
        abs(log_size - kept.log_size) > _STANDING_LOG_SIZE
    )
    judges = ~is_sure | has_moved | (age_s > _STANDS_S)
    kept.update(judges, ratio=ratio, log_size=log_size)
    kept.age_s = age_s * ~judges
    is_plain = (abs(change) < _SLIGHT_RATIO) & (error_pct < _SLIGHT_ERROR_PCT)
    return {"prediction": Prediction(ratio, change, error_pct, age_s, is_plain), "spo2_judges": judges}


def weigh_candidates(
    memory: Memory,
    frame: Frame,
    framed: Framed,
    window: Window,
    signal: Signal,
    estimate: Estimate,
    count: Count,
    pulse: Pulse,
    prediction: Prediction,
) -> dict[str, Array]:
    """The judge's inputs, each roughly within 2 of zero."""

    def remembered(name: str, values: Array, memory_s: float, weight: Array = 1.0) -> Array:
        """A weighted mean that fades with time, whether or not the networks ran."""
        kept = memory.part(name, mean=getattr(values, "shape", ()), weight=())
        share = np.exp(prediction.unjudged_s / -memory_s)
        added = (1 - share) * weight
        kept.weight = share * kept.weight + added
        kept.mean = kept.mean + (values - kept.mean) * (added / (kept.weight + TINY))
        return kept.mean

    age = memory.part("age", seconds=())
    age.seconds = np.minimum(age.seconds + np.where(age.seconds > 0, prediction.unjudged_s, 1), 20)
    now, error_pct = describe_candidates(frame, window, estimate.near), prediction.error_pct
    distances = RATIOS - np.clip(prediction.ratio, RATIOS[0], RATIOS[-1])
    bump = np.exp(abs(distances) / -np.maximum(error_pct / _POINTS_PER_RATIO, 0.7 * RATIO_STEP)) / (
        1 + error_pct
    )
    answers = np.stack([bump, remembered("answers", bump, 4), remembered("older answers", bump, 20)])
    places = np.stack([np.tanh(3 * distances), np.tanh(3 * (RATIOS - frame.ratios[0])), RATIOS - 1])
    predicted = np.concatenate([2 * np.sqrt(abs(answers)), places]).T

    # The size to compare with is that of the windows which the predictor was sure of.
    size, loudness = np.log(frame.size + TINY), np.log(frame.loudness + 0.01)
    usual_size = remembered("size", size, 60, 1 / ((error_pct + 0.3) * (error_pct + 0.3)))
    facts = [
        np.log(10 * frame.spreads[0]) / 2,
        np.log(error_pct + TINY) / 1.5,
        2 * pulse.chance - 1,
        2 * remembered("chance", pulse.chance, 10) - 1,
        2 * remembered("pulse", pulse.has_pulse, 5) - 1,
        np.log(1.01 - count.probability) / 2 + 1,
        2 * estimate.confidence - 1,
        np.log(estimate.bpm / 80),
        np.tanh(5 * abs(np.log(count.bpm / estimate.bpm))),
        2 * movement_level(signal.movement_g),
        loudness.max() / 2,
        abs(loudness).mean(),
        2 * framed.quality.mean() - 1,
        size - usual_size,
        size / 2 + 3,
        age.seconds / 10 - 1,
        5 * abs(frame.ratios[0] - remembered("median", frame.ratios[0], 10)),
    ]
    candidates = np.concatenate([now, remembered("evidence", now, 12), predicted], -1)
    return {"candidates": np.clip(candidates, -2.5, 2.5), "facts": np.clip(np.stack(facts), -2.5, 2.5)}


def choose_ratio(prediction: Prediction, ratio_logits: Array, size_logit: Array) -> dict[str, Array]:
    """The candidates are too coarse for a clean window, so the surer the predictor, the more it counts."""
    chances, predicted = softmax(ratio_logits[0]), prediction.ratio
    peak = pick(RATIOS, (chances @ within(RATIOS[:, None], _PEAK_RATIO)).argmax(-1))
    judged = weighted_mean(RATIOS, chances * within(peak, _PEAK_RATIO + RATIO_STEP / 2))
    variance = prediction.error_pct * prediction.error_pct
    change = (judged - predicted) * variance / (variance + _JUDGES_PRECISION_PCT**2)
    chance = chances @ within(predicted + change, FAR_OFF_RATIO)
    return {"verdict": Verdict(change, chance, sigmoid(size_logit[0, 0]))}


def within(ratio: Array, reach: float) -> Array:
    """The share of each candidate's step that is so near."""
    return np.clip((reach - abs(RATIOS - ratio)) / RATIO_STEP + 0.5, 0, 1)
