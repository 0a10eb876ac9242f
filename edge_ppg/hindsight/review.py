"""Finds the beats that the live pass missed, times them all anew, and decides which to trust."""

import numpy as np
from scipy.ndimage import convolve1d, maximum_filter1d, median_filter, percentile_filter

from edge_ppg.hindsight.matching import Match, match_upstrokes
from edge_ppg.hindsight.table import BEAT, SHAPES, BeatTable
from edge_ppg.hindsight.tape import FOUND, Stretch, Tape
from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.beat_shapes import KNOWN_AT_PEAK, measure_beats
from edge_ppg.pipeline.beats import Beats
from edge_ppg.pipeline.front_end import RATE_WINDOW_S
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.pipeline.outputs.hrv import MISSED_BEAT, MOST_DOUBT, VARIANCE_PER_ERROR, is_trusted
from edge_ppg.pipeline.sampling import SETTLING_S
from edge_ppg.pipeline.upstrokes import peak_after, slopes_of, upstroke_near

_PIECE_S, _MARGIN_S = 3600, 120  # so that memory does not grow with the recording
_VOUCHED_S = 8  # from the middle of the window of a rate that was shown
_BACK = np.arange(-35, 4)  # from a found beat's time to its upstroke
_REACH = 15  # of an upstroke, in samples
_ALIKE = 0.9
_CHANGES_PER_DROP = 5
_LARGEST_ERROR_S = 0.2
# Set on the three wearers of GalaxyPPG.
_WORN_PER_MEASURED = 1.5  # movement also bends the upstroke itself, which the noise beside it does not show
_SIZES = (0.5, 2.0)
# The rest are in usual intervals.
_NEAREST = 0.6
_NO_ROOM = 1.3  # for a beat inside it
_PREMATURE_DROP = (0.1, 0.18)
_PREMATURE_ALONE = 0.7


def review(tape: Tape) -> BeatTable:
    """Times are those of the upstrokes plus one delay to the peak, so an interval is their difference."""
    pieces = [np.empty(0, BEAT)]
    for start_s in range(0, tape.duration_s, _PIECE_S):
        rows = _review(tape.stretch(start_s - _MARGIN_S, start_s + _PIECE_S + _MARGIN_S))
        # A beat on the seam can be timed a hair differently from either side.
        after_s = max(start_s - 0.1, pieces[-1]["time_s"].max(initial=-1) + 0.1)
        pieces.append(rows[(rows["time_s"] > after_s) & (rows["time_s"] < start_s + _PIECE_S)])
    rows = np.concatenate(pieces)
    if len(rises_s := (rows["peak_s"] - rows["time_s"])[np.isfinite(rows["peak_s"])]):
        rows["time_s"] += np.median(rises_s)
    return BeatTable(rows)


def _review(stretch: Stretch) -> np.ndarray:
    shown = _lasting(np.isfinite(stretch.bpm))
    if not len(shown) or len(stretch.found) < 2:
        return np.empty(0, BEAT)
    middles = (shown + 1 - RATE_WINDOW_S / 2) * GRID_RATE_HZ
    steady_bpm = median_filter(stretch.bpm[shown], 3 * RATE_WINDOW_S - 1, mode="nearest")  # through a pause
    samples = np.arange(len(stretch.wave))
    usual = np.interp(samples, middles, 60 * GRID_RATE_HZ / steady_bpm)
    is_middle = np.isin(samples, middles)
    is_vouched = maximum_filter1d(is_middle, 2 * _VOUCHED_S * GRID_RATE_HZ)
    is_still = ~stretch.is_moving.repeat(GRID_RATE_HZ)

    upstrokes, found = _candidates(stretch, usual)
    at = upstrokes.astype(int)
    # Steps repeat as faithfully as beats do, so in movement only the live pass can tell them apart.
    is_credible = is_vouched[at] & (is_still[at] | (found["is_reported"] > 0))
    is_listed = is_credible | (found["is_reported"] > 0)
    upstrokes, found, is_credible = upstrokes[is_listed], found[is_listed], is_credible[is_listed]
    if len(found) < 2:
        return np.empty(0, BEAT)

    live = _as_beats(stretch, upstrokes, found["probability"], found["error_s"], is_credible)
    match = match_upstrokes(stretch.wave, upstrokes, found["probability"] ** 4 * is_trusted(live))
    usual = usual[upstrokes.astype(int)]
    beats = _judged(stretch, match, found, usual, is_credible)
    is_kept = is_trusted(beats) | ((found["probability"] > 0) & ~_splits_an_interval(match.upstroke, usual))
    beats = Beats(*(column[is_kept] for column in beats))
    rows = _rows(stretch, beats, found["doubt"][is_kept], usual[is_kept] / GRID_RATE_HZ)
    jitter_s = _WORN_PER_MEASURED * match.jitter[is_kept] / GRID_RATE_HZ
    rows["error_s"] = np.minimum(jitter_s / np.sqrt(VARIANCE_PER_ERROR), _LARGEST_ERROR_S)
    return _without_slow_detail(stretch, rows)


def _without_slow_detail(stretch: Stretch, rows: np.ndarray) -> np.ndarray:
    """The live pass takes a while to notice interpolation, so its verdict also covers the time around."""
    is_slow = maximum_filter1d(stretch.is_slow, 2 * SETTLING_S + 1)
    rows["is_slow"] = is_slow.take((rows["time_s"] - stretch.start_s).astype(int), mode="clip")
    rows["is_premature"] &= ~rows["is_slow"]
    for name in ("interval_s", "error_s", *SHAPES):
        rows[name][rows["is_slow"]] = np.nan
    rows["interval_s"][1:][rows["is_slow"][:-1]] = np.nan
    return rows


def _lasting(is_shown: np.ndarray) -> np.ndarray:
    """The seconds whose rate is borne out by others nearby. One that flickers up may be that of steps."""
    nearby = convolve1d(is_shown.astype(int), np.ones(2 * _VOUCHED_S + 1, int), mode="constant")
    return np.flatnonzero(is_shown & (nearby >= min(_VOUCHED_S, len(is_shown) - RATE_WINDOW_S)))


def _candidates(stretch: Stretch, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upstrokes of the beats that were found, and the steepest rises where one is lacking."""
    slopes, found = slopes_of(stretch.wave), stretch.found
    times = np.rint((found["time_s"] - stretch.start_s) * GRID_RATE_HZ).astype(int)
    is_near = -_NEAREST * usual.take(times, mode="clip")[:, None] < _BACK
    around = np.where(is_near, slopes.take(times[:, None] + _BACK, mode="clip"), -np.inf)
    known = np.clip(times + _BACK[around.argmax(1)], 0, len(slopes) - 1)

    crests = np.flatnonzero((slopes == maximum_filter1d(slopes, 2 * _REACH + 1)) & (slopes > 0))
    fences = np.r_[-np.inf, np.sort(known), np.inf]
    after = np.searchsorted(fences, crests)
    crests = crests[np.minimum(crests - fences[after - 1], fences[after] - crests) > _NEAREST * usual[crests]]
    is_top = np.ones(len(crests), bool)
    for step in range(1, 4):  # a dicrotic wave gives way to its own beat
        are_close = crests[step:] - crests[:-step] < _NEAREST * usual[crests[step:]]
        is_steeper = slopes[crests[step:]] > slopes[crests[:-step]]
        is_top[:-step] &= ~(are_close & is_steeper)
        is_top[step:] &= ~(are_close & ~is_steeper)
    missed = np.zeros(is_top.sum(), FOUND)
    missed["error_s"] = np.percentile(found["error_s"], 75)

    near, first = np.unique(np.r_[known, crests[is_top]], return_index=True)
    upstrokes = np.clip(upstroke_near(slopes, near)[0], 0, len(slopes) - 1)
    is_own = np.diff(upstrokes, prepend=-np.inf) > _REACH
    return upstrokes[is_own], np.r_[found, missed][first[is_own]]


def _judged(
    stretch: Stretch, match: Match, found: np.ndarray, usual: np.ndarray, is_credible: np.ndarray
) -> Beats:
    """A beat that looks like its neighbours and comes in step with one of them needs no other support."""
    spacings = np.diff(match.upstroke, prepend=-np.inf, append=np.inf)
    is_in_step = np.minimum(abs(spacings[:-1] / usual - 1), abs(spacings[1:] / usual - 1)) < _NO_ROOM - 1
    is_alike = (match.likeness > _ALIKE) & (match.size > _SIZES[0]) & (match.size < _SIZES[1])
    probability = np.maximum(found["probability"], match.likeness * (is_alike & is_in_step))
    # The network knows noise that looks like a pulse, and the template knows this wearer.
    error_s = np.sqrt(found["error_s"] * match.misfit / GRID_RATE_HZ)
    return _as_beats(stretch, match.upstroke, probability, error_s, is_credible)


def _splits_an_interval(upstrokes: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.r_[np.inf, upstrokes[2:] - upstrokes[:-2], np.inf] < _NO_ROOM * usual


def _as_beats(
    stretch: Stretch,
    upstrokes: np.ndarray,
    probability: np.ndarray,
    error_s: np.ndarray,
    is_credible: np.ndarray,
) -> Beats:
    """Times are of the upstrokes. What depends on the beat before is left for `_rows`."""
    peak, has_peak = peak_after(np.diff(stretch.wave, prepend=stretch.wave[0]), upstrokes)
    is_whole = (upstrokes > 2 * _REACH) & (upstrokes < len(stretch.wave) - _REACH)
    is_sound = is_credible & is_whole & ~_has_damage(stretch, upstrokes - _REACH, upstrokes + _REACH)
    time_s, zeros = stretch.start_s + upstrokes / GRID_RATE_HZ, np.zeros(len(upstrokes))
    return Beats(zeros == 0, time_s, zeros, probability, error_s, zeros, is_sound, zeros, peak * has_peak)


def _has_damage(stretch: Stretch, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    damaged = np.flatnonzero(stretch.is_damaged)
    return np.searchsorted(damaged, stops) > np.searchsorted(damaged, starts)


def _rows(stretch: Stretch, beats: Beats, doubt: np.ndarray, usual_s: np.ndarray) -> np.ndarray:
    rows, trusted = np.empty(len(doubt), BEAT), is_trusted(beats)
    if not len(rows):
        return rows
    upstrokes = (beats.time_s - stretch.start_s) * GRID_RATE_HZ
    intervals_s = np.diff(beats.time_s, prepend=-np.inf)
    # Pauses lower the rate itself. A high percentile passes over them, yet finds bigeminy's long intervals.
    unpaused_s = np.minimum(usual_s, percentile_filter(intervals_s, 70, 15, mode="mirror"))
    longest_s = np.where(doubt < MOST_DOUBT, MISSED_BEAT, _NO_ROOM) * unpaused_s
    is_linked = trusted & np.roll(trusted, 1) & (intervals_s < longest_s)
    is_linked &= ~_has_damage(stretch, np.roll(upstrokes, 1), upstrokes)
    rows["is_premature"] = trusted & _are_premature(intervals_s, is_linked, usual_s)
    # Beside a hole, an odd interval is likelier to be noise than the heart's.
    is_odd = abs(np.log(intervals_s.clip(1e-3) / usual_s)) > np.log(_NO_ROOM)
    is_linked &= ~is_odd | (np.roll(is_linked, 1) & np.roll(is_linked, -1))
    rows["time_s"], rows["is_trusted"] = beats.time_s, trusted
    rows["interval_s"] = np.where(is_linked, intervals_s, np.nan)
    rows["peak_s"] = np.where(trusted & (beats.peak > 0), stretch.start_s + beats.peak / GRID_RATE_HZ, np.nan)

    linked = beats._replace(interval_s=np.where(is_linked, intervals_s, 0), is_sound=trusted)
    shapes = measure_beats(Memory(), linked, stretch.wave, np.zeros(()))
    values = np.column_stack([np.exp(shapes.values[:, :-1]), shapes.values[:, -1]])
    values[~shapes.is_valid] = np.nan
    values[:, KNOWN_AT_PEAK:] = np.roll(values[:, KNOWN_AT_PEAK:], -1, axis=0)  # known at the next beat
    for name, column in zip(SHAPES, values.T[1:], strict=True):
        rows[name] = column
    return rows


def _are_premature(intervals_s: np.ndarray, is_linked: np.ndarray, usual_s: np.ndarray) -> np.ndarray:
    """Breathing shortens intervals over several beats. A premature one is short between two longer ones."""
    lengths = np.where(is_linked, intervals_s / usual_s, 1)
    changes = median_filter(abs(np.diff(lengths, prepend=1)), 61, mode="reflect")
    least_drop = np.clip(_CHANGES_PER_DROP * changes, *_PREMATURE_DROP)
    drop = np.minimum(np.r_[1, lengths[:-1]], np.r_[lengths[1:], 1]) - lengths
    return (drop > least_drop) | (intervals_s < _PREMATURE_ALONE * usual_s)
