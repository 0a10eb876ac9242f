"""Semi-synthetic recordings: one pulse in two colours at an imposed ratio, with artefact and sensor noise."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

import numpy as np

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.calibration.labelled import Labelled
from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.pipeline.oximetry.window import RED_IR
from edge_ppg.simulation.noise import band_noise, drift
from edge_ppg.training.heart_rate.scenarios import log_uniform
from edge_ppg.training.spo2.material import RATE_HZ, Material, Source, in_band

TRAINING_PAIR_S = 24
SCORED_PAIRS = 300

_SCORED_PAIR_S = 40
_SCORING_SEED = 2**32  # apart from any seed that a person would train with
_ALL_CHANNELS = (*RED_IR, "green", *ACCELERATION_CHANNELS)
_FADE_LENGTH = RATE_HZ // 4
_HEIGHT_TO_RMS = 3.2


class Condition(StrEnum):
    """What disturbs a pair."""

    CLEAN = "clean"
    BURSTS = "bursts"
    STEADY = "steady motion"
    STEADY_WITH_ACCELEROMETER = "steady, with accelerometer"
    HEAVY = "heavy, with accelerometer"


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
    return _pair(material, rng, spo2_pct, envelope, RED_IR + ACCELERATION_CHANNELS * is_felt)


def held_out_pairs(material: Material, condition: Condition, count: int = SCORED_PAIRS) -> Iterator[Labelled]:
    """The pairs that every figure is measured on. Each condition has the same courses of SpO2."""
    for index in range(count):
        rng = np.random.default_rng((_SCORING_SEED, index))
        yield scoring_pair(material, rng, condition, random_course_pct(rng, _SCORED_PAIR_S))


def training_pairs(material: Material, seed: int, indices: Iterable[int]) -> Iterator[Labelled]:
    """The pair that belongs to each index."""
    return (
        _training_pair(material, np.random.default_rng((seed, index)), TRAINING_PAIR_S) for index in indices
    )


def _training_pair(material: Material, rng: np.random.Generator, duration_s: int) -> Labelled:
    """Wider than the scored conditions, and sometimes with no pulse, so that doubt is learned too."""
    time_s = np.arange(duration_s * RATE_HZ) / RATE_HZ
    envelope = np.zeros(len(time_s))
    if rng.random() < 0.62:
        envelope += log_uniform(rng, 0.5, 2) if rng.random() < 0.55 else log_uniform(rng, 0.1, 15)
        envelope *= np.exp(rng.uniform(0, 0.4) * drift(rng, time_s, rng.uniform(1, 8))[:, 0])
    if rng.random() < (0.2 if envelope.any() else 0.7):
        envelope += _bursts(rng, len(time_s), longest_s=4.5)
    spo2_pct = random_course_pct(rng, duration_s)
    if rng.random() < 0.08:
        spo2_pct += rng.uniform(42, 70) - spo2_pct.mean() if rng.random() < 0.7 else 104 - spo2_pct.max()
    if rng.random() < 0.06:
        spo2_pct[rng.integers(duration_s) :] = rng.uniform(70, 100)
    pulse_size = 0.0 if rng.random() < 0.02 else rng.choice((1.0, -1.0), p=(0.9, 0.1))
    noisiness = 1.0 if rng.random() < 0.8 else log_uniform(rng, 1, 10)
    channels = RED_IR + ("green",) * (rng.random() < 0.3) + ACCELERATION_CHANNELS * (rng.random() < 0.4)
    return _pair(material, rng, spo2_pct, envelope, channels, pulse_size, noisiness)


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
) -> Labelled:
    """`envelope` is the artefact's RMS over the infrared pulse's, sample by sample."""
    count = len(envelope)
    time_s = np.arange(count) / RATE_HZ
    pulse = pulse_size * _pulse(material.pulses, rng, count)
    # The colours reach different depths, so their pulses are a few milliseconds apart.
    red_pulse = np.interp(time_s + rng.normal(0, 0.004), time_s, pulse)
    absorbed = np.array([np.repeat(MAXIM.ratio(spo2_pct), RATE_HZ) * red_pulse, pulse, 2 * pulse])

    wander = log_uniform(rng, 0.1, 2) * band_noise(rng, (count, 1), RATE_HZ, 0.05, 0.25, 4)[:, 0]
    absorbed += np.array([[log_uniform(rng, 0.6, 1.6)], [1], [1]]) * wander
    acceleration_g = 0.004 * rng.standard_normal((count, 3))
    if envelope.any():
        source = material.artefacts[rng.integers(len(material.artefacts))]
        first, second = _artefact(source, rng, count), _artefact(source, rng, count)
        shared, apart = envelope * first[:, 0], envelope * second[:, 0]
        acceleration_g += np.minimum(envelope, 1)[:, None] * first[:, 1:]
        ratio = log_uniform(rng, 0.6, 1.6) * np.exp(rng.uniform(0, 0.15) * drift(rng, time_s, 4)[:, 0])
        absorbed += [ratio * shared + rng.uniform(0, 0.2) * apart, shared, 0.8 * shared + 0.6 * apart]

    stride = rng.choice((1, 2, 4))
    light = np.exp(-log_uniform(rng, 0.1, 5) / 100 / _HEIGHT_TO_RMS * absorbed[:, ::stride].T)
    light += noisiness * log_uniform(rng, 1e-5, 1e-4) * rng.standard_normal(light.shape)
    counts = np.rint(light * rng.uniform(5e4, 2.5e5, len(absorbed)))
    columns = dict(zip(_ALL_CHANNELS, np.hstack([counts, acceleration_g[::stride]]).T, strict=True))
    return Labelled("", RATE_HZ / stride, channels, np.transpose([columns[c] for c in channels]), spo2_pct)


def _pulse(sources: list[Source], rng: np.random.Generator, count: int) -> np.ndarray:
    """Played faster or slower, for more heart rates than people at rest have."""
    speed = log_uniform(rng, 0.7, 1.5)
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
