"""Arm movement as the accelerometer feels it and as it disturbs each optical channel."""

from dataclasses import dataclass

import numpy as np

from edge_ppg.simulation.noise import band_noise, drift
from edge_ppg.simulation.scenario import Gait, Gestures, course_at

_RAMP_S = 1.5
_HARMONIC_SIZES = np.array([0.8, 1.0, 0.3, 0.25, 0.08, 0.08])  # of the stride; the second is the step


@dataclass(frozen=True)
class Motion:
    """One row per sample."""

    acceleration_g: np.ndarray
    artefact: np.ndarray
    """Added to each optical channel, in units of the pulse's RMS."""
    log_pulse_gain: np.ndarray
    """Changing contact pressure also scales the pulse itself."""


def make_motion(
    movement: Gait | Gestures,
    time_s: np.ndarray,
    rate_hz: float,
    optical_count: int,
    rng: np.random.Generator,
) -> Motion:
    """One movement at `time_s`, which lies within it, eased in and out."""
    if isinstance(movement, Gait):
        acceleration, artefact, envelope = _gait(movement, time_s, rate_hz, optical_count, rng)
    else:
        acceleration, artefact, envelope = _gestures(movement, time_s, rate_hz, optical_count, rng)
    edge_s = np.minimum(time_s - movement.start_s, movement.end_s - time_s)
    envelope = envelope * np.clip(edge_s / _RAMP_S, 0, 1)[:, None]
    acceleration = envelope * acceleration / _rms(acceleration)
    artefact = envelope * artefact / _rms(artefact) * np.exp(0.25 * rng.standard_normal(optical_count))
    modulation = rng.uniform(0, 0.3) * min(1.0, movement.artefact_to_pulse)
    return Motion(
        acceleration_g=movement.acceleration_g / np.sqrt(3) * acceleration,
        artefact=movement.artefact_to_pulse * artefact,
        log_pulse_gain=modulation * np.tanh(artefact),
    )


def _gait(
    gait: Gait, time_s: np.ndarray, rate_hz: float, optical_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Harmonics of the stride, with a size and phase of their own in each axis and channel."""
    wobble = drift(rng, time_s, 1.5)[:, 0] + drift(rng, time_s, 8)[:, 0]
    stride_hz = course_at(gait.strides_per_min, time_s) / 60 * np.exp(0.06 * gait.irregularity * wobble)
    count = len(_HARMONIC_SIZES)
    harmonics = np.cumprod(
        np.exp(2j * np.pi * np.cumsum(stride_hz) / rate_hz)[:, None].repeat(count, 1), axis=1
    )

    def unsteadiness(depth: float, period_s: float) -> np.ndarray:
        return 1 + depth * drift(rng, time_s, period_s, 2 * count).view(complex)

    def coupling(columns: int) -> np.ndarray:
        return rng.standard_normal((count, 2 * columns)).view(complex)

    swing = harmonics * _HARMONIC_SIZES * np.exp(0.5 * rng.standard_normal(count))
    swing *= unsteadiness(0.5 * gait.irregularity, rng.uniform(1, 4))
    acceleration = (swing @ coupling(3)).real
    acceleration += (
        _rms(acceleration) * 0.4 * gait.irregularity * band_noise(rng, acceleration.shape, rate_hz, 0.3, 4)
    )

    # Tissue is a low-pass filter, and its coupling to the sensor shifts as the band slides.
    in_tissue = (
        swing * np.exp(0.4 * rng.standard_normal(count)) / np.arange(1, count + 1) ** rng.uniform(0, 1.2)
    )
    in_tissue *= unsteadiness(rng.uniform(0.05, 0.5), np.exp(rng.uniform(1, 3.4)))
    artefact = (in_tissue @ (coupling(1) + rng.uniform(0.1, 1) * coupling(optical_count))).real
    return acceleration, artefact, np.exp(0.15 * drift(rng, time_s, 10))


def _gestures(
    gestures: Gestures, time_s: np.ndarray, rate_hz: float, optical_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Band-limited noise in bursts. The light sees a filtered mix of the axes, and more besides."""
    count = len(time_s)
    high_hz = np.exp(rng.uniform(np.log(0.5), np.log(3.5)))
    low_hz = high_hz * rng.uniform(0.1, 0.8)
    acceleration = band_noise(rng, (count, 3), rate_hz, low_hz, high_hz, rng.uniform(1.2, 3))
    acceleration *= np.exp(0.4 * rng.standard_normal(3))

    seen = np.zeros((count, optical_count))
    spread = rng.uniform(0.1, 1)
    for lag_s in rng.uniform(0, 0.3, 3):
        mix = rng.standard_normal((3, 1)) + spread * rng.standard_normal((3, optical_count))
        seen += np.roll(acceleration, round(lag_s * rate_hz), axis=0) @ mix
    unseen = band_noise(
        rng, (count, optical_count + 1), rate_hz, 0.2, rng.uniform(0.4, 2.2), rng.uniform(1, 2.5)
    )
    unseen = unseen[:, :1] + spread * unseen[:, 1:]
    share = gestures.unseen_fraction
    artefact = np.sqrt(1 - share) * seen / _rms(seen) + np.sqrt(share) * unseen / _rms(unseen)

    activity = drift(rng, time_s, np.exp(rng.uniform(np.log(0.6), np.log(6))))
    threshold = (
        np.quantile(activity, 1 - gestures.active_fraction) if gestures.active_fraction < 1 else -np.inf
    )
    envelope = 0.5 + 0.5 * np.tanh(3 * (activity - threshold))
    return acceleration, artefact, envelope * np.exp(0.35 * drift(rng, time_s, 1.5))


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
