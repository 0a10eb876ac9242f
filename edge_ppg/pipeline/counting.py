"""The rate of the beats in the window, with what speaks for and against it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import TINY, Array, Memory, appended, weighted_mean
from edge_ppg.pipeline.front_end import RATE_WINDOW_S

if TYPE_CHECKING:
    from edge_ppg.pipeline.beats import Beats

_SLOWEST_BPM = 15.0
_HIDING_INTERVALS = 1.5
_RECENT_S = 4.0


class Count(NamedTuple):
    """Of the beats in the last 8 s."""

    bpm: Array
    covered_s: Array
    """How much of the window their intervals cover."""
    probability: Array
    least_probability: Array
    recent_probability: Array
    """The mean over the last 4 s, or zero with no beat in them."""
    doubt: Array
    """That a beat was passed over, summed."""
    error_s: Array
    spread: Array
    """Of the intervals, over their mean."""
    longest: Array
    """Like `shortest` and `silence`, in mean intervals."""
    shortest: Array
    silence: Array
    """Since the last beat."""
    pulse_logits: Array
    """That there is a pulse, as the beat network saw it in each second."""


def count_beats(
    memory: Memory,
    beats: "Beats",
    silence_s: Array,
    open_doubt: Array,
    pulse_logit: Array,
    expected_bpm: Array,
) -> Count:
    """An interval that the window's start cuts counts by the part that is inside."""
    slots = len(beats.time_s)
    kept = memory.part("count", beats=(5, slots * RATE_WINDOW_S), pulse_logits=RATE_WINDOW_S)
    may_hide_beat = beats.follows_damage & (beats.interval_s * expected_bpm > 60 * _HIDING_INTERVALS)
    columns = [beats.time_s, beats.interval_s * ~may_hide_beat, beats.probability, beats.doubt, beats.error_s]
    kept.beats = appended(kept.beats, np.stack(columns))
    kept.pulse_logits = appended(kept.pulse_logits, pulse_logit[None])
    time_s = kept.beats[0] - np.arange(RATE_WINDOW_S)[::-1].repeat(slots)
    interval_s, probability = kept.beats[1], kept.beats[2]

    inside_s = np.minimum(np.maximum(time_s + RATE_WINDOW_S, 0), interval_s)
    parts, covered_s = inside_s / (interval_s + TINY), inside_s.sum()
    hz = np.maximum(parts.sum() / (covered_s + TINY), _SLOWEST_BPM / 60)
    is_counted, lengths = inside_s > 0, interval_s * hz
    departures = (lengths - 1) * is_counted
    means = weighted_mean(np.stack([probability, kept.beats[4], departures * departures]), parts)
    return Count(
        bpm=60 * hz,
        covered_s=covered_s,
        probability=means[0],
        least_probability=(probability + ~is_counted).min(),
        recent_probability=weighted_mean(probability, (probability > 0) & (time_s > -_RECENT_S)),
        doubt=kept.beats[3] @ parts + open_doubt,
        error_s=means[1],
        spread=np.sqrt(means[2]),
        longest=1 + departures.max(),
        shortest=1 + departures.min(),
        silence=silence_s * hz,
        pulse_logits=kept.pulse_logits,
    )
