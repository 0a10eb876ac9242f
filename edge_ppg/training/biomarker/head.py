"""A linear head on frozen embeddings, and its decay rate."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from edge_ppg.training.biomarker.losses import (
    FIRST_RATE_PER_DAY,
    LOSSES,
    RATE_RANGE_PER_DAY,
    Loss,
    Rate,
    class_shares,
    raw_rate_of,
    softplus,
)

RIDGE = 0.3
"""Divided by the number of people, since one person's segments are far from independent."""
INNER_FOLDS = 5
PILOT_RATE_PER_DAY = 0.25
RAW_RATE_RANGE = raw_rate_of(RATE_RANGE_PER_DAY[0]), raw_rate_of(RATE_RANGE_PER_DAY[1])

_LEAST_SCALE = 0.5  # of the median: a nearly constant input would get a weight too large for int8
_MOST_STEPS = 200
_USUAL_CURVATURE = 0.1  # of a loss in its logit
_RAW_RATE_SPREAD = 2.0  # of a prior around the pilot's rate, which decides only where the labels cannot
_LOG_GAIN_RANGE = (-3, 3)
_LEAST_GAP_RANGE_DAYS = 0.1  # any less, and the gaps say nothing of a rate


class Lessons(NamedTuple):
    """A row for each training segment."""

    inputs: np.ndarray
    is_high: np.ndarray
    gap_days: np.ndarray
    person: np.ndarray

    @property
    def people(self) -> int:
        return len(np.unique(self.person))

    def standard(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the scale of each input, in whose terms the ridge pulls."""
        scale = self.inputs.std(axis=0, dtype=float)
        return self.inputs.mean(axis=0, dtype=float), np.maximum(
            scale, _LEAST_SCALE * np.median(scale) + 1e-9
        )


class LinearHead(NamedTuple):
    """Weights are for the inputs as they come."""

    weights: np.ndarray
    bias: float
    rate_per_day: float
    pilots: "Pilots | None" = None
    """Where a held-out rate came from."""

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.bias


class Pilots(NamedTuple):
    """Heads that each leave out a fold of the training people, and how their skill on those people fades.

    On its own people, a head recognises the person instead of the biomarker, so no label looks stale.
    """

    heads: list[LinearHead]
    fold: np.ndarray
    """Of each lesson."""
    log_gain: float
    """On the logits. It is free too, or else the rate would stand in for it."""
    raw_rate: float


def has_gaps(gap_days: np.ndarray) -> bool:
    return bool(np.ptp(gap_days) >= _LEAST_GAP_RANGE_DAYS)


def fit_head(lessons: Lessons, loss: Loss) -> LinearHead:
    """With the rate, if the loss learns one."""
    if loss.rate is not Rate.HELD_OUT:
        return _fit(lessons, loss, FIRST_RATE_PER_DAY)
    if not has_gaps(lessons.gap_days):
        return fit_at_rate(lessons, loss, RATE_RANGE_PER_DAY[0])
    pilots = _fit_pilots(lessons)
    return fit_at_rate(lessons, loss, softplus(pilots.raw_rate))._replace(pilots=pilots)


def fit_at_rate(
    lessons: Lessons, loss: Loss, rate_per_day: float, offsets: np.ndarray | float = 0.0
) -> LinearHead:
    """`offsets` are logits from elsewhere, which the head adds to."""
    return _fit(lessons, replace(loss, rate=Rate.FIXED), rate_per_day, offsets)


def fading(
    gain_and_rate: np.ndarray,
    logits: np.ndarray,
    labels: tuple[np.ndarray, np.ndarray, np.ndarray],
    people: int,
) -> tuple[float, np.ndarray]:
    """How badly a log gain and a raw rate explain the pilots' held-out logits, and the gradient.

    `labels` are as a `Loss` takes them: `is_high`, `gap_days` and `shares`.
    """
    scaled, raw_rate = np.exp(gain_and_rate[0]) * logits, gain_and_rate[1]
    value, by_logit, by_rate = LOSSES["mixture"](scaled, raw_rate, *labels)
    departure = raw_rate - raw_rate_of(PILOT_RATE_PER_DAY)
    pull = departure / _RAW_RATE_SPREAD**2 / people
    return value + pull * departure / 2, np.array([by_logit.dot(scaled), by_rate + pull])


def _fit(lessons: Lessons, loss: Loss, rate_per_day: float, offsets: np.ndarray | float = 0.0) -> LinearHead:
    inputs, is_high, gap_days, _ = lessons
    (centre, scale), shares, ridge = lessons.standard(), class_shares(is_high), RIDGE / lessons.people
    standard = (inputs - centre) / scale
    # The search goes along axes in which the loss is about round, which takes a fraction of the steps.
    counted = _USUAL_CURVATURE * shares * loss.weights(rate_per_day, gap_days) ** 2
    curvature = (standard.T * counted) @ standard + ridge * np.eye(len(centre))
    axes = solve_triangular(np.linalg.cholesky(curvature), np.eye(len(centre)), lower=True).T
    axes *= np.sqrt(counted.sum() + ridge)

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, (bias, raw_rate) = axes.dot(parameters[:-2]), parameters[-2:]
        value, by_logit, by_rate = loss(
            standard.dot(weights) + bias + offsets, raw_rate, is_high, gap_days, shares
        )
        gradient = np.append((by_logit.dot(standard) + ridge * weights).dot(axes), [by_logit.sum(), by_rate])
        return value + ridge / 2 * weights.dot(weights), gradient

    start = np.append(np.zeros(len(centre) + 1), raw_rate_of(rate_per_day))
    bounds = np.tile([-np.inf, np.inf], (len(start), 1))
    bounds[-1] = RAW_RATE_RANGE
    fitted = minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _MOST_STEPS}
    ).x
    weights = axes.dot(fitted[:-2]) / scale
    return LinearHead(weights, float(fitted[-2] - centre.dot(weights)), softplus(fitted[-1]))


def _fit_pilots(lessons: Lessons) -> Pilots:
    _, person = np.unique(lessons.person, return_inverse=True)
    rank = np.argsort(np.argsort(np.bincount(person, lessons.is_high) / np.bincount(person), kind="stable"))
    fold, logits, heads = rank[person] % INNER_FOLDS, np.zeros(len(person)), []
    for is_held in (fold == index for index in range(INNER_FOLDS)):
        others = Lessons(*(part[~is_held] for part in lessons))
        heads.append(fit_at_rate(others, LOSSES["mixture"], PILOT_RATE_PER_DAY))
        logits[is_held] = heads[-1].logits(lessons.inputs[is_held])
    size, labels = logits.std() + 1e-9, (lessons.is_high, lessons.gap_days, class_shares(lessons.is_high))
    log_gain, raw_rate = minimize(
        fading,
        [0, raw_rate_of(PILOT_RATE_PER_DAY)],
        (logits / size, labels, lessons.people),
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_GAIN_RANGE, RAW_RATE_RANGE],
    ).x
    return Pilots(heads, fold, log_gain - np.log(size), raw_rate)
