"""SpO2, its ratio and perfusion: frame, mask, reconstruct, predict, judge, and show or withhold."""

from typing import NamedTuple

import numpy as np

from edge_ppg.calibration.curve import Curve
from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import FAR, Array, Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.front_end import Signal
from edge_ppg.pipeline.oximetry import patches
from edge_ppg.pipeline.oximetry.frame import Frame, Framed, context, frame_window, pulse_height
from edge_ppg.pipeline.oximetry.judgement import NO_PREDICTION, Prediction, Verdict
from edge_ppg.pipeline.oximetry.masks import spoiled_seconds, worst_seconds
from edge_ppg.pipeline.oximetry.window import HIGH_QUALITY, RED_IR, SPO2_WINDOW_S, follow_colours
from edge_ppg.pipeline.pulse import Pulse
from edge_ppg.pipeline.rate_belief import Estimate
from edge_ppg.pipeline.reasons import SHOWN, code, first_reason, shown
from edge_ppg.pipeline.repair import Damage
from edge_ppg.reading import Reason

LIVING_RATIOS = (0.2, 1.8)
SURE, SURE_IN_EXERCISE = 0.91, 0.95
"""A ratio is shown from this probability of being within 5 points. Exercise can drown the pulse."""

_EXERCISE_G = 0.2
_SURE_OF_SIZE = 0.9
_SWAPPED_RATIO = 1.35  # what 88% gives if red and infrared are swapped, and about 69% if they are not
_LEAST_USUAL_S = 5
_MOST_DAMAGED_S = 3
_LEAST_LEVEL_SHARE = 0.02
_LARGEST_PULSE_RMS = 0.1  # of the DC level; a well-perfused finger reaches 0.06
_LONGEST_HIDDEN_S = 3
_LEVEL_SHIFT = 0.2

_STANDS_S = 5
_GROWTH = 1.3


class Measure(NamedTuple):
    """The window before the networks."""

    obstacle: Array
    ratio: Array
    perfusion_pct: Array
    has_axes: Array


def frame_colours(
    memory: Memory,
    design: Design,
    colour_steps: Array,
    levels: Array,
    damage: Array,
    sensor: Array,
    estimate: Estimate,
    pulse: Pulse,
    is_off: Array,
    prediction: Prediction = NO_PREDICTION,
) -> dict[str, Array]:
    """While the signal is clean and the networks have little to correct, they are asked less often."""
    kept = memory.part("asking", unasked_s=(), bounds=2, was_clean=())
    window = follow_colours(memory, design.spo2_band, colour_steps, levels, damage, estimate.bpm)
    frame, is_moving = frame_window(window.samples), pulse.is_moving > 0
    ratio, spread, sizes = frame.ratios[0], frame.spreads[0], abs(window.levels)
    damaged_s, is_damaged = window.damage.sum(-1), window.damage[:, -1] > 0
    worn_s, hidden_s = _follow_skin(memory, pulse, is_off > 0, sizes[-1])
    no_pulse = first_reason(pulse.reason, Reason.NO_PULSE)
    obstacle = first_reason(
        (sensor.take([OPTICAL_CHANNELS.index(name) for name in RED_IR]).min() < 1, Reason.NO_RED_IR),
        (is_damaged[Damage.LONG_GAP], Reason.GAP),
        (sizes.min() < _LEAST_LEVEL_SHARE * sizes.max(), Reason.DARK_LED),
        (damaged_s[Damage.LONG_GAP] > _MOST_DAMAGED_S, Reason.GAP),
        (damaged_s[Damage.CLIPPED] > _MOST_DAMAGED_S, Reason.CLIPPED),
        ((hidden_s > _LONGEST_HIDDEN_S) | (worn_s <= 0), no_pulse),
        (worn_s < SPO2_WINDOW_S, Reason.WARMING_UP),
        # With a pulse about, a flat colour is at the end of its range.
        (is_damaged[Damage.FLAT], first_reason((pulse.has_pulse > 0, Reason.CLIPPED), no_pulse)),
        (frame.size > _LARGEST_PULSE_RMS, Reason.DARK_LED),
        (spread > ratio, Reason.POOR_SIGNAL),  # the colours have next to nothing in common
    )
    mask = spoiled_seconds(window.quality, frame.loudness, spread)
    is_spoiled = mask.sum() > 0
    is_clean = ~is_spoiled & ~is_moving & (window.quality[-1] >= HIGH_QUALITY)
    unasked_s, bounded = kept.unasked_s + 1, np.stack([spread, frame.size])
    is_alike = is_clean & (kept.was_clean > 0) & ((bounded - kept.bounds).max() < 0)
    asks = (obstacle <= SHOWN) & ~(is_alike & (prediction.is_plain > 0) & (unasked_s <= _STANDS_S))
    kept.update(asks, bounds=_GROWTH * bounded, was_clean=is_clean)
    kept.unasked_s = np.minimum(unasked_s, FAR) * ~asks
    told = context(frame, estimate.bpm, estimate.confidence, pulse.is_moving)
    has_axes, height = sensor[len(OPTICAL_CHANNELS) : -1].max(), pulse_height(frame)
    return {
        "frame": frame,
        "framed": Framed(mask, patches.rate_step(estimate.bpm), told, window.quality, height, unasked_s),
        "measure": Measure(obstacle, ratio, 100 * height, has_axes),
        "spo2_asks": asks,
        "spo2_rebuilds": asks & is_spoiled,
        "spo2_judges": asks * 0,  # unless the predictor runs and leaves a doubt
        "spo2_restarts": worn_s <= 0,
    }


def _follow_skin(memory: Memory, pulse: Pulse, is_off: Array, level: Array) -> tuple[Array, Array]:
    """The seconds since the band left the skin, and since the pulse stage last saw a pulse.

    Motion can hide the pulse, but a band that leaves the skin also gets other light.
    """
    kept, has_pulse = memory.part("skin", level=(), worn_s=(), since_s=()), pulse.has_pulse > 0
    kept.update(kept.level <= 0, level=level, since_s=FAR)
    has_left = is_off & ((abs(level - kept.level) > _LEVEL_SHIFT * level) | (pulse.is_lost > 0))
    kept.worn_s = np.minimum(kept.worn_s + 1, FAR) * ~has_left
    kept.since_s = np.minimum(kept.since_s + 1 + FAR * has_left, FAR) * ~has_pulse
    kept.update(has_left | (has_pulse & (kept.worn_s >= SPO2_WINDOW_S)), level=level)
    return kept.worn_s, kept.since_s


def mask_worst(framed: Framed, spo2_asks: Array) -> dict[str, Array]:
    """The paper's rule, in place of the adaptive mask."""
    return {"remasked": framed._replace(mask=worst_seconds(framed.quality)), "spo2_rebuilds": spo2_asks > 0}


def mask_frame(frame: Frame, framed: Framed) -> dict[str, Array]:
    tokens, guess = patches.reconstructor_tokens(
        frame.waves, patches.pulse_basis(framed.rate_step), framed.mask
    )
    return {"masked_tokens": tokens, "guess": guess}


def describe_frame(frame: Frame, framed: Framed, rebuilt: Array, guess: Array) -> dict[str, Array]:
    waves = _mended(frame, framed, rebuilt, guess)
    return {"tokens": patches.predictor_tokens(waves, patches.pulse_basis(framed.rate_step), framed.context)}


def slice_frame(frame: Frame, framed: Framed, rebuilt: Array, guess: Array) -> dict[str, Array]:
    """In place of `describe_frame`, for the paper's predictor."""
    waves = _mended(frame, framed, rebuilt, guess)
    return {"tokens": patches.wave_tokens(waves, framed.context, patches.WAVE_STEPS)}


def _mended(frame: Frame, framed: Framed, rebuilt: Array, guess: Array) -> Array:
    """With nothing masked, what the reconstructor last gave counts for nothing."""
    return patches.merge(frame.waves, patches.reconstruction(rebuilt[0], guess), framed.mask)


def oximetry(
    memory: Memory,
    measure: Measure,
    prediction: Prediction,
    verdict: Verdict,
    signal: Signal,
    pulse: Pulse,
    calibration: Array,
) -> dict[str, Array]:
    kept, is_moving = memory.part("spo2", usual_s=()), pulse.is_moving > 0
    ratio = measure.ratio + prediction.correction + verdict.correction
    doubt = first_reason((is_moving | (measure.has_axes < 1), Reason.MOTION), Reason.POOR_SIGNAL)
    # A ratio that would be usual the other way round is believed only if the run came to it from usual ones.
    highest = np.where(kept.usual_s >= _LEAST_USUAL_S, LIVING_RATIOS[1], _SWAPPED_RATIO)
    is_living = (ratio >= LIVING_RATIOS[0]) & (ratio <= highest)
    reason = first_reason(
        measure.obstacle,
        (~is_living, first_reason((is_moving, Reason.MOTION), Reason.IMPLAUSIBLE_RATIO)),
        (verdict.chance < np.where(signal.movement_g > _EXERCISE_G, SURE_IN_EXERCISE, SURE), doubt),
    )
    kept.usual_s = np.minimum(kept.usual_s + ((reason <= SHOWN) & (ratio < 1)), _LEAST_USUAL_S)
    # The networks see through motion for the ratio only.
    size_reason = first_reason(reason, (verdict.size_chance < _SURE_OF_SIZE, doubt))
    spo2_pct, curve_reason = calibrated(calibration, ratio)
    is_uncalibrated = (calibration[-1] <= 0) & (abs(reason - code(Reason.NO_RED_IR)) > 0)
    return {
        "spo2_pct": shown(
            spo2_pct, first_reason((is_uncalibrated, Reason.UNCALIBRATED), reason, curve_reason)
        ),
        "spo2_ratio": shown(ratio, reason),
        "perfusion_pct": shown(measure.perfusion_pct, size_reason),
    }


def calibrated(calibration: Array, ratio: Array) -> tuple[Array, Array]:
    """The percentage and its reason, from a curve's three terms and the lowest and highest usable ratio."""
    *terms, low, high = calibration
    spo2_pct = Curve(*terms).spo2_pct(np.clip(ratio, low, FAR))
    return np.clip(spo2_pct, 0, 100), first_reason(
        (ratio > high, Reason.BELOW_CALIBRATION), ((ratio < low) & (spo2_pct < 100), Reason.ABOVE_CALIBRATION)
    )
