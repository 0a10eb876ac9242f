"""A recording with its reference SpO2."""

from typing import NamedTuple

import numpy as np

from edge_ppg.dsp.oximetry.window import SPO2_WINDOW_S


class Labelled(NamedTuple):
    """The reference may be measured or imposed."""

    person: str
    rate_hz: float
    channels: tuple[str, ...]
    samples: np.ndarray
    spo2_pct: np.ndarray
    """One value for each whole second of the samples, NaN where there is none."""
    band_kind: str | None = None

    def window_means(self) -> np.ndarray:
        """The reference over each full window, the first of which ends at 10 s."""
        return window_means(self.spo2_pct)


def window_means(per_second: np.ndarray) -> np.ndarray:
    """The mean of every ten seconds in a row."""
    return np.convolve(per_second, np.full(SPO2_WINDOW_S, 1 / SPO2_WINDOW_S))[
        SPO2_WINDOW_S - 1 : len(per_second)
    ]
