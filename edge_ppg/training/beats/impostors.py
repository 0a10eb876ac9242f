"""Things that are as regular as a pulse and are not one. Each changes samples of shape (n, channels)."""

import numpy as np

from edge_ppg.simulation.noise import log_uniform


def impostor(rng: np.random.Generator, optical: np.ndarray, rate_hz: float, has_pulse: np.ndarray) -> None:
    """Replace the pulse by an aliased lamp or a machine's shaking, and clear `has_pulse` there.

    Both are as steady as a clock and the same backwards. A paced heart is only the first of these.
    A plain sine is left to the judge, which can tell a lamp's from one that a user has generated.
    """
    start = 0 if rng.random() < 0.7 else int(rng.integers(len(optical) - 2))
    angle = _angle(rng, len(optical) - start, rate_hz, log_uniform(rng, 0.3, 3.8))
    if rng.random() < 0.5:
        wave = 3 * abs(np.cos(angle / 2))
    else:
        wave = np.tanh(log_uniform(rng, 2.5, 20) * (np.cos(angle) + rng.uniform(-0.5, 0.5)))
    noise = log_uniform(rng, 1e-4, 0.3) * rng.standard_normal(optical[start:].shape)
    size = _size(optical, rate_hz) * log_uniform(rng, 0.1, 10) * rng.choice((-1, 1))
    optical[start:] = optical[start] + size * (wave[:, None] + noise)
    has_pulse[start:] = False


def interference(rng: np.random.Generator, optical: np.ndarray, rate_hz: float) -> None:
    """Add electrical ripple, or a glitch that comes every so many samples."""
    size = _size(optical, rate_hz)
    if rng.random() < 0.6:
        angle = _angle(rng, len(optical), rate_hz, log_uniform(rng, 1.8, 12))
        wave = np.cos(angle) + rng.uniform(0, 0.5) * np.cos(2 * angle + rng.uniform(0, 7))
        optical += size * log_uniform(rng, 0.2, 3) * wave[:, None]
    else:
        optical[:: max(3, round(rng.uniform(0.25, 1.5) * rate_hz))] += size * rng.normal(0, 3)


def _angle(rng: np.random.Generator, count: int, rate_hz: float, hz: float) -> np.ndarray:
    drifting_hz = hz * (1 + rng.normal(0, 0.01) * np.linspace(0, 1, count))
    return 2 * np.pi * (np.cumsum(drifting_hz) / rate_hz + rng.random())


def _size(optical: np.ndarray, rate_hz: float) -> float:
    lag = round(rate_hz / 3)
    return float(np.median(abs(optical[lag:] - optical[:-lag]))) + 1e-9
