"""The paper's losses. Waves are (batch, colours, samples), and masks are (batch, seconds)."""

import keras
import numpy as np
from keras import ops

from edge_ppg.pipeline.arrays import Array
from edge_ppg.pipeline.oximetry.patches import per_sample
from edge_ppg.pipeline.oximetry.window import PATCH_LENGTH, WINDOW_LENGTH

# The paper's 200 samples and hop of 20 at 100 Hz.
STFT_LENGTH = 2 * PATCH_LENGTH
STFT_HOP = PATCH_LENGTH // 5
_SQUARED_UP_TO_PCT = 1.0
_LEAST_ERROR_PCT = 0.1  # finer doubt is of no use, and would widen the int8 range

_FRAMES = np.arange(0, WINDOW_LENGTH - STFT_LENGTH + 1, STFT_HOP)[:, None] + np.arange(STFT_LENGTH)
_IN_FRAME = (np.arange(WINDOW_LENGTH)[:, None, None] == _FRAMES).astype(np.float32)


def _stft_matrix() -> np.ndarray:
    """Of shape (samples, frames, real and imaginary bins), with a Hann window."""
    spectra = np.fft.rfft(_IN_FRAME * np.hanning(STFT_LENGTH + 1)[:-1])
    return np.concatenate([spectra.real, spectra.imag], axis=-1).astype(np.float32)


_STFT = _stft_matrix()


def time_loss(rebuilt: Array, original: Array, mask: Array) -> Array:
    """Equation 2: the mean squared error over the masked samples."""
    masked = per_sample(mask, ops)
    return ops.mean(ops.sum(masked * (rebuilt - original) ** 2, -1) / ops.sum(masked, -1))


def frequency_loss(rebuilt: Array, original: Array, mask: Array) -> Array:
    """Equation 3: the same for the short-time spectra, over the frames that touch the mask."""
    error = ops.mean(ops.tensordot(rebuilt - original, _STFT, 1) ** 2, -1)
    touches = ops.minimum(per_sample(mask, ops) @ _IN_FRAME.sum(axis=-1), 1)
    return ops.mean(ops.sum(touches * error, -1) / ops.sum(touches, -1))


def spo2_loss(predicted_pct: Array, reference_pct: Array) -> Array:
    """Equations 1, 5 and 7, but linear beyond one point, so that hopeless windows do not drown the others."""
    return ops.mean(keras.losses.huber(reference_pct[:, None], predicted_pct[:, None], _SQUARED_UP_TO_PCT))


def doubt_loss(log_error: Array, predicted_pct: Array, reference_pct: Array) -> Array:
    """A Laplace likelihood, which is least when exp(log_error) is the mean absolute error."""
    error_pct = ops.stop_gradient(ops.abs(predicted_pct - reference_pct)) + _LEAST_ERROR_PCT
    return ops.mean(error_pct * ops.exp(-log_error) + log_error)
