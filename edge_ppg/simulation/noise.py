"""Random draws, and random processes of unit variance."""

import numpy as np


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A draw whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def band_noise(
    rng: np.random.Generator,
    shape: tuple[int, int],
    rate_hz: float,
    low_hz: float,
    high_hz: float,
    order: float = 2,
) -> np.ndarray:
    """Columns of Gaussian noise that falls off outside a band, by `order` x 6 dB per octave above it."""
    padded = max(256, 1 << (shape[0] - 1).bit_length())
    hz = np.fft.rfftfreq(padded, 1 / rate_hz)[1:]
    gain = np.concatenate([[0.0], ((1 + (low_hz / hz) ** 4) * (1 + (hz / high_hz) ** (2 * order))) ** -0.5])
    gain *= padded / (2 * np.linalg.norm(gain))
    spectrum = rng.standard_normal((shape[1], 2 * len(gain))).view(complex) * gain
    return np.fft.irfft(spectrum, padded)[:, : shape[0]].T


def drift(rng: np.random.Generator, time_s: np.ndarray, period_s: float, columns: int = 1) -> np.ndarray:
    """Columns that move smoothly to a new random value every `period_s`."""
    position = (time_s - time_s[0]) / period_s + rng.random()
    knot = position.astype(int)
    values = rng.standard_normal((knot[-1] + 2, columns))
    part = (position - knot)[:, None]
    eased = part * part * (3 - 2 * part)
    return 1.16 * (
        values[knot] + eased * np.diff(values, axis=0)[knot]
    )  # easing alone leaves a variance of 0.74
