"""Marks the beats of a recording from a reference, and masks the stretches where that is in doubt.

The marks are model-labelled: this code places them, and nobody has checked them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import ndimage, signal

from edge_ppg.channels import OPTICAL_CHANNELS

MASK_RATE_HZ = 10

_RATE_HZ = 100
_LAG_BLOCK_S = 60
_SNAP = np.arange(-8, 9)
_REGULAR = 0.15  # of the usual interval
_FAINTEST = 0.08  # of the usual upstroke: a premature beat can be this weak
_RIVAL = 0.7  # of it: a rise this steep between two marks may be a beat that the reference missed


@dataclass(frozen=True)
class Marked:
    """A recording whose pulse is in its first columns, with what is known of its beats."""

    rate_hz: float
    channels: tuple[str, ...]
    samples: np.ndarray
    sign: float
    """1 if systole points up, -1 if down, and 0 for a sine, which is the same either way."""
    upstrokes_s: np.ndarray
    reference_s: np.ndarray
    """For each upstroke, a time free of the pulse's noise, such as its R peak. NaN if there is none."""
    is_marked: np.ndarray
    """At `MASK_RATE_HZ`: whether every beat there has its mark."""
    has_pulse: np.ndarray
    """Likewise: whether a heart is under the sensor, however well hidden."""

    @property
    def optical(self) -> np.ndarray:
        """A view of those columns."""
        return self.samples[:, : sum(name in OPTICAL_CHANNELS for name in self.channels)]

    @property
    def axes(self) -> np.ndarray:
        """A view of the others."""
        return self.samples[:, self.optical.shape[1] :]

    def without_axes(self) -> "Marked":
        return replace(self, channels=self.channels[: self.optical.shape[1]], samples=self.optical)

    def with_pulse_only(self, where: np.ndarray) -> "Marked":
        """`where` has a value for each sample."""
        at = np.arange(len(self.has_pulse)) * self.rate_hz / MASK_RATE_HZ
        return replace(self, has_pulse=self.has_pulse & where.take(at.astype(int), mode="clip"))

    def rates_bpm(self, window_s: int) -> np.ndarray:
        """Over the window that ends at each second. NaN unless a reference has marked all of it."""
        end_s = np.arange(1, len(self.is_marked) // MASK_RATE_HZ + 1)
        # A device's own beats are marked only where they are easy, so they would teach a network to be sure.
        if np.isfinite(self.reference_s).sum() < 3:
            return np.full(len(end_s), np.nan)
        edges_s = np.array([np.maximum(end_s - window_s, 0), np.maximum(end_s, window_s // 2)])
        beats = np.interp(edges_s, self.upstrokes_s, np.arange(len(self.upstrokes_s)))
        unmarked = np.append(0, np.cumsum(~self.is_marked)).take(edges_s * MASK_RATE_HZ, mode="clip")
        return np.where(
            unmarked[1] > unmarked[0], np.nan, 60 * (beats[1] - beats[0]) / np.ptp(edges_s, axis=0)
        )


def marked(
    rate_hz: float,
    channels: Sequence[str],
    samples: np.ndarray,
    beats_s: np.ndarray,
    *,
    sign: float = 1.0,
    is_ecg: bool = True,
    least_seen: float = 0.25,
) -> Marked:
    """`beats_s` are R peaks, or else the device's own beats, which may skip any that it doubted.

    A steady ECG is believed even where the pulse is not to be seen, which teaches when to doubt, if more than
    `least_seen` of all its beats do show.
    """
    slope = _slope(sign * samples[:, 0], rate_hz)
    duration_s = len(slope) / _RATE_HZ
    beats_s = beats_s[(beats_s > 1) & (beats_s < duration_s - 1.5)]
    is_marked = np.zeros(int(duration_s * MASK_RATE_HZ), bool)
    has_pulse = np.ones(len(is_marked), bool)
    if len(beats_s) < 10:
        return Marked(rate_hz, tuple(channels), samples, sign, np.zeros(0), np.zeros(0), is_marked, has_pulse)

    expected = np.rint(beats_s * _RATE_HZ).astype(int)
    expected += _lags(slope, expected, np.arange(5, 85) if is_ecg else np.arange(-60, 20))
    around = slope.take(expected[:, None] + _SNAP, mode="clip")
    offsets, heights = _SNAP[around.argmax(axis=1)], around.max(axis=1)
    usual = ndimage.percentile_filter(heights, 70, 15)
    is_confirmed = (abs(offsets) < _SNAP[-1]) & (heights > _FAINTEST * usual) & (usual > 0)
    is_close = ndimage.uniform_filter1d((is_confirmed & (abs(offsets) <= 4)) * 1.0, 11) > 0.7
    is_sure = is_confirmed & is_close
    upstrokes = expected + offsets * is_sure

    intervals_s = np.diff(beats_s)
    is_regular = abs(intervals_s / ndimage.median_filter(intervals_s, 9) - 1) < _REGULAR
    is_regular = ndimage.minimum_filter1d(is_regular, 5) & (intervals_s < 2)
    is_believed = is_regular & is_ecg & (is_sure.mean() > least_seen)
    for index, (start, end) in enumerate(pairwise(upstrokes)):
        is_seen = is_sure[index] and is_sure[index + 1] and 20 < end - start < 350
        if is_seen and not is_regular[index]:
            is_seen = slope[start + 15 : end - 15].max(initial=0) < _RIVAL * usual[index]
        if is_seen or is_believed[index]:
            is_marked[start * MASK_RATE_HZ // _RATE_HZ : end * MASK_RATE_HZ // _RATE_HZ + 1] = True
    reference_s = beats_s if is_ecg else np.full(len(beats_s), np.nan)
    return Marked(
        rate_hz, tuple(channels), samples, sign, upstrokes / _RATE_HZ, reference_s, is_marked, has_pulse
    )


def _slope(pulse: np.ndarray, rate_hz: float) -> np.ndarray:
    """At 100 Hz with no delay, over its local size."""
    known = np.flatnonzero(np.isfinite(pulse))
    time_s = np.arange(0, len(pulse) / rate_hz, 1 / _RATE_HZ)
    if len(known) < 2:
        return np.zeros(len(time_s))
    even = np.interp(time_s, known / rate_hz, pulse[known])
    slope = np.gradient(
        signal.sosfiltfilt(signal.butter(2, (0.4, 7), "band", fs=_RATE_HZ, output="sos"), even)
    )
    return slope / (ndimage.uniform_filter1d(abs(slope), 5 * _RATE_HZ) + 1e-3 * abs(slope).mean() + 1e-30)


def _lags(slope: np.ndarray, beats: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """For each beat, the lag at which the beats of its minute meet the steepest slopes."""
    met = slope.take(beats[:, None] + choices, mode="clip")
    block = beats // (_LAG_BLOCK_S * _RATE_HZ)
    totals = np.zeros((block.max() + 1, len(choices)))
    np.add.at(totals, block, met)
    # The whole recording has a say, for a minute in which nothing is to be seen.
    return choices[(totals + 20 * met.mean(axis=0)).argmax(axis=1)][block]
