"""What the encoder learns from beside the scored sets: wrists in exercise, and simulation."""

from functools import partial
from pathlib import Path

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.source import SampleSource
from edge_ppg.simulation import Gestures
from edge_ppg.simulation.heart import Rhythm, blood_volume
from edge_ppg.simulation.motion import make_motion
from edge_ppg.simulation.noise import band_noise, log_uniform
from edge_ppg.training.beats.recordings import wrist_recordings
from edge_ppg.training.breathing.simulated import RATE_HZ, simulate_breather
from edge_ppg.training.corpus import Recording, in_memory, open_corpus
from edge_ppg.training.heart_rate.scenarios import random_scenario
from edge_ppg.training.heart_rate.sensor_faults import degrade

BREATHERS = "simulated"
_EXERCISE_SETS = ("stress-exercise", "wrist-exercise")
_BREATHER_S = 240
_RHYTHM_S = 60
_LEAD_S = 5
_RHYTHMS = ("fibrillation", "premature", "fibrillation", "premature", "sinus", "runs")


def public_corpus(data: Path) -> list[Recording]:
    """The scored sets, and two more whose people are all trained on. Exercise varies the rate by itself."""
    recordings = open_corpus(data)
    for source in _EXERCISE_SETS:
        added = [
            Recording(
                source,
                w.person,
                w.name,
                partial(in_memory, w.rate_hz, w.samples, w.channels),
                varies_speed=False,
            )
            for w in wrist_recordings(data, source)
        ]
        if not added:
            raise InputError(f"{data} lacks open/{source}; docs/models/encoder.md lists the sets")
        recordings += added
    return recordings


def simulated_corpus(seed: int, count: int) -> list[Recording]:
    """So many people who breathe for four minutes, each followed by two minutes of others' rhythms."""

    def breather(index: int) -> SampleSource:
        rng = np.random.default_rng((seed, index))
        return in_memory(RATE_HZ, simulate_breather(rng, _BREATHER_S).samples)

    def rhythm(index: int, kind: str) -> SampleSource:
        return in_memory(RATE_HZ, _simulate_rhythm(np.random.default_rng((seed, index, 2)), kind))

    recordings = []
    for index in range(count):
        recordings.append(Recording(BREATHERS, str(index), str(index), partial(breather, index)))
        for other in (2 * index, 2 * index + 1):
            kind = _RHYTHMS[other % len(_RHYTHMS)]
            known = {"rhythm": (float(kind == "fibrillation"), float(kind == "premature"))}
            opener = partial(rhythm, other, kind)
            recordings.append(Recording("rhythms", str(other), str(other), opener, known=known))
    return recordings


def _simulate_rhythm(rng: np.random.Generator, kind: str) -> np.ndarray:
    """A beat that comes early has had less time to fill, and may give no pulse at all."""
    intervals_s, strengths = _beats(rng, kind)
    usual_s, empty_s = np.median(intervals_s), rng.uniform(0.1, 0.3)
    filling = np.clip((intervals_s - empty_s) / (max(usual_s, 0.5) - empty_s), 0.01, 1.5)
    scatter = np.exp(log_uniform(rng, 0.01, 0.12) * rng.standard_normal(len(filling)))
    heights = strengths * filling ** rng.uniform(0.3, 1.5) * scatter
    stretch = np.full(len(heights), min(1.2, (usual_s / 0.86) ** 0.6))
    time_s = np.arange(_RHYTHM_S * RATE_HZ) / RATE_HZ
    rhythm = Rhythm(np.cumsum(intervals_s) - _LEAD_S, heights, stretch, time_s, np.zeros(len(time_s)))
    pulse = blood_volume(rhythm, random_scenario(rng, 1).shape, time_s)

    disturbance = log_uniform(rng, 0.03, 1) * band_noise(rng, (len(time_s), 1), RATE_HZ, 0.05, 0.4)[:, 0]
    disturbance += log_uniform(rng, 0.003, 0.15) * rng.standard_normal(len(time_s))
    if rng.random() < 0.25:
        twitches = Gestures(0, _RHYTHM_S, 0.1, log_uniform(rng, 0.2, 3), log_uniform(rng, 0.05, 0.4))
        disturbance += make_motion(twitches, time_s, RATE_HZ, 1, rng).artefact[:, 0]
    samples = (pulse + pulse.std() * disturbance)[:, None]
    if rng.random() < 0.6:
        degrade(rng, samples, RATE_HZ, np.ones(len(samples), bool))
    return samples


def _beats(rng: np.random.Generator, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Each beat's interval from the one before, and its strength. There are more than enough."""
    count = 5 * _RHYTHM_S
    if kind == "fibrillation":
        mean_s, order = 60 / rng.uniform(55, 160), rng.uniform(2, 9)
        scatter = (rng.gamma(order, 1, count) - order) / np.sqrt(order)
        return np.maximum(mean_s * (1 + rng.uniform(0.11, 0.3) * scatter), 0.27), np.ones(count)
    mean_s = 60 / (rng.uniform(50, 120) if kind != "sinus" or rng.random() < 0.6 else rng.uniform(120, 210))
    sway = np.sin(np.arange(count) * mean_s * rng.uniform(0.6, 2.5)) + rng.normal(0, 0.4, count)
    intervals_s = mean_s * np.exp(log_uniform(rng, 0.004, 0.08) * min(1, mean_s**2) * sway)
    strengths = np.ones(count)
    if kind == "runs":
        is_racing = np.cumsum(rng.random(count) < rng.uniform(0.03, 0.15)) % 2 == 1
        intervals_s[is_racing] = rng.uniform(0.28, 0.46) * rng.normal(1, 0.02, is_racing.sum())
        strengths[is_racing] = rng.uniform(0.4, 1) * (1 + rng.uniform(0, 0.4) * sway[is_racing]).clip(0.1)
    elif kind == "premature":
        is_early = rng.random(count) < rng.uniform(0.08, 0.3)
        if rng.random() < 0.4:
            is_early = (np.arange(count) % rng.choice((2, 2, 3, 4)) == 0) & (rng.random(count) < 0.9)
        # A ventricular beat is weak and its pause makes up the time. An atrial one resets the node.
        is_ventricular = rng.random() < 0.5
        gained_s = is_early * mean_s * (rng.uniform(0.18, 0.45) + rng.normal(0, 0.03, count))
        intervals_s += np.roll(gained_s, 1) * (1 if is_ventricular else rng.uniform(0.1, 0.8)) - gained_s
        strengths[is_early] = rng.uniform(0.05, 0.9) if is_ventricular else 1
    return intervals_s, strengths
