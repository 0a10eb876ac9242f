"""Raw seconds in; filtered histories on the fixed grid out. Every estimator reads from here."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, OPTICAL_CHANNELS
from edge_ppg.dsp.block_filter import BlockFilter, block_matrix
from edge_ppg.dsp.channel_mixer import ChannelMixer
from edge_ppg.dsp.repair import Damage, Fault, Repairer
from edge_ppg.dsp.resampler import GRID_RATE_HZ, Resampler
from edge_ppg.dsp.ring_buffer import RingBuffer
from edge_ppg.errors import BundleError

RATE_WINDOW_S = 8
WINDOW_RATE_HZ = 25
WINDOW_LENGTH = RATE_WINDOW_S * WINDOW_RATE_HZ
_DECIMATION = GRID_RATE_HZ // WINDOW_RATE_HZ
_HISTORY_LENGTH = (RATE_WINDOW_S + 1) * GRID_RATE_HZ
_UNUSABLE = (Damage.LONG_GAP, Damage.FLAT, Damage.CLIPPED)


@dataclass(frozen=True)
class Filters:
    """The low-pass and high-pass filters on the grid, ready to apply."""

    low_pass: np.ndarray
    high_pass: np.ndarray
    delay_s: float

    @classmethod
    def from_sections(cls, sections: Mapping[str, Sequence[Sequence[float]]]) -> "Filters":
        """Build from second-order sections, as a bundle's manifest holds them."""
        if not sections:
            raise BundleError(
                "this bundle holds an imported model, which gives no readings: "
                "run it from Python with edge_ppg.imported.ImportedModel"
            )
        low_pass = block_matrix(np.array(sections["low_pass"]), GRID_RATE_HZ)
        impulse_response = low_pass[0, :GRID_RATE_HZ]
        delay_s = float(impulse_response @ np.arange(GRID_RATE_HZ)) / GRID_RATE_HZ
        return cls(low_pass, block_matrix(np.array(sections["high_pass"]), GRID_RATE_HZ), delay_s)


class FrontEnd:
    """Repairs, resamples, filters and mixes."""

    def __init__(self, rate_hz: float, channels: Sequence[str], filters: Filters) -> None:
        optical = [name for name in OPTICAL_CHANNELS if name in channels]
        names = optical + [name for name in ACCELERATION_CHANNELS if name in channels]
        self._columns = np.array([channels.index(name) for name in names])
        self._optical_rows = len(optical)
        self._repair = Repairer(rate_hz, len(names), len(optical))
        self._resample = Resampler(rate_hz, len(names))
        self._low_pass = BlockFilter(filters.low_pass, len(names), GRID_RATE_HZ)
        self._high_pass = BlockFilter(filters.high_pass, len(names), GRID_RATE_HZ, _DECIMATION)
        self._smooth = RingBuffer(len(optical), _HISTORY_LENGTH)
        self._band = RingBuffer(len(names), _HISTORY_LENGTH // _DECIMATION)
        self._all_faults: deque[Fault] = deque()

        self.optical_channels = optical
        self.mixer = ChannelMixer(optical)
        self.axis_count = len(names) - len(optical)
        self.time_s = 0
        self.delay_s = self._resample.delay_s + filters.delay_s
        """How far the histories lag the input."""
        self.faults: list[Fault] = []
        """Damage within the window, in the channels in use."""
        self.newest_faults: list[Fault] = []
        """Damage within the last second, in any optical channel."""
        self.optical_window = np.zeros((len(optical), WINDOW_LENGTH))
        """Each optical channel over the window, band-passed."""

    def advance(self, second: np.ndarray) -> None:
        """Take the next second, of shape (n, channels)."""
        repaired, faults = self._repair(second.T.take(self._columns, axis=0))
        smooth = self._low_pass(self._resample(repaired))
        self._smooth.append(smooth[: self._optical_rows])
        self._band.append(self._high_pass(smooth))
        self.time_s += 1

        self.newest_faults = faults
        self._all_faults.extend(faults)
        while self._all_faults and self._all_faults[0].end_s <= self.time_s - RATE_WINDOW_S:
            self._all_faults.popleft()
        damaged_s = [0.0] * self._optical_rows
        for fault in self._all_faults:
            if fault.damage in _UNUSABLE:
                damaged_s[fault.row] += fault.end_s - fault.start_s
        self.optical_window = self._band.latest(WINDOW_LENGTH)[: self._optical_rows].copy()
        self.mixer.update(self.optical_window, damaged_s)
        self.faults = [fault for fault in self._all_faults if fault.row in self.mixer.rows]

    def damaged_s(self, damage: Damage, last_s: float = RATE_WINDOW_S) -> float:
        """How much of the last `last_s` seconds has this damage, averaged over the channels in use."""
        since_s = self.time_s - last_s
        spans_s = (
            f.end_s - max(f.start_s, since_s) for f in self.faults if f.damage is damage and f.end_s > since_s
        )
        return sum(spans_s) / len(self.mixer.rows)

    def damage_between(self, start_s: float, end_s: float) -> set[Damage]:
        """The kinds of damage that touch a stretch of the window."""
        return {fault.damage for fault in self.faults if fault.start_s < end_s and fault.end_s > start_s}

    def smooth_pulse(self, count: int) -> np.ndarray:
        """The newest `count` grid samples of the mix, low-passed only, so the wave is not bent."""
        return self.mixer.weights.dot(self._smooth.latest(count))

    def smooth_channels(self, count: int) -> np.ndarray:
        """The same for each of `optical_channels`, unmixed."""
        return self._smooth.latest(count)

    def acceleration_g(self, count: int) -> np.ndarray:
        """The newest `count` samples of each axis at the window's rate, band-passed."""
        return self._band.latest(count)[self._optical_rows :]
