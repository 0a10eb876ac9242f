"""A simulated cohort whose biomarkers go stale at known rates.

Five hidden traits each move one aspect of the pulse, and each changes over the days in its own way. A strong
biomarker is a trait itself. A weak one is mostly something else, which the pulse does not show.
"""

import json
import math
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from edge_ppg.simulation.scenario import Gestures, PulseShape, Scenario
from edge_ppg.simulation.simulator import simulate
from edge_ppg.training.biomarker.settings import SimulatedSize
from edge_ppg.training.biomarker.writing import FIRST_DAY, Participant, write_cohort

RATE_HZ = 25
TRUTH = "truth.json"


class Trait(NamedTuple):
    """Its correlation with itself after t days is exp(-rate_per_day * t), whether it jumps or drifts."""

    rate_per_day: float
    jumps: bool


TRAITS = {
    "fast_jump": Trait(0.25, True),
    "fast_drift": Trait(0.25, False),
    "slow_jump": Trait(0.05, True),
    "slow_drift": Trait(0.05, False),
    "steady": Trait(0.0, False),
}
SHARES = {"strong": 1.0, "weak": 0.25}
"""Of a biomarker's variance, the part that is its trait."""
AGE_ONLY = "age_only"
"""It follows age, which shows in the pulse, and so it must not be deployable even if it beats chance."""

_WEAR_DAYS = 60
_PERSONAL, _DAILY = 0.3, 0.2  # the rest of an aspect, beside its trait's spread of 1
_MOVING_SHARE = 0.05


def write_simulated_cohort(folder: Path, size: SimulatedSize, seed: int) -> None:
    """The same seed gives the same files. Over five seeds in a row, each trait moves each aspect once."""
    people = (participant(number, size, seed) for number in range(size.people))
    write_cohort(folder, tqdm(people, "simulating", size.people, unit="person", disable=None, leave=False))
    truth = {
        f"{strength}_{name}": trait._asdict() | {"share_in_pulse": share}
        for strength, share in SHARES.items()
        for name, trait in TRAITS.items()
    }
    (folder / TRUTH).write_text(json.dumps(truth, indent=1) + "\n")


def participant(number: int, size: SimulatedSize, seed: int) -> Participant:
    """The same for the same seed, whatever the number of people."""
    rng = np.random.default_rng([seed, number])
    age_years, sex = int(rng.integers(25, 86)), str(rng.choice(["F", "M"]))
    ageing = (age_years - 55) / 17.6
    days = np.append(
        rng.uniform(0, _WEAR_DAYS, size.recordings), _WEAR_DAYS / 2
    )  # the last is the blood draw
    traits = np.array([_course(trait, days, rng) for trait in TRAITS.values()])

    values = {AGE_ONLY: 0.9 * ageing + 0.44 * rng.standard_normal()}
    for name, course in zip(TRAITS, traits, strict=True):
        for strength, share in SHARES.items():
            unseen = rng.standard_normal()
            values[f"{strength}_{name}"] = math.sqrt(share) * course[-1] + math.sqrt(1 - share) * unseen
    aspects = np.roll(traits[:, :-1], seed, axis=0)
    aspects += _PERSONAL * rng.standard_normal((len(aspects), 1)) + _DAILY * rng.standard_normal(
        aspects.shape
    )

    start = FIRST_DAY + timedelta(days=int(rng.integers(200)))
    times = [start + timedelta(seconds=round(day * 86400)) for day in days.tolist()]
    return Participant(
        f"S{number + 1:03}",
        age_years,
        sex,
        [(times[-1], name, round(100 + 10 * float(value), 1)) for name, value in values.items()],
        "green",
        RATE_HZ,
        zip(times[:-1], _recordings(aspects.T, ageing, size.recording_s, rng), strict=True),
    )


def _course(trait: Trait, days: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Standard normal values at `days`: redrawn at random moments, or an Ornstein-Uhlenbeck process."""
    course, order = rng.standard_normal(len(days)), np.argsort(days)
    for before, now in pairwise(order):
        kept = math.exp(-trait.rate_per_day * (days[now] - days[before]))
        if trait.jumps:
            kept = float(rng.random() < kept)
        course[now] = kept * course[before] + math.sqrt(1 - kept**2) * course[now]
    return course


def _recordings(
    aspects: np.ndarray, ageing: float, duration_s: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """People also differ in lasting ways that say nothing of any trait, yet can be mistaken for one."""
    width, runoff, breathing, perfusion, noise, wander = rng.standard_normal(6).clip(-2.5, 2.5).tolist()
    for rise, reflection, delay, rate, variability in aspects.clip(-3, 3).tolist():
        shape = PulseShape(
            rise_s=0.16 * math.exp(0.1 * rise),
            diastolic_delay_s=0.27 * math.exp(0.1 * delay),
            diastolic_height=0.27 + 0.08 * reflection,
            diastolic_width_s=0.09 * math.exp(0.15 * width),
            runoff_height=0.4 * math.exp(0.2 * ageing),
            runoff_s=0.35 * math.exp(0.15 * runoff),
        )
        scenario = Scenario(
            duration_s,
            RATE_HZ,
            ("green",),
            heart_rate_bpm=70 * math.exp(0.1 * rate),
            variability=0.03 * math.exp(0.45 * variability),
            breaths_per_min=15 * math.exp(0.15 * breathing),
            perfusion_pct=math.exp(0.4 * perfusion),
            shape=shape,
            movements=[Gestures(0, duration_s)] if rng.random() < _MOVING_SHARE else [],
            wander_to_pulse=0.7 * math.exp(0.3 * wander),
            noise_to_pulse=0.03 * math.exp(0.3 * noise),
        )
        yield simulate(scenario, rng).samples[:, 0]
