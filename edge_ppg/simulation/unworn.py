"""A band that nobody wears: under a lamp, on a machine, or just lying about."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, OPTICAL_CHANNELS
from edge_ppg.simulation.noise import band_noise, drift, log_uniform


class Place(StrEnum):
    """Where it has been left."""

    LAMP = "under a lamp"
    MACHINE = "on a machine"
    SHELF = "on a shelf"


def simulate_unworn(
    place: Place, duration_s: int, rate_hz: float, channels: Sequence[str], rng: np.random.Generator
) -> np.ndarray:
    """Counts and g, a column per channel. Every call draws another lamp, machine or room."""
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    optical = [name for name in channels if name in OPTICAL_CHANNELS]
    acceleration_g = rng.uniform(0.0005, 0.006) * rng.standard_normal((len(time_s), 3))
    # Mains flicker appears at its distance from the nearest multiple of the sample rate.
    hz = log_uniform(rng, 0.5, 3.7) if rng.random() < 0.7 else log_uniform(rng, 0.2, rate_hz / 2)
    wavering_hz = hz + log_uniform(rng, 1e-4, 0.02) * drift(rng, time_s, 30)[:, 0]
    angle = 2 * np.pi * (np.cumsum(wavering_hz) / rate_hz + rng.random())
    if place is Place.LAMP:
        wave = _flicker(rng, angle)
    elif place is Place.MACHINE:
        wave = np.cos(angle)
        # Overtones at any phase can mimic a paced heart, unless the axes or other colours give them away.
        if len(channels) > 1 and rng.random() < 0.5:
            wave += rng.uniform(0, 0.5) * np.cos(rng.choice((2, 3)) * angle + rng.uniform(0, 7))
        lagged = np.interp(time_s - rng.uniform(0, 1 / hz), time_s, wave)
        acceleration_g += log_uniform(rng, 0.006, 0.3) * np.outer(lagged, _direction(rng))
    else:
        high_hz = log_uniform(rng, 0.05, 6)
        wave = band_noise(rng, (len(time_s), 1), rate_hz, 0.01, high_hz, rng.uniform(1, 2.5))[:, 0]

    levels = log_uniform(rng, 2e3, 2e5) * np.exp(0.5 * rng.standard_normal(len(optical)))
    # Stray light adds the same counts to every colour, and shaking changes each by the same share.
    swings = levels if rng.random() < 0.6 else np.full(len(optical), levels.min())
    swings = (
        swings
        * log_uniform(rng, 1e-3, 0.3)
        * np.exp(log_uniform(rng, 1e-3, 0.04) * rng.standard_normal(len(optical)))
    )
    noise = log_uniform(rng, 2e-3, 5 if place is Place.SHELF else 0.6) * rng.standard_normal(
        (len(time_s), len(optical))
    )
    wander = log_uniform(rng, 1e-3, 1) * drift(rng, time_s, log_uniform(rng, 5, 60))
    light = np.rint(levels + swings * (wave[:, None] + noise + wander))
    columns = dict(
        zip(
            [*optical, *ACCELERATION_CHANNELS], [*light.T, *(acceleration_g + _direction(rng)).T], strict=True
        )
    )
    return np.column_stack([columns[name] for name in channels])


def _flicker(rng: np.random.Generator, angle: np.ndarray) -> np.ndarray:
    """A filament or a smoothed LED, a rectified one, or a dimmed one."""
    if (kind := rng.random()) < 0.45:
        return np.cos(angle) + rng.choice((0, 0.3)) * rng.uniform(-1, 1) * np.cos(2 * angle)
    if kind < 0.75:
        return 2 * abs(np.cos(angle / 2))
    return np.tanh(log_uniform(rng, 2.5, 40) * (np.cos(angle) + rng.uniform(-0.7, 0.7)))


def _direction(rng: np.random.Generator) -> np.ndarray:
    vector = rng.standard_normal(3)
    return vector / np.linalg.norm(vector)
