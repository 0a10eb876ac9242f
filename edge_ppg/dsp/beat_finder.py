"""A causal beat detector. It finds upstrokes, which are sharper and steadier than peaks."""

from collections import deque
from typing import NamedTuple

import numpy as np

from edge_ppg.dsp.quality import BeatTemplate
from edge_ppg.dsp.resampler import GRID_RATE_HZ

HISTORY_LENGTH = 300
LOOK_AHEAD = 34
"""Grid samples that must follow an upstroke before it is judged."""

_SLOPE_REACH = 3
_SHORTEST_INTERVAL_S = 0.2
_LONGEST_ECHO_S = 0.5
_SHAPE_OFFSETS = np.linspace(-0.8, 1, 28)
_RISE_MEMORY_BEATS = 16
P = dict(floor=0.2, early=0.4, echo=1.5, zone=0.7, cut=0.5, notable=0.3, src=1, tsrc=0, shape=1)


class Beat(NamedTuple):
    """A candidate beat. Times are on the clock of the signal given."""

    peak_s: float
    match: float | None
    strength: float
    """The upstroke's slope over that of strong beats nearby."""
    follows_doubt: bool
    """Something since the last beat came close to counting as one."""


class BeatFinder:
    """A beat's time is its upstroke's, plus the running mean delay from upstroke to systolic peak."""

    def __init__(self) -> None:
        self._template = BeatTemplate()
        self._steepest: deque[float] = deque(maxlen=4)
        self._echoes: deque[float] = deque(maxlen=5)
        self._echo = 0.0
        self._last_s = -np.inf
        self._last_slope = np.inf
        self._has_doubt = False
        self._rise_s = 0.0
        self._rises_seen = 0

    def __call__(self, smooth: np.ndarray, band: np.ndarray, end_s: float, period_s: float) -> list[Beat]:
        """Judge one more second. Both signals are upright, `HISTORY_LENGTH` long, and end just before `end_s`."""
        slope = band[2 * _SLOPE_REACH :] - band[: -2 * _SLOPE_REACH]
        sslope = smooth[2 * _SLOPE_REACH :] - smooth[: -2 * _SLOPE_REACH]
        if P["src"]:
            slope = sslope - sslope.mean()
        start_s = end_s - (HISTORY_LENGTH - _SLOPE_REACH) / GRID_RATE_HZ
        self._steepest.append(float(slope[-250:].max()))
        reference = min(self._steepest)
        if reference <= 0:
            return []

        last = HISTORY_LENGTH - _SLOPE_REACH - LOOK_AHEAD
        first = last - GRID_RATE_HZ
        middle = slope[first:-1]
        is_crest = (middle > slope[first - 1 : -2]) & (middle >= slope[first + 1 :])
        crests = [(first + index, middle.item(index)) for index in is_crest.nonzero()[0].tolist()]
        crests = [(index, size) for index, size in crests if size > 0.1 * reference]

        beats = []
        for position, (index, size) in enumerate(crests):
            if index >= last:
                break
            rivals = [((later - index) / GRID_RATE_HZ, other) for later, other in crests[position + 1 :]]
            time_s = start_s + index / GRID_RATE_HZ
            if self._is_beat(time_s, size, reference, period_s, rivals):
                reach = min(LOOK_AHEAD - 4, 0.5 * period_s * GRID_RATE_HZ)
                match = self._template.match(
                    (slope if P["shape"] else band[_SLOPE_REACH:]).take(
                        (index + reach * _SHAPE_OFFSETS).astype(np.intp)
                    )
                )
                upstroke = _centre(
                    slope
                    if not P["tsrc"]
                    else sslope - sslope[index - int(period_s * 100 / 2) : index + 30].mean(),
                    index,
                )
                self._learn_rise(smooth, upstroke + _SLOPE_REACH, period_s)
                peak_s = start_s + upstroke / GRID_RATE_HZ + self._rise_s
                beats.append(Beat(peak_s, match, size / reference, self._has_doubt))
                if self._last_slope < np.inf:
                    self._echoes.append(self._echo)
                self._last_s, self._last_slope, self._echo, self._has_doubt = time_s, size, 0.0, False
        return beats

    def _is_beat(self, time_s, size, reference, period_s, rivals) -> bool:
        since_s = time_s - self._last_s
        if since_s < _SHORTEST_INTERVAL_S:
            return False
        for after_s, other in rivals:
            if other > size and after_s < max(_SHORTEST_INTERVAL_S, min(0.45 * period_s, 0.3)):
                return False
            if other > 2 * size and after_s < min(0.6 * period_s, 0.3):
                return False
        needed = (P["early"] if since_s < 0.75 * period_s else P["floor"]) * reference
        if since_s < min(_LONGEST_ECHO_S, P["zone"] * period_s):
            # The diastolic wave follows every beat; a premature beat must stand out from it.
            self._echo = max(self._echo, size / self._last_slope)
            usual = sorted(self._echoes)[len(self._echoes) // 2] if self._echoes else 1.0
            needed = max(needed, P["echo"] * usual * self._last_slope)
        elif 0.6 * needed < size <= needed:
            self._has_doubt = True
        return size > needed

    def _learn_rise(self, smooth: np.ndarray, upstroke: float, period_s: float) -> None:
        """Find where the wave stops rising faster than its baseline."""
        index = round(upstroke)
        period = min(index, round(period_s * GRID_RATE_HZ))
        trend = (smooth.item(index) - smooth.item(index - period)) / period
        values = smooth[index : index + LOOK_AHEAD - 1].tolist()
        before = values[1] - values[0] - trend
        for step in range(1, len(values) - 1):
            after = values[step + 1] - values[step] - trend
            if after <= 0 < before:
                rise_s = (index + step - 0.5 + before / (before - after) - upstroke) / GRID_RATE_HZ
                self._rises_seen = min(self._rises_seen + 1, _RISE_MEMORY_BEATS)
                self._rise_s += (rise_s - self._rise_s) / self._rises_seen
                return
            before = after


def _centre(slope: np.ndarray, index: int) -> float:
    """The centre of mass of the top of a crest, which averages out noise and falls between samples."""
    values = slope[index - 15 : index + 16].tolist()
    cut = P["cut"] * values[15]
    mass, moment = values[15] - cut, 0.0
    for direction in (-1, 1):
        for offset in range(direction, 16 * direction, direction):
            above = values[15 + offset] - cut
            if above <= 0:
                break
            mass += above
            moment += above * offset
    return index + moment / mass
