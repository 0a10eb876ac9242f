"""SpO2, the ratio and perfusion: frame the window, mask, reconstruct, predict, and decide what to show.

Nothing is smoothed across readings, so a fall is never hidden.
"""

from typing import NamedTuple

import numpy as np

from edge_ppg.calibration.curve import Curve
from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import FAR, Array, Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.oximetry import patches
from edge_ppg.pipeline.oximetry.frame import Frame, context, frame_window, pulse_height
from edge_ppg.pipeline.oximetry.masks import spoiled_seconds
from edge_ppg.pipeline.oximetry.window import HIGH_QUALITY, RED_IR, SPO2_WINDOW_S, follow_colours
from edge_ppg.pipeline.pulse import Pulse
from edge_ppg.pipeline.rate_belief import Estimate
from edge_ppg.pipeline.reasons import SHOWN, code, first_reason, shown
from edge_ppg.pipeline.repair import Damage
from edge_ppg.reading import Reason

LIVING_RATIOS = (0.2, 1.8)
"""On Maxim's curve the top is 55%."""
LARGEST_EXPECTED_ERROR_PCT = 2.0

_SWAPPED_RATIO = 1.35  # what 88% gives if red and infrared are swapped, and about 69% if they are not
_MOST_DAMAGED_S = 3
_DOUBT_LINGERS_S = 2
_LEAST_LEVEL_SHARE = 0.02
_LARGEST_PULSE_RMS = 0.1  # of the DC level; a well-perfused finger reaches 0.06
# Each is a size of the window, over that of the last one in which the wrist was still.
_LARGEST_SIZE_FOR_PERFUSION = 1.2
_LARGEST_SIZE_FOR_USUAL_ERROR = 1.5  # where motion outweighs the pulse, the predictor is too sure
_LARGEST_SIZE_FOR_RATIO = 2.5  # so large a stride can pass for a clean pulse
_STRICTER_ERROR_PCT = 1.4

_STANDS_S = 2
_SLIGHT_CORRECTION = 0.015  # half a point on Maxim's curve
_SLIGHT_ERROR_PCT = 0.5
_SPREAD_GROWTH = 1.3


class Framed(NamedTuple):
    """What the networks need beside the frame."""

    mask: Array
    rate_step: Array
    context: Array


class Measure(NamedTuple):
    """The window before the networks."""

    obstacle: Array
    ratio: Array
    spread: Array
    size: Array
    perfusion_pct: Array
    is_clean: Array
    has_axes: Array


class Past(NamedTuple):
    """What the last second left."""

    stands_s: Array
    """How much longer the predictor's answer stands, unless anything changes."""
    largest_spread: Array
    per_still_size: Array
    """One over the size of the last window in which the wrist was still, or zero if there has been none."""


_NO_PAST = Past(*np.zeros(3))


def frame_colours(
    memory: Memory,
    design: Design,
    colour_steps: Array,
    levels: Array,
    damage: Array,
    sensor: Array,
    estimate: Estimate,
    pulse: Pulse,
    spo2_past: Past = _NO_PAST,
) -> dict[str, Array]:
    """While the signal is clean and the predictor has little to correct, it is asked less often."""
    window = follow_colours(memory, design.spo2_band, colour_steps, levels, damage, estimate.bpm)
    frame, is_moving = frame_window(window.samples), pulse.is_moving > 0
    ratio, spread, sizes = frame.ratios[0], frame.spreads[0], abs(window.levels)
    damaged_s, is_damaged = window.damage.sum(-1), window.damage[:, -1] > 0
    obstacle = first_reason(
        (sensor.take([OPTICAL_CHANNELS.index(name) for name in RED_IR]).min() < 1, Reason.NO_RED_IR),
        (is_damaged[Damage.LONG_GAP], Reason.GAP),
        (sizes.min() < _LEAST_LEVEL_SHARE * sizes.max(), Reason.DARK_LED),
        (damaged_s[Damage.LONG_GAP] > _MOST_DAMAGED_S, Reason.GAP),
        (damaged_s[Damage.CLIPPED] > _MOST_DAMAGED_S, Reason.CLIPPED),
        (pulse.has_pulse * pulse.worn_s <= 0, first_reason(pulse.reason, Reason.NO_PULSE)),
        (pulse.worn_s < SPO2_WINDOW_S, Reason.WARMING_UP),
        (
            is_damaged[Damage.FLAT],
            Reason.CLIPPED,
        ),  # with a pulse about, a flat colour is at the end of its range
        (frame.size > _LARGEST_PULSE_RMS, Reason.DARK_LED),
        (is_moving & (frame.size * spo2_past.per_still_size > _LARGEST_SIZE_FOR_RATIO), Reason.MOTION),
        (spread > ratio, Reason.POOR_SIGNAL),  # the colours have next to nothing in common
    )
    mask = spoiled_seconds(window.quality, frame.loudness, spread)
    is_spoiled = mask.sum() > 0
    is_clean = ~is_spoiled & ~is_moving & (window.quality[-1] >= HIGH_QUALITY)
    stands = is_clean & (spo2_past.stands_s > 0) & (spread < spo2_past.largest_spread)
    asks = (obstacle <= SHOWN) & ~stands
    told = context(frame, estimate.bpm, estimate.confidence, pulse.is_moving)
    has_axes = sensor[len(OPTICAL_CHANNELS) : -1].max()
    return {
        "frame": frame,
        "framed": Framed(mask, patches.rate_step(estimate.bpm), told),
        "measure": Measure(
            obstacle, ratio, spread, frame.size, 100 * pulse_height(frame), is_clean, has_axes
        ),
        "spo2_asks": asks,
        "spo2_rebuilds": asks & is_spoiled,
    }


def mask_frame(frame: Frame, framed: Framed) -> dict[str, Array]:
    tokens, guess = patches.reconstructor_tokens(
        frame.waves, patches.pulse_basis(framed.rate_step), framed.mask
    )
    return {"masked_tokens": tokens, "guess": guess}


def describe_frame(frame: Frame, framed: Framed, rebuilt: Array, guess: Array) -> dict[str, Array]:
    """With nothing masked, what the reconstructor last gave counts for nothing."""
    waves = patches.merge(frame.waves, patches.reconstruction(rebuilt[0], guess), framed.mask)
    return {"tokens": patches.predictor_tokens(waves, patches.pulse_basis(framed.rate_step), framed.context)}


def oximetry(
    memory: Memory,
    measure: Measure,
    spo2_asks: Array,
    correction: Array,
    log_error: Array,
    pulse: Pulse,
    calibration: Array,
) -> dict[str, Array]:
    kept = memory.part(
        "spo2", correction=(), doubt_s=(), moving_s=(), stands_s=(), spread=(), per_size=(), was_usual=()
    )
    asks, is_moving, error_pct = spo2_asks > 0, pulse.is_moving > 0, np.exp(log_error[0, 0])
    kept.update(asks, correction=measure.spread * correction[0, 0], spread=_SPREAD_GROWTH * measure.spread)
    is_slight = (abs(kept.correction) < _SLIGHT_CORRECTION) & (error_pct < _SLIGHT_ERROR_PCT)
    kept.stands_s = np.where(asks, _STANDS_S * measure.is_clean * is_slight, np.maximum(kept.stands_s - 1, 0))
    ratio, growth = measure.ratio + kept.correction, measure.size * kept.per_size

    # In motion, a sure second between doubtful ones is too often wrong.
    may_be_heavy = (growth > _LARGEST_SIZE_FOR_USUAL_ERROR) | (is_moving & (growth <= 0))
    limit_pct = np.where(may_be_heavy, _STRICTER_ERROR_PCT, LARGEST_EXPECTED_ERROR_PCT)
    is_doubtful = (measure.obstacle <= SHOWN) & (error_pct > limit_pct)
    kept.doubt_s = np.maximum(kept.doubt_s - 1, is_doubtful * (_DOUBT_LINGERS_S + 1))
    # A ratio that would be usual the other way round is believed only if the run came to it from usual ones.
    highest = np.where(kept.was_usual > 0, LIVING_RATIOS[1], _SWAPPED_RATIO)
    is_living = (ratio >= LIVING_RATIOS[0]) & (ratio <= highest)
    reason = first_reason(
        measure.obstacle,
        (~is_living, first_reason((is_moving, Reason.MOTION), Reason.IMPLAUSIBLE_RATIO)),
        (
            is_doubtful | (is_moving & (kept.doubt_s > 0)),
            first_reason((is_moving | (measure.has_axes < 1), Reason.MOTION), Reason.POOR_SIGNAL),
        ),
    )

    kept.was_usual = np.maximum(kept.was_usual, (reason <= SHOWN) & (ratio < 1))
    kept.moving_s = np.maximum(kept.moving_s - 1, is_moving * SPO2_WINDOW_S)
    is_still = kept.moving_s <= 0
    kept.update(is_still & (reason <= SHOWN), per_size=1 / measure.size)
    # The network sees through motion for the ratio only.
    is_inflated = ~is_still & ((growth >= _LARGEST_SIZE_FOR_PERFUSION) | (growth <= 0))
    spo2_pct, curve_reason = calibrated(calibration, ratio)
    is_uncalibrated = (calibration[-1] <= 0) & (abs(reason - code(Reason.NO_RED_IR)) > 0)
    return {
        "spo2_past": Past(kept.stands_s, kept.spread, kept.per_size),
        "spo2_pct": shown(
            spo2_pct, first_reason((is_uncalibrated, Reason.UNCALIBRATED), reason, curve_reason)
        ),
        "spo2_ratio": shown(ratio, reason),
        "perfusion_pct": shown(measure.perfusion_pct, first_reason(reason, (is_inflated, Reason.MOTION))),
    }


def calibrated(calibration: Array, ratio: Array) -> tuple[Array, Array]:
    """The percentage and its reason, from a curve's three terms and the lowest and highest usable ratio."""
    *terms, low, high = calibration
    spo2_pct = Curve(*terms).spo2_pct(np.clip(ratio, low, FAR))
    return np.clip(spo2_pct, 0, 100), first_reason(
        (ratio > high, Reason.BELOW_CALIBRATION), ((ratio < low) & (spo2_pct < 100), Reason.ABOVE_CALIBRATION)
    )
