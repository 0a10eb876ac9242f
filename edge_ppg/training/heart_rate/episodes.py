"""Training episodes: recordings of known rate, passed through the same front end as live samples."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from edge_ppg.channels import GREEN_CHANNELS
from edge_ppg.pipeline.arrays import Array, Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.front_end import RATE_WINDOW_S, STILL_G
from edge_ppg.pipeline.rate_belief import CANDIDATES_BPM, RATES_BPM
from edge_ppg.pipeline.rate_features import FEATURE_COUNT, rate_features
from edge_ppg.simulation import simulate
from edge_ppg.training.beats.clips import Sources
from edge_ppg.training.front_end import front_end_seconds
from edge_ppg.training.heart_rate.scenarios import random_scenario
from edge_ppg.training.heart_rate.sensor_faults import degrade
from edge_ppg.training.heart_rate.wrists import rated_clip

EPISODE_S = 120
FEATURE_STEPS = 255
"""Features are stored as bytes, which is also the precision that the int8 network gets."""


class Episode(NamedTuple):
    """One row per second."""

    features: np.ndarray
    rate_bpm: np.ndarray
    """NaN where it is not known."""
    has_pulse: np.ndarray
    """False where no rate should be given."""
    feels_no_movement: np.ndarray


def make_episode(seed: tuple[int, ...], design: Design) -> Episode:
    """The simulated episode that belongs to a seed."""
    rng = np.random.default_rng(seed)
    recording = simulate(random_scenario(rng, EPISODE_S), rng)
    has_pulse = recording.on_wrist.copy()
    green_count = sum(name in GREEN_CHANNELS for name in recording.channels)
    degrade(rng, recording.samples[:, :green_count], recording.rate_hz, has_pulse)
    rate_bpm = recording.heart_rate_bpm(np.maximum(np.arange(1, EPISODE_S + 1), 4), RATE_WINDOW_S)
    seconds = front_end_seconds(recording.rate_hz, recording.channels, recording.samples, design)
    return episode_of(seconds, rate_bpm, has_pulse)


def rated_episode(seed: tuple[int, ...], design: Design, sources: Sources) -> Episode:
    """The same from real wrists too, and from all else that the beat network learns from."""
    clip = rated_clip(np.random.default_rng(seed), sources, EPISODE_S)
    seconds = front_end_seconds(clip.rate_hz, clip.channels, clip.samples, design)
    return episode_of(seconds, clip.rates_bpm(RATE_WINDOW_S), clip.has_pulse)


def episode_of(seconds: Iterable[dict[str, Array]], rate_bpm: np.ndarray, has_pulse: np.ndarray) -> Episode:
    """From the front end's results and the true rate of each second. `has_pulse` has any number a second."""
    memory, features, movement_g = Memory(), [], []
    for second in seconds:
        features.append(rate_features(memory, second["window"], second["signal"]))
        movement_g.append(np.sqrt(np.square(second["window"].acceleration_g).mean(axis=1).sum()))

    time_s = np.arange(1, EPISODE_S + 1)
    absent_s = 1 - has_pulse.reshape(EPISODE_S, -1).mean(axis=1)
    has_just_gone = np.convolve(absent_s, np.ones(2))[:EPISODE_S] > 1.4
    is_mostly_gone = np.convolve(absent_s, np.ones(RATE_WINDOW_S))[:EPISODE_S] > 0.55 * np.minimum(
        time_s, RATE_WINDOW_S
    )
    return Episode(
        features=np.rint(np.array(features) * FEATURE_STEPS).astype(np.uint8),
        rate_bpm=np.clip(rate_bpm, RATES_BPM[0], RATES_BPM[-1]),
        has_pulse=~(has_just_gone | is_mostly_gone | (rate_bpm > RATES_BPM[-1] + 3)),
        feels_no_movement=np.array(movement_g) < 2 * STILL_G,
    )


def episode_store(path: Path, count: int, make: Callable[[int], Episode]) -> Episode:
    """`count` episodes, stacked along a first axis and mapped from disk. An interrupted build goes on."""
    record = np.dtype(
        [
            ("features", np.uint8, (EPISODE_S, len(CANDIDATES_BPM), FEATURE_COUNT)),
            ("rate_bpm", np.float32, EPISODE_S),
            ("has_pulse", bool, EPISODE_S),
            ("feels_no_movement", bool, EPISODE_S),
            ("is_written", bool),
        ],
        align=True,
    )
    store = np.lib.format.open_memmap(path, "r+" if path.exists() else "w+", record, (count,))
    missing = np.flatnonzero(~store["is_written"]).tolist()
    for index in tqdm(missing, "making episodes", total=count, initial=count - len(missing), unit="episode"):
        store[index] = (*make(index), True)
    return Episode(*(np.asarray(store[name]) for name in Episode._fields))


def stacked_episodes(seed: int, indices: range, design: Design) -> Episode:
    """A few episodes in memory, stacked along a first axis."""
    return Episode(
        *map(np.stack, zip(*(make_episode((seed, index), design) for index in indices), strict=True))
    )
