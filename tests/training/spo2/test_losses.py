import numpy as np
import pytest

pytest.importorskip("tensorflow")

from scipy import signal

from edge_ppg.pipeline.oximetry.masks import as_mask
from edge_ppg.training.spo2 import losses

ERROR = np.random.default_rng(0).standard_normal((1, 2, 200)).astype(np.float32)
MASK = as_mask(range(4, 6))[None]


def test_the_time_loss_covers_the_masked_samples():
    assert float(losses.time_loss(ERROR, 0 * ERROR, MASK)) == pytest.approx(np.mean(ERROR[..., 80:120] ** 2))


def test_the_frequency_loss_covers_the_frames_that_touch_the_mask():
    frames = np.stack([ERROR[..., start : start + 40] for start in range(44, 120, 4)])
    spectra = np.fft.rfft(frames * signal.get_window("hann", 40))
    expected = np.mean([spectra.real**2, spectra.imag**2])
    assert float(losses.frequency_loss(ERROR, 0 * ERROR, MASK)) == pytest.approx(expected, rel=1e-4)
