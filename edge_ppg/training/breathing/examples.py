"""Windows of breathing features, made by the same code as on the device, each with the rate counted in it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.outputs.breath_features import (
    BREATH_FEATURE_COUNT,
    BREATH_WINDOW_S,
    CANDIDATES_PER_MIN,
)
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.breathing.simulated import RATE_HZ, simulate_breather
from edge_ppg.training.corpus import Recording, bidmc_breaths_s, follow, in_memory
from edge_ppg.training.heart_rate.episodes import FEATURE_STEPS

_EPISODE_S = 110
_KEPT_STEP_S = 8
WINDOW = np.dtype(
    [("features", np.uint8, (len(CANDIDATES_PER_MIN), BREATH_FEATURE_COUNT)), ("per_min", np.float32)]
)


def counted_per_min(annotations_s: Sequence[np.ndarray], end_s: np.ndarray) -> np.ndarray:
    """The rate of the breaths marked in each window, averaged over annotators. NaN if there are under two."""
    rates = []
    for breaths_s in annotations_s:
        first, last = np.searchsorted(breaths_s, [end_s - BREATH_WINDOW_S, end_s], side="right") - [[0], [1]]
        span_s = breaths_s.take(last, mode="clip") - breaths_s.take(first, mode="clip")
        rates.append(60 * (last - first) / np.where(last > first, span_s, np.nan))
    return np.mean(rates, axis=0)


def simulated_windows(seed: int, indices: Iterable[int], bundle: Bundle) -> np.ndarray:
    """The windows of one short recording per index."""
    breathers = (simulate_breather(np.random.default_rng((seed, index, 1)), _EPISODE_S) for index in indices)
    return np.concatenate([_windows(in_memory(RATE_HZ, b.samples), [b.breaths_s], bundle) for b in breathers])


def bidmc_windows(
    data: Path, recordings: Iterable[Recording], speeds: Sequence[float], bundle: Bundle
) -> np.ndarray:
    """Each recording played at each speed, which spreads real modulation over more rates."""
    parts = []
    for recording in recordings:
        source, annotations_s = recording.open(), bidmc_breaths_s(data, recording.name)
        blocks = list(source.blocks)
        for speed in speeds:
            played = replace(source, rate_hz=round(source.rate_hz * speed), blocks=iter(blocks))
            stretch = source.rate_hz / played.rate_hz
            parts.append(_windows(played, [stretch * breaths_s for breaths_s in annotations_s], bundle))
    return np.concatenate(parts)


def has_evidence(host: Host) -> bool:
    """Whether the newest second brought features for the network."""
    return bool(host["breath_is_due"].item() and host["breath_spectra"].has_beats)


def _windows(source: SampleSource, annotations_s: Sequence[np.ndarray], bundle: Bundle) -> np.ndarray:
    end_s: list[int] = []
    kept = []
    for host in follow(source, bundle, "breath_features"):
        if has_evidence(host) and (not end_s or host.time_s - end_s[-1] >= _KEPT_STEP_S):
            end_s.append(host.time_s)
            kept.append(np.rint(host["breath_evidence"] * FEATURE_STEPS))
    windows = np.zeros(len(kept), WINDOW)
    if kept:
        windows["features"], windows["per_min"] = kept, counted_per_min(annotations_s, np.array(end_s))
    return windows[
        (windows["per_min"] >= CANDIDATES_PER_MIN[0]) & (windows["per_min"] <= CANDIDATES_PER_MIN[-1])
    ]
