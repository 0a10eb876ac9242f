"""Filters and mixes the channels. Every later stage reads from here."""

import math
from typing import NamedTuple

import numpy as np

from edge_ppg.channels import CHANNELS, OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import Array, Memory, appended
from edge_ppg.pipeline.beat_features import beat_frames
from edge_ppg.pipeline.channel_mixer import mix_channels
from edge_ppg.pipeline.design import BAND_RATE_HZ, Design
from edge_ppg.pipeline.filters import filtered, from_steps
from edge_ppg.pipeline.grid import DAMAGE_CELLS
from edge_ppg.pipeline.repair import Damage

RATE_WINDOW_S = 8
WINDOW_RATE_HZ = 25
WINDOW_LENGTH = RATE_WINDOW_S * WINDOW_RATE_HZ
ACCELERATION_LENGTH = WINDOW_LENGTH + 6
OPTICAL_COUNT = len(OPTICAL_CHANNELS)
STILL_G = 0.01
"""Below this, an accelerometer may be feeling the pulse itself."""
MOVING_G = 0.05

_OLDEST_S = 1000
_UNIT_RANGE = 1e6
_LARGEST_STEP_G = 1e3
_LEAST_BEND = 1e-4
_IS_FLAT = 1.0 * (np.arange(len(Damage)) == Damage.FLAT)
_UNUSABLE = np.isin(list(Damage), (Damage.LONG_GAP, Damage.FLAT, Damage.CLIPPED)).astype(float)
# First order at 0.15 Hz: the band-pass bends the wave and removes the breathing.
_WAVE_FILTER = from_steps([[1, -1, 0, 1, -math.exp(-2 * math.pi * 0.15 / 100), 0]])


class Window(NamedTuple):
    """The last 8 s at 25 Hz, band-passed."""

    optical: Array
    acceleration_g: Array
    """A little longer, for the lags of the motion canceller."""
    weights: Array
    shares: Array
    axis_count: Array
    per_level: Array
    """What turns each optical row into a share of its DC level."""
    units: Array
    """And into the sensor's units."""


class Signal(NamedTuple):
    """The mix in its newest second, and the state of the channels in use."""

    wave: Array
    """On the grid, either way up, and `delay_s` late."""
    damaged: Array
    """Above 0 in each of the second's `DAMAGE_CELLS` that holds damage."""
    damaged_s: Array
    """A row per kind of `Damage`, and a column per second of the window."""
    unit: Array
    """What 1 in `wave` is in the leading channel's samples."""
    level: Array
    """The mean of that channel's samples."""
    has_new_leader: Array
    movement_g: Array
    """RMS acceleration over the last two seconds, without gravity. Zero with no accelerometer."""
    last_second_g: Array
    age_s: Array
    """Seconds so far, up to a limit that no window reaches."""
    delay_s: Array


def front_end(
    memory: Memory, design: Design, steps: Array, levels: Array, damage: Array, sensor: Array
) -> dict[str, Array]:
    kept = memory.part(
        "front_end",
        age_s=(),
        band=(len(CHANNELS), ACCELERATION_LENGTH),
        damaged_s=(OPTICAL_COUNT, len(Damage), RATE_WINDOW_S),
        is_leader=OPTICAL_COUNT,
        power_g2=(),
    )
    units = _units(memory, steps[:OPTICAL_COUNT])
    axes = np.clip(steps[OPTICAL_COUNT:], -_LARGEST_STEP_G, _LARGEST_STEP_G)
    steps = np.concatenate([steps[:OPTICAL_COUNT] / units[:, None], axes])
    smooth_steps = filtered(memory, "low_pass", steps, design.low_pass)
    band = filtered(memory, "high_pass", smooth_steps, design.high_pass)
    every = BAND_RATE_HZ // WINDOW_RATE_HZ
    kept.band = appended(kept.band, band[:, every - 1 :: every])
    # A straight line is as empty as a flat one, and the filters' rounding of it would repeat each second.
    highest, lowest = steps[:OPTICAL_COUNT].max(-1), steps[:OPTICAL_COUNT].min(-1)
    is_straight = highest - lowest < _LEAST_BEND * abs(highest)
    kinds = np.maximum(damage[:, DAMAGE_CELLS:], is_straight[:, None] * _IS_FLAT)
    kept.damaged_s = appended(kept.damaged_s, kinds[..., None])

    optical = kept.band[:OPTICAL_COUNT, -WINDOW_LENGTH:]
    mix = mix_channels(memory, sensor[:OPTICAL_COUNT], optical, kept.damaged_s.sum(-1) @ _UNUSABLE)
    has_new_leader, kept.is_leader = 1 - mix.is_leader @ kept.is_leader, mix.is_leader
    mixed_steps = mix.weights @ smooth_steps[:OPTICAL_COUNT]

    now_g = kept.band[OPTICAL_COUNT:, -WINDOW_RATE_HZ:].reshape(-1)
    power_g2 = now_g @ now_g / WINDOW_RATE_HZ
    movement_g, kept.power_g2 = np.sqrt((power_g2 + kept.power_g2) / 2), power_g2
    kept.age_s = np.minimum(kept.age_s + 1, _OLDEST_S)
    signal = Signal(
        wave=filtered(memory, "wave", mixed_steps, _WAVE_FILTER),
        damaged=mix.shares @ damage[:, :DAMAGE_CELLS],
        damaged_s=(mix.shares @ kept.damaged_s.reshape(OPTICAL_COUNT, -1)).reshape(len(Damage), -1),
        unit=mix.is_leader @ units,
        level=mix.is_leader @ levels[:OPTICAL_COUNT],
        has_new_leader=has_new_leader,
        movement_g=movement_g,
        last_second_g=np.sqrt(power_g2),
        age_s=kept.age_s,
        delay_s=sensor[-1] + design.delay_s,
    )
    mixed_band, movement = mix.weights @ band[:OPTICAL_COUNT], movement_level(signal.last_second_g)
    per_level = units / np.maximum(abs(levels[:OPTICAL_COUNT]), units)
    axis_count = sensor[OPTICAL_COUNT:-1].sum()
    return {
        "signal": signal,
        "window": Window(
            optical, kept.band[OPTICAL_COUNT:], mix.weights, mix.shares, axis_count, per_level, units
        ),
        "colour_steps": smooth_steps[:OPTICAL_COUNT] * units[:, None],
        **beat_frames(memory, mixed_band, mixed_steps, signal.damaged, movement),
    }


def movement_level(rms_g: Array) -> Array:
    """0 for no accelerometer, then logarithmic from a still one at 0.25 to 3 g at 1."""
    return (rms_g >= 1e-5) * np.minimum(0.25 + 0.3 * np.log10(np.maximum(rms_g / STILL_G, 1)), 1)


def _units(memory: Memory, steps: Array) -> Array:
    """A size for each row that keeps its squares within float32. It changes only when it has to."""
    kept, size = memory.part("units", size=len(steps)), abs(steps).max(-1)
    is_beyond = (size > _UNIT_RANGE * kept.size) | (_UNIT_RANGE * size < kept.size)
    kept.update(is_beyond & (size > 1e-30), size=size)
    return np.maximum(kept.size, 1e-30)
