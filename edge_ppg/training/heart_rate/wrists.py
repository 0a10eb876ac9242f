"""Clips of known rate at real wrists, and pulses of known rate under real wrists' artefact."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage, signal
from tqdm import tqdm

from edge_ppg.channels import MIN_RATE_HZ
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import simulate
from edge_ppg.simulation.noise import drift, log_uniform
from edge_ppg.training.beats.clips import Sources, cut, marked_simulation, random_clip
from edge_ppg.training.beats.marks import Marked
from edge_ppg.training.beats.recordings import WATCH_SET, marked_sources
from edge_ppg.training.heart_rate.scenarios import random_scenario
from edge_ppg.training.heart_rate.sensor_faults import degrade
from edge_ppg.training.heart_rate.teacher import taught

TAUGHT = "stress-exercise, model-labelled"
_PULSE_SHARES = {TAUGHT: 0.7, WATCH_SET: 0.2, "wrist-exercise": 0.1}
_ARTEFACT_SHARES = {TAUGHT: 0.5, WATCH_SET: 0.2, "wrist-exercise": 0.3}
_SLOW_RATES_HZ = (MIN_RATE_HZ, 12.5, 16.0)
_HARMONICS = 3
_PULSE_MEMORY_S = 4


def rated_sources(data: Path, held_out: Collection[str], teacher: Bundle) -> Sources:
    """The marked sets, and once more the one that has no ECG, with the teacher's rates."""
    sources = marked_sources(data, held_out)
    wrists = (taught(wrist, teacher) for wrist in tqdm(sources["stress-exercise"], "labelling", unit="wrist"))
    return sources | {TAUGHT: [wrist for wrist in wrists if wrist.is_marked.any()]}


def rated_clip(rng: np.random.Generator, sources: Sources, duration_s: int) -> Marked:
    """Mostly in movement, often without the axes, and now and then from a slow sensor."""
    kind = rng.random()
    if kind < 0.14:
        clip = random_clip(rng, {name: each for name, each in sources.items() if name != TAUGHT}, duration_s)
    elif kind < 0.42 and sources:
        clip = cut(rng, _any_wrist(rng, sources, _PULSE_SHARES), duration_s)
        if rng.random() < 0.4:
            _add_artefact(rng, clip, sources)
    else:
        clip = _daily_life(rng, sources if kind < 0.66 else {}, duration_s)
    return _slowed(rng, clip) if rng.random() < 0.07 else clip


def _daily_life(rng: np.random.Generator, artefacts: Sources, duration_s: int) -> Marked:
    scenario = random_scenario(rng, duration_s)
    if artefacts:
        share = log_uniform(rng, 0.1, 0.7)
        milder = [replace(m, artefact_to_pulse=share * m.artefact_to_pulse) for m in scenario.movements]
        scenario = replace(scenario, movements=milder, off_wrist_s=())
    clip = marked_simulation(simulate(scenario, rng))
    if artefacts:
        _add_artefact(rng, clip, artefacts)
    if scenario.movements and clip.axes.size and rng.random() < 0.25:
        _rattle(rng, clip)
    has_pulse = np.ones(len(clip.samples), bool)
    if rng.random() < (0.3 if artefacts else 0.9):
        degrade(rng, clip.optical, clip.rate_hz, has_pulse)
    return (clip.without_axes() if rng.random() < 0.2 else clip).with_pulse_only(has_pulse)


def _any_wrist(rng: np.random.Generator, sources: Sources, shares: dict[str, float]) -> Marked:
    wrists: Sequence[Marked] = sources[str(rng.choice(list(shares), p=list(shares.values())))]
    lengths = np.array([len(wrist.is_marked) for wrist in wrists])
    return wrists[rng.choice(len(wrists), p=lengths / lengths.sum())]


def _add_artefact(rng: np.random.Generator, clip: Marked, sources: Sources) -> None:
    """The most disturbed of a few stretches of another wrist, less its pulse, with its acceleration."""
    count, time_s = len(clip.samples), np.arange(len(clip.samples)) / clip.rate_hz
    wrist = _any_wrist(rng, sources, _ARTEFACT_SHARES)
    if clip.axes.size and not wrist.axes.size:
        wrist = _any_wrist(rng, sources, {TAUGHT: 0.6, "wrist-exercise": 0.4})
    duration_s, tries = round(count / clip.rate_hz), 2 if wrist.axes.size else 6
    parts = [cut(rng, wrist, duration_s, axes_share=1, rate_hz=clip.rate_hz) for _ in range(tries)]
    part = max(parts, key=lambda each: _size(each.optical[:, 0], each.rate_hz))
    artefact = _without_pulse(part)
    envelope = np.exp(rng.uniform(0, 0.4) * drift(rng, time_s, 20)[:, 0])
    if rng.random() < 0.5:  # the movement starts or stops
        envelope *= np.clip(rng.choice((1, 1, -1)) * (time_s - rng.uniform(0, 0.8) * time_s[-1]) / 3, 0, 1)
    gain = log_uniform(rng, 0.4, 14) / (_size(artefact, clip.rate_hz) + 1e-9)
    for pulse in clip.optical.T:
        # Each LED sees the movement through other tissue.
        echo = rng.uniform(-0.5, 0.5) * np.roll(artefact, rng.integers(1, int(clip.rate_hz // 5)))
        pulse += gain * _size(pulse, clip.rate_hz) * envelope * (artefact + echo)
    if clip.axes.size:
        swing_g = _in_band(part.axes, clip.rate_hz) @ np.linalg.qr(rng.standard_normal((3, 3)))[0]
        clip.axes[:] += np.minimum(envelope, 1)[:, None] * swing_g


def _without_pulse(clip: Marked) -> np.ndarray:
    """Takes out what keeps step with its beats."""
    wave = _in_band(clip.optical[:, 0], clip.rate_hz)
    if len(clip.upstrokes_s) < 2:
        return wave
    beats = np.interp(np.arange(len(wave)) / clip.rate_hz, clip.upstrokes_s, np.arange(len(clip.upstrokes_s)))
    turning = np.exp(2j * np.pi * np.outer(np.arange(1, _HARMONICS + 1), beats))
    sizes = wave / turning
    for _ in range(2):
        sizes = ndimage.uniform_filter1d(sizes, round(_PULSE_MEMORY_S * clip.rate_hz))
    return wave - 2 * (sizes * turning).real.sum(axis=0)


def _rattle(rng: np.random.Generator, clip: Marked) -> None:
    """A loose band answers the arm unevenly, at harmonics of the stride that the axes hardly have."""
    swing_g = _in_band(clip.axes, clip.rate_hz) @ rng.standard_normal(3)
    strength_g = np.sqrt(ndimage.uniform_filter1d(swing_g**2, round(3 * clip.rate_hz)).clip(1e-9))
    answer = np.cos(rng.uniform(1, 3) * swing_g / strength_g + rng.uniform(0, 7))
    artefact = _in_band(answer, clip.rate_hz) * (strength_g > 0.05) * strength_g / strength_g.max()
    gain = log_uniform(rng, 1, 8)
    for pulse in clip.optical.T:
        pulse += gain * rng.uniform(0.6, 1.4) * _size(pulse, clip.rate_hz) * artefact


def _slowed(rng: np.random.Generator, clip: Marked) -> Marked:
    """Sampled with no filter, and sometimes brought back to its rate by an app, in lines or in steps."""
    rate_hz, time_s = float(rng.choice(_SLOW_RATES_HZ)), np.arange(len(clip.samples)) / clip.rate_hz
    slow_s = np.arange(round(len(time_s) * rate_hz / clip.rate_hz)) / rate_hz
    samples = np.column_stack([np.interp(slow_s, time_s, column) for column in clip.samples.T])
    if rng.random() < 0.6:
        return replace(clip, rate_hz=rate_hz, samples=samples)
    at_s = time_s if rng.random() < 0.6 else np.floor(time_s * rate_hz) / rate_hz
    return replace(clip, samples=np.column_stack([np.interp(at_s, slow_s, column) for column in samples.T]))


def _in_band(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    steps = np.nan_to_num(np.diff(samples, axis=0, prepend=samples[:1]))
    return signal.lfilter([1], [1, -np.exp(-2 * np.pi * 0.3 / rate_hz)], steps, axis=0)


def _size(wave: np.ndarray, rate_hz: float) -> float:
    return 1.5 * float(np.median(abs(_in_band(wave, rate_hz))))
