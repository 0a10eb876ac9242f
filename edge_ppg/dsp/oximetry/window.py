"""AC over DC for the last ten seconds, with a quality score for each of them."""

from collections import deque
from collections.abc import Sequence
from functools import cache

import numpy as np

from edge_ppg.dsp.block_filter import BlockFilter
from edge_ppg.dsp.front_end import FrontEnd
from edge_ppg.dsp.quality import BeatTemplate, standardised
from edge_ppg.dsp.repair import Damage
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.dsp.ring_buffer import RingBuffer

RED_IR = ("red", "ir")
BAND_FILTER = "spo2_band"
"""The name of the 0.5-5 Hz filter in a bundle."""
SPO2_WINDOW_S = 10
PATCH_LENGTH = 20
"""Samples a second that the networks see. The band ends at 5 Hz, so the rest would add nothing."""
WINDOW_LENGTH = SPO2_WINDOW_S * PATCH_LENGTH
HIGH_QUALITY = 0.6
"""A window is of high quality if none of its seconds scores less."""

_DECIMATION = GRID_RATE_HZ // PATCH_LENGTH
_BEAT_PHASES = np.linspace(-0.5, 0.5, 16, endpoint=False)
_LARGEST_LEVEL = 1e30
_SMALLEST_LEVEL = 1e-30


class OximetryWindow:
    """Follows a front end. Quality is judged on the first of `colours`, and ratios are over the last."""

    def __init__(
        self, front_end: FrontEnd, channels: Sequence[str], band: np.ndarray, colours: Sequence[str] = RED_IR
    ) -> None:
        self._front_end = front_end
        self._columns = [channels.index(name) for name in colours]
        self._rows = [front_end.optical_channels.index(name) for name in colours]
        self._band_pass = BlockFilter(band, len(colours), GRID_RATE_HZ)
        self._history = RingBuffer(len(colours), SPO2_WINDOW_S * GRID_RATE_HZ)
        self._template = BeatTemplate(len(_BEAT_PHASES))

        self.levels = [1.0] * len(colours)
        """Each colour's DC level over the last second, in the sensor's units."""
        self.quality: deque[float] = deque(maxlen=SPO2_WINDOW_S)
        self.damage: deque[set[Damage]] = deque(maxlen=SPO2_WINDOW_S)

    @property
    def is_full(self) -> bool:
        """Whether ten seconds have been seen."""
        return len(self.quality) == SPO2_WINDOW_S

    def advance(self, second: np.ndarray, rate_bpm: float) -> None:
        """Take the raw second that the front end has just had. Its own copy has lost the DC level."""
        self.levels = [_level(second[:, c], last) for c, last in zip(self._columns, self.levels, strict=True)]
        pulsatile = self._band_pass(self._front_end.smooth_channels(GRID_RATE_HZ).take(self._rows, axis=0))
        pulsatile /= np.array(self.levels)[:, None]
        self._history.append(pulsatile)
        damage = {fault.damage for fault in self._front_end.newest_faults if fault.row in self._rows}
        self.damage.append(damage)
        self.quality.append(0.0 if damage and damage - {Damage.SHORT_GAP} else self._match_beats(rate_bpm))

    def samples(self) -> np.ndarray:
        """The window, of shape (colours, WINDOW_LENGTH)."""
        return self._history.latest(SPO2_WINDOW_S * GRID_RATE_HZ)[:, _DECIMATION - 1 :: _DECIMATION].copy()

    def _match_beats(self, rate_bpm: float) -> float:
        """The mean template match of the last second's beats, each turned to have its peak in the middle."""
        period = round(60 * GRID_RATE_HZ / rate_bpm)
        count = max(1, round(rate_bpm / 60))
        total = 0.0
        for beat in self._history.latest(count * period)[0].reshape(count, period):
            shape = standardised(beat.take(_beat_offsets(period) + beat.argmin(), mode="wrap"))
            match = self._template.match(shape)
            self._template.learn(shape)
            total += 1.0 if match is None else max(0.0, match)
        return total / count


def _level(light: np.ndarray, last: float) -> float:
    """The mean of a second's samples, without any that were lost. Never zero."""
    mean = sum(light.tolist()) / len(light)  # unlike numpy, Python adds infinities without a warning
    if not abs(mean) < _LARGEST_LEVEL / len(light):
        kept = light[np.abs(light) < _LARGEST_LEVEL]
        mean = float(kept.mean()) if len(kept) else last
    return mean if abs(mean) > _SMALLEST_LEVEL else _SMALLEST_LEVEL


@cache
def _beat_offsets(period: int) -> np.ndarray:
    return (_BEAT_PHASES * period).astype(np.intp)
