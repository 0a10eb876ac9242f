"""What the spectral network sees: for each candidate rate, the evidence for and against it."""

import numpy as np

from edge_ppg.channels import GREEN_CHANNELS
from edge_ppg.pipeline.arrays import TINY, Array, Memory, pick
from edge_ppg.pipeline.front_end import (
    RATE_WINDOW_S,
    STILL_G,
    WINDOW_LENGTH,
    WINDOW_RATE_HZ,
    Signal,
    Window,
    movement_level,
)
from edge_ppg.pipeline.motion_canceller import cancel_motion
from edge_ppg.pipeline.rate_belief import BIN_BPM, CANDIDATES_BPM, NO_BELIEF
from edge_ppg.pipeline.wave_traits import wave_traits

# Each spectrum, and the multiples of a candidate rate at which it is read.
_SPECTRA = {
    "pulse": (1, 2, 3, 1 / 2),
    "cleaned": (1, 2),  # less what this window's acceleration explains
    "cleaned_slowly": (1, 2),  # less what it has explained for longer: keeps a pulse that crosses the cadence
    "levelled": (1, 2, 3, 1 / 2, 1 / 3),  # cleaned, with bursts turned down
    "recent": (1, 2),  # cleaned, the last half of the window
    "acceleration": (1, 2, 1 / 2),
    "disagreement": (1,),  # between green channels, which share the pulse but not all of the artefact
    "levelled_history": (1, 2, 1 / 2),
    "acceleration_history": (1,),
}
_LEVELS = ("movement", "movement_history", "movement_now", "explained", "size_now", "size_change", "filled")
FEATURE_COUNT = sum(map(len, _SPECTRA.values())) + len(_LEVELS) + 1
_PULSE, _CLEANED, _CLEANED_SLOWLY, _LEVELLED, _RECENT, _ACCELERATION, _DISAGREEMENT = range(7)
_FROM_PULSE = _RECENT + 1

_SPECTRUM_MEMORY_S = 8.0
_LEVEL_MEMORY_S = 30.0
_SIZE_CHANGE_DECADES = 1.5  # its history is dragged along beyond this, so a wild start is soon forgotten
_SLICES = 20
_GREENS = len(GREEN_CHANNELS)  # the first rows, and the only ones that are ever mixed
_NOTHING_LEARNT = np.zeros_like(NO_BELIEF)


def feature_column(spectrum: str) -> int:
    """The feature that reads a spectrum at the candidate rate itself."""
    return [name for name, multiples in _SPECTRA.items() for _ in multiples].index(spectrum)


def _multiples_bpm(multiple: float) -> np.ndarray:
    return BIN_BPM * np.rint(multiple * CANDIDATES_BPM / BIN_BPM)


# Only the frequencies that some feature reads, which makes a matrix product cheaper than an FFT.
_FREQUENCIES_BPM = np.unique([_multiples_bpm(multiple) for row in _SPECTRA.values() for multiple in row])
_SPECTRUM_LENGTH = len(_FREQUENCIES_BPM)
_FIRST_BIN = int(np.searchsorted(_FREQUENCIES_BPM, CANDIDATES_BPM[0]))
_HALF = WINDOW_LENGTH // 2
_ANGLES = 2 * np.pi * np.outer((np.arange(_HALF) + 0.5) / WINDOW_RATE_HZ, _FREQUENCIES_BPM / 60)
_COSINES, _SINES = np.cos(_ANGLES), np.sin(_ANGLES)


def _magnitudes(signals: Array) -> Array:
    """About the window's middle, cosines see only its even part and sines its odd part: half the work."""
    later, earlier = signals[:, _HALF:], signals[:, _HALF - 1 :: -1]
    real, imaginary = (later + earlier) @ _COSINES, (later - earlier) @ _SINES
    return np.sqrt(real * real + imaginary * imaginary)


def _feature_positions() -> np.ndarray:
    """Where each feature of each candidate lies among the spectra, the levels and the rate scale."""
    columns = [
        row * _SPECTRUM_LENGTH + np.searchsorted(_FREQUENCIES_BPM, _multiples_bpm(multiple))
        for row, multiples in enumerate(_SPECTRA.values())
        for multiple in multiples
    ]
    start = len(_SPECTRA) * _SPECTRUM_LENGTH
    columns += [np.full(len(CANDIDATES_BPM), start + index) for index in range(len(_LEVELS))]
    columns.append(start + len(_LEVELS) + np.arange(len(CANDIDATES_BPM)))
    return np.column_stack(columns).astype(np.intp)


def _tapers(rows: int) -> np.ndarray:
    position = (np.arange(WINDOW_LENGTH) + 0.5) / WINDOW_LENGTH
    tapers = np.tile(np.sin(np.pi * position), (rows, 1))
    tapers[_CLEANED_SLOWLY] = np.minimum(1, 2.5 * tapers[0])  # flatter, so it resolves more finely
    tapers[_RECENT] = np.maximum(0, -np.sin(2 * np.pi * position)) ** 0.5
    return tapers.astype(np.float32)


def _slice_smoother() -> np.ndarray:
    """Spreads the power of each slice over about 1.5 s of samples."""
    sample_s = (np.arange(WINDOW_LENGTH) + 0.5) / WINDOW_RATE_HZ
    slice_s = (np.arange(_SLICES) + 0.5) * RATE_WINDOW_S / _SLICES
    weights = np.exp(-0.5 * ((slice_s[:, None] - sample_s) / 0.45) ** 2)
    return (weights / weights.sum(axis=0)).astype(np.float32)


_POSITIONS = _feature_positions()
_SLICE_SMOOTHER = _slice_smoother()
_TAPERS = _tapers(_FROM_PULSE + 3 + _GREENS)


def rate_evidence(
    memory: Memory, window: Window, signal: Signal, learnt: Array = _NOTHING_LEARNT
) -> dict[str, Array]:
    """The features beside the network's own last belief."""
    evidence = np.concatenate([rate_features(memory, window, signal), (learnt + NO_BELIEF).T], -1)
    return {"rate_evidence": evidence, "traits": wave_traits(window)}


def rate_features(memory: Memory, window: Window, signal: Signal) -> Array:
    """From 0 to 1, of shape (candidates, FEATURE_COUNT). None depends on the pulse's unit or polarity."""
    pulse = window.weights @ window.optical
    size = np.sqrt(pulse @ pulse / WINDOW_LENGTH)
    size = np.where(size > 0, size, 1)
    artefacts, movement_g = cancel_motion(memory, window, pulse)
    pulse = pulse / size
    # The clip only matters when the pulse has just vanished or changed its unit.
    cleaned_both = pulse - np.clip(artefacts / size, -1e3, 1e3)
    cleaned = cleaned_both[0]

    slice_power = (cleaned * cleaned).reshape(_SLICES, -1).mean(-1)
    filled_s = np.minimum(signal.age_s, RATE_WINDOW_S)
    typical_power = pick(np.sort(slice_power), _SLICES - filled_s * (_SLICES / (2 * RATE_WINDOW_S))) + 1e-9
    levelled = cleaned * typical_power / (slice_power @ _SLICE_SMOOTHER + typical_power)

    shares = window.shares[:_GREENS, None]
    own = window.optical[:_GREENS] * (window.weights[:_GREENS, None] / size)
    departures = own - shares * pulse
    axes = window.acceleration_g[:, -WINDOW_LENGTH:]
    signals = np.concatenate([pulse[None], cleaned_both, levelled[None], cleaned[None], axes, departures])
    spectra, explained = _scaled_spectra(memory, _magnitudes(signals * _TAPERS), signal.age_s)

    kept = memory.part("levels", movement=(), log_size=())
    memory_s, movement = np.minimum(signal.age_s, _LEVEL_MEMORY_S), movement_level(movement_g)
    kept.movement = kept.movement + (movement - kept.movement) / memory_s
    log_size, reach = np.log10(size) + 0.5 * np.log10(typical_power), _SIZE_CHANGE_DECADES
    size_change = np.clip((log_size - kept.log_size) * (1 - 1 / memory_s), -reach, reach)
    kept.log_size = log_size - size_change
    levels = [
        movement,
        kept.movement,
        movement_level(signal.movement_g),
        explained,
        np.clip(0.5 + np.log10(slice_power[-5:].mean() / typical_power + TINY) / 6, 0, 1),
        0.5 + size_change / (2 * reach),
        filled_s / RATE_WINDOW_S,
    ]
    bank = np.concatenate([spectra.reshape(-1), np.stack(levels), np.linspace(0, 1, len(CANDIDATES_BPM))])
    return bank.take(_POSITIONS)


def _scaled_spectra(memory: Memory, magnitudes: Array, age_s: Array) -> tuple[Array, Array]:
    """Each spectrum over its peak and compressed, and how much of the peak cleaning left."""
    acceleration = magnitudes[_FROM_PULSE:-_GREENS].sum(0, keepdims=True)
    current = np.concatenate(
        [magnitudes[:_FROM_PULSE], acceleration, magnitudes[-_GREENS:].sum(0, keepdims=True)]
    )
    floors = TINY + STILL_G * WINDOW_LENGTH / 4 * (np.arange(len(current)) == _ACCELERATION)
    peaks = (current[:, _FIRST_BIN:].max(-1) + floors).take([*range(_DISAGREEMENT), _PULSE])
    current = np.sqrt(np.minimum(current / peaks[:, None], 1))

    followed = current.take([_LEVELLED, _ACCELERATION], 0)
    kept = memory.part("spectra", history=followed.shape)
    kept.history = kept.history + (followed - kept.history) / np.minimum(age_s, _SPECTRUM_MEMORY_S)
    return np.concatenate([current, kept.history]), np.minimum(np.sqrt(peaks[_CLEANED] / peaks[_PULSE]), 1)
