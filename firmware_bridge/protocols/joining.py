"""Puts beside a band's light what it sends in other packets and at other rates, such as acceleration."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from firmware_bridge.protocols.base import Frame

Columns = tuple[int, ...]

_LONGEST_WAIT_S = 3.0
_KEPT_PACKETS = 2000  # a wait's worth, even of one sample each
_REACH_SAMPLES = 3
_RATE_SLACK = 1.02
_LASTING_S = 1.5


class Arrivals:
    """Times a stream that has no stamps. A packet can only be late, and lateness that lasts is a loss."""

    def __init__(self) -> None:
        self._last_s: float | None = None
        self._late_for_s, self._least_late_s = 0.0, math.inf

    def last_sample_s(self, arrival_s: float, packet_s: float) -> float:
        due_s = arrival_s if self._last_s is None else min(arrival_s, self._last_s + _RATE_SLACK * packet_s)
        least_late_s, late_for_s = min(self._least_late_s, arrival_s - due_s), self._late_for_s + packet_s
        if least_late_s < packet_s / 2 or late_for_s > _LASTING_S + least_late_s:
            due_s += least_late_s * (least_late_s >= packet_s / 2)
            least_late_s, late_for_s = math.inf, 0.0
        self._last_s, self._least_late_s, self._late_for_s = due_s, least_late_s, late_for_s
        return due_s


class Joiner:
    """Holds each frame until every side stream has come for its times. A frame's records are float rows."""

    def __init__(self, sides: Iterable[Columns]) -> None:
        self._waiting: deque[tuple[Frame, np.ndarray, np.ndarray]] = deque()
        # Rows of a time and then the values.
        self._sides: dict[Columns, deque[np.ndarray]] = {side: deque(maxlen=_KEPT_PACKETS) for side in sides}
        self._periods_s: dict[Columns, float] = {}

    def add_light(self, frame: Frame, times_s: np.ndarray, rows: np.ndarray) -> None:
        self._waiting.append((frame, times_s, rows))

    def add_side(self, side: Columns, times_s: np.ndarray, values: np.ndarray, period_s: float) -> None:
        kept = self._sides[side]
        if kept and times_s[-1] < kept[-1][-1, 0]:  # the clock was set back
            kept.clear()
        kept.append(np.column_stack([times_s, values]))
        self._periods_s[side] = period_s

    def ready(self, arrival_s: float) -> list[Frame]:
        frames = []
        while self._waiting:
            frame, times_s, rows = self._waiting[0]
            is_covered = all(kept and kept[-1][-1, 0] >= times_s[-1] for kept in self._sides.values())
            if not is_covered and arrival_s - frame.arrival_s <= _LONGEST_WAIT_S:
                break
            for side in self._periods_s:
                self._fill(side, times_s, rows)
            frames.append(frame._replace(records=rows.tobytes()))
            self._waiting.popleft()
        return frames

    def _fill(self, side: Columns, times_s: np.ndarray, rows: np.ndarray) -> None:
        kept = self._sides[side]
        while len(kept) > 1 and kept[1][0, 0] < times_s[0]:
            kept.popleft()
        known = np.concatenate(kept)
        after = np.searchsorted(known[:, 0], times_s).clip(max=len(known) - 1)
        distance_s = np.minimum(abs(known[after, 0] - times_s), abs(known[after - 1, 0] - times_s))
        covered = distance_s < _REACH_SAMPLES * self._periods_s[side]
        for place, column in enumerate(side, 1):
            rows[covered, column] = np.interp(times_s[covered], known[:, 0], known[:, place])
