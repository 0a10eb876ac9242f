"""Turns a recording into the encoder's inputs and targets. Every second is a cutoff, whatever it holds."""

from collections.abc import Iterator

import numpy as np

from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.beat_history import MEDIAN_BEATS
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, INTERVAL, KNOWN_AT_PEAK
from edge_ppg.pipeline.encoder_input import FEATURE_COUNT, GUARD_S, HORIZONS, in_steps
from edge_ppg.pipeline.outputs.forecast import forecast_obstacle
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.corpus import follow, new_peaks

_COUNT = len(DESCRIPTORS)
_LONGEST_STRETCH_S = 3600  # bounds the memory that one recording takes
_LATEST_FIRST_BEAT_S = 2.2
_ARRIVAL_S = (0.05, 0.65)

SECOND = np.dtype(
    [
        ("time_s", np.int32),
        ("patch", np.int8, FEATURE_COUNT),
        ("median", np.float32, _COUNT),
        ("spread", np.float32, _COUNT),
        ("is_regular", bool),
        ("future", np.float32, (HORIZONS, _COUNT)),
        ("arrival_s", np.float32, HORIZONS),
        ("scaffolds", np.float32, 2),
        ("last_beat", np.float32, _COUNT),
        ("trailing_median", np.float32, _COUNT),
    ]
)
"""`patch`, `median` and `spread` are what the device has. Targets and baselines are NaN if not valid."""


def stretches(
    source: SampleSource, bundle: Bundle, r_peaks_s: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """An array of `SECOND` for each stretch between restarts."""
    seconds, count = np.zeros(_LONGEST_STRETCH_S, SECOND), 0
    live = seconds[["time_s", "patch", "median", "spread", "is_regular"]]
    peaks: list[np.ndarray] = []
    for host in follow(source, bundle, "patches"):
        history = host["history"]
        if count and (history.age_s == 1 or count == len(seconds)):
            yield _with_targets(seconds[:count].copy(), np.concatenate(peaks), r_peaks_s)
            count, peaks = 0, []
        is_regular = not forecast_obstacle(history)
        live[count] = (host.time_s, in_steps(host["patch"]), history.median, history.spread, is_regular)
        count += 1
        peaks.append(new_peaks(host))
    if count:
        yield _with_targets(seconds[:count].copy(), np.concatenate(peaks), r_peaks_s)


def _with_targets(seconds: np.ndarray, peaks: np.ndarray, r_peaks_s: np.ndarray | None) -> np.ndarray:
    time_s, onset_s, peak_s, rows = seconds["time_s"], peaks["onset_s"], peaks["peak_s"], peaks["values"]
    padded = np.vstack([rows, np.full((HORIZONS + 1, _COUNT), np.nan)])
    beats = np.hstack([padded[:-1, :KNOWN_AT_PEAK], padded[1:, KNOWN_AT_PEAK:]])

    first = np.searchsorted(peak_s, time_s + GUARD_S, side="right")
    coming = first[:, None] + np.arange(HORIZONS)
    is_near = np.append(peak_s, np.inf)[first] < time_s + GUARD_S + _LATEST_FIRST_BEAT_S
    seconds["future"] = np.where(is_near[:, None, None], beats[coming], np.nan)
    seconds["arrival_s"] = np.append(_arrival_s(onset_s, r_peaks_s), [np.nan] * HORIZONS)[coming]

    # The baselines get every element that had happened by the cutoff, even those still in the filters.
    for column in range(_COUNT):
        is_valid = np.isfinite(rows[:, column])
        known_s = (peak_s if column < KNOWN_AT_PEAK else onset_s)[is_valid]
        history = np.append([np.nan] * MEDIAN_BEATS, rows[is_valid, column])
        recent = history[np.searchsorted(known_s, time_s, side="right")[:, None] + np.arange(MEDIAN_BEATS)]
        seconds["last_beat"][:, column] = recent[:, -1]
        seconds["trailing_median"][:, column] = _median(recent)
        if column == INTERVAL:
            intervals_s = np.exp(recent)
            rmssd_s = np.sqrt(np.mean(np.diff(intervals_s) ** 2, axis=1))
            seconds["scaffolds"] = np.log(
                np.column_stack([60 / intervals_s[:, -8:].mean(axis=1), rmssd_s + 1e-3])
            )
    return seconds


def _arrival_s(onset_s: np.ndarray, r_peaks_s: np.ndarray | None) -> np.ndarray:
    """From the latest R peak that is early enough to have caused each onset."""
    earlier_s = np.append(-np.inf, [] if r_peaks_s is None else r_peaks_s)
    arrival_s = onset_s - earlier_s[np.searchsorted(earlier_s, onset_s - _ARRIVAL_S[0]) - 1]
    return np.where(arrival_s <= _ARRIVAL_S[1], arrival_s, np.nan)


def _median(rows: np.ndarray) -> np.ndarray:
    """Like `np.nanmedian` along each row, but quick, and quiet about empty ones."""
    ranked, count = np.sort(rows), np.isfinite(rows).sum(axis=1, keepdims=True)
    return np.take_along_axis(ranked, np.hstack([(count - 1) // 2, count // 2]), axis=1).mean(axis=1)
