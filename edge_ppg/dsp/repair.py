"""Makes raw samples continuous, and records where they were not."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

LONG_GAP_S = 0.25
_HARMLESS_GAP_S = 0.021  # too short to move a beat
_LARGEST_VALUE = 1e30  # beyond this a sample is a sentinel, and its powers would overflow
_STEP_RANK = 4  # a step or a spike makes at most three large differences; a pulse makes more
_STEP_FACTOR = 6.0
_PLATEAU_S = 0.12


class Damage(Enum):
    """What was wrong with a stretch of samples."""

    SHORT_GAP = auto()
    LONG_GAP = auto()
    STEP = auto()
    CLIPPED = auto()
    FLAT = auto()


class Fault(NamedTuple):
    """A damaged stretch of one optical row."""

    damage: Damage
    row: int
    start_s: float
    end_s: float


class Repairer:
    """Works on the differences between samples and sums them again.

    So the output starts at zero whatever the offset, and an LED gain step, a spike or the jump across a long
    gap is removed by zeroing one difference. The filters after it never ring.
    """

    def __init__(self, rate_hz: float, rows: int, optical_rows: int) -> None:
        self._rate_hz = rate_hz
        self._optical_rows = optical_rows
        self._plateau_length = max(3, round(_PLATEAU_S * rate_hz))
        self._samples_done = 0
        self._last_sample = np.zeros(rows)
        self._level = np.zeros(rows)
        self._lost_before = [0] * rows  # the length of a gap still open when the last second ended
        self._unseen = [True] * rows
        self._recent_slopes = [(0.0, 0.0)] * optical_rows

    def __call__(self, second: np.ndarray) -> tuple[np.ndarray, list[Fault]]:
        """Repair the next second, of shape (rows, n), which is overwritten."""
        faults: list[Fault] = []
        rejoins: list[tuple[int, int]] = []
        if not np.abs(second).max() < _LARGEST_VALUE or any(self._lost_before) or any(self._unseen):
            for row, samples in enumerate(second):
                rejoins += [(row, index) for index in self._fill_gaps(row, samples, faults)]

        slope = np.empty_like(second)
        np.subtract(second[:, 1:], second[:, :-1], out=slope[:, 1:])
        np.subtract(second[:, 0], self._last_sample, out=slope[:, 0])
        self._last_sample = second[:, -1]
        for row, index in rejoins:
            slope[row, index] = 0

        ranked = np.abs(slope[: self._optical_rows])
        ranked.sort()
        for row, sizes in enumerate(ranked):
            steep = sizes.item(-_STEP_RANK)
            limit = _STEP_FACTOR * max(steep, *self._recent_slopes[row])
            self._recent_slopes[row] = (steep, self._recent_slopes[row][0])
            if sizes.item(self._plateau_length - 1) == 0:
                self._find_plateaus(row, second[row], slope[row], steep, faults)
            if sizes.item(-1) > limit:
                for index in np.flatnonzero(np.abs(slope[row]) > limit).tolist():
                    slope[row, index] = 0
                    faults.append(self._fault(Damage.STEP, row, index - 1, index))

        slope[:, 0] += self._level
        repaired = np.add.accumulate(slope, axis=1)
        self._level = repaired[:, -1]
        self._samples_done += second.shape[1]
        return repaired, faults

    def _fill_gaps(self, row: int, samples: np.ndarray, faults: list[Fault]) -> list[int]:
        """Bridge short gaps with a line and hold the level through long ones. Return where those end."""
        rejoins = [0] if self._unseen[row] else []
        lost = ~(np.abs(samples) < _LARGEST_VALUE)
        lost_before, self._lost_before[row] = self._lost_before[row], 0
        if lost_before >= LONG_GAP_S * self._rate_hz:
            rejoins.append(0)
        for start, end in _runs(lost):
            length = end - start + (lost_before if start == 0 else 0)
            is_long = length >= LONG_GAP_S * self._rate_hz
            before = samples[start - 1] if start else self._last_sample[row]
            samples[start:end] = before
            if end == len(samples):
                self._lost_before[row] = length
            elif is_long or (self._unseen[row] and start == 0):
                rejoins.append(end)
            else:
                samples[start:end] += (
                    (samples[end] - before) / (end - start + 1) * np.arange(1, end - start + 1)
                )
            if row < self._optical_rows and length > _HARMLESS_GAP_S * self._rate_hz:
                faults.append(self._fault(Damage.LONG_GAP if is_long else Damage.SHORT_GAP, row, start, end))
        self._unseen[row] = False
        return rejoins

    def _find_plateaus(
        self, row: int, samples: np.ndarray, slope: np.ndarray, steep: float, faults: list[Fault]
    ) -> None:
        if any(fault.row == row and fault.damage is Damage.LONG_GAP for fault in faults):
            return
        if steep == 0:
            faults.append(self._fault(Damage.FLAT, row, 0, len(samples)))
            return
        extremes = (samples.min(), samples.max())
        for start, end in _runs(slope == 0):
            if end - start >= self._plateau_length and samples[start] in extremes:
                # A coarse sensor also rests at its lowest value, but it gets there gently.
                edge = np.abs(slope[max(0, start - 2) : end + 2]).max()
                if edge > 0.4 * steep:
                    faults.append(self._fault(Damage.CLIPPED, row, start, end))

    def _fault(self, damage: Damage, row: int, start: int, end: int) -> Fault:
        done = self._samples_done
        return Fault(damage, row, (done + start) / self._rate_hz, (done + end) / self._rate_hz)


def _runs(mask: np.ndarray) -> list[list[int]]:
    """The start and end of each stretch of True."""
    padded = np.concatenate(([False], mask, [False]))
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()
