"""Cuts a stream that arrives in any chunks into whole seconds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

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


class Second(NamedTuple):
    """The inputs of the grid stage."""

    samples: np.ndarray
    """As many rows as the longest second has. A shorter one repeats its last."""
    timing: tuple[int, float]
    """Its own number of rows, and how many samples after its start the first comes."""


class SecondCollector:
    """Every second passes through the same buffer, so later stages cannot tell how it was chunked."""

    def __init__(self, rate_hz: float, channel_count: int) -> None:
        self._rate_hz = rate_hz
        self._buffer = np.empty((math.ceil(rate_hz), channel_count))
        self._seconds_done = 0
        self._filled = 0
        self._timing = samples_before(1, rate_hz), 0.0

    def push(self, samples: np.ndarray) -> Iterator[Second]:
        """Yield each second that `samples` completes. Its samples are a view that the next one overwrites."""
        while self._filled + len(samples) >= self._timing[0]:
            timing = count, _ = self._timing
            taken = count - self._filled
            self._buffer[self._filled : count] = samples[:taken]
            self._buffer[count:] = self._buffer[count - 1]
            samples = samples[taken:]
            self._seconds_done += 1
            self._filled = 0
            start = samples_before(self._seconds_done, self._rate_hz)
            end = samples_before(self._seconds_done + 1, self._rate_hz)
            self._timing = end - start, start - self._seconds_done * self._rate_hz
            yield Second(self._buffer, timing)
        end = self._filled + len(samples)
        self._buffer[self._filled : end] = samples
        self._filled = end
