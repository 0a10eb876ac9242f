"""Running high-versus-low scores from the biomarker heads in a bundle."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from edge_ppg.errors import BundleError
from edge_ppg.estimators.encoder import SHARED_ENCODER, Encoder, load_encoder
from edge_ppg.estimators.segments import SEGMENT_S, SEGMENT_VERSION, Segment, Segmenter
from edge_ppg.reading import NO_SIGNAL, Reason
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.runtime.step_model import StepModel

HEAD_KEY = "biomarker"
"""In a head's description: its `name`, its `encoder` among the bundle's models, and its `segment_version`."""

_SCORE_WINDOW_S = 1800
_LONGEST_WAIT_S = 120  # for a good segment, before the score counts as stale


class Head(NamedTuple):
    """One biomarker's int8 model."""

    name: str
    model: Int8Model
    own_encoder: StepModel | None
    """A fine-tuned head brings its encoder, so that the forecast keeps the shared one."""


def load_heads(bundle: Bundle) -> list[Head]:
    """New interpreters for the bundle's heads. The shipped bundle has none."""
    heads = []
    for key, description in bundle.descriptions.items():
        if (head := description.get(HEAD_KEY)) is None:
            continue
        if head["segment_version"] != SEGMENT_VERSION or head["encoder"] not in bundle.flatbuffers:
            raise BundleError(f"the head for {head['name']} does not fit this encoder: train it again")
        own = None if head["encoder"] == SHARED_ENCODER else load_encoder(bundle, head["encoder"])
        heads.append(Head(head["name"], bundle.model(key), own))
    return heads


class BiomarkerEstimator:
    """Averages each head's logits over recent good segments, as its verdict did over a person's."""

    def __init__(self, encoder: Encoder, heads: list[Head]) -> None:
        self._encoder, self._heads = encoder, heads
        self._wave = encoder.input.wave
        self._own_encoders = [head.own_encoder for head in heads if head.own_encoder]
        self._segmenter = Segmenter(self._wave)
        self._logits: deque[tuple[int, list[float]]] = deque()
        self._scores: dict[str, float] = {}
        self._obstacle = Reason.WARMING_UP
        self._absent_s = 0

    def update(self, patch: np.ndarray, heart_rate: float | Reason) -> dict[str, float] | Reason:
        """Call after the encoder has taken in the newest `patch`. The scores, or why they are withheld."""
        time_s = self._wave.front_end.time_s
        segment = self._segmenter.update(self._embeddings(patch))
        if isinstance(segment, Segment):
            self._add(segment)
        elif segment is not None:
            self._obstacle = segment

        if isinstance(heart_rate, Reason) and heart_rate in NO_SIGNAL:
            self._absent_s += 1
            if self._absent_s >= SEGMENT_S:  # the band may come back on someone else
                self._logits.clear()
                self._obstacle = Reason.WARMING_UP
            return heart_rate
        self._absent_s = 0
        if not self._logits or time_s - self._logits[-1][0] > _LONGEST_WAIT_S:
            return self._obstacle
        return dict(self._scores)

    def _embeddings(self, patch: np.ndarray) -> np.ndarray | None:
        """A row from the shared encoder, then one from each head's own."""
        if (shared := self._encoder.embedding()) is None:
            return None
        for model in self._own_encoders:
            if self._wave.age_s == 1:
                model.forget()
            model.step(patch)
        return np.array([shared, *(model.output("embedding") for model in self._own_encoders)])

    def _add(self, segment: Segment) -> None:
        shared, own = segment.embedding[0], iter(segment.embedding[1:])
        logits = [
            head.model(embedding=(next(own) if head.own_encoder else shared)[None])["logit"].item()
            for head in self._heads
        ]
        self._logits.append((segment.end_s, logits))
        while self._logits[0][0] <= segment.end_s - _SCORE_WINDOW_S:
            self._logits.popleft()
        means = np.mean([row for _, row in self._logits], axis=0).tolist()
        self._scores = {
            head.name: round(0.5 + 0.5 * math.tanh(mean / 2), 2)
            for head, mean in zip(self._heads, means, strict=True)
        }
        self._obstacle = Reason.POOR_SIGNAL
