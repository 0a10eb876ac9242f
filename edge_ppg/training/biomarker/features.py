"""The 34 features of the paper's random forest: 28 of shape, 5 of variability, and the heart rate.

The paper names only a few, so the rest are the usual ones of pulse-wave analysis. None depends on the unit.
"""

import numpy as np

from edge_ppg.pipeline.outputs.biomarkers import BEAT_LENGTH

FEATURE_NAMES = (
    *("rise_time_s", "width_s", "area_ratio", "late_height", "steepest_rise", "steepest_fall", "area"),
    *("rise_share", "width_share", "amplitude_variation"),
    *("width_10", "width_25", "width_75", "width_90", "skewness", "kurtosis"),
    *("notch_time_s", "notch_height", "reflection_delay_s", "augmentation_index", "inflection_area_ratio"),
    *("b_over_a", "e_over_a", "b_time_s", "pulse_time_s", "harmonic_2", "harmonic_3", "harmonic_4"),
    *("sdnn_s", "rmssd_s", "pnn50", "pnn20", "interval_variation", "heart_rate_bpm"),
)

_LEVELS = np.array([[0.1], [0.25], [0.75], [0.9]])
_HARMONICS = np.exp(-2j * np.pi * np.arange(1, 5)[:, None] * np.linspace(0, 1, BEAT_LENGTH))
_LATEST_NOTCH = 3 * BEAT_LENGTH // 4
_TINY = 1e-9


def segment_features(values: np.ndarray, beat: np.ndarray) -> list[float]:
    """In the order of `FEATURE_NAMES`. One that no beat gives is NaN."""
    counts = np.isfinite(values).sum(axis=0)
    medians = np.sort(values, axis=0)[(counts - 1) // 2, np.arange(len(counts))]
    interval_s, amplitude, rise_s, rise, width_s, fall, area, area_ratio = np.exp(medians[:-1]).tolist()
    log_amplitudes = values[np.isfinite(values[:, 1]), 1]
    of_beats = [
        rise_s,
        width_s,
        area_ratio,
        medians[-1],
        rise / amplitude,
        fall / amplitude,
        area / amplitude,
    ]
    of_beats += [rise_s / interval_s, width_s / interval_s, log_amplitudes.std()]
    return [*of_beats, *_of_mean_beat(beat, interval_s), *_of_rhythm(np.exp(values[:, 0]))]


def _of_mean_beat(beat: np.ndarray, interval_s: float) -> list[float]:
    beat, step_s = beat / (beat.max() + _TINY), interval_s / (BEAT_LENGTH - 1)
    centred = beat - beat.mean()
    squares = centred * centred
    variance = squares.mean() + _TINY
    slope = beat[1:] - beat[:-1]
    curvature = slope[1:] - slope[:-1]

    # A worn pulse has no dip or second peak, so they are taken where the fall bends and where it is gentlest.
    top = min(int(beat.argmax()), _LATEST_NOTCH - 2)
    notch = top + 1 + int(curvature[top:_LATEST_NOTCH].argmax())
    reflection = notch + int(slope[notch : notch + BEAT_LENGTH // 5].argmax())
    a_wave, b_at = curvature[: top + 1].max() + _TINY, int(curvature[: top + 1].argmin())
    harmonics = np.abs(_HARMONICS.dot(centred))
    return [
        *((beat > _LEVELS).sum(axis=1) * step_s),
        squares.dot(centred) / BEAT_LENGTH / variance**1.5,
        squares.dot(squares) / BEAT_LENGTH / variance**2,
        notch * step_s,
        beat[notch],
        (reflection - top) * step_s,
        beat[reflection],
        beat[notch:].sum() / (beat[:notch].sum() + _TINY),
        curvature[b_at] / a_wave,
        curvature[notch - 1] / a_wave,
        b_at * step_s,
        interval_s,
        *(harmonics[1:] / (harmonics[0] + _TINY)),
    ]


def _of_rhythm(intervals_s: np.ndarray) -> list[float]:
    changes_s = np.abs(intervals_s[1:] - intervals_s[:-1])
    changes_s, intervals_s = changes_s[np.isfinite(changes_s)], intervals_s[np.isfinite(intervals_s)]
    mean_s, spread_s, count = intervals_s.mean(), intervals_s.std(), len(changes_s) or np.nan
    return [
        spread_s,
        np.sqrt(changes_s.dot(changes_s) / count),
        np.count_nonzero(changes_s > 0.05) / count,
        np.count_nonzero(changes_s > 0.02) / count,
        spread_s / mean_s,
        60 / mean_s,
    ]
