"""Random scenarios that span what a wearer might do."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, GREEN_CHANNELS
from edge_ppg.simulation import Gait, Gestures, PulseShape, Scenario
from edge_ppg.simulation.noise import drift, log_uniform
from edge_ppg.simulation.scenario import course_at

# Per activity: its share of the time, and the range of the heart's reserve that it uses.
_ACTIVITIES = {
    "rest": (0.17, (0.0, 0.15)),
    "hands": (0.20, (0.0, 0.3)),
    "arms": (0.13, (0.1, 0.85)),
    "walk": (0.20, (0.15, 0.6)),
    "run": (0.24, (0.5, 1.0)),
    "other": (0.06, (0.05, 0.9)),
}
# Per rhythmic activity: the ranges of strides a minute and of acceleration in g.
_GAITS = {"walk": ((42, 68), (0.08, 0.6)), "run": ((66, 98), (0.5, 2.2)), "other": ((22, 130), (0.05, 1.5))}


def random_scenario(rng: np.random.Generator, duration_s: int) -> Scenario:
    """Mostly someone up and about, sometimes someone lying still."""
    scenario = _daily_life(rng, duration_s)
    return _lying_still(rng, scenario) if rng.random() < 0.2 else scenario


def _lying_still(rng: np.random.Generator, scenario: Scenario) -> Scenario:
    """A clean pulse that can be as steady as a clock. Without these, steadiness is taken for a gait."""
    time_s = np.arange(scenario.duration_s + 1.0)
    mean_bpm = log_uniform(rng, 42, 130) if rng.random() < 0.75 else rng.uniform(30, 220)
    heart_rate_bpm = mean_bpm * np.exp(log_uniform(rng, 0.0005, 0.02) * drift(rng, time_s, 20)[:, 0])
    return replace(
        scenario,
        channels=scenario.channels if rng.random() < 0.25 else ("green",),
        heart_rate_bpm=list(zip(time_s, heart_rate_bpm, strict=True)),
        variability=log_uniform(rng, 0.001, 0.03),
        fibrillation=rng.random() < 0.12 and 45 < mean_bpm < 170,
        breaths_per_min=rng.uniform(8, 28),
        perfusion_pct=0.4,
        shape=_random_shape(rng, sharp_share=0.6),
        movements=_movements(rng, "rest", 0, scenario.duration_s, 1.0, heart_rate_bpm),
        wander_to_pulse=log_uniform(rng, 0.02, 2),
        noise_to_pulse=log_uniform(rng, 0.001, 0.1),
    )


def _daily_life(rng: np.random.Generator, duration_s: int) -> Scenario:
    """A wearer, a band and up to three activities."""
    edges_s = [
        -5.0,
        *np.sort(rng.uniform(0, duration_s, rng.choice(3, p=(0.25, 0.5, 0.25)))),
        duration_s + 5.0,
    ]
    activities = rng.choice(
        list(_ACTIVITIES), len(edges_s) - 1, p=[share for share, _ in _ACTIVITIES.values()]
    )
    has_accelerometer = rng.random() < 0.72
    is_unusual = rng.random() < 0.14
    if (is_unusual and rng.random() < 0.75) or (not has_accelerometer and rng.random() < 0.6):
        activities = rng.choice(["rest", "hands"], len(activities))

    time_s = np.arange(duration_s + 1.0)
    heart_rate_bpm = (
        _unusual_rate(rng, time_s) if is_unusual else _exercise_rate(rng, time_s, edges_s, activities)
    )
    # Movement looks like a very slow pulse far more often than it hides one.
    is_very_slow = heart_rate_bpm.min() < 40
    looseness = 0.1 if is_very_slow else log_uniform(rng, 0.4, 2.5)
    movements = [
        movement
        for activity, (start_s, end_s) in zip(activities, pairwise(edges_s), strict=True)
        for movement in _movements(rng, activity, start_s - 1, end_s + 1, looseness, heart_rate_bpm)
    ]
    off_s = rng.uniform(-20, duration_s)
    knots_s = np.linspace(0, duration_s, rng.integers(3, 30))
    perfusion_pct = 0.4 * np.exp(rng.uniform(0.05, 0.4) * rng.standard_normal(len(knots_s)))
    greens = GREEN_CHANNELS[: rng.choice((1, 2, 3), p=(0.5, 0.25, 0.25))]
    if not has_accelerometer:
        # A gait locked to the heart is then the same signal as a plain pulse at half the rate.
        movements = [move for move in movements if not _mimics_half_rate(move, heart_rate_bpm)]
    return Scenario(
        duration_s=duration_s,
        rate_hz=rng.choice((25, 50, 100), p=(0.45, 0.4, 0.15)),
        channels=(*greens, *(ACCELERATION_CHANNELS if has_accelerometer else ())),
        heart_rate_bpm=list(zip(time_s, heart_rate_bpm, strict=True)),
        variability=log_uniform(rng, 0.015, 0.1) if rng.random() < 0.9 else rng.uniform(0, 0.015),
        ectopic_fraction=log_uniform(rng, 0.01, 0.4) if rng.random() < 0.1 else 0.0,
        fibrillation=rng.random() < (0.25 if is_unusual else 0.02) and 50 < heart_rate_bpm.mean() < 170,
        breaths_per_min=float(np.clip(rng.uniform(0.1, 0.3) * heart_rate_bpm.mean(), 6, 55)),
        perfusion_pct=list(zip(knots_s, perfusion_pct, strict=True)),
        shape=_random_shape(rng, sharp_share=0.25),
        movements=movements,
        off_wrist_s=[(off_s, off_s + rng.uniform(5, 60))] if rng.random() < 0.08 else (),
        wander_to_pulse=log_uniform(rng, 0.2, 3 if is_very_slow else 15),
        noise_to_pulse=log_uniform(rng, 0.005, 0.5) if rng.random() < 0.9 else rng.uniform(0.5, 2),
    )


def _mimics_half_rate(movement: Gait | Gestures, rate_bpm: np.ndarray) -> bool:
    if not isinstance(movement, Gait):
        return False
    time_s = np.arange(len(rate_bpm))
    is_locked = np.abs(2 * course_at(movement.strides_per_min, time_s) - rate_bpm) < 8
    return bool(np.sum(is_locked & (time_s > movement.start_s) & (time_s < movement.end_s)) > 20)


def _exercise_rate(
    rng: np.random.Generator, time_s: np.ndarray, edges_s: list[float], activities: np.ndarray
) -> np.ndarray:
    """The rate approaches each activity's demand with a lag, from wherever an earlier one left it."""
    rest_bpm, peak_bpm = rng.uniform(48, 92), rng.uniform(160, 205)
    demands_bpm = [
        rest_bpm + rng.uniform(*_ACTIVITIES[name][1]) * (peak_bpm - rest_bpm) for name in activities
    ]
    rate_bpm = demands_bpm[0] if rng.random() < 0.55 else rng.uniform(rest_bpm, peak_bpm - 10)
    rising_s, falling_s = rng.uniform(12, 55), rng.uniform(25, 90)
    course_bpm = np.empty(len(time_s))
    for second, stage in enumerate(np.searchsorted(edges_s, time_s) - 1):
        shortfall_bpm = demands_bpm[stage] - rate_bpm
        rate_bpm += np.clip(shortfall_bpm / (rising_s if shortfall_bpm > 0 else falling_s), -1.5, 2.5)
        course_bpm[second] = rate_bpm
    restlessness_bpm = log_uniform(rng, 0.7, 6) * np.clip((190 - course_bpm) / 100, 0.2, 1)
    unrest = drift(rng, time_s, rng.uniform(6, 20))[:, 0]
    if rng.random() < 0.3:  # a surge, as on standing up
        unrest += rng.uniform(2, 6) * np.exp(-0.5 * ((time_s - rng.choice(time_s)) / rng.uniform(4, 12)) ** 2)
    return np.clip(course_bpm + restlessness_bpm * unrest, 40, 215)


def _unusual_rate(rng: np.random.Generator, time_s: np.ndarray) -> np.ndarray:
    """Any rate, whatever the activity, a little past the top of the range too. Some switch at once."""

    def any_bpm() -> float:
        return rng.uniform(30, 265) if rng.random() < 0.6 else log_uniform(rng, 30, 130)

    course_bpm = np.full(len(time_s), any_bpm())
    if rng.random() < 0.3:
        course_bpm[rng.integers(len(time_s)) :] = any_bpm()
    return course_bpm * np.exp(log_uniform(rng, 0.002, 0.05) * drift(rng, time_s, 20)[:, 0])


def _movements(
    rng: np.random.Generator,
    activity: str,
    start_s: float,
    end_s: float,
    looseness: float,
    rate_bpm: np.ndarray,
) -> list[Gait | Gestures]:
    def gestures(size_g: float, artefact: float, active_fraction: float) -> Gestures:
        return Gestures(start_s, end_s, size_g, artefact * looseness, active_fraction, rng.uniform(0.15, 1))

    if activity == "rest":
        twitches = gestures(log_uniform(rng, 0.01, 0.3), log_uniform(rng, 0.3, 10), rng.uniform(0.02, 0.12))
        return [twitches] if rng.random() < 0.5 else []
    if activity == "hands":
        return [gestures(log_uniform(rng, 0.02, 0.4), log_uniform(rng, 0.6, 6), rng.uniform(0.15, 1.15))]

    if activity == "arms":
        size_g = log_uniform(rng, 0.2, 2.0)
        movements: list[Gait | Gestures] = [gestures(size_g, log_uniform(rng, 0.7, 4), rng.uniform(0.4, 1.3))]
        while (start_s := start_s + rng.uniform(0, 20)) < end_s:
            stop_s = min(end_s, start_s + rng.uniform(6, 40))
            artefact = looseness * log_uniform(rng, 0.7, 6)
            movements.append(
                Gait(start_s, stop_s, log_uniform(rng, 25, 140), size_g, artefact, rng.uniform(0.3, 1.5))
            )
            start_s = stop_s
        return movements

    cadences, sizes_g = _GAITS[activity]
    cadence = rng.uniform(*cadences)
    locked = rate_bpm[int(np.clip((start_s + end_s) / 2, 0, len(rate_bpm) - 1))] / 2 + rng.normal(0, 2)
    if rng.random() < 0.25 and cadences[0] < locked < cadences[1]:
        cadence = locked
    gait = Gait(
        start_s,
        end_s,
        strides_per_min=[(start_s, cadence), (end_s, cadence + rng.normal(0, 2))],
        acceleration_g=log_uniform(rng, *sizes_g),
        artefact_to_pulse=looseness * log_uniform(rng, 0.5, 7),
        irregularity=log_uniform(rng, 0.04, 0.5),
    )
    jolts = gestures(
        gait.acceleration_g * rng.uniform(0.1, 0.8), log_uniform(rng, 1, 6), rng.uniform(0.03, 0.3)
    )
    rubbing = replace(gestures(0.02, log_uniform(rng, 0.12, 1.6), 1.0), unseen_fraction=1.0)
    return [gait, rubbing, jolts] if rng.random() < 0.5 else [gait, rubbing]


def _random_shape(rng: np.random.Generator, sharp_share: float) -> PulseShape:
    """From a finger's sharp, notched wave to a wrist's rounded one."""
    if rng.random() < sharp_share:
        return PulseShape(
            rise_s=rng.uniform(0.08, 0.24),
            diastolic_delay_s=rng.uniform(0.2, 0.38),
            diastolic_height=max(0, rng.uniform(-0.3, 0.85)),
            diastolic_width_s=rng.uniform(0.05, 0.12),
            runoff_height=log_uniform(rng, 0.03, 3),
            runoff_s=log_uniform(rng, 0.15, 1.0),
        )
    return PulseShape(
        rise_s=rng.uniform(0.15, 0.36),
        diastolic_delay_s=rng.uniform(0.15, 0.32),
        diastolic_height=rng.uniform(0, 0.5),
        diastolic_width_s=rng.uniform(0.08, 0.18),
        runoff_height=rng.uniform(0.2, 1.2),
        runoff_s=rng.uniform(0.25, 0.7),
    )
