"""The gradients by which a head and its decay rate learn together with the embeddings under them."""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.encoder_input import EMBEDDING_WIDTH
from edge_ppg.training.biomarker.head import (
    INNER_FOLDS,
    PILOT_RATE_PER_DAY,
    RAW_RATE_RANGE,
    RIDGE,
    Lessons,
    LinearHead,
    fading,
)
from edge_ppg.training.biomarker.losses import LOSSES, Loss, Rate, class_shares, raw_rate_of, softplus

_HEADS_SHAPE = (1 + INNER_FOLDS, EMBEDDING_WIDTH + 1)
PARAMETER_COUNT = _HEADS_SHAPE[0] * _HEADS_SHAPE[1] + 2
"""The head and any pilots, each with its bias last; then the pilots' log gain, and the raw rate."""

_PACE = 10.0  # how much further than a weight the gain and the rate go in a step


class Batch(NamedTuple):
    lessons: np.ndarray
    shares: np.ndarray
    """They undo the bias of the draw."""


class Joint:
    """One training, which starts from the head and the rate that suit the frozen encoder.

    Where the rate is a held-out one, the pilots go on learning as well, and its gradient comes through them.
    """

    def __init__(self, lessons: Lessons, loss: Loss, frozen: LinearHead) -> None:
        self._lessons, self._loss, self._pilots, self._people = lessons, loss, frozen.pilots, lessons.people
        self._centre, self._scale = lessons.standard()
        self._shares = class_shares(lessons.is_high)
        # A fast decay leaves weight to few segments, so half of the draws go by weight.
        weighted = self._shares * loss.weights(frozen.rate_per_day, lessons.gap_days) + 1e-12
        self._chances = (self._shares + weighted / weighted.sum()) / 2

        self.start = np.zeros(PARAMETER_COUNT)
        for row, head in zip(
            _heads(self.start), [frozen, *(self._pilots.heads if self._pilots else ())], strict=False
        ):
            row[:] = np.append(head.weights * self._scale, head.logits(self._centre))
        self.start[-2:] = self._pilots.log_gain if self._pilots else 0, raw_rate_of(frozen.rate_per_day)
        self.start[-2:] /= _PACE

    def batches(self, count: int, size: int, seed: int) -> list[Batch]:
        drawn = np.random.default_rng(seed).choice(len(self._shares), (count, size), p=self._chances)
        return list(map(Batch, drawn, self._shares[drawn] / self._chances[drawn] / size))

    def gradients(
        self, parameters: np.ndarray, embeddings: np.ndarray, batch: Batch
    ) -> tuple[np.ndarray, np.ndarray]:
        """For the parameters, and for the batch's embeddings."""
        labels = self._lessons.is_high[batch.lessons], self._lessons.gap_days[batch.lessons], batch.shares
        inputs = np.column_stack([(embeddings - self._centre) / self._scale, np.ones(len(embeddings))])
        heads, gain_and_rate = _heads(parameters), _gain_and_rate(parameters)
        logits, gradient = heads @ inputs.T, np.zeros(PARAMETER_COUNT)
        by_logits = np.zeros_like(logits)
        _, by_logits[0], by_rate = self._loss(logits[0], gain_and_rate[1], *labels)
        if self._loss.rate is Rate.WITH_HEAD:
            gradient[-1] = _PACE * by_rate
        if self._pilots:
            own = 1 + self._pilots.fold[batch.lessons]
            for row in range(1, len(heads)):
                by_logit = LOSSES["mixture"](logits[row], raw_rate_of(PILOT_RATE_PER_DAY), *labels)[1]
                by_logits[row] = by_logit * (own != row) / (1 - 1 / INNER_FOLDS)
            held_out = logits[own, np.arange(len(own))]
            gradient[-2:] = _PACE * fading(gain_and_rate, held_out, labels, self._people)[1]
        _heads(gradient)[:] = by_logits @ inputs
        _heads(gradient)[:, :-1] += RIDGE / self._people * heads[:, :-1]
        return gradient, np.outer(by_logits[0], heads[0, :-1] / self._scale)

    def head(self, parameters: np.ndarray) -> LinearHead:
        row = _heads(parameters)[0]
        weights = row[:-1] / self._scale
        return LinearHead(
            weights, float(row[-1] - self._centre.dot(weights)), softplus(_gain_and_rate(parameters)[1])
        )


def _heads(parameters: np.ndarray) -> np.ndarray:
    """A view."""
    return parameters[:-2].reshape(_HEADS_SHAPE)


def _gain_and_rate(parameters: np.ndarray) -> np.ndarray:
    return np.array([_PACE * parameters[-2], np.clip(_PACE * parameters[-1], *RAW_RATE_RANGE)])
