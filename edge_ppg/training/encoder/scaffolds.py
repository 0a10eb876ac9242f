"""What the embedding is taught to hold. Each target is of about unit size, and NaN where it is not known."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_ppg.pipeline.beat_shapes import AMPLITUDE, DESCRIPTORS, HAS_UNIT, INTERVAL
from edge_ppg.pipeline.encoder_input import ALIGNED_BEAT, LIKENESS, PATCH_LENGTH, PULSE, STEPS_PER_UNIT
from edge_ppg.pipeline.front_end import movement_level
from edge_ppg.runtime.host import Host

SCAFFOLDS = np.dtype(
    [
        ("heart_rate", np.float32, 1),
        ("variability", np.float32, 3),
        ("breathing", np.float32, 1),
        ("descriptors", np.float32, len(DESCRIPTORS) - 2),
        ("spreads", np.float32, len(DESCRIPTORS)),
        ("beat", np.float32, ALIGNED_BEAT.stop - ALIGNED_BEAT.start),
        ("quality", np.float32, 4),
        ("movement", np.float32, 1),
        ("rhythm", np.float32, 2),
    ]
)
SCAFFOLD_COUNT = SCAFFOLDS.itemsize // 4
READING_COUNT = 4

_INTERVALS = 12
_SHAPE_S, _QUALITY_S, _SPREAD_S = 8, 5, 30
_TYPICAL_SHAPE = np.array([-1.8, 2.3, -1.2, 1.6, -1.1, 0.8, 0.4])
_PERIODS = slice(PATCH_LENGTH * 3 // 10, PATCH_LENGTH * 3 // 2)


def readings(host: Host) -> tuple[float, ...]:
    """What the rest of the pipeline made of the newest second. Breathing is NaN while it is withheld."""
    probability, movement_g = host["count"].recent_probability, host["signal"].last_second_g
    return host["breaths_per_min"][1], host["quality"][1], probability, movement_g


def scaffolds(
    seconds: np.ndarray, read: np.ndarray, peaks: np.ndarray, known: Mapping[str, tuple[float, ...]]
) -> np.ndarray:
    """A row per second of a stretch. `read` holds its `readings`, and `known` what a simulation knows."""
    rows = np.full((len(seconds), SCAFFOLD_COUNT), np.nan, np.float32)
    targets, patches = rows.view(SCAFFOLDS)[:, 0], seconds["patch"] / np.float32(STEPS_PER_UNIT)
    per_min, quality, probability, movement_g = read.T

    paired = peaks[np.isfinite(peaks["values"][:, INTERVAL])]
    newest = np.searchsorted(paired["peak_s"], seconds["time_s"], side="right")
    logs = np.append([np.nan] * _INTERVALS, paired["values"][:, INTERVAL])
    logs = logs[newest[:, None] + np.arange(_INTERVALS)]
    changes = np.sort(abs(np.diff(logs))) + 0 * logs[:, :1]
    sizes = np.column_stack([np.sqrt(np.mean(changes**2, axis=1)), changes[:, [2, _INTERVALS // 2]]])
    targets["heart_rate"][:, 0] = (60 / np.exp(logs).mean(axis=1) - 85) / 20
    targets["variability"] = np.log(sizes + 0.01) + 3
    targets["breathing"][:, 0] = (per_min - 17) / 5

    medians = seconds["trailing_median"]
    targets["descriptors"] = 4 * ((medians - HAS_UNIT * medians[:, [AMPLITUDE]])[:, 2:] - _TYPICAL_SHAPE)
    targets["spreads"][_SPREAD_S:] = np.log(seconds["spread"][_SPREAD_S:]) + 3
    targets["beat"] = 3 * _trailing_mean(patches[:, ALIGNED_BEAT], _SHAPE_S)
    signs = np.column_stack([4 * quality - 2, 5 * probability - 4, 2 * patches[:, LIKENESS] - 3])
    targets["quality"][:, :-1] = _trailing_mean(signs, _QUALITY_S)
    targets["quality"][:, -1] = 4 * _periodicity(patches[:, PULSE]) - 2
    movement = np.where(movement_g > 0, 5 * movement_level(movement_g) - 2, np.nan)
    targets["movement"] = _trailing_mean(movement[:, None], _QUALITY_S)
    for name, values in known.items():
        targets[name] = values
    return rows


def _trailing(rows: np.ndarray, length_s: int) -> np.ndarray:
    """For each row, the last so many along a new last axis. NaN comes before the first."""
    padded = np.pad(rows, ((length_s - 1, 0), (0, 0)), constant_values=np.nan)
    return sliding_window_view(padded, length_s, axis=0)


def _trailing_mean(rows: np.ndarray, length_s: int) -> np.ndarray:
    return _trailing(rows, length_s).mean(axis=-1)


def _periodicity(pulses: np.ndarray) -> np.ndarray:
    """The highest autocorrelation of the last seconds at any period that a heart has."""
    waves = _trailing(pulses, _QUALITY_S).swapaxes(1, 2).reshape(len(pulses), -1)
    products = np.fft.irfft(abs(np.fft.rfft(waves, waves.shape[1] + 2 * _PERIODS.stop)) ** 2)
    return products[:, _PERIODS].max(axis=1) / (products[:, 0] + 1e-9)
