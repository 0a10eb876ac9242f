"""Telling a series of heart rates from a pulse wave whose values happen to be as small."""

import numpy as np

_LOWEST_BPM, _HIGHEST_BPM = 25, 230
_SHORTEST_BEAT_S, _LONGEST_BEAT_S = 0.27, 2.0


def is_in_bpm_range(values: np.ndarray) -> bool:
    values = values[np.isfinite(values) & (values != 0)]  # Devices write 0 until they have a rate.
    return len(values) > 0 and bool(values.min() >= _LOWEST_BPM and values.max() <= _HIGHEST_BPM)


def repeats_like_a_pulse(values: np.ndarray, rate_hz: float) -> bool:
    """Whether the slope of a few seconds of signal recurs after one plausible beat."""
    step = max(1, round(rate_hz / 12))
    slope = np.nan_to_num(values[step:] - values[:-step])
    lags = np.arange(1, min(round(_LONGEST_BEAT_S * rate_hz), len(slope)))
    likeness = np.array([slope[lag:] @ slope[:-lag] for lag in lags])
    # A slow trend is like itself at every lag. A pulse is unlike itself first.
    has_turned = np.logical_or.accumulate(likeness < 0)
    is_beat = has_turned & (lags >= _SHORTEST_BEAT_S * rate_hz)
    return bool((likeness[is_beat] > 0.35 * (slope @ slope)).any())
