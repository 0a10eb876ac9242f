"""Random short recordings with known beats: simulated, real, and real artefact mixed into either."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage, signal

from edge_ppg.channels import ACCELERATION_CHANNELS, GREEN_CHANNELS
from edge_ppg.simulation import Gait, Gestures, PulseShape, Scenario, Simulation, simulate
from edge_ppg.simulation.motion import make_motion
from edge_ppg.simulation.noise import band_noise, drift, log_uniform
from edge_ppg.training.beats.impostors import impostor, interference
from edge_ppg.training.beats.marks import MASK_RATE_HZ, Marked
from edge_ppg.training.heart_rate.scenarios import random_scenario
from edge_ppg.training.heart_rate.sensor_faults import degrade

Sources = Mapping[str, Sequence[Marked]]

_SHARES = {"challenge-2015": 0.27, "galaxyppg-aligned": 0.16, "wrist-exercise": 0.06, "stress-exercise": 0.1}
_OWN_SHARE = 0.5
_SLOWEST_CUT_HZ = 20
_ARTEFACT_SOURCE = "stress-exercise"
_LEAST_ARTEFACT = 2.5  # times the size of its own wearer's pulse, which is in it too


def random_clip(rng: np.random.Generator, sources: Sources, duration_s: int) -> Marked:
    """About half are simulated, and all are if there are no sources."""
    shares = [_SHARES.get(name, _OWN_SHARE) for name in sources]
    choice = int(np.searchsorted(np.cumsum(shares), rng.random()))
    if choice < len(shares):
        recordings = list(sources.values())[choice]
        lengths = np.array([len(recording.is_marked) for recording in recordings])
        clip = cut(rng, recordings[rng.choice(len(recordings), p=lengths / lengths.sum())], duration_s)
        is_degraded = rng.random() < 0.25
        if rng.random() < 0.35:
            _disturb(rng, clip)
    else:
        clip, is_degraded = _simulated(rng, duration_s), rng.random() < 0.6
    if _ARTEFACT_SOURCE in sources and rng.random() < 0.12:
        _add_real_artefact(rng, clip, sources[_ARTEFACT_SOURCE])

    optical = clip.optical
    has_pulse = np.ones(len(optical), bool)
    if np.isfinite(optical).all():
        if rng.random() < 0.06:
            interference(rng, optical, clip.rate_hz)
        if rng.random() < 0.05:
            if rng.random() < 0.4:
                return _generated(rng, clip.rate_hz, duration_s, is_sine=True)
            impostor(rng, optical, clip.rate_hz, has_pulse)
        elif is_degraded:
            degrade(rng, optical, clip.rate_hz, has_pulse)
    if rng.random() < 0.06:  # a radio that loses a packet now and then
        for start in rng.integers(len(optical), size=rng.integers(2, 12)):
            clip.samples[start : start + round(rng.uniform(0.05, 0.4) * clip.rate_hz)] = np.nan
    return clip.with_pulse_only(has_pulse)


def _simulated(rng: np.random.Generator, duration_s: int) -> Marked:
    scenario = random_scenario(rng, duration_s)
    if rng.random() < 0.07:
        return _generated(rng, scenario.rate_hz, duration_s)
    return marked_simulation(simulate(odd_heart(rng, scenario) if rng.random() < 0.45 else scenario, rng))


def marked_simulation(band: Simulation) -> Marked:
    """Its truth as marks."""
    at = np.arange(0, len(band.samples), band.rate_hz / MASK_RATE_HZ).astype(int)
    masks = np.ones(len(at), bool), band.on_wrist[at]
    return Marked(band.rate_hz, band.channels, band.samples, -1.0, band.upstrokes_s, band.upstrokes_s, *masks)


def odd_heart(rng: np.random.Generator, scenario: Scenario) -> Scenario:
    """A fairly clean pulse of any rate, rhythm and shape."""

    def any_bpm() -> float:
        return log_uniform(rng, 18, 330) if rng.random() < 0.5 else rng.uniform(45, 120)

    bpm, change_s, rhythm = any_bpm(), rng.uniform(0, scenario.duration_s), rng.random()
    later_bpm = any_bpm() if rng.random() < 0.2 else bpm * rng.uniform(0.9, 1.1)
    is_middling = min(bpm, later_bpm) > 40 and max(bpm, later_bpm) < 165
    shape = PulseShape(
        rise_s=rng.uniform(0.09, 0.3),
        diastolic_delay_s=rng.uniform(0.2, 0.4),
        diastolic_height=max(0, rng.uniform(-0.2, 0.8)),
        diastolic_width_s=rng.uniform(0.05, 0.14),
        runoff_height=log_uniform(rng, 0.03, 2),
        runoff_s=log_uniform(rng, 0.15, 1.0),
        notch_depth=max(0, rng.uniform(-0.6, 0.6)),
    )
    return replace(
        scenario,
        heart_rate_bpm=[(change_s, bpm), (change_s + log_uniform(rng, 0.2, 30), later_bpm)],
        variability=log_uniform(rng, 0.001, 0.1),
        fibrillation=is_middling and rhythm < 0.15,
        ectopic_every=int(rng.choice((2, 2, 3, 4))) if is_middling and 0.15 < rhythm < 0.35 else 0,
        ectopic_fraction=log_uniform(rng, 0.02, 0.4) if is_middling and 0.35 < rhythm < 0.5 else 0.0,
        pause_fraction=log_uniform(rng, 0.02, 0.2) if is_middling and 0.5 < rhythm < 0.58 else 0.0,
        breaths_per_min=rng.uniform(6, min(30, max(7, bpm / 3))),
        shape=shape if rng.random() < 0.7 else scenario.shape,
        movements=(),
        wander_to_pulse=log_uniform(rng, 0.02, 6),
        noise_to_pulse=log_uniform(rng, 0.001, 0.15),
    )


def _generated(rng: np.random.Generator, rate_hz: float, duration_s: int, *, is_sine: bool = False) -> Marked:
    """What people feed a monitor to try it: a sine, or two bumps a beat, as steady as a clock."""
    period_s = 60 / log_uniform(rng, 25, 290)
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    first_s, width = rng.uniform(0, period_s), rng.uniform(0.045, 0.1)
    phase = ((time_s - first_s) / period_s + 0.25) % 1 - 0.25
    later = (phase - rng.uniform(0.24, 0.38)) / (width * rng.uniform(1.05, 1.7))
    pulse = np.exp(-0.5 * (phase / width) ** 2) + rng.uniform(0.15, 0.85) * np.exp(-0.5 * later**2)
    if is_sine:
        pulse, width = np.cos(2 * np.pi * phase), 0.25
    pulse += log_uniform(rng, 1e-5, 0.05) * rng.standard_normal(len(pulse))
    upstrokes_s = np.arange(first_s - (1 + width) * period_s, duration_s + period_s, period_s)
    mask = np.ones(duration_s * MASK_RATE_HZ, bool)
    return Marked(
        rate_hz, ("green",), pulse[:, None], float(not is_sine), upstrokes_s, upstrokes_s, mask, mask
    )


def cut(
    rng: np.random.Generator, whole: Marked, duration_s: int, axes_share: float = 0.6, rate_hz: float = 0
) -> Marked:
    """A stretch at another speed and sample rate. A short recording is followed by lost samples."""
    speed = log_uniform(rng, 0.74, 1.35) if rng.random() < 0.7 else 1.0
    rate_hz = rate_hz or float(min(rng.choice((25, 50)), max(_SLOWEST_CUT_HZ, round(whole.rate_hz * speed))))
    start_s = rng.uniform(0, max(0, len(whole.is_marked) / MASK_RATE_HZ - speed * duration_s - 1))
    columns = len(whole.channels) if rng.random() < axes_share else whole.optical.shape[1]
    first = int(start_s * whole.rate_hz)
    start_s, part = (
        first / whole.rate_hz,
        whole.samples[first:][: int(speed * duration_s * whole.rate_hz) + 9],
    )
    width = int(whole.rate_hz / rate_hz) // 2 * 2 + 1
    part = ndimage.convolve1d(part, np.full(width, 1 / width), axis=0)
    at = np.arange(duration_s * rate_hz) * (speed * whole.rate_hz / rate_hz)
    samples = np.column_stack([_resampled(column, at) for column in part.T[:columns]])
    cells = (start_s * MASK_RATE_HZ + speed * np.arange(duration_s * MASK_RATE_HZ) + 0.5).astype(int)
    is_marked = whole.is_marked.take(cells, mode="clip") & (cells < len(whole.is_marked))
    upstrokes_s = (whole.upstrokes_s - start_s) / speed
    is_near = (upstrokes_s > -4) & (upstrokes_s < duration_s + 4)
    beats = upstrokes_s[is_near], whole.reference_s[is_near] / speed
    masks = is_marked, cells < len(whole.is_marked)
    return Marked(rate_hz, whole.channels[:columns], samples, whole.sign, *beats, *masks)


def _resampled(column: np.ndarray, at: np.ndarray) -> np.ndarray:
    """By a spline: a line between samples would move the upstrokes of a slow sensor."""
    is_lost = ~np.isfinite(column)
    if is_lost.all():
        return np.full(len(at), np.nan)
    known = np.flatnonzero(~is_lost)
    whole = np.interp(np.arange(len(column)), known, column[known])
    stays_lost = np.interp(at, np.arange(len(column)), is_lost, right=1) > 0
    return np.where(stays_lost, np.nan, ndimage.map_coordinates(whole, [at], mode="nearest"))


def _pulse_size(clip: Marked) -> float:
    lag, pulse = round(clip.rate_hz / 3), np.nan_to_num(clip.samples[:, 0])
    return 0.8 * float(np.median(abs(pulse[lag:] - pulse[:-lag])))


def _disturb(rng: np.random.Generator, clip: Marked) -> None:
    """Add what a wrist would to a real pulse, or deepen its notch as a monitor's high-pass filter does."""
    pulse, size, rate_hz = clip.samples[:, 0], _pulse_size(clip), clip.rate_hz
    time_s = np.arange(len(pulse)) / rate_hz
    if rng.random() < 0.3 and np.isfinite(pulse).all():
        high_pass = signal.butter(rng.integers(1, 3), rng.uniform(0.2, 0.9), "high", fs=rate_hz)
        pulse[:] = signal.lfilter(*high_pass, pulse - pulse[0])
    noise = band_noise(rng, (len(pulse), 1), rate_hz, 0.1, log_uniform(rng, 0.3, 12), rng.uniform(1, 3))
    pulse += size * log_uniform(rng, 0.02, 1) * (noise * np.exp(0.6 * drift(rng, time_s, 5)))[:, 0]
    if rng.random() < 0.5 and clip.channels[-1] not in ACCELERATION_CHANNELS:
        start_s, artefact = rng.uniform(-30, time_s[-1]), log_uniform(rng, 0.3, 6)
        movement = (
            Gait(start_s, np.inf, rng.uniform(42, 98), 1, artefact, log_uniform(rng, 0.04, 0.5))
            if rng.random() < 0.5
            else Gestures(start_s, np.inf, 1, artefact, rng.uniform(0.05, 0.8))
        )
        pulse += size * make_motion(movement, time_s, rate_hz, 1, rng).artefact[:, 0]


def _add_real_artefact(rng: np.random.Generator, clip: Marked, wrists: Sequence[Marked]) -> None:
    """Only where it dwarfs the pulse of the wrist that it came from. Its acceleration comes with it."""
    wrist = wrists[int(rng.integers(len(wrists)))]
    at = np.arange(len(clip.samples)) * wrist.rate_hz / clip.rate_hz
    calm = wrist.samples[(np.flatnonzero(wrist.is_marked) * wrist.rate_hz / MASK_RATE_HZ).astype(int), 0]
    if at[-1] + 2 > len(wrist.samples) or not len(calm):
        return
    starts = rng.integers(len(wrist.samples) - int(at[-1]), size=4)
    start = max(starts, key=lambda first: abs(wrist.samples[first : first + int(at[-1]), 0]).mean())
    part = np.nan_to_num(wrist.samples[start + at.astype(int)])
    size = np.sqrt(ndimage.uniform_filter1d(part[:, 0] ** 2, round(2 * clip.rate_hz)).clip(0)) / calm.std()
    artefact = part[:, 0] * np.clip(size - _LEAST_ARTEFACT + 0.5, 0, 1) / calm.std()
    for column, name in enumerate(clip.channels):
        if name in GREEN_CHANNELS:
            clip.samples[:, column] += _pulse_size(clip) * log_uniform(rng, 0.2, 1.5) * artefact
        elif name in ACCELERATION_CHANNELS:
            clip.samples[:, column] += part[:, 1 + ACCELERATION_CHANNELS.index(name)]
