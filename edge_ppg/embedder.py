"""Samples in, one embedding a second out, for heads of the user's own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edge_ppg.pipeline.encoder_input import EMBEDDING_WIDTH
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.runtime.host import Host


class Embedder:
    """The monitor's encoder alone. It takes the arguments and samples that `Monitor` takes.

    >>> from edge_ppg.simulation import Scenario, simulate
    >>> band = simulate(Scenario(duration_s=10))
    >>> Embedder(band.rate_hz, band.channels).push(band.samples).shape
    (10, 96)
    """

    def __init__(self, rate_hz: float, channels: Sequence[str], bundle: str | Path | None = None) -> None:
        contents = Bundle.load(DEFAULT_BUNDLE if bundle is None else bundle)
        self._host = Host(contents, float(rate_hz), channels, ["embedding"])
        self.rate_hz, self.channels, self.width = float(rate_hz), tuple(channels), EMBEDDING_WIDTH

    def reset(self) -> None:
        """Forget all samples so far, as for a new recording."""
        self._host.reset()

    def push(self, samples: ArrayLike) -> np.ndarray:
        """A row for each second completed. A second that is lost or flat gives a row of NaN."""
        host = self._host
        rows = [host["embedding"] * (np.nan if host["pulse"].is_lost else 1) for _ in host.push(samples)]
        return np.array(rows, np.float32).reshape(-1, self.width)
