"""When the simulated heart beats, and the blood volume that follows."""

from dataclasses import dataclass

import numpy as np

from edge_ppg.simulation.noise import band_noise, drift
from edge_ppg.simulation.scenario import PulseShape, Scenario, course_at

_LEAD_S = 6.0  # beats before time zero, so that a recording starts in mid-rhythm
_CONTROL_RATE_HZ = 10.0
_SHAPE_INTERVAL_S = 60 / 70
_SHAPE_TIME_S = np.linspace(0, 2.5, 1001)


@dataclass(frozen=True)
class Rhythm:
    """Per beat: its onset, its height, and its length relative to the shape at 70 bpm."""

    onset_s: np.ndarray
    height: np.ndarray
    stretch: np.ndarray
    control_time_s: np.ndarray
    breath: np.ndarray
    """Lung volume at `control_time_s`, with unit variance."""


def make_rhythm(scenario: Scenario, rng: np.random.Generator) -> Rhythm:
    """Beat onsets from a sinus node that breathing and slower reflexes modulate."""
    time_s = np.arange(-_LEAD_S, scenario.duration_s + _LEAD_S, 1 / _CONTROL_RATE_HZ)
    breaths_hz = course_at(scenario.breaths_per_min, time_s) / 60 * np.exp(0.05 * drift(rng, time_s, 6)[:, 0])
    breath = np.sqrt(2) * np.sin(2 * np.pi * (np.cumsum(breaths_hz) / _CONTROL_RATE_HZ + rng.random()))
    reflexes = band_noise(rng, (len(time_s), 1), _CONTROL_RATE_HZ, 0.02, 0.1)[:, 0]
    mean_bpm = course_at(scenario.heart_rate_bpm, time_s)
    depth = scenario.variability * np.minimum(1.0, (70 / mean_bpm) ** 2)
    beats_done = np.cumsum(mean_bpm / 60 * np.exp(depth * (0.6 * breath + 0.8 * reflexes))) / _CONTROL_RATE_HZ

    beat_number = np.arange(rng.random() + beats_done[0], beats_done[-1])
    if scenario.fibrillation:
        steps = 0.55 + rng.gamma(4.0, 0.45 / 4, 2 * len(beat_number))
        beat_number = beats_done[0] + np.cumsum(steps)
        beat_number = beat_number[beat_number < beats_done[-1]]
    else:
        early = rng.random(len(beat_number)) < scenario.ectopic_fraction
        early[1:] &= ~early[:-1]
        beat_number -= early * rng.uniform(0.2, 0.4, len(early))
        if scenario.ectopic_every:
            beat_number[:: scenario.ectopic_every] -= (
                rng.uniform(0.2, 0.4) * ~early[:: scenario.ectopic_every]
            )
        if scenario.pause_fraction:
            beat_number = beat_number[rng.random(len(early)) >= scenario.pause_fraction]
    onset_s = np.interp(beat_number, beats_done, time_s)

    filling = np.clip(np.diff(beat_number, prepend=beat_number[0] - 1), 0.3, 1.25)
    height = filling * np.exp(
        0.05 * np.interp(onset_s, time_s, breath) + 0.02 * rng.standard_normal(len(onset_s))
    )
    stretch = np.minimum(1.2, (60 / np.interp(onset_s, time_s, mean_bpm) / _SHAPE_INTERVAL_S) ** 0.6)
    return Rhythm(onset_s, height, stretch, time_s, breath)


def blood_volume(rhythm: Rhythm, shape: PulseShape, time_s: np.ndarray) -> np.ndarray:
    """The upright pulse wave: at each time, the current beat plus the tails of those before it."""
    single_beat = _single_beat(shape)
    current = np.searchsorted(rhythm.onset_s, time_s, side="right") - 1
    volume = np.zeros(np.shape(time_s))
    for beats_back in range(4):
        beat = np.maximum(current - beats_back, 0)
        age_s = (time_s - rhythm.onset_s[beat]) / rhythm.stretch[beat]
        volume += rhythm.height[beat] * np.interp(age_s, _SHAPE_TIME_S, single_beat, right=0)
    return volume


def systolic_peaks_s(rhythm: Rhythm, shape: PulseShape) -> np.ndarray:
    """The time of each beat's first maximum, the tails of earlier beats included."""
    near_s = rhythm.onset_s[:, None] + rhythm.stretch[:, None] * shape.rise_s * np.linspace(0.7, 1.6, 61)
    return near_s[np.arange(len(near_s)), blood_volume(rhythm, shape, near_s).argmax(axis=1)]


def upstrokes_s(rhythm: Rhythm, shape: PulseShape) -> np.ndarray:
    """The time at which each beat rises fastest."""
    steepest = np.diff(_single_beat(shape))[shape.rise_s > _SHAPE_TIME_S[1:]].argmax()
    return rhythm.onset_s + rhythm.stretch * _SHAPE_TIME_S[steepest]


def _single_beat(shape: PulseShape) -> np.ndarray:
    rise = _SHAPE_TIME_S / shape.rise_s
    systolic = (rise * np.exp(1 - rise)) ** 4
    after_peak_s = _SHAPE_TIME_S - shape.rise_s
    opened = 1 - np.exp(-2 * rise**3)
    diastolic = np.exp(-0.5 * ((after_peak_s - shape.diastolic_delay_s) / shape.diastolic_width_s) ** 2)
    runoff = np.exp(-after_peak_s / shape.runoff_s) * np.clip(2 - _SHAPE_TIME_S, 0, 1)  # over by 2 s
    wave = systolic + opened * shape.runoff_height * runoff
    notch = np.exp(-0.5 * ((after_peak_s / shape.diastolic_delay_s - 0.62) / 0.17) ** 2)
    return wave / wave.max() + opened * (shape.diastolic_height * diastolic - shape.notch_depth * notch)
