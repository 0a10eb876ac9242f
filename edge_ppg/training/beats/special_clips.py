"""Clips that only the judge learns from, because it alone sees what sets them apart."""

from dataclasses import replace

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.simulation import simulate
from edge_ppg.simulation.noise import log_uniform
from edge_ppg.simulation.unworn import Place, simulate_unworn
from edge_ppg.training.beats.clips import marked_simulation, odd_heart
from edge_ppg.training.beats.marks import MASK_RATE_HZ, Marked
from edge_ppg.training.heart_rate.scenarios import random_scenario

_COLOURS = (("green",), ("green",), ("red", "ir"), ("green", "red", "ir"))
_RATES_HZ = (25.0, 30.0, 50.0, 64.0, 100.0, 128.0)


def unworn_clip(rng: np.random.Generator, duration_s: int) -> Marked:
    """No wearer, so no rate is right."""
    rate_hz, place = float(rng.choice(_RATES_HZ)), list(Place)[rng.choice(3, p=(0.5, 0.3, 0.2))]
    channels = _COLOURS[rng.integers(len(_COLOURS))] + ACCELERATION_CHANNELS * (rng.random() < 0.5)
    samples, mask = (
        simulate_unworn(place, duration_s, rate_hz, channels, rng),
        np.ones(duration_s * MASK_RATE_HZ, bool),
    )
    return Marked(rate_hz, channels, samples, 1.0, np.zeros(0), np.zeros(0), mask, ~mask)


def tone_clip(rng: np.random.Generator, duration_s: int) -> Marked:
    """A sine that a user has generated to try the monitor, and that no lamp could give.

    It has no noise, or no level beneath it, or colours that swing as blood makes them.
    """
    rate_hz, period_s = float(rng.choice(_RATES_HZ)), 60 / log_uniform(rng, 35, 200)
    channels, time_s = _COLOURS[rng.integers(len(_COLOURS))], np.arange(duration_s * rate_hz) / rate_hz
    depths = (
        log_uniform(rng, 0.003, 0.1)
        * np.array([rng.uniform(1, 2), rng.uniform(0.4, 0.85), 1])[-len(channels) :]
    )
    levels = log_uniform(rng, 1, 1e5) * np.exp(0.3 * rng.standard_normal(len(channels)))
    is_centred = len(channels) == 1 and rng.random() < 0.3
    noise = log_uniform(rng, 1e-4, 0.2) * ((is_centred or len(channels) > 1) and rng.random() < 0.7)
    wave = np.sin(2 * np.pi * time_s / period_s)[:, None] + noise * rng.standard_normal(
        (len(time_s), len(channels))
    )
    beats_s, mask = (
        np.arange(-period_s, duration_s + period_s, period_s),
        np.ones(duration_s * MASK_RATE_HZ, bool),
    )
    return Marked(
        rate_hz, channels, levels * (1 - is_centred + depths * wave), 0.0, beats_s, beats_s, mask, mask
    )


def coloured_clip(rng: np.random.Generator, duration_s: int) -> Marked:
    """A band with several colours."""
    colours = [("red", "ir"), ("green", "red", "ir")][rng.integers(2)]
    scenario = random_scenario(rng, duration_s)
    axes = [name for name in scenario.channels if name in ACCELERATION_CHANNELS]
    # Near 80%, a pulse is the same share of red and of infrared, as a lamp's flicker is.
    spo2_pct = rng.uniform(76, 84) if rng.random() < 0.4 else 100 - log_uniform(rng, 1, 30)
    scenario = replace(scenario, channels=(*colours, *axes), spo2_pct=spo2_pct)
    if rng.random() < 0.5:
        scenario = replace(scenario, movements=(), noise_to_pulse=log_uniform(rng, 0.003, 0.3))
    clip = marked_simulation(simulate(scenario, rng))
    clip.optical[:] *= np.exp(0.4 * rng.standard_normal(len(colours)))
    return clip


def extreme_clip(rng: np.random.Generator, duration_s: int) -> Marked:
    """A clean heart at either end of the range, or one that pauses, which `random_clip` seldom gives."""
    scenario = odd_heart(rng, random_scenario(rng, duration_s))
    low_bpm, high_bpm, pauses = [(18, 36, 0.0), (200, 320, 0.0), (45, 120, 0.08)][rng.integers(3)]
    plain = replace(scenario, fibrillation=False, ectopic_every=0, ectopic_fraction=0.0)
    scenario = replace(plain, heart_rate_bpm=rng.uniform(low_bpm, high_bpm), pause_fraction=pauses)
    return marked_simulation(simulate(scenario, rng))


def faint_clip(rng: np.random.Generator, duration_s: int) -> Marked:
    """A resting pulse in so much sensor noise that only its spectrum shows it, as a poor camera gives."""
    scenario = replace(
        random_scenario(rng, duration_s),
        rate_hz=float(rng.choice((25, 30, 50))),
        channels=("green", "red")[: rng.integers(1, 3)],
        heart_rate_bpm=log_uniform(rng, 42, 110),
        noise_to_pulse=log_uniform(rng, 0.5, 3),
        movements=(),
    )
    return marked_simulation(simulate(scenario, rng))
