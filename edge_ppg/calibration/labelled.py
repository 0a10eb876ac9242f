"""A recording with its reference SpO2."""

from typing import NamedTuple

import numpy as np

RATE_WINDOW_S, SPO2_WINDOW_S, HRV_WINDOW_S = 8, 10, 60
"""What a reading covers, and so what its reference must cover."""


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


def window_means(per_second: np.ndarray, window_s: int = SPO2_WINDOW_S) -> np.ndarray:
    """The mean of every `window_s` seconds in a row."""
    return trailing_means(per_second, window_s)[window_s - 1 :]


def trailing_means(per_second: np.ndarray, window_s: int) -> np.ndarray:
    """Likewise, but one for each second, as readings are: NaN until the first window is full."""
    padded = np.r_[np.full(window_s, np.nan), per_second]
    return np.convolve(padded, np.full(window_s, 1 / window_s), "valid")[1:]


def earlier(per_second: np.ndarray, lag_s: int) -> np.ndarray:
    """Moved back by a lag, with NaN where that leaves nothing."""
    padded = np.pad(per_second, abs(lag_s), constant_values=np.nan)
    return padded[abs(lag_s) + lag_s :][: len(per_second)]
