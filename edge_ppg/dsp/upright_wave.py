"""The pulse as the encoder, the beat extractor and the breathing model see it, and when they start again."""

import math
from collections import deque
from statistics import median

import numpy as np

from edge_ppg.dsp.beat_shapes import INTERVAL, BeatShapes, Peak
from edge_ppg.dsp.block_filter import block_matrix
from edge_ppg.dsp.front_end import FrontEnd
from edge_ppg.dsp.polarity import Polarity
from edge_ppg.dsp.repair import Damage
from edge_ppg.dsp.resampler import GRID_RATE_HZ

_HIGH_PASS_HZ = 0.15  # first order: the front end's own high-pass bends the wave and removes the breathing
_LONGEST_LOSS_S = 1.0
_POLARITY_LENGTH = 5 * GRID_RATE_HZ
_USUAL_INTERVAL_S = 0.8
_INTERVALS = 5
_POLARITY_START_S = 10
_POLARITY_STEP_S = 5
_POLARITY_LATER_WEIGHT = 0.2  # turning over discards all history, so a burst of motion must not do it


def _wave_matrix() -> np.ndarray:
    """[101 samples less their first, the wave's last value] @ M = [the wave's next second, its steps]."""
    leak = math.exp(-2 * math.pi * _HIGH_PASS_HZ / GRID_RATE_HZ)
    high_pass = block_matrix(np.array([[1, -1, 0, 1, -leak, 0]]), GRID_RATE_HZ)[:GRID_RATE_HZ, :GRID_RATE_HZ]
    wave = np.vstack([high_pass, leak ** np.arange(1, GRID_RATE_HZ + 1)])
    return np.hstack([wave, np.diff(wave, prepend=np.eye(len(wave))[:, -1:])])


_WAVE = _wave_matrix()


class UprightWave:
    """Call `advance` after each of the front end's. It needs no model, so neither does training input."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self._polarity = Polarity()
        self._polarity_s = 0
        self._intervals_s = deque([_USUAL_INTERVAL_S], maxlen=_INTERVALS)
        self._leading_row = 0
        self._entering = np.zeros(len(_WAVE))
        self.is_lost = False
        """Whether most of the last two seconds are missing or flat."""
        self.age_s = 0
        """Seconds since the last restart, this one included. Whoever holds history drops it at 1."""
        self.samples = np.zeros(GRID_RATE_HZ)
        """The newest second."""
        self.peaks: list[Peak] = []
        """The beats that peaked in it."""

    def advance(self) -> None:
        """Take in the front end's newest second."""
        front_end, sign, was_lost = self.front_end, self._polarity.sign, self.is_lost
        self.is_lost = bool(front_end.faults) and (
            front_end.damaged_s(Damage.LONG_GAP, 2) + front_end.damaged_s(Damage.FLAT, 2) > _LONGEST_LOSS_S
        )
        if self.is_lost or was_lost or front_end.mixer.rows[0] != self._leading_row:
            self._leading_row = front_end.mixer.rows[0]
            self._polarity, self._polarity_s, self.age_s = Polarity(), 0, 0
            self._intervals_s = deque([_USUAL_INTERVAL_S], maxlen=_INTERVALS)
        else:
            self._check_polarity()
        if self.age_s == 0 or sign != self._polarity.sign:
            self.age_s, self._entering[-1] = 0, 0.0
            self._shapes = BeatShapes(front_end.time_s - 1 - front_end.delay_s)
        self.age_s += 1

        # Only differences within one view of the history are used, because the mix's weights change.
        smooth = front_end.smooth_pulse(GRID_RATE_HZ + 1)
        self._entering[:-1] = smooth[1:] - smooth[0] if self._polarity.sign > 0 else smooth[0] - smooth[1:]
        both = self._entering.dot(_WAVE)
        self.samples = both[:GRID_RATE_HZ]
        self._entering[-1] = self.samples[-1]
        self.peaks = self._shapes(self.samples, both[GRID_RATE_HZ:], front_end.faults)

    def _check_polarity(self) -> None:
        for peak in self.peaks:
            if math.isfinite(log_interval := peak.values[INTERVAL]):
                self._intervals_s.append(math.exp(log_interval))
        self._polarity_s += 1
        is_early = self._polarity_s <= _POLARITY_START_S
        if self._polarity_s > 2 and (is_early or self._polarity_s % _POLARITY_STEP_S == 0):
            length = min(_POLARITY_LENGTH, self._polarity_s * GRID_RATE_HZ - GRID_RATE_HZ // 2)
            period = min(length // 2, round(median(self._intervals_s) * GRID_RATE_HZ))
            weight = 1.0 if is_early else _POLARITY_LATER_WEIGHT
            self._polarity.update(self.front_end.smooth_pulse(length), period, weight)
