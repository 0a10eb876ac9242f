"""A causal beat detector. It finds upstrokes, which are sharper and steadier than peaks."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from edge_ppg.dsp.beat_timing import crest_centre, next_peak
from edge_ppg.dsp.quality import BeatTemplate, standardised
from edge_ppg.dsp.resampler import GRID_RATE_HZ

# Lengths and positions are in grid samples, which are hundredths of a second.
HISTORY_LENGTH = 450
_SLOPE_COUNT = 240  # spans a beat at the lowest rate
_SLOPE_REACH = 3
_LOOK_AHEAD = 30
_FIRST_SLOPE = HISTORY_LENGTH - _SLOPE_COUNT - _SLOPE_REACH
_SHORTEST_INTERVAL = 20
_LONGEST_ECHO = 50
_LONGEST_INTERVAL = 250
_LONGEST_RISE = 40

# Slopes relative to the steepest nearby, and the template match that each kind of candidate needs.
_FAINT, _WEAK, _STRONG = 0.07, 0.12, 0.4
_MATCH_ON_TIME, _MATCH_EARLY, _MATCH_EARLY_AND_WEAK = 0.2, 0.7, 0.8
_EARLY_PERIODS = 0.72
_ECHO_PERIODS = 0.7
_ECHO_MARGIN = 1.5

_SHAPE_OFFSETS = np.linspace(-0.8, 1, 28)
_SLOPE_POSITIONS = np.arange(_SLOPE_COUNT)
_RISE_MEMORY_BEATS = 16


class Beat(NamedTuple):
    """Times are on the clock of the signal given."""

    peak_s: float
    match: float | None
    """Its correlation with the beats before it."""
    follows_doubt: bool
    """Something since the last beat came close to counting as one."""


class BeatFinder:
    """A beat's time is its upstroke's, plus the running mean delay from upstroke to systolic peak.

    The expected period sets how much a candidate must prove, never where a beat is put, so irregular rhythms
    come through as they are.
    """

    def __init__(self) -> None:
        self._template = BeatTemplate(len(_SHAPE_OFFSETS))
        self._steepest: deque[float] = deque(maxlen=4)
        self._echoes: deque[float] = deque(maxlen=5)
        self._echo = 0.0
        self._last_index = -math.inf
        self._last_slope = math.inf
        self._has_doubt = False
        self._rise = 0.0
        self._rises_seen = 0

    def __call__(self, wave: np.ndarray, end_s: float, period_s: float) -> list[Beat]:
        """Judge one more second. `wave` is upright, `HISTORY_LENGTH` long, and ends just before `end_s`."""
        period = round(period_s * GRID_RATE_HZ)
        slope = wave[-_SLOPE_COUNT:] - wave[-_SLOPE_COUNT - 2 * _SLOPE_REACH : -2 * _SLOPE_REACH]
        steepness = slope - _baseline_slope(wave, period)
        self._last_index -= GRID_RATE_HZ
        self._steepest.append(steepness.item(steepness.argmax()))
        reference = min(self._steepest)  # falls at once with the pulse, and ignores a burst
        if reference <= 0:
            return []

        end = _SLOPE_COUNT - _LOOK_AHEAD - 1
        start = end - GRID_RATE_HZ
        is_rising = slope[start:] > slope[start - 1 : -1]
        tops = (is_rising[:-1] > is_rising[1:]).nonzero()[0].tolist()
        crests = [
            (start + top, size) for top in tops if (size := steepness.item(start + top)) > _FAINT * reference
        ]

        beats: list[Beat] = []
        for position, (index, size) in enumerate(crests):
            if index >= end or self._is_masked(index, size, period, crests[position + 1 :]):
                continue
            shape = standardised(
                slope.take((index + min(_LOOK_AHEAD, period / 2) * _SHAPE_OFFSETS).astype(np.intp))
            )
            match = self._template.match(shape)
            if not self._is_convincing(index - self._last_index, size / reference, match, period):
                continue
            self._template.learn(shape)
            upstroke = _FIRST_SLOPE + crest_centre(slope, index, size / 2)
            if not beats or self._rises_seen < _RISE_MEMORY_BEATS:  # once it is known, one a second is enough
                self._learn_rise(wave, upstroke, period)
            beats.append(
                Beat(end_s - (HISTORY_LENGTH - upstroke - self._rise) / GRID_RATE_HZ, match, self._has_doubt)
            )
            if self._last_slope < math.inf:
                self._echoes.append(self._echo)
            self._last_index, self._last_slope, self._echo, self._has_doubt = index, size, 0.0, False
        return beats

    def _is_masked(self, index: int, size: float, period: int, later: list[tuple[int, float]]) -> bool:
        """Whether a crest belongs to the beat before it or after it."""
        since = index - self._last_index
        if since < _SHORTEST_INTERVAL:
            return True
        for rival, rival_size in later:
            reach = max(_SHORTEST_INTERVAL, (0.6 if rival_size > 2 * size else 0.45) * period)
            if rival_size > size and rival - index < min(reach, _LOOK_AHEAD):
                return True
        if since >= min(_LONGEST_ECHO, _ECHO_PERIODS * period):
            return False
        # A diastolic wave follows every beat, however tall it is. A premature beat must stand out from it.
        self._echo = max(self._echo, size / self._last_slope)
        usual_echo = sorted(self._echoes)[len(self._echoes) // 2] if self._echoes else 1.0
        return size < _ECHO_MARGIN * usual_echo * self._last_slope

    def _is_convincing(self, since: float, strength: float, match: float | None, period: int) -> bool:
        if since >= _EARLY_PERIODS * period:
            needed, would_matter = _MATCH_ON_TIME, True
        elif strength > _STRONG:
            needed, would_matter = _MATCH_EARLY, True
        else:
            needed, would_matter = _MATCH_EARLY_AND_WEAK, False
        # After a long silence the template may be what is wrong.
        if strength > _WEAK and (match is None or match >= needed or since > _LONGEST_INTERVAL):
            return True
        self._has_doubt |= would_matter and strength > _WEAK
        return False

    def _learn_rise(self, wave: np.ndarray, upstroke: float, period: int) -> None:
        index = round(upstroke)
        peak = next_peak(wave[: index + _LONGEST_RISE], index, period)
        if peak is not None:
            self._rises_seen = min(self._rises_seen + 1, _RISE_MEMORY_BEATS)
            self._rise += (peak - upstroke - self._rise) / self._rises_seen


def _baseline_slope(wave: np.ndarray, period: int) -> np.ndarray:
    """The trend over one period, in which a steady pulse cancels, taken as far ahead as is known."""
    ahead = wave[_FIRST_SLOPE + _LOOK_AHEAD :] - wave[_FIRST_SLOPE + _LOOK_AHEAD - period : -period]
    return ahead.take(_SLOPE_POSITIONS, mode="clip") * (2 * _SLOPE_REACH / period)
