"""The one shape in which files, the demo and bands hand samples to the monitor."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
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
    reference_at: Callable[[float], tuple[float | None, float | None]] | None = None
    """A reference oximeter's SpO2 and pulse at a time in the latest block, if the file has them."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """What was read from where, for a person: by channel, and by topics such as "Clock" and "Rate"."""
    start_local: datetime | None = None
    """In place of `start_utc`, where the stamps have a date and name no zone."""
