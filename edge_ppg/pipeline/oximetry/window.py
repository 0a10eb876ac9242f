"""AC over DC for the last ten seconds, with a quality score for each of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import TINY, Array, Memory, appended, pick, standardised, weighted_mean
from edge_ppg.pipeline.filters import filtered
from edge_ppg.pipeline.grid import DAMAGE_CELLS, GRID_RATE_HZ
from edge_ppg.pipeline.repair import Damage

RED_IR = ("red", "ir")
SPO2_WINDOW_S = 10
PATCH_LENGTH = 20
"""Samples a second that the networks see. The band ends at 5 Hz, so the rest would add nothing."""
WINDOW_LENGTH = SPO2_WINDOW_S * PATCH_LENGTH
HIGH_QUALITY = 0.6
"""A window is of high quality if none of its seconds scores less."""

_DECIMATION = GRID_RATE_HZ // PATCH_LENGTH
_BEAT_PHASES = np.linspace(-0.5, 0.5, 16, endpoint=False)
_SMALLEST_LEVEL = 1e-30
_LARGEST_SWING = 1e3  # over the level. Only a dark LED gives more, and float32 could not square it
_LONGEST_PERIOD = 2 * GRID_RATE_HZ
_MOST_BEATS = 4
_TEMPLATE_BEATS = 10
_SPOILS = np.arange(len(Damage)) != Damage.SHORT_GAP


class OximetryWindow(NamedTuple):
    samples: Array
    """Of shape (colours, WINDOW_LENGTH)."""
    levels: Array
    """Each colour's DC level over the last second, in the sensor's units."""
    quality: Array
    damage: Array
    """By kind, whether each second had it."""


def follow_colours(
    memory: Memory,
    band: np.ndarray,
    colour_steps: Array,
    levels: Array,
    damage: Array,
    rate_bpm: Array,
    colours: Sequence[str] = RED_IR,
) -> OximetryWindow:
    """Quality is judged on the first of `colours`, and ratios are over the last."""
    rows = [OPTICAL_CHANNELS.index(name) for name in colours]
    kept = memory.part(
        "colours",
        samples=(len(rows), WINDOW_LENGTH),
        judged=_LONGEST_PERIOD,
        quality=SPO2_WINDOW_S,
        damage=(len(Damage), SPO2_WINDOW_S),
    )
    levels = levels.take(rows)
    levels = np.where(abs(levels) > _SMALLEST_LEVEL, levels, _SMALLEST_LEVEL)
    pulsatile = filtered(memory, "spo2_band", colour_steps.take(rows, 0), band) / levels[:, None]
    pulsatile = np.clip(pulsatile, -_LARGEST_SWING, _LARGEST_SWING)
    kept.samples = appended(kept.samples, pulsatile[:, _DECIMATION - 1 :: _DECIMATION])
    kept.judged = appended(kept.judged, pulsatile[0])
    has_damage = damage[:, DAMAGE_CELLS:].take(rows, 0).sum(0) > 0
    kept.damage = appended(kept.damage, has_damage[:, None])
    quality = _match_beats(memory, kept.judged, rate_bpm, ~(has_damage & _SPOILS).any())
    kept.quality = appended(kept.quality, quality[None])
    return OximetryWindow(kept.samples, levels, kept.quality, kept.damage)


def _match_beats(memory: Memory, wave: Array, rate_bpm: Array, is_sound: Array) -> Array:
    """The paper's template match, made causal: the last second's beats against the mean of those before.

    Each is turned to have its peak in the middle. Noise can score 0.6 and rhythmic motion 1.0, so a score
    says how alike beats are, not whether they are beats.
    """
    kept, slots = memory.part("template", total=len(_BEAT_PHASES)), np.arange(_MOST_BEATS)
    period, count = np.rint(60 * GRID_RATE_HZ / rate_bpm), np.maximum(np.rint(rate_bpm / 60), 1)
    starts = (len(wave) - (count - slots) * period)[:, None]
    # Every fourth sample finds the lowest well enough.
    lowest = 4 * (-pick(wave, starts + np.minimum(np.arange(0, _LONGEST_PERIOD, 4), period - 1))).argmax(-1)
    offsets = np.rint(_BEAT_PHASES * period) + lowest[:, None]
    shapes = standardised(pick(wave, starts + offsets - np.floor((offsets + 0.5) / period) * period))
    is_beat, size = (slots < count) * is_sound, np.sqrt(kept.total @ kept.total)
    matches = np.maximum(shapes @ kept.total / (size + TINY), size <= 0)
    kept.total = kept.total * (1 - is_beat.sum() / _TEMPLATE_BEATS) + (1.0 * is_beat) @ shapes
    return weighted_mean(matches, is_beat)
