"""What happens to the simulated wearer and band."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Course = float | Sequence[tuple[float, float]]
"""A constant, or (time_s, value) points joined by straight lines and held beyond both ends."""


def course_at(course: Course, time_s: np.ndarray) -> np.ndarray:
    """The values of a course at the given times."""
    if not isinstance(course, Sequence):
        return np.full(len(time_s), float(course))
    return np.interp(time_s, *np.transpose(course))


@dataclass(frozen=True)
class PulseShape:
    """One beat at 70 bpm; faster beats are shorter. Heights are relative to the systolic wave."""

    rise_s: float = 0.16
    diastolic_delay_s: float = 0.27
    diastolic_height: float = 0.3
    diastolic_width_s: float = 0.09
    runoff_height: float = 0.4
    runoff_s: float = 0.35
    notch_depth: float = 0.0
    """A dip before the diastolic wave. A deep one takes the pulse below its own foot."""


@dataclass(frozen=True)
class Gait:
    """Rhythmic movement: walking, running, rowing. One stride is one swing of the arm, and two steps."""

    start_s: float
    end_s: float
    strides_per_min: Course = 82.0
    acceleration_g: float = 0.8
    artefact_to_pulse: float = 2.0
    irregularity: float = 0.15
    """How much the strides differ, from 0 (a machine) to about 1."""


@dataclass(frozen=True)
class Gestures:
    """Bursts of aperiodic movement, such as typing, talking with the hands or boxing."""

    start_s: float
    end_s: float
    acceleration_g: float = 0.2
    artefact_to_pulse: float = 2.0
    active_fraction: float = 0.4
    unseen_fraction: float = 0.5
    """The share of the artefact's power that the accelerometer does not explain."""


@dataclass(frozen=True)
class Scenario:
    """The defaults are a healthy adult at rest, wearing a good band."""

    duration_s: float = 60.0
    rate_hz: float = 100.0
    channels: tuple[str, ...] = ("green", "red", "ir", "acc_x", "acc_y", "acc_z")

    heart_rate_bpm: Course = 70.0
    variability: float = 0.03
    """Standard deviation of the interval over its mean at 70 bpm. It falls as the heart speeds up."""
    ectopic_fraction: float = 0.0
    fibrillation: bool = False
    ectopic_every: int = 0
    """2 makes every second beat premature, which is bigeminy, and 3 makes trigeminy."""
    pause_fraction: float = 0.0
    """The share of beats that fail to come."""
    breaths_per_min: Course = 15.0
    spo2_pct: Course = 97.0
    """The simulated band follows Maxim's published calibration curve."""
    perfusion_pct: Course = 1.0
    """Infrared pulse height over its DC level. Green is twice that."""
    shape: PulseShape = PulseShape()

    movements: Sequence[Gait | Gestures] = ()
    off_wrist_s: Sequence[tuple[float, float]] = ()
    wander_to_pulse: float = 1.0
    """Slow baseline movement. Like every `_to_pulse`, a ratio of RMS values."""
    noise_to_pulse: float = 0.03
