"""Samples in, one embedding a second out, for heads of the user's own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edge_ppg.channels import check_layout
from edge_ppg.dsp.front_end import Filters, FrontEnd
from edge_ppg.dsp.seconds import SecondCollector, as_block
from edge_ppg.errors import BundleError
from edge_ppg.estimators.encoder import Encoder, load_encoder
from edge_ppg.runtime.blas_threads import one_blas_thread
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle


class Embedder:
    """The monitor's encoder alone. It takes the arguments and samples that `Monitor` takes.

    >>> from edge_ppg.simulation import Scenario, simulate
    >>> band = simulate(Scenario(duration_s=10))
    >>> Embedder(band.rate_hz, band.channels).push(band.samples).shape
    (10, 96)
    """

    def __init__(self, rate_hz: float, channels: Sequence[str], bundle: str | Path | None = None) -> None:
        check_layout(rate_hz, channels)
        self.rate_hz, self.channels = float(rate_hz), tuple(channels)
        contents = Bundle.load(DEFAULT_BUNDLE if bundle is None else bundle)
        self._filters = Filters.from_sections(contents.filters)
        model = load_encoder(contents)
        if model is None:
            raise BundleError("the bundle has no encoder model")
        self._model = model
        self.width = len(model.output("embedding"))
        self.reset()

    def reset(self) -> None:
        """Forget all samples so far, as for a new recording."""
        self._seconds = SecondCollector(self.rate_hz, len(self.channels))
        self._front_end = FrontEnd(self.rate_hz, self.channels, self._filters)
        self._encoder = Encoder(self._front_end, self._model)

    def push(self, samples: ArrayLike) -> np.ndarray:
        """A row for each second completed. A second that is lost or flat gives a row of NaN."""
        rows = []
        for second in self._seconds.push(as_block(samples, len(self.channels))):
            self._front_end.advance(second)
            with one_blas_thread():
                self._encoder.update()
            embedding = self._encoder.embedding()
            rows.append(np.full(self.width, np.nan) if embedding is None else embedding)
        return np.array(rows, np.float32).reshape(-1, self.width)
