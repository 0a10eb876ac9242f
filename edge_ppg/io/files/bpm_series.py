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
    lags = range(round(_SHORTEST_BEAT_S * rate_hz), min(round(_LONGEST_BEAT_S * rate_hz), len(slope)))
    return any(slope[lag:] @ slope[:-lag] > 0.35 * (slope @ slope) for lag in lags if lag)
