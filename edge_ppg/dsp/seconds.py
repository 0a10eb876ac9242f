"""Cuts a stream that arrives in any chunks into whole seconds."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from edge_ppg.errors import InputError


def samples_before(time_s: int, rate_hz: float) -> int:
    """How many samples, the first being at time zero, precede a whole second."""
    return math.ceil(time_s * rate_hz - 1e-6)  # 10 x 25.6 must be 256, whatever the rounding


def as_block(samples: ArrayLike, width: int) -> np.ndarray:
    """A caller's samples as floats of shape (n, width). A single channel may come as a flat array."""
    try:
        block = np.asarray(samples, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"samples must be rows of {width} numbers: {error}") from error
    if block.ndim == 2 and block.shape[1] == width:
        return block
    if block.ndim != 1 or (width > 1 and len(block)):
        raise InputError(f"samples must have shape (n, {width}), a column per channel, not {block.shape}")
    return block.reshape(-1, width)


class SecondCollector:
    """Every second passes through the same buffer, so later stages cannot tell how it was chunked."""

    def __init__(self, rate_hz: float, channel_count: int) -> None:
        self._rate_hz = rate_hz
        self._buffer = np.empty((math.ceil(rate_hz) + 1, channel_count))
        self._seconds_done = 0
        self._filled = 0
        self._needed = samples_before(1, rate_hz)

    def push(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each second that `samples` completes, as a view of shape (n, channels)."""
        while self._filled + len(samples) >= self._needed:
            count, taken = self._needed, self._needed - self._filled
            self._buffer[self._filled : count] = samples[:taken]
            samples = samples[taken:]
            self._seconds_done += 1
            self._filled = 0
            done = self._seconds_done
            self._needed = samples_before(done + 1, self._rate_hz) - samples_before(done, self._rate_hz)
            yield self._buffer[:count]
        end = self._filled + len(samples)
        self._buffer[self._filled : end] = samples
        self._filled = end
