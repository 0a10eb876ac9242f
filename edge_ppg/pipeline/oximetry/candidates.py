"""The evidence for each ratio that the pulse might have.

Red less the right multiple of infrared holds no pulse, only artefact. What infrared holds beside that
remainder is then the pulse alone. So each candidate splits the window into a supposed artefact and a supposed
pulse, and both are described. At the artefact's own ratio the two are just as well parted, but exchanged.
"""

import numpy as np

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import TINY, Array, solved
from edge_ppg.pipeline.front_end import STILL_G, WINDOW_RATE_HZ, Window
from edge_ppg.pipeline.oximetry.frame import Frame
from edge_ppg.pipeline.oximetry.window import PATCH_LENGTH, RED_IR, WINDOW_LENGTH
from edge_ppg.pipeline.rate_belief import RATES_BPM

RATIO_STEP = 0.0375
"""About 1.2 points on Maxim's curve."""
RATIOS = 0.15 + RATIO_STEP * np.arange(48)

_HZ = np.arange(5, 51) / 10
_PIECES = np.arange(0, WINDOW_LENGTH - 79, 40)[:, None] + np.arange(80)  # of 4 s, for artefact that changes
_PIECE_HZ = _HZ[2::4]
_FELT_S = 6
_LAGS = (0, 2, 4, 6)
_FLOOR = 0.002  # of the mean power of a cell
_BANDS = np.eye(3)[np.digitize(_HZ, (1.9, 3.4))] / 15
_OCTAVES = np.maximum(1 - 2 * abs(np.log2(_HZ[:, None] / np.geomspace(0.8, 4.5, 6))), 0) / 5
_REPEATS = np.cos(2 * np.pi * _HZ[:, None] * np.geomspace(0.3, 1.5, 56)).round(2)
# The rate whose first, second and third harmonic each frequency is.
_HARMONICS = np.clip(np.rint(60 * _HZ / np.arange(1, 4)[:, None] - RATES_BPM[0]), -1, len(RATES_BPM)).astype(
    int
)


def describe_candidates(frame: Frame, window: Window, near: Array) -> Array:
    """A row for each of `RATIOS`. `near` is the spectral network's belief."""
    waves, count = frame.waves, len(RATIOS)
    mixes, size = _mixes(frame)
    first, second = mixes[:, :1], mixes[:, 1:]
    squares = np.concatenate([first * first, 2 * first * second, second * second], -1)
    cubes = np.concatenate([squares * first, squares * second], -1)

    spectra = _shares(squares @ _power_terms(_transformed(waves, _HZ, PATCH_LENGTH), len(_HZ)))
    pieces = _power_terms(_transformed(waves.take(_PIECES, 1), _PIECE_HZ, PATCH_LENGTH), len(_PIECE_HZ))
    # A pulse rises faster than it falls, and its peaks are sharper than its troughs.
    views = _views(waves)
    products = views.take([0, 0, 1], 1) * views.take([0, 1, 1], 1)
    energies = squares @ products[1].reshape(3, 25, -1).sum(-1) + TINY
    energy = abs(squares @ products.sum(-1).T) + 1e-6
    thirds = (views @ np.swapaxes(products, -1, -2)).reshape(len(views), -1)
    skews = cubes @ thirds.T * np.sqrt(WINDOW_LENGTH / energy) / energy

    axes = _transformed(window.acceleration_g[:, -_FELT_S * WINDOW_RATE_HZ :], _HZ, WINDOW_RATE_HZ)
    felt = (axes * axes).reshape(6, -1).sum(0)
    believed = np.concatenate([np.zeros(1), near, np.zeros(1)]).take(_HARMONICS + 1)
    templates = np.concatenate([believed, felt[None] / (felt.max() + 1)])
    explained = squares @ _explained_terms(frame, window)
    both = np.concatenate(
        [
            np.sqrt(spectra @ templates.T / len(_HZ)) * 2,
            (spectra @ _REPEATS).max(-1, keepdims=True) * (2 / len(_HZ)),
            np.sqrt(spectra).mean(-1, keepdims=True) * 4 - 2,
            2 * np.tanh(skews),
            np.sqrt(spectra @ _OCTAVES),
            2 * explained[:, :1] / (abs(explained[:, 1:]) + TINY),
        ],
        -1,
    )

    # The remainder's power dips at the right ratio in every cell that the pulse rules.
    logs = np.log(spectra[:count] + _FLOOR)
    depths = np.concatenate(
        [
            logs @ np.concatenate([_BANDS, (templates / (templates.sum(-1, keepdims=True) + 0.3)).T], -1),
            (logs * spectra[count:]).mean(-1, keepdims=True),
            np.log(_shares(squares[:count] @ pieces) + _FLOOR).mean(-1, keepdims=True),
            np.log(_shares(energies[:count]) + _FLOOR).mean(-1, keepdims=True),
            np.log(np.minimum(size, 4))[:, None],
        ],
        -1,
    )
    padded = np.concatenate([depths[:1], depths, depths[-1:]])
    steepness = 1.5 * np.tanh(2 * (padded[2:] - padded[:-2]))
    return np.concatenate([both[:count], both[count:], 0.6 * depths + 1, steepness], -1)


def _transformed(waves: Array, hz: np.ndarray, rate_hz: float) -> Array:
    """Cosine parts, then sine parts. They grow with frequency, which levels a pulse's harmonics.

    The waves are folded about their middle, which halves the tables in a phone's file.
    """
    half = waves.shape[-1] // 2
    offsets = np.arange(half) + 0.5
    taper, phases = np.cos(np.pi * offsets / (2 * half)) ** 0.7, 2 * np.pi * hz * offsets[:, None] / rate_hz
    later, earlier = (
        taper * waves[..., half:],
        taper * waves.take(np.arange(half)[::-1], len(waves.shape) - 1),
    )
    parts = (later + earlier) @ np.cos(phases).round(6), (later - earlier) @ np.sin(phases).round(6)
    return np.concatenate(parts, -1) * np.tile(hz, 2)


def _mixes(frame: Frame) -> tuple[Array, Array]:
    """The weights of the frame's two waves in each supposed artefact, then in each supposed pulse.

    Also each artefact's size over infrared's.
    """
    products = frame.waves @ frame.waves.T + 1e-3 * np.eye(2)
    artefacts = np.stack([frame.spreads[0] + 0 * RATIOS, frame.ratios[0] - RATIOS], -1)
    overlaps = artefacts @ products
    pulses = np.concatenate([-overlaps[:, 1:], overlaps[:, :1]], -1)
    mixes = np.concatenate([artefacts, pulses])
    overlaps = mixes @ products
    sizes = np.sqrt((mixes * overlaps).sum(-1, keepdims=True) + TINY)
    # The same way up as infrared, so that an upstroke is known by its direction.
    mixes = mixes / np.where(overlaps[:, 1:] < 0, -sizes, sizes)
    return mixes, sizes[: len(RATIOS), 0] / np.sqrt(products[1, 1]) + 1e-3


def _views(waves: Array) -> Array:
    """The waves, their slopes, their bends, and two views that weigh the lower harmonics more."""
    now, *past = (
        np.concatenate([np.zeros((2, lag)), waves[:, :-lag]], -1) if lag else waves for lag in (0, 1, 2, 4)
    )
    return np.stack(
        [now, now - past[0], 2 * past[0] - now - past[1], now - past[2], 2 * past[1] - now - past[2]]
    )


def _products(pair: Array) -> Array:
    """What the square of any mix of two rows is a sum of."""
    return pair.take([0, 0, 1], 0) * pair.take([0, 1, 1], 0)


def _power_terms(transformed: Array, bins: int) -> Array:
    return _products(transformed).reshape(-1, 2, bins).sum(1).reshape(3, -1)


def _shares(power: Array) -> Array:
    power = abs(power)
    return power / (power.mean(-1, keepdims=True) + TINY)


def _explained_terms(frame: Frame, window: Window) -> Array:
    """The terms of the power that a ridge regression on the lagged axes explains, and of the whole power."""
    red, ir = (window.optical * window.per_level[:, None]).take([*map(OPTICAL_CHANNELS.index, RED_IR)], 0)
    waves = np.stack([(red - frame.ratios[0] * ir) / frame.spreads[0], ir])
    waves = waves / (abs(waves).max() + TINY)
    length = waves.shape[-1]
    lagged = np.concatenate([window.acceleration_g[:, lag : lag + length] for lag in _LAGS])
    shared, products, identity = lagged @ waves.T, lagged @ lagged.T, np.eye(len(lagged))
    ridge = 0.03 * (products * identity).sum() / len(lagged) + STILL_G**2 * length
    explained = shared.T @ solved(products + ridge * identity, shared, 9)
    return np.stack([explained.reshape(-1), (waves @ waves.T).reshape(-1)], -1).take([0, 1, 3], 0)
