"""Simulated people whose breathing is as uneven, and as well hidden, as real people's.

The main simulator breathes in one fixed way. Here every route from lung to pulse has its own depth and lag,
and competes with slow vascular waves. The pulse shape, the motion and the sensor faults are the shared ones.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.simulation import Gait, Gestures, Scenario, simulate
from edge_ppg.simulation.heart import Rhythm, blood_volume
from edge_ppg.simulation.motion import make_motion
from edge_ppg.simulation.noise import band_noise, drift, log_uniform
from edge_ppg.training.heart_rate.scenarios import random_scenario
from edge_ppg.training.heart_rate.sensor_faults import degrade

RATE_HZ = 50
_LEAD_S = 15
_CONTROL_RATE_HZ = 10


class Breather(NamedTuple):
    """One channel at `RATE_HZ`, and the end of each breath in."""

    samples: np.ndarray
    breaths_s: np.ndarray


def simulate_breather(rng: np.random.Generator, duration_s: int, *, is_unruly: bool = False) -> Breather:
    """From a young heart that follows each breath to a paced or fibrillating one on a ventilator.

    An unruly one speeds up, slows down, leaves the range, holds their breath or walks.
    """
    control_s = np.arange(-_LEAD_S, duration_s + _LEAD_S, 1 / _CONTROL_RATE_HZ)
    breaths_s, lung, breath_hz = _breathe(rng, control_s, is_unruly=is_unruly)
    is_healthy = rng.random() < 0.55
    # Some pulses show no breathing, and some are a signal generator's: neither may give a confident rate.
    shows_breathing, liveliness = (1.0, 1.0) if rng.random() < 0.94 else (0.0, rng.choice([0.0, 1.0]))

    def breathing(low: float, high: float, corner_hz: float) -> np.ndarray:
        """Slow breaths move the circulation more than fast ones."""
        moved = shows_breathing * lung / np.hypot(1, breath_hz / corner_hz)
        lagged = np.interp(control_s - rng.uniform(0, 2), control_s, moved + rng.normal(0, 0.12) * moved**2)
        return (
            log_uniform(rng, low, high)
            * lagged
            * np.exp(rng.uniform(0, 0.4) * drift(rng, control_s, 15)[:, 0])
        )

    def noise(low_hz: float, high_hz: float, order: float) -> np.ndarray:
        return band_noise(rng, (len(control_s), 1), _CONTROL_RATE_HZ, low_hz, high_hz, order)[:, 0]

    mayer_hz = rng.uniform(0.07, 0.115)
    mayer = noise(0.85 * mayer_hz, 1.1 * mayer_hz, 4) * log_uniform(rng, 0.2, 1.2)

    def vascular(low: float, high: float) -> np.ndarray:
        size = liveliness * log_uniform(rng, low, high)
        lagged = np.interp(control_s - rng.uniform(0, 4), control_s, mayer)
        return size * (lagged + noise(0.01, rng.uniform(0.03, 0.09), rng.uniform(1, 2.5)))

    least_bpm = (rng.uniform(65, 120) if is_unruly else 110) * breath_hz.mean()
    mean_bpm = max(rng.uniform(45, 95) if rng.random() < 0.7 else rng.uniform(80, 160), least_bpm)
    if is_healthy:
        tone = log_uniform(rng, 0.4, 1.6) * min(1.2, (70 / mean_bpm) ** 2)
        log_rate = tone * (breathing(0.015, 0.1, 0.18) + vascular(0.015, 0.05))
    else:
        log_rate = breathing(0.0007, 0.02, 0.4) + vascular(0.001, 0.02)
    beats_done = np.cumsum(mean_bpm / 60 * np.exp(log_rate)) / _CONTROL_RATE_HZ
    beat_number = _beat_numbers(rng, beats_done[-1])
    onset_s = np.interp(beat_number, beats_done, control_s)
    onset_s += liveliness * log_uniform(rng, 0.0005, 0.008) * rng.standard_normal(len(onset_s))

    def per_beat(course: np.ndarray, low: float, high: float) -> np.ndarray:
        scatter = liveliness * log_uniform(rng, low, high) * rng.standard_normal(len(onset_s))
        return np.exp(np.interp(onset_s, control_s, course) + scatter)

    vasomotion = (0.03, 0.2) if is_healthy else (0.005, 0.08)
    filling = np.clip(np.diff(onset_s, prepend=-np.inf) * mean_bpm / 60, 0.3, 1.3) ** rng.uniform(0.2, 1.2)
    height = filling * per_beat(breathing(0.01, 0.18, 0.35) + vascular(*vasomotion), 0.004, 0.04)
    stretch = min(1.2, (70 / mean_bpm) ** 0.6) * per_beat(
        breathing(0.002, 0.04, 0.4) + vascular(0.003, 0.03), 0.002, 0.02
    )

    time_s = np.arange(duration_s * RATE_HZ) / RATE_HZ
    rhythm = Rhythm(onset_s, height, stretch, control_s, lung)
    pulse = blood_volume(rhythm, random_scenario(rng, 1).shape, time_s)
    baseline = rng.choice([-1, 1]) * breathing(0.03, 1.0, 0.3) + vascular(*(12 * size for size in vasomotion))
    disturbance = np.interp(time_s, control_s, baseline)
    disturbance += log_uniform(rng, 0.001, 0.12) * rng.standard_normal(len(time_s))
    if rng.random() < 0.3:
        twitches = Gestures(0, duration_s, 0.1, log_uniform(rng, 0.3, 5), log_uniform(rng, 0.02, 0.3))
        disturbance += make_motion(twitches, time_s, RATE_HZ, 1, rng).artefact[:, 0]
    if is_unruly and rng.random() < 0.15:
        gait = Gait(
            -_LEAD_S, np.inf, log_uniform(rng, 20, 98), 1, log_uniform(rng, 0.1, 1.2), rng.uniform(0.05, 0.4)
        )
        disturbance += make_motion(gait, time_s, RATE_HZ, 1, rng).artefact[:, 0]
    samples = (rng.choice([-1, 1]) * (pulse + pulse.std() * disturbance))[:, None]
    if rng.random() < 0.35:
        degrade(rng, samples, RATE_HZ, np.ones(len(samples), bool))
    return Breather(samples, breaths_s)


def plain_breather(rng: np.random.Generator, duration_s: int, per_min: float | None = None) -> Breather:
    """The main simulator's way of breathing: by default at any rate, or not at all."""
    if per_min is None:
        per_min = log_uniform(rng, 2.5, 68) if rng.random() < 0.9 else 0.0
    scenario = Scenario(
        duration_s,
        RATE_HZ,
        ("ppg",),
        heart_rate_bpm=max(rng.uniform(50, 110), 1.1 * per_min),
        variability=log_uniform(rng, 0.01, 0.08),
        breaths_per_min=per_min,
        shape=random_scenario(rng, 1).shape,
        wander_to_pulse=log_uniform(rng, 0.2, 3),
    )
    return Breather(simulate(scenario, rng).samples, 60 / (per_min + 1e-3) * np.arange(-1, 2 * duration_s))


def _breathe(
    rng: np.random.Generator, time_s: np.ndarray, *, is_unruly: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ends of the breaths in; lung volume of about unit variance; the rate at each time."""

    def habit() -> tuple[float, float]:
        per_min = log_uniform(rng, 4.5, 48) if rng.random() < 0.5 else np.clip(rng.normal(16, 4.5), 6, 30)
        is_paced = rng.random() < 0.35
        return 60 / per_min, rng.uniform(0.01, 0.06) if is_paced else rng.uniform(0.06, 0.28)

    (period_s, unevenness), wander = habit(), 0.0
    change_s = rng.uniform(0, 3 * time_s[-1])
    pace = _pace(rng, time_s, 60 / period_s) if is_unruly else np.ones(len(time_s))
    ends_s = [time_s[0] - rng.uniform(0, period_s)]
    while ends_s[-1] < time_s[-1]:
        if ends_s[-1] > change_s:
            (period_s, unevenness), change_s = habit(), np.inf
        wander = 0.85 * wander + 0.35 * rng.standard_normal()
        pause = rng.uniform(1.4, 2.5) if rng.random() < 0.15 * unevenness else 1.0
        paced_s = period_s / np.interp(ends_s[-1], time_s, pace)
        ends_s.append(
            ends_s[-1] + pause * paced_s * np.exp(unevenness * (wander + 0.7 * rng.standard_normal()))
        )
    lengths_s = np.diff(ends_s)
    part = np.interp(time_s, ends_s, np.arange(len(ends_s))) % 1
    fullness = 0.5 + 0.5 * np.cos(2 * np.pi * np.interp(part, [0, rng.uniform(0.45, 0.7), 1], [0, 0.5, 1]))
    depths = np.exp(1.5 * unevenness * rng.standard_normal(len(ends_s)))
    lung = 2.8 * fullness ** rng.uniform(1, 1.8) * np.interp(time_s, ends_s, depths)
    breaths_s = np.array(ends_s)
    if is_unruly and rng.random() < 0.22:
        start_s = rng.uniform(-60, time_s[-1] - 40)
        is_held = (breaths_s > start_s) & (breaths_s < start_s + rng.uniform(20, 160))
        lung += (rng.uniform(0, 2.8) - lung) * np.interp(time_s, breaths_s, is_held | np.roll(is_held, -1))
        breaths_s = breaths_s[~is_held]
    return breaths_s, lung - lung.mean(), np.interp(time_s, ends_s[1:], 1 / lengths_s)


def _pace(rng: np.random.Generator, time_s: np.ndarray, usual_per_min: float) -> np.ndarray:
    """The rate over the usual one: steady at an extreme, or moving between rates at once or by degrees."""
    if rng.random() < 0.2:
        per_min = rng.uniform(2.5, 5.5) if rng.random() < 0.45 else rng.uniform(42, 68)
        return np.full(len(time_s), per_min / usual_per_min)
    spans_s = np.column_stack(
        [rng.uniform(5, 90, 4), np.where(rng.random(4) < 0.5, 1, rng.uniform(20, 120, 4))]
    )
    rates_per_min = np.append(usual_per_min, [log_uniform(rng, 6, 38) for _ in spans_s]).repeat(2)[1:-1]
    return np.interp(time_s, time_s[0] + spans_s.ravel().cumsum(), rates_per_min) / usual_per_min


def _beat_numbers(rng: np.random.Generator, count: float) -> np.ndarray:
    """Whole numbers for a sinus rhythm, and others for fibrillation or premature beats."""
    kind, numbers = rng.random(), np.arange(1.0, count - 1)
    if kind < 0.06:
        numbers = np.cumsum(rng.uniform(0.6, 1.4, len(numbers)))
    elif kind < 0.2:
        numbers -= (rng.random(len(numbers)) < log_uniform(rng, 0.01, 0.2)) * rng.uniform(0.2, 0.4)
    elif kind < 0.28:  # a repeating pattern modulates the beats just as breathing does
        numbers[:: rng.choice((2, 2, 3, 4))] -= rng.uniform(0.2, 0.4)
    return numbers[numbers < count]
