"""How readings are compared with a reference."""

from typing import NamedTuple

import numpy as np

TRAINING_MEAN_BPM = 108.0
"""The mean rate of the training episodes. It stands in until a first value has been shown."""
FAR_OFF_BPM = 10.0
BEAT_TOLERANCE_S = 0.15
_LAGS_S = np.arange(-0.5, 1.5, 0.02)


class RateScore(NamedTuple):
    """Of one record."""

    error_bpm: float
    """The mean over every window, with the last shown value carried over withheld ones."""
    shown: float
    far_off: float
    """The share of the shown values that are more than `FAR_OFF_BPM` wrong."""


class BeatScore(NamedTuple):
    """Of one record."""

    f1: float
    interval_error_ms: float
    """The mean over intervals whose two beats are both matched."""
    intervals_measured: float
    """Their share of the reference's intervals."""


def carried_over(shown: np.ndarray, first: float) -> np.ndarray:
    """Each NaN replaced by the last value shown, or by `first` if there has been none."""
    last_shown = np.maximum.accumulate(np.where(np.isfinite(shown), np.arange(len(shown)), -1))
    return np.where(last_shown >= 0, shown[last_shown], first)


def score_rates(shown_bpm: np.ndarray, window_end_s: np.ndarray, reference_bpm: np.ndarray) -> RateScore:
    """`shown_bpm` has a value for each second from 1, NaN where it was withheld."""
    is_shown = np.isfinite(shown_bpm)
    carried_bpm = carried_over(shown_bpm, TRAINING_MEAN_BPM)
    scored = np.minimum(window_end_s, len(shown_bpm)) - 1
    error_bpm = np.abs(carried_bpm[scored] - reference_bpm)
    far_off = np.sum((error_bpm > FAR_OFF_BPM) & is_shown[scored]) / max(1, is_shown[scored].sum())
    return RateScore(float(error_bpm.mean()), float(is_shown[scored].mean()), float(far_off))


def score_beats(found_s: np.ndarray, reference_s: np.ndarray, span_s: tuple[float, float]) -> BeatScore:
    """Match beats one to one within `span_s`, at the ECG-to-pulse lag that suits the detector best."""
    found_s = found_s[(found_s >= span_s[0]) & (found_s < span_s[1])]
    if len(found_s) < 2:
        return BeatScore(0.0, np.nan, 0.0)

    def misfit(lag_s: float) -> float:
        """Weighs the fit of intervals too, since a steady rhythm also matches a whole beat away."""
        _, offsets_s = _nearest(found_s, reference_s + lag_s)
        spread_s = np.minimum(np.abs(offsets_s), BEAT_TOLERANCE_S).mean()
        return float(spread_s + 5 * np.minimum(np.abs(np.diff(offsets_s)), BEAT_TOLERANCE_S).mean())

    expected_s = reference_s + min(_LAGS_S, key=misfit)
    expected_s = expected_s[(expected_s >= span_s[0]) & (expected_s < span_s[1])]
    nearest, offsets_s = _nearest(found_s, expected_s)
    is_matched = np.abs(offsets_s) <= BEAT_TOLERANCE_S
    matches = len(np.unique(nearest[is_matched]))
    is_measured = (np.diff(nearest) == 1) & is_matched[1:] & is_matched[:-1]
    error_ms = 1000 * np.abs(np.diff(offsets_s))[is_measured].mean() if is_measured.any() else np.nan
    f1 = 2 * matches / (len(found_s) + len(expected_s))
    return BeatScore(f1, float(error_ms), float(is_measured.sum() / (len(expected_s) - 1)))


def _nearest(found_s: np.ndarray, expected_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each expected beat, the index of the nearest found one and its offset."""
    nearest = np.searchsorted((found_s[1:] + found_s[:-1]) / 2, expected_s)
    return nearest, found_s[nearest] - expected_s
