"""What real sensors and links do to a signal, applied to simulated samples."""

import numpy as np
from scipy import signal

from edge_ppg.simulation.noise import band_noise, drift, log_uniform


def degrade(rng: np.random.Generator, optical: np.ndarray, rate_hz: float, has_pulse: np.ndarray) -> None:
    """Change `optical`, of shape (n, channels), in place, and clear `has_pulse` where the pulse is gone."""
    count = len(optical)
    optical -= np.median(optical, axis=0)

    def stretch(shortest_s: float, longest_s: float) -> slice:
        length = round(log_uniform(rng, shortest_s, longest_s) * rate_hz)
        start = rng.integers(-length // 2, count - 2)
        return slice(max(0, start), max(2, start + length))

    # Many devices filter before they send.
    if rng.random() < 0.2:
        optical[:] = signal.lfilter(
            *signal.butter(1, rng.uniform(0.3, 2.5), "high", fs=rate_hz), optical, axis=0
        )
    if rng.random() < 0.15:
        optical[:] = signal.lfilter(*signal.butter(2, rng.uniform(1.5, 5), fs=rate_hz), optical, axis=0)
    if rng.random() < 0.2:  # an echo reweighs the harmonics, as unknown filters and reflected waves do
        lag = round(rng.uniform(0.06, 0.35) * rate_hz)
        optical += rng.uniform(-0.6, 0.4) * np.pad(optical, ((lag, 0), (0, 0)), mode="edge")[:count]
    size = np.median(np.abs(optical[round(rate_hz / 3) :] - optical[: -round(rate_hz / 3)]))

    if rng.random() < 0.2:  # a band that shifts on the wrist
        swell = np.exp(rng.uniform(0, 1) * drift(rng, np.arange(count) / rate_hz, log_uniform(rng, 2, 40)))
        shifting = band_noise(rng, (count, 1), rate_hz, 0.1, rng.uniform(0.2, 0.7), rng.uniform(1, 3))
        optical += size * log_uniform(rng, 0.3, 4) * swell * shifting
    if rng.random() < 0.21:
        span = slice(0, count) if rng.random() < 0.6 else stretch(5, 100)
        loudness = log_uniform(rng, 0.01, 3) if rng.random() < 0.8 else log_uniform(rng, 3, 1000)
        optical[span] = optical[span.start] + size * loudness * _noise(rng, optical[span].shape, rate_hz)
        has_pulse[span] = False
    if rng.random() < 0.06:
        for _ in range(rng.integers(1, 5)):
            optical[rng.integers(count) :] += size * rng.normal(0, 10)
        optical[rng.integers(count) :] *= log_uniform(rng, 0.05, 10)
    if rng.random() < 0.06:
        optical[:] = np.clip(optical, *np.percentile(optical, [rng.uniform(0, 8), 100 - rng.uniform(0, 20)]))
    if rng.random() < 0.05:
        step = size * log_uniform(rng, 0.03, 0.5)
        optical[:] = np.round(optical / step) * step
    if rng.random() < 0.08:
        for _ in range(rng.integers(2, 25)):
            optical[stretch(0.08, 0.3)] = np.nan
    if rng.random() < 0.08:
        span = stretch(0.3, 20)
        optical[span] = np.nan if rng.random() < 0.6 else optical[span.start]
        has_pulse[span] = False


def _noise(rng: np.random.Generator, shape: tuple[int, ...], rate_hz: float) -> np.ndarray:
    """White noise, a random walk, its smoother sum, or a band of noise."""
    kind = rng.random()
    if kind < 0.12:
        return rng.standard_normal(shape)
    if kind < 0.72:
        walk = np.cumsum(rng.standard_normal(shape), axis=0) / np.sqrt(rate_hz)
        return walk if kind < 0.48 else np.cumsum(walk, axis=0) / rate_hz
    high_hz = log_uniform(rng, 0.1, 8)
    coloured = band_noise(
        rng, (shape[0], shape[1]), rate_hz, high_hz * rng.uniform(0.02, 0.4), high_hz, rng.uniform(0.5, 4)
    )
    return coloured + log_uniform(rng, 1e-4, 0.3) * rng.standard_normal(shape)
