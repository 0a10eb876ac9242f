"""Windows of breathing features, made by the same code as on the device, each with the rate counted in it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.outputs.breath_features import (
    BREATH_DETAIL_COUNT,
    BREATH_FEATURE_COUNT,
    BREATH_WINDOW_S,
    CANDIDATES_PER_MIN,
)
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.breathing.simulated import RATE_HZ, Breather, plain_breather, simulate_breather
from edge_ppg.training.corpus import Recording, bidmc_breaths_s, follow, in_memory
from edge_ppg.training.heart_rate.episodes import FEATURE_STEPS

_EPISODE_S = 130
_KEPT_STEP_S = 4
_PLAIN_SHARE, _UNRULY_SHARE = 0.08, 0.55
_EDGES_PER_MIN = np.array([(0, 0), (1, 6.5), (5, 16), (35, 60), (45, 70)])  # the third is for contrast
_PAUSE_S = 20  # without a breath, which is longer than any in the range
WINDOW = np.dtype(
    [
        ("features", np.uint8, (len(CANDIDATES_PER_MIN), BREATH_FEATURE_COUNT + BREATH_DETAIL_COUNT)),
        ("per_min", np.float32),
    ]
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
    breathers = (_any_breather(np.random.default_rng((seed, index, 1))) for index in indices)
    return _breathers_windows(breathers, bundle)


def edge_windows(seed: int, indices: Iterable[int], bundle: Bundle) -> np.ndarray:
    """The same around either end of the range and beyond it, where slow waves pass for breaths."""
    draws = (np.random.default_rng((seed, index, 2)) for index in indices)
    breathers = (plain_breather(rng, _EPISODE_S, rng.uniform(*rng.choice(_EDGES_PER_MIN))) for rng in draws)
    return _breathers_windows(breathers, bundle)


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


def _any_breather(rng: np.random.Generator) -> Breather:
    if (kind := rng.random()) < _PLAIN_SHARE:
        return plain_breather(rng, _EPISODE_S)
    return simulate_breather(rng, _EPISODE_S, is_unruly=kind > 1 - _UNRULY_SHARE)


def _breathers_windows(breathers: Iterable[Breather], bundle: Bundle) -> np.ndarray:
    return np.concatenate([_windows(in_memory(RATE_HZ, b.samples), [b.breaths_s], bundle) for b in breathers])


def _windows(source: SampleSource, annotations_s: Sequence[np.ndarray], bundle: Bundle) -> np.ndarray:
    """A rate beyond the candidates is put on the nearest, and a pause on the slowest. Neither is shown."""
    end_s: list[int] = []
    kept = []
    for host in follow(source, bundle, "breath_features"):
        if has_evidence(host) and (not end_s or host.time_s - end_s[-1] >= _KEPT_STEP_S):
            end_s.append(host.time_s)
            kept.append(np.rint(np.hstack([host["breath_evidence"], host["breath_details"]]) * FEATURE_STEPS))
    windows = np.zeros(len(kept), WINDOW)
    if kept:
        per_min = np.nan_to_num(counted_per_min(annotations_s, np.array(end_s)))
        recent = np.searchsorted(
            np.sort(np.concatenate(annotations_s)), np.subtract(end_s, [[_PAUSE_S], [0]])
        )
        per_min = np.clip(per_min * (recent[1] > recent[0]), *CANDIDATES_PER_MIN[[0, -1]])
        windows["features"], windows["per_min"] = kept, per_min
    return windows
