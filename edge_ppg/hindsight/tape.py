"""Keeps what the second pass needs of each second: about 600 bytes."""

from array import array
from typing import NamedTuple

import numpy as np

from edge_ppg.monitor import Monitor
from edge_ppg.pipeline.grid import DAMAGE_CELLS, GRID_RATE_HZ
from edge_ppg.reading import Reading

FOUND = np.dtype([(name, float) for name in ("time_s", "probability", "error_s", "doubt", "is_reported")])
"""A beat as the live pass found it, even one that the reading withheld."""
_SECOND = np.dtype([(name, float) for name in ("sign", "has_turned", "is_moving", "bpm", "slow_reason")])


class Stretch(NamedTuple):
    """Some seconds of a tape. Sample i of the wave is i hundredths of a second after `start_s`."""

    start_s: float
    wave: np.ndarray
    """Upright, in the unit of the leading channel."""
    is_damaged: np.ndarray
    """For each sample."""
    is_moving: np.ndarray
    """For each second."""
    bpm: np.ndarray
    """The rate that each second's reading showed, or NaN."""
    is_slow: np.ndarray
    """Whether each second's reading took the sensor for a slow one."""
    found: np.ndarray


class Tape:
    """Give it every reading of one monitor, each before the next second is pushed."""

    def __init__(self) -> None:
        self.duration_s = 0
        self._delay_s = 0.0
        self._wave, self._damaged = bytearray(), bytearray()
        self._seconds, self._found = array("d"), array("d")

    def add(self, monitor: Monitor, reading: Reading) -> None:
        host = monitor.host
        signal, beats, polarity = host["signal"], host["beats"], host["polarity"]
        self.duration_s += 1
        self._delay_s = signal.delay_s
        self._wave += (signal.wave * np.float32(signal.unit)).tobytes()
        self._damaged += (signal.damaged > 0).tobytes()
        bpm = reading.heart_rate_bpm or np.nan
        sign, slow_reason = polarity.sign * polarity.is_known, host["slow_reason"].item()
        self._seconds.extend((sign, polarity.has_turned, host["pulse"].is_moving, bpm, slow_reason))
        for slot, reported_s in enumerate(host["beats_s"][: int(beats.is_found.sum())].tolist()):
            time_s = self.duration_s + beats.time_s.item(slot)
            verdict = beats.probability.item(slot), beats.error_s.item(slot), beats.doubt.item(slot)
            self._found.extend((time_s, *verdict, reported_s == reported_s))

    def stretch(self, start_s: int, stop_s: int) -> Stretch:
        start_s, stop_s = max(start_s, 0), min(stop_s, self.duration_s)
        seconds = np.frombuffer(self._seconds, _SECOND)[start_s:stop_s]
        wave = np.frombuffer(self._wave, np.float32).reshape(-1, GRID_RATE_HZ)[start_s:stop_s]
        cells = np.frombuffer(self._damaged, bool).reshape(-1, DAMAGE_CELLS)[start_s:stop_s]
        is_damaged = np.r_[np.zeros(round(self._delay_s * GRID_RATE_HZ), bool), cells.repeat(2)][: wave.size]

        # Until the polarity is known, it is the one that is found next.
        known = np.flatnonzero(seconds["sign"])
        sign = np.ones(len(seconds))
        if len(known):
            sign = seconds["sign"][known.take(np.searchsorted(known, np.arange(len(seconds))), mode="clip")]
        turns = np.flatnonzero((np.diff(sign) != 0) | (seconds["has_turned"][1:] * seconds["sign"][:-1] != 0))
        is_damaged[(turns + 1) * GRID_RATE_HZ] = True

        found = np.frombuffer(self._found, FOUND)
        return Stretch(
            start_s=start_s - self._delay_s,
            wave=(sign[:, None] * wave).ravel(),
            is_damaged=is_damaged,
            is_moving=seconds["is_moving"] > 0,
            bpm=seconds["bpm"].copy(),
            is_slow=seconds["slow_reason"] > 0,
            found=found[(found["time_s"] >= start_s) & (found["time_s"] < stop_s)],
        )
