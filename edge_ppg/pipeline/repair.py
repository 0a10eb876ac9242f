"""Turns raw samples into the steps between them, and records where they were not continuous.

An offset then never enters the filters, and a gain step, a spike or the jump across a long gap is removed
by zeroing one step, so that they never ring.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from edge_ppg.channels import DETAIL_RATE_HZ
from edge_ppg.pipeline.ambient import subtract_ambient
from edge_ppg.pipeline.arrays import FAR, Array, Memory, may, pick_in_rows, set_around, with_previous

LONG_GAP_S = 0.25
_HARMLESS_GAP_S = 0.021  # too short to move a beat
_LARGEST_VALUE = 1e30  # beyond this a sample is a sentinel
_STEP_RANK = 4  # a step or a spike makes at most three large differences; a pulse makes more
_STEP_FACTOR = 6.0
_PLATEAU_S = 0.12
_CLIPPING_EDGE = 0.4  # of the usual steepest. A coarse sensor also rests at its lowest, but gets there gently
_MOST_HELD_CHANGES = 0.85 * DETAIL_RATE_HZ  # a faster sensor also gives the same value twice now and then
_HELD_STEP = 2.5  # of the smallest. A coarse sensor pauses only between steps of its last bit

Changes = tuple[Array, Array]
"""For each sample, the nearest at or before it that differs from its forerunner, and at or after it."""


class Damage(IntEnum):
    """What was wrong with a sample."""

    SHORT_GAP = 0
    LONG_GAP = 1
    STEP = 2
    CLIPPED = 3
    FLAT = 4


class Repaired(NamedTuple):
    """One second."""

    steps: Array
    levels: Array
    """The mean of each row."""
    damage: dict[Damage, Array]
    """Masks of the optical samples. A kind that is absent may be left out."""
    is_held: Array
    """For each optical row, whether it repeats the samples of a slow sensor."""


def repair(
    memory: Memory, samples: Array, rate_hz: float, optical_rows: int, *, has_ambient: bool = False
) -> Repaired:
    """`samples` has a row per channel: optical ones first, and last any ambient light, which is used up."""
    rows, length = samples.shape
    kept = memory.part("repair", last=rows, is_seen=rows, is_joined=rows, lost=rows)
    is_known = abs(samples) < _LARGEST_VALUE
    damage, is_held = {}, np.zeros(optical_rows, bool)
    if may(~is_known) or may(kept.is_joined < 1):
        samples = np.where(is_known, samples, 0)
        known_count = is_known.sum(-1)
        behind, ahead = set_around(is_known)
        before, previous = with_previous(np.full(rows, -1), behind), kept.last[:, None]
        held = np.where(behind < 0, previous, pick_in_rows(samples, behind))
        missing = ahead - before - 1 + (before < 0) * kept.lost[:, None]
        is_long = missing >= LONG_GAP_S * rate_hz
        is_bridged = (ahead < length) & ~is_long & (before + kept.is_seen[:, None] >= 0)
        rise = pick_in_rows(samples, ahead) - with_previous(kept.last, held)
        steps = np.where(is_bridged, rise / (ahead - before), 0)

        is_harmful = ~is_known & (missing > _HARMLESS_GAP_S * rate_hz)
        damage[Damage.SHORT_GAP] = (is_harmful & ~is_long)[:optical_rows]
        damage[Damage.LONG_GAP] = (is_harmful & is_long)[:optical_rows]
        levels = np.where(known_count > 0, samples.sum(-1) / np.maximum(known_count, 1), kept.last)
        kept.lost = np.minimum(missing[:, -1] * ~is_known[:, -1], FAR)
        kept.is_seen, kept.is_joined = kept.is_seen + known_count > 0, is_known[:, -1]
        samples = held
    else:
        steps, levels = samples - with_previous(kept.last, samples), samples.sum(-1) / length
    kept.last = samples[:, -1]

    sizes, ranked, steep = _steepness(steps[:optical_rows])
    plateau_length = max(3, round(_PLATEAU_S * rate_hz))
    if may(ranked[:, plateau_length - 1] <= 0):
        is_whole = ~damage[Damage.LONG_GAP].any(-1) if damage else np.ones(optical_rows, bool)
        is_flat = steep <= 0
        changes = set_around(sizes > 0)
        is_clipped = _is_clipped(samples[:optical_rows], sizes, steep, plateau_length, changes)
        if may(is_sparse := (sizes > 0).sum(-1) < _MOST_HELD_CHANGES):
            is_held = is_whole & is_sparse & _pauses_in_a_slope(steps[:optical_rows], sizes, changes)
        damage[Damage.CLIPPED] = is_clipped & (is_whole & ~is_flat)[:, None]
        damage[Damage.FLAT] = (is_whole & is_flat)[:, None] & np.ones(length, bool)

    # Clipping shows only before the light is subtracted, and a change of gain only after.
    if has_ambient:
        steps, levels = _without_ambient(memory, steps, levels, damage, optical_rows)
        sizes, ranked, steep = _steepness(steps[:optical_rows])

    past = memory.part("steepness", last=optical_rows, before_last=optical_rows)
    factor = _STEP_FACTOR * max(1, DETAIL_RATE_HZ / rate_hz)  # a whole upstroke may lie between two samples
    limit = factor * np.maximum(steep, np.maximum(past.last, past.before_last))
    past.before_last, past.last = past.last, steep
    if may(ranked[:, -1] > limit):
        damage[Damage.STEP] = is_step = sizes > limit[:, None]
        steps = steps * np.concatenate([~is_step, np.ones((len(steps) - optical_rows, length), bool)])
    return Repaired(steps, levels, damage, is_held)


def _steepness(steps: Array) -> tuple[Array, Array, Array]:
    """The steps' sizes, the same in rising order, and each row's largest that belongs to a pulse."""
    sizes = abs(steps)
    ranked = np.sort(sizes)
    steep = ranked[:, -_STEP_RANK]
    if may(may_glitch := steep > _STEP_FACTOR * ranked[:, -steps.shape[-1] // 4]):
        steep = np.where(may_glitch, _steep_without_glitches(steps, steep), steep)
    return sizes, ranked, steep


def _without_ambient(
    memory: Memory, steps: Array, levels: Array, damage: dict[Damage, Array], optical_rows: int
) -> tuple[Array, Array]:
    is_live = np.ones((optical_rows, steps.shape[-1]), bool)
    for kind in sorted(damage.keys() - {Damage.SHORT_GAP}):
        is_live = ~damage[kind] & is_live
    lit = np.r_[:optical_rows, len(steps) - 1]
    led_steps, led_levels = subtract_ambient(memory, steps.take(lit, 0), levels.take(lit), is_live)
    if len(lit) == len(steps):
        return led_steps, led_levels
    axes = slice(optical_rows, -1)
    return np.concatenate([led_steps, steps[axes]]), np.concatenate([led_levels, levels[axes]])


def _steep_without_glitches(steps: Array, steep: Array) -> Array:
    """A glitch is two large steps that cancel. Several in a second would pass for a steep pulse."""
    net = abs(steps[:, 1:] + steps[:, :-1])
    lasting = np.minimum(abs(steps[:, 1:-1]), np.minimum(net[:, 1:], net[:, :-1]))
    without = np.sort(lasting)[:, -_STEP_RANK]
    return np.where(without > 0, without, steep)  # a coarse sensor's last bit flickers in the same way


def _is_clipped(samples: Array, sizes: Array, steep: Array, plateau_length: int, changes: Changes) -> Array:
    """Plateaus at the second's highest or lowest value that begin or end abruptly."""
    behind, ahead = changes
    is_extreme = (samples >= samples.max(-1, keepdims=True)) | (samples <= samples.min(-1, keepdims=True))
    edges = np.stack([pick_in_rows(sizes, at) for at in (behind - 1, behind, ahead, ahead + 1)]).max(0)
    return (ahead - behind > plateau_length) & is_extreme & (edges > _CLIPPING_EDGE * steep[:, None])


def _pauses_in_a_slope(steps: Array, sizes: Array, changes: Changes) -> Array:
    """A slow sensor that is read too often stands still even in the middle of an upstroke."""
    before, after = (pick_in_rows(steps, at) for at in changes)
    smallest = np.where(sizes > 0, sizes, _LARGEST_VALUE).min(-1, keepdims=True)
    is_steep = np.maximum(np.minimum(before, after), -np.maximum(before, after)) > _HELD_STEP * smallest
    return (is_steep & (sizes <= 0)).any(-1)
