"""The tokens of the predictors and the reconstructor.

Training differentiates through these functions, so they take the array library as `xp`, and any leading axes.
"""

from functools import cache
from typing import Any

import numpy as np

from edge_ppg.pipeline.arrays import Array, pick
from edge_ppg.pipeline.oximetry.window import PATCH_LENGTH, SPO2_WINDOW_S, WINDOW_LENGTH

RATE_STEP_BPM = 2
WAVE_STEPS = WINDOW_LENGTH
"""Of the paper's predictor. Int8 holds a step for each sample: `python -m benchmarks.accuracy spo2-int8`."""
_STEPS = np.arange(15, 112)
_HARMONICS = 3
_ENVELOPES = 3  # let each harmonic wander by about 0.1 Hz
_VIEWS = 5
_POWER_FLOOR = 0.003

_harmonic, _envelope, _ = np.indices((_HARMONICS, _ENVELOPES, 2)).reshape(3, -1)
_FUNDAMENTAL_AND_OVERTONES = np.array([_harmonic == 0, _harmonic > 0], np.float32)[:, None]
_STEADY = (_envelope == 0).astype(np.float32)
_SUM = np.ones((WINDOW_LENGTH, 1), np.float32)
_EVERY_SECOND = np.ones(SPO2_WINDOW_S, np.float32)


def _pooling() -> np.ndarray:
    """Takes means over the first half of each second, over the second half, and over the whole window."""
    half = np.arange(WINDOW_LENGTH)[:, None] // (PATCH_LENGTH // 2)
    firsts = 2 * np.arange(SPO2_WINDOW_S)
    members = np.hstack([half == firsts, half == firsts + 1, np.ones((WINDOW_LENGTH, SPO2_WINDOW_S))])
    return (members / members.sum(axis=0)).astype(np.float32)


_POOLING = _pooling()


def rate_step(rate_bpm: Array) -> Array:
    """The argument of `pulse_basis` for a heart rate."""
    return np.clip(np.rint(rate_bpm / RATE_STEP_BPM), _STEPS[0], _STEPS[-1])


def pulse_basis(step: Array) -> Array:
    """Orthonormal columns that span a pulse near one rate."""
    return _sinusoids(step) @ pick(_orthonormalisers(), step - _STEPS[0])


def _sinusoids(step: Array) -> Array:
    time_s = (np.arange(WINDOW_LENGTH)[:, None] + 0.5) / PATCH_LENGTH
    turns = step * (np.arange(_HARMONICS).repeat(2) + 1) * (RATE_STEP_BPM / 60) * time_s
    waves = np.cos(2 * np.pi * (turns - np.floor(turns) + np.arange(2 * _HARMONICS) % 2 / 4))
    envelopes = np.cos(np.pi * np.arange(_ENVELOPES)[:, None] * time_s[:, None, None] / SPO2_WINDOW_S)
    return (waves.reshape(WINDOW_LENGTH, _HARMONICS, 1, 2) * envelopes).reshape(WINDOW_LENGTH, -1)


@cache
def _orthonormalisers() -> np.ndarray:
    """One small matrix for each rate. A table of the bases themselves would be eleven times the size.

    The ridge is for 200 bpm, where a harmonic's cosine is zero at every sample.
    Rounding lets a phone's file pack them.
    """
    products = np.array([_sinusoids(step).T @ _sinusoids(step) for step in _STEPS])
    lower = np.linalg.cholesky(products + 0.01 * np.eye(len(_STEADY)))
    return np.linalg.inv(lower).swapaxes(1, 2).round(3) + 0.0  # a zero has no sign


def predictor_shape(colours: int, context_width: int, wave_steps: int | None = None) -> tuple[int, int]:
    """Of the predictor's tokens: `wave_tokens` if it has `wave_steps`, or else `predictor_tokens`."""
    if wave_steps:
        return wave_steps, colours * WINDOW_LENGTH // wave_steps + context_width
    return SPO2_WINDOW_S, 3 * _VIEWS * (3 * colours - 2) + context_width


def predictor_tokens(waves: Array, basis: Array, context: Array, xp: Any = np) -> Array:
    """Each colour's power, and its slope on and correlation with the last colour, in five views.

    The views are the wave, its derivative, the pulse's fundamental, its overtones, and the rest.
    Motion is weakest in the second and fourth, and shows its own ratio in the fifth.
    """
    whole = waves[..., None, :, :]
    weights = (waves @ basis)[..., None, :, :] * _FUNDAMENTAL_AND_OVERTONES
    pulse = weights @ xp.swapaxes(basis, -1, -2)[..., None, :, :]
    change = whole - xp.concatenate([whole[..., :1], whole[..., :-1]], -1)
    rest = whole - pulse[..., :1, :, :] - pulse[..., 1:, :, :]
    views = xp.concatenate([whole, 2 * change, pulse, rest], -3)

    power = _pooled(views * views, xp) + _POWER_FLOOR
    last_power = power[..., -1:, :]
    slope = _pooled(views[..., :-1, :] * views[..., -1:, :], xp) / last_power
    correlation = slope * xp.sqrt(last_power / power[..., :-1, :])
    features = xp.concatenate([xp.log(7 * power) / 3, 1.5 * xp.tanh(slope / 2.5), correlation], -2)
    features = xp.reshape(features, (*waves.shape[:-2], -1, SPO2_WINDOW_S))
    return xp.swapaxes(xp.concatenate([features, context[..., None] * _EVERY_SECOND], -2), -1, -2)


def wave_tokens(waves: Array, context: Array, steps: int, xp: Any = np) -> Array:
    """For the paper's predictor: the samples themselves, one or more of each colour in a token."""
    pieces = xp.reshape(xp.clip(waves / 2, -2, 2), (*waves.shape[:-1], steps, -1))
    samples = xp.reshape(xp.swapaxes(pieces, -3, -2), (*waves.shape[:-2], steps, -1))
    return xp.concatenate([samples, context[..., None, :] * np.ones((steps, 1), np.float32)], -1)


def _pooled(values: Array, xp: Any) -> Array:
    """One product for all rows: numpy would make a slow small one for each view."""
    return xp.reshape(xp.reshape(values, (-1, WINDOW_LENGTH)) @ _POOLING, (*values.shape[:-1], -1))


def reconstructor_width(colours: int) -> int:
    """The number of values in one of the reconstructor's tokens."""
    return 2 * colours * PATCH_LENGTH + 1


def reconstructor_tokens(waves: Array, basis: Array, mask: Array, xp: Any = np) -> tuple[Array, Array]:
    """Return the tokens and the guess that the network's output is added to.

    The guess is a steady pulse fitted to the seconds that are kept. A token holds its second of the masked
    window, the same second of the guess, and whether it is masked.
    """
    kept = 1 - per_sample(mask, xp)
    waves = waves * kept
    weights = (waves @ basis) * (_STEADY * WINDOW_LENGTH / (kept @ _SUM))
    guess = weights @ xp.swapaxes(basis, -1, -2)
    seconds = xp.reshape(
        xp.concatenate([waves, guess], -2), (*mask.shape[:-1], -1, SPO2_WINDOW_S, PATCH_LENGTH)
    )
    patches = xp.reshape(xp.swapaxes(seconds, -3, -2), (*mask.shape, -1))
    return xp.concatenate([patches, mask[..., None]], -1), guess


def reconstruction(patches: Array, guess: Array, xp: Any = np) -> Array:
    """The waves that the reconstructor's output stands for."""
    seconds = xp.reshape(patches, (*patches.shape[:-1], -1, PATCH_LENGTH))
    return guess + xp.reshape(xp.swapaxes(seconds, -3, -2), guess.shape)


def merge(waves: Array, rebuilt: Array, mask: Array, xp: Any = np) -> Array:
    """The rebuilt waves in the masked seconds, and the original ones in the others."""
    return waves + per_sample(mask, xp) * (rebuilt - waves)


def per_sample(mask: Array, xp: Any = np) -> Array:
    """A mask of seconds as one that multiplies waves."""
    return xp.repeat(mask, PATCH_LENGTH, -1)[..., None, :]
