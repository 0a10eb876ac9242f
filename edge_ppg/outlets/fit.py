"""How well a band sits and is set up: each LED's raw level, headroom and pulse size, and what to change."""

from collections import deque
from typing import NamedTuple

import numpy as np

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.monitor import Monitor
from edge_ppg.reading import Reading

_KEPT_S = 3  # holds a whole beat at any rate
_MEANS_PER_S = 20  # averaging down to this keeps the pulse, and drops most noise
_LEAST_HEADROOM_PCT = 10
_LEAST_LEVEL_SHARE = 0.05
_WEAK_PULSE_PCT = 0.1
_PINNED_SHARE = 0.1

_TIMES = np.linspace(-1, 1, _KEPT_S * _MEANS_PER_S)
_DETREND = np.eye(len(_TIMES)) - np.outer(_TIMES, _TIMES) / _TIMES.dot(_TIMES)


class LedFit(NamedTuple):
    name: str
    level: float
    """The mean of the newest second, in the sensor's own unit."""
    headroom_pct: float | None
    """Of the sensor's range, above the highest sample. None if the range is unknown."""
    pulse_pct: float | None
    """Trough to crest, of the level. None without a heart rate, or if the level was filtered out."""
    advice: str

    def cells(self) -> list[str]:
        """In words, in the order of the fields. What is unknown is empty."""
        level = f"{self.level:,.0f}" if abs(self.level) >= 100 else f"{self.level:.3g}"
        headroom = "" if self.headroom_pct is None else f"{self.headroom_pct:.0f}%"
        return [
            self.name,
            level,
            headroom,
            "" if self.pulse_pct is None else f"{self.pulse_pct:.2f}%",
            self.advice,
        ]


class FitMeter:
    """Follows one source."""

    def __init__(self) -> None:
        self._seconds: deque[np.ndarray] = deque(maxlen=_KEPT_S)

    def measure(self, reading: Reading, monitor: Monitor, full_scale: float | None) -> list[LedFit]:
        """Call it for each reading. A second with no samples gives nothing."""
        leds = {name: column for column, name in enumerate(monitor.channels) if name in OPTICAL_CHANNELS}
        raw = monitor.pulse_detail().raw[:, list(leds.values())]
        raw = raw[np.isfinite(raw).all(axis=1)]
        if len(raw) < _MEANS_PER_S:
            self._seconds.clear()
        else:
            edges = np.arange(_MEANS_PER_S + 1) * len(raw) // _MEANS_PER_S
            self._seconds.append(np.add.reduceat(raw, edges[:-1]) / np.diff(edges)[:, None])
        if not len(raw):
            return []
        heights: list[float | None] = [None] * len(leds)
        if reading.heart_rate_bpm is not None and len(self._seconds) == _KEPT_S:
            heights = np.ptp(_DETREND.dot(np.concatenate(self._seconds)), axis=0).tolist()
        return [
            _fit_of(name, samples, height, full_scale)
            for name, samples, height in zip(leds, raw.T, heights, strict=True)
        ]


def _fit_of(name: str, samples: np.ndarray, height: float | None, full_scale: float | None) -> LedFit:
    level, lowest, highest = float(samples.mean()), float(samples.min()), float(samples.max())
    headroom_pct = max(0.0, 100 * (1 - highest / full_scale)) if full_scale else None
    pulse_pct = 100 * height / level if height is not None and lowest > height else None
    if headroom_pct is not None and headroom_pct < _LEAST_HEADROOM_PCT:
        advice = "too bright: lower this LED's current"
    elif full_scale and level < _LEAST_LEVEL_SHARE * full_scale:
        advice = "too dim: put the sensor on the skin, or raise this LED's current"
    elif lowest == highest and len(samples) >= _MEANS_PER_S:
        advice = "does not change: check that this LED is on, and not too bright"
    elif _is_pinned(samples, highest):
        advice = "clipped: lower this LED's current or the gain"
    elif pulse_pct is not None and pulse_pct < _WEAK_PULSE_PCT:
        advice = "weak pulse: warm the skin, or move the band off the bone, snug but not tight"
    else:
        advice = ""
    return LedFit(name, level, headroom_pct, pulse_pct, advice)


def _is_pinned(samples: np.ndarray, highest: float) -> bool:
    """A sensor with coarse steps also repeats its highest value, but no more than its others."""
    at_top = np.count_nonzero(samples == highest)
    if not _PINNED_SHARE * len(samples) < at_top < len(samples):
        return False
    return bool(at_top > 4 * np.unique(samples, return_counts=True)[1][:-1].max())
