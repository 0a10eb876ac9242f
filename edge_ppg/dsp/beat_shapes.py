"""The deterministic beat extractor: nine descriptors a beat, each with its own validity.

It supplies both the history that a forecast starts from and the targets that the forecast is scored on.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_ppg.dsp.repair import Fault
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.reading import ForecastBeat

DESCRIPTORS = ForecastBeat._fields
"""All but the last are held as natural logarithms."""
INTERVAL, AMPLITUDE = 0, 1
HAS_UNIT = np.isin(DESCRIPTORS, ("amplitude", "steepest_rise_per_s", "steepest_fall_per_s", "area"))
KNOWN_AT_PEAK = 4
"""The first descriptors are known at a beat's peak, and the others once the next beat has begun."""

_HISTORY_LENGTH = 4 * GRID_RATE_HZ
_ONSET_REACH = 35
_LATE = 25  # samples after the peak
_FOOT_SLOPE = 0.1  # of the steepest: a flat diastole has no clear minimum
_SHORTEST_S, _LONGEST_S = 0.25, 2.2
_ECHO_S = 0.45
_WEAKEST, _WEAKEST_ECHO, _STRONGEST = 0.4, 0.7, 2.0
_DOUBTFUL = 0.2  # a rise of this strength, long after the last beat, may have been a weak one
_LATEST_ECHO_S = 0.55
_UNKNOWN = [math.nan] * (len(DESCRIPTORS) - KNOWN_AT_PEAK)


class Peak(NamedTuple):
    """What becomes known at a systolic peak."""

    onset_s: float
    peak_s: float
    values: list[float]
    """This beat's first `KNOWN_AT_PEAK` descriptors, then the rest of the beat before. NaN if not valid."""


class _Upstroke(NamedTuple):
    onset: float  # grid samples since the start, like `peak`
    peak: float
    steepest: float
    is_sound: bool


class BeatShapes:
    """A beat is a local maximum after a steep enough rise, outside the refractory time of the last one."""

    def __init__(self, start_s: float) -> None:
        self._start_s = start_s
        self._wave = [0.0] * _HISTORY_LENGTH
        self._slope = [0.0] * _HISTORY_LENGTH  # element i is the step from sample i - 1 to sample i
        self._first = -_HISTORY_LENGTH
        self._steepest: deque[float] = deque(maxlen=7)
        self._last = _Upstroke(-math.inf, -math.inf, 0.0, False)

    def __call__(self, wave: np.ndarray, slope: np.ndarray, faults: Sequence[Fault]) -> list[Peak]:
        """Take the next second of the upright wave and its steps, on the grid."""
        steps = slope.tolist()
        was_rising = self._slope[-1] > 0
        self._wave += wave.tolist()
        self._slope += steps
        del self._wave[:GRID_RATE_HZ], self._slope[:GRID_RATE_HZ]
        self._first += GRID_RATE_HZ
        self._steepest.append(max(steps))
        reference = sorted(self._steepest)[2 * len(self._steepest) // 3]

        rising = bytes([was_rising]) + (slope > 0).tobytes()
        peaks, turn = [], -1
        while reference > 0 and (turn := rising.find(b"\1\0", turn + 1)) >= 0:
            upstroke = self._upstroke(_HISTORY_LENGTH - GRID_RATE_HZ + turn, reference, faults)
            if upstroke is not None:
                peaks.append(self._describe(upstroke))
                self._last = upstroke
        return peaks

    def _upstroke(self, end: int, reference: float, faults: Sequence[Fault]) -> _Upstroke | None:
        """The rise whose first falling step is `end`, if it is a beat's."""
        slope, last = self._slope, self._last
        peak = self._first + end - 1.5 + slope[end - 1] / (slope[end - 1] - slope[end])
        since_s = (peak - last.peak) / GRID_RATE_HZ
        if since_s < _SHORTEST_S:
            return None
        start, earliest = end - 1, end - _ONSET_REACH
        while start > earliest and slope[start - 1] > 0:
            start -= 1
        steepest = max(slope[start:end])
        if steepest < _WEAKEST * reference or (
            since_s < _ECHO_S and steepest < _WEAKEST_ECHO * last.steepest
        ):
            if steepest > _DOUBTFUL * reference and since_s > _LATEST_ECHO_S:
                self._last = last._replace(is_sound=False)
            return None

        foot, gentle = slope.index(steepest, start), _FOOT_SLOPE * steepest
        while foot > earliest and slope[foot - 1] > gentle:
            foot -= 1
        part = (slope[foot] - gentle) / (slope[foot] - slope[foot - 1]) if slope[foot - 1] <= gentle else 1.0
        onset = self._first + foot - 0.5 - part
        is_sound = (
            steepest < _STRONGEST * reference and onset > 0 and not self._is_damaged(onset, peak, faults)
        )
        if faults and self._is_damaged(last.peak, onset, faults):
            self._last = last._replace(is_sound=False)
        return _Upstroke(onset, peak, steepest, is_sound)

    def _describe(self, beat: _Upstroke) -> Peak:
        last, values = self._last, [math.nan] * len(DESCRIPTORS)
        interval_s = (beat.peak - last.peak) / GRID_RATE_HZ
        if beat.is_sound:
            is_paired = last.is_sound and interval_s < _LONGEST_S and beat.onset > last.peak + 2
            values = [
                math.log(interval_s) if is_paired else math.nan,
                _log(self._height(beat.peak) - self._height(beat.onset)),
                _log((beat.peak - beat.onset) / GRID_RATE_HZ),
                math.log(beat.steepest * GRID_RATE_HZ),
                *(self._whole_beat(last, beat.onset) if is_paired else _UNKNOWN),
            ]
        return Peak(self._time_s(beat.onset), self._time_s(beat.peak), values)

    def _whole_beat(self, beat: _Upstroke, next_onset: float) -> list[float]:
        """Heights are taken above the line from one onset to the next."""
        wave, first = self._wave, self._first
        start, top, end = (round(index) - first for index in (beat.onset, beat.peak, next_onset))
        floor = self._height(beat.onset)
        tilt = (self._height(next_onset) - floor) / (next_onset - beat.onset)
        floor -= tilt * (beat.onset - first)  # so that the line is floor + tilt * index
        height = wave[top] - floor - tilt * top
        if height <= abs(tilt) * (end - start):  # the baseline moved by more than the pulse
            return _UNKNOWN

        half, edges = floor + height / 2, []
        for index, inward in ((start, 1), (end, -1)):
            while wave[index + inward] - tilt * (index + inward) < half:
                index += inward
            outer, inner = wave[index] - tilt * index, wave[index + inward] - tilt * (index + inward)
            edges.append(index + inward * (half - outer) / (inner - outer) if outer < half else index)

        at_peak = height * (
            beat.peak - first - top + 0.5
        )  # the part of the top sample that precedes the peak
        before = sum(wave[start:top]) - (top - start) * (floor + tilt * (start + top - 1) / 2) + at_peak
        area = sum(wave[start:end]) - (end - start) * (floor + tilt * (start + end - 1) / 2)
        late = min(beat.peak + _LATE, next_onset)
        return [
            _log((edges[1] - edges[0]) / GRID_RATE_HZ),
            _log((tilt - min(self._slope[top + 1 : end + 1])) * GRID_RATE_HZ),
            _log(area / GRID_RATE_HZ),
            _log(area - before) - _log(before),
            min(2.0, max(-1.0, (self._height(late) - floor - tilt * (late - first)) / height)),
        ]

    def _height(self, index: float) -> float:
        whole = math.floor(index)
        at = whole - self._first
        return self._wave[at] + (index - whole) * self._slope[at + 1]

    def _time_s(self, index: float) -> float:
        return self._start_s + index / GRID_RATE_HZ

    def _is_damaged(self, start: float, end: float, faults: Sequence[Fault]) -> bool:
        return bool(faults) and any(
            fault.start_s < self._time_s(end) and fault.end_s > self._time_s(start) for fault in faults
        )


def _log(value: float) -> float:
    return math.log(value) if value > 0 else math.nan
