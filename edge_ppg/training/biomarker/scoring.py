"""Scores of held-out people, with their uncertainty."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

_RESAMPLES = 1000
_FOLD_DEPENDENCE = math.sqrt(2)
"""Each person helps to train the folds that score the others, which can double a statistic's variance."""


class Scored(NamedTuple):
    """An entry for each person, or two if their results were high at one time and low at another."""

    person: np.ndarray
    is_high: np.ndarray
    score: np.ndarray


class Estimate(NamedTuple):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float


def by_person(person: np.ndarray, is_high: np.ndarray, logits: np.ndarray) -> Scored:
    """Average the segments' logits."""
    keys, entry = np.unique(2 * person + is_high, return_inverse=True)
    return Scored(keys // 2, keys % 2 == 1, np.bincount(entry, logits) / np.bincount(entry))


def areas(scored: Scored, counts: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """AUROC, and AUPRC as average precision. `counts` has a row of entry counts for each resample."""
    order = np.argsort(-scored.score)
    starts = np.flatnonzero(np.diff(scored.score[order], prepend=np.inf))
    counts = np.ones(len(order)) if counts is None else counts[..., order]
    high, low = (
        np.add.reduceat(counts * (scored.is_high[order] == side), starts, axis=-1) for side in (1, 0)
    )
    above, highs = high.cumsum(axis=-1), high.sum(axis=-1)
    auroc = (low * (above - high / 2)).sum(axis=-1) / (highs * low.sum(axis=-1))
    return auroc, (high * above / np.maximum(1, above + low.cumsum(axis=-1))).sum(axis=-1) / highs


def roc(scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    """The shares of the low and of the high people who score above each threshold, from none to all."""
    _, rank = np.unique(-scored.score, return_inverse=True)
    low, high = (np.bincount(rank + 1, scored.is_high == side).cumsum() for side in (False, True))
    return low / low[-1], high / high[-1]


def estimates(scored: Scored, seed: int) -> tuple[Estimate, Estimate]:
    """AUROC and AUPRC, with intervals from resampling people."""
    _, person = np.unique(scored.person, return_inverse=True)
    people = person.max() + 1
    counts = np.random.default_rng(seed).multinomial(people, np.full(people, 1 / people), _RESAMPLES)[
        :, person
    ]
    counts = counts[counts[:, scored.is_high].any(axis=1) & counts[:, ~scored.is_high].any(axis=1)]
    # Resampling a flawless ranking finds no doubt, though this many people cannot show more than this.
    most_shown = 0.025 ** (1 / people)
    found = []
    for value, resampled in zip(areas(scored), areas(scored, counts), strict=True):
        low, high = value + _FOLD_DEPENDENCE * (np.percentile(resampled, [2.5, 97.5]) - value)
        found.append(Estimate(float(value), float(np.clip(low, 0, most_shown)), float(min(high, 1))))
    return found[0], found[1]


def p_beats_chance(scored: Scored) -> float:
    """One-sided, from the Mann-Whitney test."""
    highs, lows = scored.is_high.sum(), (~scored.is_high).sum()
    spread = _FOLD_DEPENDENCE * math.sqrt((highs + lows + 1) / (12 * highs * lows))
    return float(ndtr((0.5 - areas(scored)[0]) / spread))


def p_adds_to(scored: Scored, known: np.ndarray) -> float:
    """One-sided: whether score and label still go together once `known` is regressed out of both."""
    if not len(known):
        return 1.0
    design = np.column_stack([np.ones(len(known)), known])
    both = np.column_stack([scored.is_high, scored.score])
    fit, _, rank, _ = np.linalg.lstsq(design, both, rcond=None)
    label, score = (both - design @ fit).T
    products = np.bincount(np.unique(scored.person, return_inverse=True)[1], label * score)
    freedom = len(products) - rank - 1
    if freedom < 1 or min(label.std(), score.std()) < 1e-6:
        return 1.0
    spread = _FOLD_DEPENDENCE * products.std() / math.sqrt(freedom)
    return float(stdtr(freedom, -products.mean() / (spread + 1e-12)))


def holm(p_values: list[float]) -> list[float]:
    """Each p-value once all the others that were tried are allowed for."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)].tolist()
