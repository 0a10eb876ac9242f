"""Semi-synthetic recordings: one pulse in two colours at an imposed ratio, with artefact and sensor noise."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.calibration.labelled import Labelled
from edge_ppg.channels import ACCELERATION_CHANNELS, OPTICAL_CHANNELS
from edge_ppg.pipeline.oximetry.window import RED_IR
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate
from edge_ppg.simulation.noise import band_noise, drift, log_uniform
from edge_ppg.training.heart_rate.scenarios import random_scenario
from edge_ppg.training.spo2.material import (
    RATE_HZ,
    Material,
    People,
    Source,
    exercise_material,
    in_band,
    real_material,
)

TRAINING_PAIR_S = 24
SCORED_PAIR_S = 40
SCORED_PAIRS = 300

_SCORING_SEED = 2**32  # apart from any seed that a person would train with
_ALL_CHANNELS = (*RED_IR, "green", *ACCELERATION_CHANNELS)
_FADE_LENGTH = RATE_HZ // 4
_HEIGHT_TO_RMS = 3.2
_HARD_SHARE, _ABANDONED_SHARE = 0.25, 0.035
_HEAVY_SIZE = 2.0
_SIZES, _SIZE_SHARES = ((0.1, 0.5), (0.5, _HEAVY_SIZE), (_HEAVY_SIZE, 12)), (0.09, 0.55, 0.36)
_RIVAL_SHARES = {False: 0.3, True: 0.65}  # by whether the artefact is heavy


class Condition(StrEnum):
    """What disturbs a pair."""

    CLEAN = "clean"
    BURSTS = "bursts"
    STEADY = "steady motion"
    STEADY_WITH_ACCELEROMETER = "steady, with accelerometer"
    HEAVY = "heavy, with accelerometer"
    HARD = "hard, half with accelerometer"
    """Steady motion that also moves venous blood and the contact, at a ratio that the others never have."""


class Pair(NamedTuple):
    recording: Labelled
    still_ir: np.ndarray
    """What infrared would have been with no artefact, for each sample."""


def scoring_pair(
    material: Material, rng: np.random.Generator, condition: Condition, spo2_pct: np.ndarray
) -> Labelled:
    """Under one condition, for as many seconds as `spo2_pct` has values."""
    count = len(spo2_pct) * RATE_HZ
    envelope = np.zeros(count)
    if condition is Condition.BURSTS:
        envelope = _bursts(rng, count, longest_s=3)
    elif condition is Condition.HEAVY:
        envelope += log_uniform(rng, 3, 10)
    elif condition is not Condition.CLEAN:
        envelope += log_uniform(rng, 0.7, 1.4)
    is_felt = condition in (Condition.STEADY_WITH_ACCELEROMETER, Condition.HEAVY)
    is_hard = condition is Condition.HARD
    channels = RED_IR + ACCELERATION_CHANNELS * (is_felt or (is_hard and rng.random() < 0.5))
    return _pair(material, rng, spo2_pct, envelope, channels, hardship=float(is_hard)).recording


def scored_material(data: Path, condition: Condition) -> Material:
    """Only the hard condition has artefact from the exercise sets."""
    return _scored_material(data, condition is Condition.HARD)


@cache
def _scored_material(data: Path, has_exercise: bool) -> Material:
    material = real_material(data, People.SCORED)
    return material.joined(exercise_material(data, People.SCORED)) if has_exercise else material


def held_out_pairs(material: Material, condition: Condition, count: int = SCORED_PAIRS) -> Iterator[Labelled]:
    """The pairs that every figure is measured on. Each condition has the same courses of SpO2."""
    for index in range(count):
        rng = np.random.default_rng((_SCORING_SEED, index))
        yield scoring_pair(material, rng, condition, random_course_pct(rng, SCORED_PAIR_S))


def training_pairs(material: Material, seed: int, indices: Iterable[int]) -> Iterator[Pair]:
    """The pair that belongs to each index."""
    for index in indices:
        yield _training_pair(material, np.random.default_rng((seed, index)), TRAINING_PAIR_S, 0.3, 0.15)


def judging_pairs(material: Material, seed: int, indices: Iterable[int]) -> Iterator[Pair]:
    """The judge has a memory, so its pairs are longer, and more happens in them."""
    for index in indices:
        rng = np.random.default_rng((seed, index))
        pair = _training_pair(material, rng, SCORED_PAIR_S, 0.42, 0.2)
        if rng.random() < _ABANDONED_SHARE:
            _leave_under_lamp(pair.recording, rng)
        yield pair


def _leave_under_lamp(recording: Labelled, rng: np.random.Generator) -> None:
    """At the same level of light, so the pulse stage takes seconds to notice. No value is then right."""
    start_s = rng.integers(8, SCORED_PAIR_S - 8)
    colours = sum(name in OPTICAL_CHANNELS for name in recording.channels)
    light = recording.samples[round(start_s * recording.rate_hz) :, :colours]
    angle = 2 * np.pi * log_uniform(rng, 0.6, 3) * np.arange(len(light))[:, None] / recording.rate_hz
    flicker = np.tanh(log_uniform(rng, 0.1, 5) * np.sin(angle))
    flicker = flicker / flicker.std() + log_uniform(rng, 0.003, 0.3) * rng.standard_normal(light.shape)
    swings = log_uniform(rng, 3e-4, 0.03) * np.exp(log_uniform(rng, 0.003, 0.4) * rng.normal(size=colours))
    light[:] = light[0] * (1 + swings * flicker)
    recording.spo2_pct[start_s:] = rng.uniform(50, 100)


def _training_pair(
    material: Material, rng: np.random.Generator, duration_s: int, onset_share: float, simulated_share: float
) -> Pair:
    """Wider than the scored conditions, and sometimes with no pulse, so that doubt is learned too."""
    spo2_pct = random_course_pct(rng, duration_s)
    if rng.random() < 0.06:
        spo2_pct += rng.uniform(42, 70) - spo2_pct.mean() if rng.random() < 0.7 else 104 - spo2_pct.max()
    if rng.random() < 0.16:  # or the judge would learn to trust the past through a fall
        elapsed_s = np.arange(duration_s) - rng.uniform(0, duration_s)
        spo2_pct += np.clip(elapsed_s / log_uniform(rng, 1, 30), 0, 1) * (rng.uniform(70, 100) - spo2_pct)
    channels = RED_IR + ("green",) * (rng.random() < 0.3) + ACCELERATION_CHANNELS * (rng.random() < 0.5)
    start_s = rng.uniform(0, duration_s) if rng.random() < onset_share else -5.0
    end_s = rng.uniform(start_s + 5, duration_s + 5) if rng.random() < 0.15 else duration_s + 5.0
    size = log_uniform(rng, *_SIZES[rng.choice(len(_SIZES), p=_SIZE_SHARES)])
    if rng.random() < simulated_share:
        return _simulated_pair(rng, spo2_pct, channels, (start_s, end_s), size)

    time_s = np.arange(duration_s * RATE_HZ) / RATE_HZ
    envelope = np.zeros(len(time_s))
    if rng.random() < 0.8:
        envelope += size * np.clip(np.minimum(time_s - start_s, end_s - time_s) / rng.uniform(0.3, 3), 0, 1)
        envelope *= np.exp(rng.uniform(0, 0.4) * drift(rng, time_s, rng.uniform(1, 8))[:, 0])
    if rng.random() < (0.15 if envelope.any() else 0.7):
        envelope += _bursts(rng, len(time_s), longest_s=4.5)
    pulse_size = 0.0 if rng.random() < 0.02 else rng.choice((1.0, -1.0), p=(0.92, 0.08))
    noisiness = 1.0 if rng.random() < 0.8 else log_uniform(rng, 1, 10)
    hardship = rng.uniform(0, 1.3) * (rng.random() < _HARD_SHARE)
    rival = log_uniform(rng, 0.2, 3) * (rng.random() < _RIVAL_SHARES[size > _HEAVY_SIZE])
    return _pair(material, rng, spo2_pct, envelope, channels, pulse_size, noisiness, hardship, rival)


def _simulated_pair(
    rng: np.random.Generator,
    spo2_pct: np.ndarray,
    channels: tuple[str, ...],
    span_s: tuple[float, float],
    size: float,
) -> Pair:
    """The simulator's artefact has a size and phase of its own in each colour, and so no one ratio."""
    duration_s, seed = len(spo2_pct), int(rng.integers(2**32))
    wearer = random_scenario(rng, duration_s)
    still = Scenario(
        duration_s,
        rng.choice((25.0, 50.0)),
        channels,
        log_uniform(rng, 40, 185),
        wearer.variability,
        wearer.ectopic_fraction,
        wearer.fibrillation,
        spo2_pct=list(zip(np.arange(duration_s) + 0.5, spo2_pct, strict=True)),
        perfusion_pct=log_uniform(rng, 0.1, 5),
        shape=wearer.shape,
        wander_to_pulse=log_uniform(rng, 0.2, 2),
        noise_to_pulse=log_uniform(rng, 0.005, 0.15),
    )
    gait = Gait(*span_s, rng.uniform(42, 95), log_uniform(rng, 0.1, 1.5), size, log_uniform(rng, 0.06, 0.7))
    gestures = Gestures(*span_s, log_uniform(rng, 0.03, 0.6), 2 * size, *rng.uniform(0.2, 1, 2))
    band = simulate(replace(still, movements=[gait if rng.random() < 0.5 else gestures]), seed)
    recording = Labelled("", band.rate_hz, channels, band.samples, spo2_pct)
    return Pair(recording, simulate(still, seed).samples[:, channels.index("ir")])


def random_course_pct(rng: np.random.Generator, duration_s: int) -> np.ndarray:
    """Anywhere from 70 to 100%, and drifting."""
    wander = rng.uniform(0, 2) * drift(rng, np.arange(float(duration_s)), 20)[:, 0]
    return np.clip(rng.uniform(70, 100) + wander, 70, 100)


def _pair(
    material: Material,
    rng: np.random.Generator,
    spo2_pct: np.ndarray,
    envelope: np.ndarray,
    channels: tuple[str, ...],
    pulse_size: float = 1.0,
    noisiness: float = 1.0,
    hardship: float = 0.0,
    rival: float = 0.0,
) -> Pair:
    """`envelope` is the artefact's RMS over the infrared pulse's, sample by sample.

    `hardship` is 1 in the hard condition, and 0 in the others. `rival` is the size of a second pulse within
    the artefact and at its ratio: veins can pulse too, and a stride can look just like a beat.
    """
    count = len(envelope)
    time_s = np.arange(count) / RATE_HZ
    pulse = pulse_size * _pulse(material.pulses, rng, count)
    # The colours reach different depths, so their pulses are a few milliseconds apart.
    red_pulse = np.interp(time_s + rng.normal(0, 0.004), time_s, pulse)
    absorbed = np.array([np.repeat(MAXIM.ratio(spo2_pct), RATE_HZ) * red_pulse, pulse, 2 * pulse])

    wander = log_uniform(rng, 0.1, 2) * band_noise(rng, (count, 1), RATE_HZ, 0.05, 0.25, 4)[:, 0]
    absorbed += np.array([[log_uniform(rng, 0.6, 1.6)], [1], [1]]) * wander
    still = absorbed[1].copy()
    acceleration_g = 0.004 * rng.standard_normal((count, 3))
    if envelope.any():
        source = material.artefacts[rng.integers(len(material.artefacts))]
        first, second = _artefact(source, rng, count), _artefact(source, rng, count)
        if rival:
            beats = rng.choice((1, -1)) * rival * _pulse(material.pulses, rng, count, fastest=2.3)
            first[:, 0] = (first[:, 0] + beats) / np.hypot(1, rival)
        shared, apart = envelope * first[:, 0], envelope * second[:, 0]
        acceleration_g += np.minimum(envelope, 1)[:, None] * first[:, 1:]
        ratio = log_uniform(rng, 0.6, 1.6) * np.exp(rng.uniform(0, 0.15) * drift(rng, time_s, 4)[:, 0])
        if hardship:
            beyond = log_uniform(rng, 0.3, 0.6) if rng.random() < 0.5 else log_uniform(rng, 1.6, 2.4)
            ratio *= (beyond / ratio.mean()) ** min(hardship, 1)
            absorbed = _with_veins_and_contact(rng, absorbed, spo2_pct, hardship * shared)
        absorbed += [ratio * shared + rng.uniform(0, 0.2) * apart, shared, 0.8 * shared + 0.6 * apart]

    stride = rng.choice((1, 2, 4))
    depth = log_uniform(rng, 0.1, 5) / 100 / _HEIGHT_TO_RMS
    light = np.exp(-depth * absorbed[:, ::stride].T)
    light += noisiness * log_uniform(rng, 1e-5, 1e-4) * rng.standard_normal(light.shape)
    counts = np.rint(light * rng.uniform(5e4, 2.5e5, len(absorbed)))
    columns = dict(zip(_ALL_CHANNELS, np.hstack([counts, acceleration_g[::stride]]).T, strict=True))
    samples = np.transpose([columns[name] for name in channels])
    return Pair(Labelled("", RATE_HZ / stride, channels, samples, spo2_pct), np.exp(-depth * still[::stride]))


def _with_veins_and_contact(
    rng: np.random.Generator, absorbed: np.ndarray, spo2_pct: np.ndarray, motion: np.ndarray
) -> np.ndarray:
    """Venous blood follows the motion late, pressure scales the pulse, and the band slips now and then."""
    time_s = np.arange(len(motion)) / RATE_HZ
    kept = np.exp(-1 / (rng.uniform(0.1, 0.6) * RATE_HZ))
    venous = signal.lfilter([1 - kept], [1, -kept], motion)
    venous *= rng.uniform(0.2, 0.7) * in_band(motion).std() / (in_band(venous).std() + 1e-12)
    venous_ratio = MAXIM.ratio(spo2_pct.mean() - rng.uniform(15, 35))
    absorbed = absorbed * np.exp(rng.uniform(-0.3, 0.3) * np.tanh(motion))
    for at in rng.integers(len(motion), size=rng.poisson(time_s[-1] / 15)):
        slipped = np.clip((time_s - time_s[at]) / rng.uniform(0.1, 0.8), 0, 1) * np.tanh(motion[at])
        absorbed = absorbed * np.exp(0.3 * rng.normal() * slipped)
        absorbed += 6 * rng.normal(1, 0.3, (3, 1)) * slipped
    return absorbed + np.array([[venous_ratio], [1], [1]]) * venous


def _pulse(sources: list[Source], rng: np.random.Generator, count: int, fastest: float = 1.5) -> np.ndarray:
    """Played faster or slower, for more heart rates than people at rest have."""
    speed = min(log_uniform(rng, 0.7, fastest), (max(len(w) for s in sources for w in s) - 1) / count)
    long_enough = [[wave for wave in source if len(wave) > speed * count] for source in sources]
    source = long_enough[rng.choice(np.flatnonzero([len(waves) for waves in long_enough]))]
    wave = source[rng.integers(len(source))]
    start = rng.uniform(0, len(wave) - speed * count)
    played = np.interp(start + speed * np.arange(count), np.arange(len(wave)), wave)
    return _at_unit_size(played - played.mean())


def _artefact(source: Source, rng: np.random.Generator, count: int) -> np.ndarray:
    """Stretches faded into each other: light at unit size, then acceleration."""
    lengths = np.array([len(wave) for wave in source])
    joined, filled = np.zeros((count + 2 * _FADE_LENGTH, 4)), 0
    while filled < count + _FADE_LENGTH:
        wave = source[rng.choice(len(source), p=lengths / lengths.sum())]
        start = rng.integers(max(1, len(wave) - count))
        piece = wave[start : start + len(joined) - filled]
        piece = piece - np.linspace(piece[0], piece[-1], len(piece))
        piece[:, 0] = rng.choice((1, -1)) * _at_unit_size(piece[:, 0])
        joined[filled : filled + len(piece)] += piece * _faded(len(piece))[:, None]
        filled += len(piece) - _FADE_LENGTH
    joined[:, 0] = _at_unit_size(joined[:, 0])
    return joined[_FADE_LENGTH:-_FADE_LENGTH]


def _bursts(rng: np.random.Generator, count: int, longest_s: float) -> np.ndarray:
    """2 to 10 times the pulse, with 5 to 9 s between them, so that nearly every window holds one."""
    envelope = np.zeros(count)
    start = round(rng.uniform(0, 7) * RATE_HZ)
    while start < count:
        length = round(rng.uniform(1, longest_s) * RATE_HZ)
        envelope[start : start + length] = log_uniform(rng, 2, 10) * _faded(length)[: count - start]
        start += length + round(rng.uniform(5, 9) * RATE_HZ)
    return envelope


def _faded(length: int) -> np.ndarray:
    steps = np.arange(length)
    return np.minimum(1, np.minimum(steps, steps[::-1]) / _FADE_LENGTH)


def _at_unit_size(wave: np.ndarray) -> np.ndarray:
    return wave / (in_band(wave).std() + 1e-12)
