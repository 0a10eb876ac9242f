"""Turns a scenario into the counts that a reflectance band would send."""

from dataclasses import dataclass

import numpy as np

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.channels import ACCELERATION_CHANNELS, AMBIENT, OPTICAL_CHANNELS, check_layout
from edge_ppg.simulation.heart import blood_volume, make_rhythm, systolic_peaks_s, upstrokes_s
from edge_ppg.simulation.motion import Motion, make_motion
from edge_ppg.simulation.noise import band_noise, drift
from edge_ppg.simulation.scenario import Scenario, course_at

_DC_COUNTS = {"green": 120e3, "green2": 100e3, "green3": 140e3, "ppg": 100e3, "red": 180e3, "ir": 220e3}
_OFF_WRIST_LIGHT = 0.04  # of the level on the skin
_TAKING_OFF_S = 0.4


@dataclass(frozen=True)
class Simulation:
    """Samples and their ground truth. Optical channels are raw counts, so systole points down."""

    rate_hz: float
    channels: tuple[str, ...]
    samples: np.ndarray
    beats_s: np.ndarray
    """Systolic peaks, including those while the band is off."""
    spo2_pct: np.ndarray
    breaths_per_min: np.ndarray
    on_wrist: np.ndarray
    """Like the two above, one value per sample."""
    upstrokes_s: np.ndarray
    """When each beat rises fastest, from a little before the first sample to a little after the last."""

    def heart_rate_bpm(self, time_s: float | np.ndarray, window_s: float = 8.0) -> np.ndarray:
        """The true mean rate over the window that ends at `time_s`."""
        edges_s = np.clip([np.subtract(time_s, window_s), time_s], self.beats_s[0], self.beats_s[-1])
        beats_done = np.interp(edges_s, self.beats_s, np.arange(len(self.beats_s)))
        return 60 * (beats_done[1] - beats_done[0]) / np.maximum(edges_s[1] - edges_s[0], 1e-9)


def simulate(scenario: Scenario, seed: int | np.random.Generator = 0) -> Simulation:
    """Simulate a whole scenario. The same seed gives the same samples."""
    check_layout(scenario.rate_hz, scenario.channels)
    rng = np.random.default_rng(seed)
    time_s = np.arange(round(scenario.duration_s * scenario.rate_hz)) / scenario.rate_hz
    optical = [name for name in scenario.channels if name in OPTICAL_CHANNELS]
    shape = (len(time_s), len(optical))

    rhythm = make_rhythm(scenario, rng)
    volume = blood_volume(rhythm, scenario.shape, time_s)
    volume -= _local_mean(volume, round(3 * scenario.rate_hz))
    volume /= np.ptp(np.percentile(volume, [2, 98]))
    pulse_rms = volume.std()

    motion = _all_motion(scenario, time_s, len(optical), rng)
    breath = np.interp(time_s, rhythm.control_time_s, rhythm.breath)[:, None]
    wander = 0.4 * breath + 0.9 * band_noise(rng, (len(time_s), 1), scenario.rate_hz, 0.03, 0.13)
    spo2_pct = course_at(scenario.spo2_pct, time_s)
    perfusion = course_at(scenario.perfusion_pct, time_s)[:, None] / 100
    relative_pulse = {"ir": np.ones(len(time_s)), "red": MAXIM.ratio(spo2_pct)}
    pulse_size = perfusion * np.column_stack(
        [relative_pulse.get(name, np.full(len(time_s), 2.0)) for name in optical]
    )

    # Disturbances do not shrink when perfusion does, and do not follow the red/IR ratio.
    disturbance_size = (
        pulse_rms * perfusion.mean() * np.array([1.0 if name in relative_pulse else 2.0 for name in optical])
    )
    absorbed = pulse_size * volume[:, None] * np.exp(motion.log_pulse_gain)
    absorbed += disturbance_size * (motion.artefact + scenario.wander_to_pulse * wander)
    contact = _contact(scenario, time_s)[:, None]
    stray = _OFF_WRIST_LIGHT * np.exp(-disturbance_size * (motion.artefact + drift(rng, time_s, 2)))
    light = contact * np.exp(-absorbed) + (1 - contact) * stray
    light += disturbance_size * scenario.noise_to_pulse * rng.standard_normal(shape)

    gravity = rng.standard_normal(3)
    acceleration_g = gravity / np.linalg.norm(gravity) + motion.acceleration_g
    acceleration_g += rng.uniform(0.001, 0.008) * rng.standard_normal((len(time_s), 3))
    columns = {name: _DC_COUNTS[name] * light[:, index] for index, name in enumerate(optical)}
    columns |= dict(zip(ACCELERATION_CHANNELS, acceleration_g.T, strict=True))
    columns[AMBIENT] = np.zeros(len(time_s))  # a dark room

    peaks_s = systolic_peaks_s(rhythm, scenario.shape)
    return Simulation(
        rate_hz=scenario.rate_hz,
        channels=tuple(scenario.channels),
        samples=np.column_stack([columns[name] for name in scenario.channels]),
        beats_s=peaks_s[(peaks_s >= 0) & (peaks_s < scenario.duration_s)],
        spo2_pct=spo2_pct,
        breaths_per_min=course_at(scenario.breaths_per_min, time_s),
        on_wrist=contact[:, 0] > 0.5,
        upstrokes_s=upstrokes_s(rhythm, scenario.shape),
    )


def _all_motion(
    scenario: Scenario, time_s: np.ndarray, optical_count: int, rng: np.random.Generator
) -> Motion:
    total = Motion(*(np.zeros((len(time_s), columns)) for columns in (3, optical_count, optical_count)))
    for movement in scenario.movements:
        span = slice(*np.searchsorted(time_s, [movement.start_s, movement.end_s]))
        if span.stop - span.start > 1:
            motion = make_motion(movement, time_s[span], scenario.rate_hz, optical_count, rng)
            total.acceleration_g[span] += motion.acceleration_g
            total.artefact[span] += motion.artefact
            total.log_pulse_gain[span] += motion.log_pulse_gain
    return total


def _contact(scenario: Scenario, time_s: np.ndarray) -> np.ndarray:
    """1 on the skin and 0 off it."""
    contact = np.ones(len(time_s))
    for start_s, end_s in scenario.off_wrist_s:
        contact *= np.clip(0.5 - np.minimum(time_s - start_s, end_s - time_s) / _TAKING_OFF_S, 0, 1)
    return contact


def _local_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Three passes of a moving average: one alone would leave ripple at the pulse rate."""
    for _ in range(3):
        total = np.cumsum(np.pad(values, (width // 2 + 1, width - width // 2 - 1), mode="mean"))
        values = (total[width:] - total[:-width]) / width
    return values
