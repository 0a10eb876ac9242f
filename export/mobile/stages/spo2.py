"""The two SpO2 networks, and the rules for showing the ratio, the perfusion and a percentage."""

from collections.abc import Mapping
from typing import NamedTuple

from edge_ppg.calibration import stored as calibration
from edge_ppg.calibration.curve import Curve
from edge_ppg.dsp.oximetry import patches
from edge_ppg.dsp.oximetry.window import HIGH_QUALITY, SPO2_WINDOW_S
from edge_ppg.dsp.repair import Damage
from edge_ppg.estimators.spo2 import estimator, model
from edge_ppg.reading import Reason
from export.mobile.stages.heart_rate import RateEstimate
from export.mobile.stages.oximetry import (
    Frame,
    OximetryWindow,
    frame_window,
    pulse_basis,
    pulse_height,
    spoiled_seconds,
)
from export.mobile.stages.reasons import SHOWN, code, first_reason
from export.mobile.tracing import values as xp
from export.mobile.tracing.idioms import FAR
from export.mobile.tracing.program import Program, run_network
from export.mobile.tracing.values import Value


class Oximetry(NamedTuple):
    """Each value, and the reason to withhold it."""

    ratio: Value
    ratio_reason: Value
    perfusion_pct: Value
    perfusion_reason: Value


def measure(
    program: Program,
    window: OximetryWindow,
    networks: Mapping[str, bytes],
    rate: RateEstimate,
    has_axes: Value,
) -> Oximetry:
    """Nothing is smoothed across readings, so a fall is never hidden."""
    memory = program.memory(doubted_s=0.0, moved_s=-float(SPO2_WINDOW_S), still_size=FAR)
    time_s, frame = program.time_s, frame_window(window.samples)
    memory.update(rate.is_moving, moved_s=time_s)
    obstacle = first_reason(
        _sensor_fault(window, time_s),
        (~rate.has_pulse, first_reason((rate.suggests_motion, Reason.MOTION), Reason.NO_PULSE)),
        (window.damage[Damage.FLAT][-1], Reason.CLIPPED),
        (frame.size > estimator._LARGEST_PULSE_RMS, Reason.DARK_LED),
        (rate.is_moving & (frame.size > estimator._DROWNING * memory.still_size), Reason.MOTION),
        (frame.spread > frame.ratio, Reason.POOR_SIGNAL),
    )
    is_asked = obstacle.equals(SHOWN)
    correction, expected_error_pct = _predict_sparingly(program, networks, window, frame, rate, is_asked)
    ratio = frame.ratio + correction
    is_swamped = frame.size > estimator._SWAMPED * memory.still_size
    limit_pct = xp.where(is_swamped, estimator._SWAMPED_ERROR_PCT, estimator.LARGEST_EXPECTED_ERROR_PCT)
    memory.update(is_asked & (expected_error_pct > limit_pct), doubted_s=time_s)
    is_living = (ratio >= estimator.LIVING_RATIOS[0]) & (ratio <= estimator.LIVING_RATIOS[1])
    is_doubted = time_s - memory.doubted_s <= estimator._DOUBT_LINGERS_S * rate.is_moving
    reason = first_reason(
        obstacle,
        (~is_living, first_reason((rate.is_moving, Reason.MOTION), Reason.IMPLAUSIBLE_RATIO)),
        (is_doubted, first_reason((rate.is_moving | ~has_axes, Reason.MOTION), Reason.POOR_SIGNAL)),
    )

    is_still = time_s - memory.moved_s >= SPO2_WINDOW_S
    memory.update(is_still & reason.equals(SHOWN), still_size=frame.size)
    is_unswollen = (frame.size < estimator._SWOLLEN * memory.still_size) & (memory.still_size < FAR)
    perfusion_reason = first_reason(reason, (~is_still & ~is_unswollen, Reason.MOTION))
    return Oximetry(ratio, reason, 100 * pulse_height(frame), perfusion_reason)


def calibrated(fit: Value, oximetry: Oximetry) -> tuple[Value, Value]:
    """The percentage and its reason. `fit` is a curve's three terms, then its fitted ratios or two zeros."""
    curve, low, high, ratio = Curve(fit[0], fit[1], fit[2]), fit[3], fit[4], oximetry.ratio  # type: ignore[arg-type]
    margin = calibration.MARGIN_PCT / abs(fit[0] * (low + high) + fit[1])
    low, high = xp.where(high > 0, low - margin, 0), xp.where(high > 0, high + margin, FAR)
    spo2_pct = curve.spo2_pct(xp.maximum(ratio, low))
    return xp.clip(spo2_pct, 0, 100), first_reason(
        (oximetry.ratio_reason.equals(code(Reason.NO_RED_IR)), Reason.NO_RED_IR),
        (~(abs(fit[:2]).sum() > 0), Reason.UNCALIBRATED),
        oximetry.ratio_reason,
        (ratio > high, Reason.BELOW_CALIBRATION),
        ((ratio < low) & (spo2_pct < 100), Reason.ABOVE_CALIBRATION),
    )


def _sensor_fault(window: OximetryWindow, time_s: Value) -> Value:
    levels = abs(window.levels)
    return first_reason(
        (~window.has_colours, Reason.NO_RED_IR),
        (window.damage[Damage.LONG_GAP][-1], Reason.GAP),
        (levels.min() < estimator._LEAST_LEVEL_SHARE * levels.max(), Reason.DARK_LED),
        *(
            (window.damage[kind].sum() > estimator._MOST_DAMAGED_S, reason)
            for kind, reason in estimator._DAMAGE_REASONS.items()
        ),
        (time_s < SPO2_WINDOW_S, Reason.WARMING_UP),
    )


def _predict_sparingly(
    program: Program,
    networks: Mapping[str, bytes],
    window: OximetryWindow,
    frame: Frame,
    rate: RateEstimate,
    is_asked: Value,
) -> tuple[Value, Value]:
    """The networks run every second. Their answer is taken when the monitor would have asked for one."""
    memory = program.memory(correction=0.0, error_pct=FAR, stands_until_s=0.0, largest_spread=0.0)
    mask = spoiled_seconds(window.quality, frame)
    correction, error_pct = _predict(networks, frame, mask, rate)
    is_clean = ~mask.any() & ~rate.is_moving & (window.quality[-1] >= HIGH_QUALITY)
    stands = is_clean & (program.time_s <= memory.stands_until_s) & (frame.spread < memory.largest_spread)
    is_slight = (abs(correction) < model._SLIGHT_CORRECTION) & (error_pct < model._SLIGHT_ERROR_PCT)
    memory.update(
        is_asked & ~stands,
        correction=correction,
        error_pct=error_pct,
        stands_until_s=program.time_s + model._STANDS_S * (is_clean & is_slight),
        largest_spread=model._SPREAD_GROWTH * frame.spread,
    )
    return memory.correction, memory.error_pct


def _predict(
    networks: Mapping[str, bytes], frame: Frame, mask: Value, rate: RateEstimate
) -> tuple[Value, Value]:
    basis = pulse_basis(rate.bpm)
    tokens, guess = patches.reconstructor_tokens(frame.waves, basis, mask, xp)
    rebuilt = run_network(networks[model.RECONSTRUCTOR], tokens=tokens)["patches"][0]
    waves = patches.merge(frame.waves, patches.reconstruction(rebuilt, guess, xp), mask, xp)
    context = [
        xp.minimum(frame.ratio - 1, 1.5),
        xp.minimum(0.5 * xp.log(10 * frame.spread), 1.5),
        xp.log(rate.bpm / 80),
        rate.confidence,
        rate.is_moving,
    ]
    tokens = patches.predictor_tokens(waves, basis, xp.stack(context), xp)
    outputs = run_network(networks[model.PREDICTOR], tokens=tokens)
    return frame.spread * outputs["correction"].reshape(), xp.exp(outputs["log_error"].reshape())
