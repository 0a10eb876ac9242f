"""What the heart-rate network sees: for each candidate rate, the evidence for and against it."""

import math

import numpy as np

from edge_ppg.dsp.front_end import RATE_WINDOW_S, WINDOW_LENGTH, WINDOW_RATE_HZ, FrontEnd
from edge_ppg.dsp.motion_canceller import ACCELERATION_LENGTH, STILL_G, MotionCanceller

BIN_BPM = 2
CANDIDATES_BPM = np.arange(30, 222, BIN_BPM)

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
_SIZE_CHANGE_DECADES = (
    1.5  # the size history is dragged along beyond this, so that a wild start is soon forgotten
)
_SLICES = 20
_TINY = 1e-20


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
_HALF_FOURIER = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


def _magnitudes(signals: np.ndarray) -> np.ndarray:
    """About the window's middle, cosines see only its even part and sines its odd part: half the work."""
    later, earlier = signals[:, _HALF:], signals[:, _HALF - 1 :: -1]
    parts = np.empty((2, len(signals), _HALF), np.float32)
    np.add(later, earlier, out=parts[0])
    np.subtract(later, earlier, out=parts[1])
    squares = parts @ _HALF_FOURIER
    squares *= squares
    return np.sqrt(squares[0] + squares[1])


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
    tapers[_CLEANED_SLOWLY] = np.minimum(
        1, 2.5 * tapers[_CLEANED_SLOWLY]
    )  # flatter, so it resolves more finely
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
_SLICE_SUM = np.full(WINDOW_LENGTH // _SLICES, _SLICES / WINDOW_LENGTH, np.float32)


class RateFeatures:
    """Call once a second. No feature depends on the pulse's unit or polarity."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        axes = front_end.axis_count
        self._axis_rows = slice(_FROM_PULSE, _FROM_PULSE + axes)
        self._signals = np.zeros(
            (_FROM_PULSE + axes + len(front_end.optical_window), WINDOW_LENGTH), np.float32
        )
        self._tapers = _tapers(len(self._signals))

        self.motion = MotionCanceller(axes)

        self._bank = np.zeros(_POSITIONS.max() + 1, np.float32)
        self._bank[-len(CANDIDATES_BPM) :] = np.linspace(0, 1, len(CANDIDATES_BPM))
        spectra_end = len(_SPECTRA) * _SPECTRUM_LENGTH
        self._spectra = self._bank[:spectra_end].reshape(len(_SPECTRA), -1)
        self._levels = self._bank[spectra_end : spectra_end + len(_LEVELS)]
        self._movement_history = 0.0
        self._log_size_history = 0.0

    def __call__(self) -> np.ndarray:
        """The features of the current window, from 0 to 1, of shape (candidates, FEATURE_COUNT)."""
        front_end, signals = self._front_end, self._signals
        weights, rows = front_end.mixer.weights, front_end.mixer.rows
        pulse = weights.dot(front_end.optical_window)
        size = math.sqrt(pulse.dot(pulse) / WINDOW_LENGTH) or 1.0
        signals[:_FROM_PULSE] = pulse / size
        if front_end.axis_count:
            acceleration_g = front_end.acceleration_g(ACCELERATION_LENGTH)
            signals[self._axis_rows] = acceleration_g[:, -WINDOW_LENGTH:]
            if (artefacts := self.motion.update(pulse, acceleration_g)) is not None:
                # The clip only matters when the pulse has just vanished or changed its unit.
                signals[_CLEANED : _CLEANED_SLOWLY + 1] -= (artefacts / size).clip(-1e3, 1e3)
                signals[_RECENT] = signals[_CLEANED]
        cleaned = signals[_CLEANED]
        slice_power = (cleaned * cleaned).reshape(_SLICES, -1).dot(_SLICE_SUM)
        powers = slice_power.tolist()
        filled_s = min(front_end.time_s, RATE_WINDOW_S)
        typical_power = sorted(powers)[-filled_s * _SLICES // (2 * RATE_WINDOW_S)] + 1e-9
        signals[_LEVELLED] = cleaned * typical_power / (slice_power.dot(_SLICE_SMOOTHER) + typical_power)

        used = self._axis_rows.stop
        if len(rows) > 1:
            own = front_end.optical_window[rows] * (weights[rows, None] * (len(rows) / size))
            signals[used : used + len(rows)] = own - signals[_PULSE]
            used += len(rows)
        explained = self._update_spectra(_magnitudes(signals[:used] * self._tapers[:used]))

        memory_s = min(front_end.time_s, _LEVEL_MEMORY_S)
        movement = _movement_scale(self.motion.movement_g)
        self._movement_history += (movement - self._movement_history) / memory_s
        log_size = math.log10(size) + 0.5 * math.log10(typical_power)
        size_change = (log_size - self._log_size_history) * (1 - 1 / memory_s)
        size_change = min(_SIZE_CHANGE_DECADES, max(-_SIZE_CHANGE_DECADES, size_change))
        self._log_size_history = log_size - size_change
        self._levels[:] = (
            movement,
            self._movement_history,
            _movement_scale(self.motion.movement_now_g),
            explained,
            _unit(0.5 + math.log10(sum(powers[-5:]) / 5 / typical_power + _TINY) / 6),
            0.5 + size_change / (2 * _SIZE_CHANGE_DECADES),
            filled_s / RATE_WINDOW_S,
        )
        return self._bank.take(_POSITIONS)

    def _update_spectra(self, magnitudes: np.ndarray) -> float:
        """Scale each spectrum by its peak and compress it. Return how much of the peak cleaning left."""
        current, history = self._spectra[: _DISAGREEMENT + 1], self._spectra[_DISAGREEMENT + 1 :]
        current[:_FROM_PULSE] = magnitudes[:_FROM_PULSE]
        current[_ACCELERATION] = np.add.reduce(magnitudes[self._axis_rows])
        channels = magnitudes[self._axis_rows.stop :]
        current[_DISAGREEMENT] = np.add.reduce(channels) / len(channels) if len(channels) else 0

        peaks = np.maximum.reduce(current[:, _FIRST_BIN:], axis=1)
        peaks += _TINY
        peaks[_ACCELERATION] += STILL_G * WINDOW_LENGTH / 4
        peaks[_DISAGREEMENT] = peaks[_PULSE]
        current /= peaks[:, None]
        np.sqrt(np.minimum(current, 1, out=current), out=current)
        memory_s = min(self._front_end.time_s, _SPECTRUM_MEMORY_S)
        history += (current[_LEVELLED : _ACCELERATION + 1 : _ACCELERATION - _LEVELLED] - history) / memory_s
        return _unit(math.sqrt(peaks.item(_CLEANED) / peaks.item(_PULSE)))


def _movement_scale(rms_g: float) -> float:
    """0 for no accelerometer, then logarithmic from a still one at 0.25 to 3 g at 1."""
    if rms_g < 1e-5:
        return 0.0
    return _unit(0.25 + 0.3 * math.log10(max(rms_g, STILL_G) / STILL_G))


def _unit(value: float) -> float:
    return min(1.0, max(0.0, value))
