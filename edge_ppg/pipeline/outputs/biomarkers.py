"""Cuts the pulse into 10 s segments, judges each, and averages a head's logits over the good ones.

Heads are trained and run behind this one gate, so the device shows them what training did. Segments do not
overlap. They are counted from the last restart, so none spans one.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import FAR, TINY, Array, Memory, appended, pick, sigmoid, weighted_mean
from edge_ppg.pipeline.beat_history import History
from edge_ppg.pipeline.beat_shapes import INTERVAL, Shapes
from edge_ppg.pipeline.beats import SLOTS, Polarity
from edge_ppg.pipeline.front_end import MOVING_G, Signal, Window
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.pipeline.outputs.sensor_setup import sensor_setup
from edge_ppg.pipeline.pulse import Pulse
from edge_ppg.pipeline.reasons import SHOWN, code, first_reason, is_without_signal, shown
from edge_ppg.pipeline.repair import Damage
from edge_ppg.reading import Reason

SEGMENT_S = 10
SEGMENT_VERSION = 1
"""Raise it when a change here would give other segments. Caches and heads from before are then refused."""
BEAT_LENGTH = 64

_SPOILING = {Damage.LONG_GAP: Reason.GAP, Damage.FLAT: Reason.NO_PULSE, Damage.CLIPPED: Reason.CLIPPED}
_TURNING_S = 2  # stored heads were trained on an inverted pulse from this long after its start
_LEAST_BEATS = 3
_LEAST_COVERED_S = 6.0
_WIDEST_INTERVAL_RATIO = 1.8  # any wider, and a beat was missed or an echo was counted
_LEAST_LIKENESS = 0.9
_PHASE = np.linspace(0, 1, BEAT_LENGTH)
_SCORE_WINDOW_S = 1800
_LONGEST_WAIT_S = 120  # for a good segment, before the score counts as stale


class Filling(NamedTuple):
    """The segment so far."""

    flaw: Array
    samples: Array
    spans_s: Array
    """The start and the length of each beat, from the segment's start. No length unless it is sound."""


class Segment(NamedTuple):
    """The last one that ended."""

    flaw: Array
    """The reason that it is not good, if any."""
    beat: Array
    """The mean shape from one onset to the next, in `BEAT_LENGTH` points that begin and end at zero."""


def fill_segment(
    memory: Memory, history: History, shapes: Shapes, signal: Signal, polarity: Polarity, slow_reason: Array
) -> dict[str, Array]:
    kept = memory.part(
        "segment", seconds=(), flaw=(), samples=SEGMENT_S * GRID_RATE_HZ, spans_s=(2, SEGMENT_S * SLOTS)
    )
    is_turning = (signal.age_s <= _TURNING_S + 1) & (polarity.sign < 0)
    continues = (kept.seconds < SEGMENT_S) & ~is_turning
    kept.seconds = kept.seconds * continues + 1
    kept.flaw = first_reason(
        slow_reason,
        (signal.last_second_g > MOVING_G, Reason.MOTION),  # steps can be as alike as beats
        *((signal.damaged_s[kind, -1] > 0, reason) for kind, reason in _SPOILING.items()),
        kept.flaw * continues,
    )
    kept.samples = appended(kept.samples, history.samples)
    start_s = shapes.previous_onset_s + signal.delay_s + kept.seconds
    is_whole = shapes.is_found * shapes.is_valid[:, INTERVAL] * (start_s >= 0)
    length_s = (shapes.onset_s - shapes.previous_onset_s) * is_whole
    kept.spans_s = appended(kept.spans_s, np.stack([start_s, length_s]))
    return {
        "filling": Filling(kept.flaw, kept.samples, kept.spans_s),
        "segment_continues": continues,
        "segment_ends": kept.seconds >= SEGMENT_S,
    }


def judge_segment(
    filling: Filling, signal: Signal, window: Window, polarity: Polarity, sensor_hz: Array
) -> dict[str, Array]:
    """It is good if sound beats fill most of it, at a steady rate, and are alike. Guards read its `setup`."""
    starts_s, lengths_s = filling.spans_s
    is_beat = lengths_s > 0
    positions = (starts_s[:, None] + lengths_s[:, None] * _PHASE) * GRID_RATE_HZ
    whole = np.floor(positions)
    earlier, later = pick(filling.samples, whole), pick(filling.samples, whole + 1)
    beats = earlier + (positions - whole) * (later - earlier)
    beats = beats - beats[:, :1] - (beats[:, -1:] - beats[:, :1]) * _PHASE
    centred = beats - beats.mean(-1, keepdims=True)
    beat = weighted_mean((beats / np.sqrt((centred * centred).sum(-1, keepdims=True) + TINY)).T, is_beat)
    # The length of the mean of unit vectors is their mean correlation with it.
    mean = beat - beat.mean()
    is_steady = (
        (is_beat.sum() >= _LEAST_BEATS)
        & (lengths_s.sum() >= _LEAST_COVERED_S)
        & (lengths_s.max() <= _WIDEST_INTERVAL_RATIO * (lengths_s + FAR * ~is_beat).min())
        & (mean @ mean >= _LEAST_LIKENESS**2)
    )
    return {
        "segment": Segment(first_reason(filling.flaw, (~is_steady, Reason.POOR_SIGNAL)), beat),
        "setup": sensor_setup(sensor_hz, window.shares, signal, polarity.sign, filling.samples),
    }


def pool_embeddings(memory: Memory, embedding: Array, segment_continues: Array) -> dict[str, Array]:
    """At a segment's end, `pooled` is the mean over its seconds."""
    kept = memory.part("pool", total=embedding.shape[-1])
    kept.total = kept.total * segment_continues + embedding.reshape(-1)
    return {"pooled": kept.total / SEGMENT_S}


def score_biomarker(
    memory: Memory, logit: Array, segment: Segment, segment_ends: Array, pulse: Pulse, slow_reason: Array
) -> dict[str, Array]:
    """One head's mean logit over recent good segments, as its verdict took it over a person's."""
    kept = memory.part("score", rows=(2, _SCORE_WINDOW_S // SEGMENT_S), flaw=())
    # Each is kept with the seconds that it has left in the window, so that zeros are none.
    kept.rows = np.concatenate([kept.rows[:1], np.maximum(kept.rows[1:] - 1, 0)])
    newest = np.concatenate([logit.reshape(1), np.full(1, _SCORE_WINDOW_S + _LONGEST_WAIT_S)])
    kept.update(segment_ends * (segment.flaw <= SHOWN) > 0, rows=appended(kept.rows, newest[:, None]))
    kept.update(segment_ends > 0, flaw=first_reason(segment.flaw, Reason.POOR_SIGNAL))
    logits, left_s = kept.rows
    score = sigmoid(weighted_mean(logits, left_s > np.maximum(left_s[-1] - _SCORE_WINDOW_S, 0)))
    lack = np.maximum(kept.flaw, code(Reason.WARMING_UP))
    reason = first_reason(
        slow_reason, (is_without_signal(pulse.reason), pulse.reason), (left_s[-1] < _SCORE_WINDOW_S, lack)
    )
    return {"score": shown(score, reason)}


def guard_score(
    memory: Memory, score: Array, distance: Array, segment: Segment, segment_ends: Array
) -> dict[str, Array]:
    """Withholds a score while the good segments behind it are, on average, beyond the head's cohort."""
    kept, is_good = memory.part("guard", count=(), distance=()), segment_ends * (segment.flaw <= SHOWN)
    kept.count = np.minimum(kept.count + is_good, _SCORE_WINDOW_S // SEGMENT_S)
    kept.distance = kept.distance + is_good * (distance[0, 0] - kept.distance) / np.maximum(kept.count, 1)
    return {"guarded": shown(score[1], first_reason(score[0], (kept.distance > 1, Reason.UNLIKE_COHORT)))}
