"""The encoder under test, in both of its forms."""

from pathlib import Path

import keras
import numpy as np

from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.wiring import ENCODER
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.training.encoder.examples import stretches
from edge_ppg.training.encoder.network import load_network
from edge_ppg.training.weights import DEFAULT_WEIGHTS


class Subject:
    """The shipped encoder, unless other weights and their bundle are named."""

    def __init__(self, weights: Path | None = None, bundle: Path | None = None) -> None:
        self._weights, self.bundle = weights or DEFAULT_WEIGHTS, bundle or DEFAULT_BUNDLE
        self.contents = Bundle.load(self.bundle)
        self.in_int8 = self.contents.model(ENCODER)

    def in_float(self, length: int, batch_size: int | None = None) -> keras.Model:
        """The network for sequences of this length."""
        return load_network(self._weights, length, batch_size)[0]

    def stretches(self, source: SampleSource) -> list[np.ndarray]:
        """Its input and targets, between restarts."""
        return list(stretches(source, self.contents))
