"""The last ten seconds of red and infrared over their own levels, in the frame that both networks work in."""

from typing import NamedTuple

import numpy as np

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.dsp.oximetry import frame, masks, patches, window
from edge_ppg.dsp.oximetry.window import HIGH_QUALITY, PATCH_LENGTH, RED_IR, SPO2_WINDOW_S, WINDOW_LENGTH
from edge_ppg.dsp.repair import Damage
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.estimators.shown_rate import MAX_BPM
from export.mobile.stages.front_end import LARGEST_SAMPLE, OPTICAL_COUNT, Sensor, band_passed
from export.mobile.stages.quality import BeatTemplate, standardised
from export.mobile.tracing import values as xp
from export.mobile.tracing.idioms import appended, median
from export.mobile.tracing.program import Program
from export.mobile.tracing.values import Value

_ROWS = [OPTICAL_CHANNELS.index(colour) for colour in RED_IR]
_LARGEST_SWING = 1e3  # over the level. Only a dark LED gives more, and float32 could not square it
_LONGEST_PERIOD = 2 * GRID_RATE_HZ


class OximetryWindow:
    """Follows a sensor."""

    def __init__(self, program: Program, sensor: Sensor, band: np.ndarray, rate_bpm: Value) -> None:
        levels = program.input("levels", (OPTICAL_COUNT,), "each optical row's raw mean; NaN if all was lost")
        memory = program.memory(
            levels=np.ones(len(_ROWS)),
            history=np.zeros((len(_ROWS), SPO2_WINDOW_S * GRID_RATE_HZ)),
            damage=np.zeros((len(Damage), SPO2_WINDOW_S)),
            quality=np.zeros(SPO2_WINDOW_S),
        )
        levels = xp.take(levels, _ROWS)
        is_known = abs(levels) < LARGEST_SAMPLE
        levels = xp.where(abs(levels) > window._SMALLEST_LEVEL, levels, window._SMALLEST_LEVEL)
        memory.update(is_known, levels=levels)
        pulsatile = band_passed(program, xp.take(sensor.smooth_steps, _ROWS), band, slice(None))
        pulsatile = xp.clip(pulsatile / memory.levels[:, None], -_LARGEST_SWING, _LARGEST_SWING)
        memory.history = appended(memory.history, pulsatile)

        codes = np.array([kind.value for kind in Damage])
        has_damage = xp.take(sensor.damage, _ROWS).reshape(-1).equals(codes[:, None]).any()
        memory.damage = appended(memory.damage, has_damage[:, None])
        is_sound = ~(has_damage & (codes != Damage.SHORT_GAP.value)).any()
        quality = _match_beats(program, memory.history[0], rate_bpm, is_sound)
        memory.quality = appended(memory.quality, quality[None])

        self.has_colours = ~(~xp.take(sensor.has_channel, _ROWS)).any()
        self.levels, self.quality = memory.levels, memory.quality
        self.damage = {kind: memory.damage[row] > 0 for row, kind in enumerate(Damage)}
        """By kind, whether each second had it."""
        self.samples = memory.history[:, window._DECIMATION - 1 :: window._DECIMATION]


class Frame(NamedTuple):
    """A window, with what is needed to read the networks' answers."""

    waves: Value
    ratio: Value
    spread: Value
    size: Value
    loudness: Value


def frame_window(samples: Value) -> Frame:
    """Red becomes what is left of it after the median ratio times infrared."""

    def power(rows: Value) -> Value:
        return (rows * rows).reshape(len(rows), frame.HALVES, -1).sum() + frame._SILENCE

    raw_power = power(samples)
    ratio = xp.sqrt(median(raw_power[0] / raw_power[1], frame.HALVES))
    samples = xp.stack([samples[0] - ratio * samples[1], samples[1]])
    usual = median(power(samples), frame.HALVES)
    usual += usual[1] * np.array([frame._LEAST_SPREAD**2, 0])
    loudness, halves = (1 / usual) @ power(samples), samples.reshape(len(samples), frame.HALVES, -1)
    sizes = xp.sqrt(usual / halves.shape[-1])
    halves /= sizes[:, None, None] * xp.sqrt(xp.maximum(loudness / frame._LOUDEST_POWER, 1))[:, None]
    per_second = loudness.reshape(SPO2_WINDOW_S, -1).mean() / len(samples)
    return Frame(halves.reshape(*samples.shape), ratio, sizes[0] / sizes[1], sizes[1], per_second)


def pulse_height(framed: Frame) -> Value:
    """Infrared's swing over its level, in the median 2 s."""
    stretches = framed.waves[-1].reshape(SPO2_WINDOW_S // 2, -1)
    return framed.size * xp.sort(stretches.max() - stretches.min())[SPO2_WINDOW_S // 4]


def spoiled_seconds(quality: Value, framed: Frame) -> Value:
    """A mask of the stretch that takes in most spoiled seconds for fewest good ones. It can be empty."""
    is_usual = (framed.loudness > masks._USUAL[0]) & (framed.loudness < masks._USUAL[1])
    is_odd = (framed.spread > masks._STEADY_SPREAD) & (quality < HIGH_QUALITY) & ~is_usual
    gains = xp.where(framed.loudness > masks._LOUD, 2, xp.where(is_odd, 1, -masks._GOOD_SECOND_COST))
    stretches = [range(0)] + [
        range(start, end)
        for start in range(SPO2_WINDOW_S)
        for end in range(start + 1, min(start + masks.LONGEST_MASK_S, SPO2_WINDOW_S) + 1)
    ]
    choices = np.array([masks.as_mask(seconds) for seconds in stretches])
    return xp.take(choices, xp.rint(100 * (choices @ gains)).argmax())  # rounded, so that ties stay ties


def pulse_basis(rate_bpm: Value) -> Value:
    """By Gram-Schmidt, because a table of every rate's basis would take 1.4 MB."""
    time_s = (np.arange(WINDOW_LENGTH) + 0.5) / PATCH_LENGTH
    harmonic, envelope = patches._harmonic[:, None], patches._envelope[:, None]
    rate_hz = xp.rint(rate_bpm / patches.RATE_STEP_BPM) * (patches.RATE_STEP_BPM / 60)
    turns = (rate_hz * (harmonic + 1)) * time_s + np.arange(len(harmonic))[:, None] % 2 / 4
    rest = xp.cos(2 * np.pi * (turns - xp.floor(turns))) * np.cos(np.pi * envelope * time_s / SPO2_WINDOW_S)
    units = []
    for remaining in range(len(rest), 0, -1):
        units.append(rest[:1] / xp.sqrt((rest[0] @ rest[0]) + 1e-6))
        if remaining > 1:
            rest = rest[1:] - (rest[1:] * units[-1]).sum(keepdims=True) * units[-1]
    return xp.concatenate(units).T


def _match_beats(program: Program, red: Value, rate_bpm: Value, is_sound: Value) -> Value:
    """The mean template match of the last second's beats, or 0 for a second that is not sound."""
    template, slots = BeatTemplate(program, len(window._BEAT_PHASES)), np.arange(round(MAX_BPM / 60))
    period, count = xp.rint(60 * GRID_RATE_HZ / rate_bpm), xp.maximum(xp.rint(rate_bpm / 60), 1)
    starts, within = (len(red) - (count - slots) * period)[:, None], np.arange(_LONGEST_PERIOD)
    lowest = xp.where(within < period, -xp.take(red, starts + within), -2 * _LARGEST_SWING).argmax()
    offsets = np.sign(window._BEAT_PHASES) * xp.floor(np.abs(window._BEAT_PHASES) * period) + lowest[:, None]
    shapes = standardised(xp.take(red, starts + offsets - xp.floor((offsets + 0.5) / period) * period))
    total = xp.typed(0)
    for slot in slots.tolist():
        is_beat = is_sound & (count > slot)
        match, has_match = template.match(shapes[slot])
        template.learn(shapes[slot], is_beat)
        total += is_beat * xp.where(has_match, xp.maximum(match, 0), 1)
    return total / count
