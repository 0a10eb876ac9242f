"""The one shape in which files, the demo and bands hand samples to the monitor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np


@dataclass(frozen=True)
class SampleSource:
    """Evenly spaced samples, in blocks of shape (n, len(channels)). NaN marks a lost sample."""

    rate_hz: float
    channels: tuple[str, ...]
    blocks: Iterator[np.ndarray]
    start_utc: datetime | None = None
    fraction_read: Callable[[], float] | None = None
    """Progress from 0 to 1, where the length is known."""
