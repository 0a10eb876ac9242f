"""Measures each beat: nine descriptors, each with its own validity.

They are both the history that a forecast starts from and the targets that it is scored on. Positions are in
the upright wave, whose end is now.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import FAR, TINY, Array, Memory, first_position, pick
from edge_ppg.pipeline.beats import WAVE_LENGTH, Beats
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.reading import ForecastBeat

DESCRIPTORS = ForecastBeat._fields
"""All but the last are held as natural logarithms."""
INTERVAL, AMPLITUDE = 0, 1
HAS_UNIT = np.isin(DESCRIPTORS, ("amplitude", "steepest_rise_per_s", "steepest_fall_per_s", "area"))
KNOWN_AT_PEAK = 4
"""The first descriptors are known at a beat's peak, and the others once the next beat has begun."""

_BACK = np.arange(36)  # from a peak to its onset, at most
_AROUND = np.arange(-30, 70)  # from a peak to half height, at most
_ONWARD = np.arange(1, 51)  # and to its steepest fall
_LATE = 25  # samples after the peak
_FOOT_SLOPE = 0.1  # of the steepest: a flat diastole has no clear minimum
_LONGEST_S = 2.2
_LEAST_PROBABILITY = 0.6
_MOST_DOUBT = 0.25


class Shapes(NamedTuple):
    """What becomes known at each new peak, in the slots of `Beats`. Times are from the end of this second."""

    is_found: Array
    onset_s: Array
    previous_onset_s: Array
    peak_s: Array
    values: Array
    """A row per slot: its first `KNOWN_AT_PEAK` descriptors, then the rest of the beat before."""
    is_valid: Array


def measure_beats(memory: Memory, beats: Beats, wave: Array, delay_s: Array) -> Shapes:
    kept = memory.part("shapes", last=3)
    steps = np.concatenate([np.zeros(1), wave[1:] - wave[:-1]])
    has_peak = beats.peak > 0
    peak = np.where(has_peak, beats.peak, (beats.time_s + delay_s) * GRID_RATE_HZ + WAVE_LENGTH)
    onset, steepest = _onsets(steps, np.floor(peak + 1.5 - 1e-3))
    is_sound = has_peak & (beats.is_sound * beats.probability > _LEAST_PROBABILITY)

    rows = np.concatenate([kept.last[None], np.stack([onset, peak, is_sound], -1)])
    before = rows[:-1].T
    newest = pick(rows, beats.is_found.sum()) - np.array([GRID_RATE_HZ, GRID_RATE_HZ, 0])
    kept.last = np.maximum(newest, -FAR)
    interval_s = (peak - before[1]) / GRID_RATE_HZ
    is_paired = is_sound & (before[2] * beats.interval_s * (1 - beats.follows_damage) > 0)
    is_paired = is_paired & (interval_s < _LONGEST_S) & (onset > before[1] + 2) & (beats.doubt < _MOST_DOUBT)

    late = np.minimum(before[1] + _LATE, onset)
    heights = _heights(wave, steps, np.stack([peak, onset, before[0], late]))
    later, late_height, is_whole = _whole_beats(wave, steps, before[0], before[1], onset, heights[1:], late)
    own = [interval_s, heights[0] - heights[1], (peak - onset) / GRID_RATE_HZ, steepest * GRID_RATE_HZ]
    sizes = np.stack([*own, *later], -1)
    validity = np.stack([is_paired, is_sound, is_whole & is_paired], -1).take([0, 1, 1, 1, 2, 2, 2, 2, 2], -1)
    times_s = (np.stack([onset, before[0], peak]) - WAVE_LENGTH) / GRID_RATE_HZ - delay_s
    return Shapes(
        beats.is_found,
        onset_s=times_s[0],
        previous_onset_s=times_s[1],
        peak_s=times_s[2],
        values=np.concatenate([np.log(np.maximum(sizes, TINY)), late_height[:, None]], -1),
        is_valid=validity & (np.concatenate([sizes, np.ones((len(sizes), 1))], -1) > 0),
    )


def _onsets(steps: Array, end: Array) -> tuple[Array, Array]:
    """Where each rise that stops at `end` was a tenth as steep as at its steepest, and that steepest step."""
    rises = pick(steps, end[:, None] - 1 - _BACK)
    unbroken = rises * np.clip(first_position(rises <= 0)[:, None] - _BACK, 0, 1)
    steepest = unbroken.max(-1)
    gentle = _FOOT_SLOPE * steepest
    is_foot = (rises <= gentle[:, None]) & (unbroken.argmax(-1)[:, None] < _BACK)
    foot = end - np.minimum(first_position(is_foot), _BACK[-1])
    inner, outer = pick(steps, foot), pick(steps, foot - 1)
    return foot - 0.5 - np.clip((inner - gentle) / np.maximum(inner - outer, TINY), 0, 1), steepest


def _heights(wave: Array, steps: Array, positions: Array) -> Array:
    whole = np.floor(positions)
    return pick(wave, whole) + (positions - whole) * pick(steps, whole + 1)


def _whole_beats(
    wave: Array, steps: Array, onset: Array, peak: Array, next_onset: Array, heights: Array, late: Array
) -> tuple[list[Array], Array, Array]:
    """The descriptors that need the whole beat, before any logarithm, and whether they are known.

    Heights are taken above the line from one onset to the next. `heights` are at the next, this and `late`.
    """
    marks = np.rint(np.stack([onset, peak, next_onset]))
    start, top, end = marks
    tilt = (heights[0] - heights[1]) / np.maximum(next_onset - onset, 1)
    floor = heights[1] - tilt * onset  # so that the line is floor + tilt * position

    def above(positions: Array) -> Array:
        return pick(wave, positions) - floor - tilt * positions

    height = np.maximum(above(top), TINY)
    # The outermost samples that reach half height, so that a deep notch does not end the beat.
    around = np.clip(top + _AROUND[:, None], start, end)
    offsets = (above(around) >= height / 2) * (around - top)
    highest_before, highest_after = top + np.minimum(offsets.min(0), 0), top + np.maximum(offsets.max(0), 0)
    inner = np.stack([highest_before, highest_after])
    inside, outside = above(inner), above(inner + np.array([[-1], [1]]))
    beyond = np.clip((inside - height / 2) / np.maximum(inside - outside, TINY), 0, 1)
    width = highest_after - highest_before + beyond.sum(0)

    sums = pick(wave.cumsum(-1), marks - 1) - marks * (floor + tilt * (marks - 1) / 2)
    area, early_area = sums[2] - sums[0], sums[1] - sums[0] + height * (peak - top + 0.5)
    sizes = [
        width / GRID_RATE_HZ,
        (tilt - pick(steps, np.minimum(top + _ONWARD[:, None], end)).min(0)) * GRID_RATE_HZ,
        area / GRID_RATE_HZ,
        (early_area > 0) * (area - early_area) / np.maximum(early_area, TINY),
    ]
    late_height = np.clip((heights[2] - floor - tilt * late) / height, -1, 2)
    return sizes, late_height, height > abs(tilt) * (end - start)  # or the baseline moved more than the pulse
