"""Decides the SpO2, ratio and perfusion to show, or the reasons to show none."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_ppg.calibration.stored import Calibration
from edge_ppg.dsp.front_end import FrontEnd
from edge_ppg.dsp.oximetry.frame import frame_window, pulse_height
from edge_ppg.dsp.oximetry.window import RED_IR, SPO2_WINDOW_S, OximetryWindow
from edge_ppg.dsp.repair import Damage
from edge_ppg.estimators.heart_rate import RateEstimate
from edge_ppg.estimators.spo2.model import PREDICTOR, RatioModel, SparingPredictor
from edge_ppg.reading import Reason
from edge_ppg.runtime.bundle import Bundle

LIVING_RATIOS = (0.2, 1.8)
"""On Maxim's curve the top is 55%. With its channels swapped, a reading of 94% or more is beyond it."""
LARGEST_EXPECTED_ERROR_PCT = 2.0

_MOST_DAMAGED_S = 3
_DOUBT_LINGERS_S = 2
_DROWNING = 2.5  # times the RMS of the last window in which the wrist was still
_SWOLLEN = 1.2
_SWAMPED, _SWAMPED_ERROR_PCT = 1.5, 1.4  # where motion outweighs the pulse, the predictor is too sure
_LEAST_LEVEL_SHARE = 0.02
_LARGEST_PULSE_RMS = 0.1  # of the DC level; a well-perfused finger reaches 0.06


class Oximetry(NamedTuple):
    """Each field is named as in a `Reading`, and holds a value or the reason for none."""

    spo2_pct: float | Reason
    spo2_ratio: float | Reason
    perfusion_pct: float | Reason


class Unavailable:
    """Stands in for the estimator, at no cost, where there can never be a value."""

    def __init__(self, reason: Reason) -> None:
        self._result = Oximetry(reason, reason, reason)

    def update(self, second: np.ndarray, rate: RateEstimate) -> Oximetry:
        """Always the same reason."""
        return self._result

    def rebuilt_s(self) -> None:
        """Nothing is ever rebuilt."""


def load_model(bundle: Bundle, channels: Sequence[str]) -> RatioModel | Reason:
    """The networks, or why there is no use in loading them."""
    if not set(RED_IR) <= set(channels):
        return Reason.NO_RED_IR
    return RatioModel(bundle) if PREDICTOR in bundle.flatbuffers else Reason.NO_MODEL


def new_estimator(
    front_end: FrontEnd, channels: Sequence[str], model: RatioModel | Reason, calibration: Calibration | None
) -> "Spo2Estimator | Unavailable":
    """For the result of `load_model`."""
    return (
        Unavailable(model)
        if isinstance(model, Reason)
        else Spo2Estimator(front_end, channels, model, calibration)
    )


class Spo2Estimator:
    """Nothing is smoothed across readings, so a fall is never hidden."""

    def __init__(
        self, front_end: FrontEnd, channels: Sequence[str], model: RatioModel, calibration: Calibration | None
    ) -> None:
        self._window = OximetryWindow(front_end, channels, model.band)
        self._predict = SparingPredictor(model)
        self._front_end = front_end
        self._calibration = calibration
        self._doubted_s = 0
        self._moved_s = -SPO2_WINDOW_S
        self._still_size = math.inf

    def update(self, second: np.ndarray, rate: RateEstimate) -> Oximetry:
        """Take the raw second that the front end has just had."""
        self._window.advance(second, rate.bpm)
        if rate.is_moving:
            self._moved_s = self._front_end.time_s
        measured = self._sensor_fault() or self._measure(rate)
        if isinstance(measured, Reason):
            return Oximetry(measured if self._calibration else Reason.UNCALIBRATED, measured, measured)
        ratio, perfusion_pct = measured
        spo2_pct = self._calibration.spo2_pct(ratio) if self._calibration else Reason.UNCALIBRATED
        rounded = spo2_pct if isinstance(spo2_pct, Reason) else round(spo2_pct, 1)
        return Oximetry(rounded, round(ratio, 4), perfusion_pct)

    def rebuilt_s(self) -> tuple[float, float] | None:
        """The stretch that was reconstructed in the newest update, on the `time_s` clock."""
        time_s, seconds = self._predict.rebuilt
        if time_s != self._front_end.time_s or not seconds:
            return None
        start_s = time_s - SPO2_WINDOW_S - self._front_end.delay_s
        return start_s + seconds.start, start_s + seconds.stop

    def _sensor_fault(self) -> Reason | None:
        window = self._window
        if Damage.LONG_GAP in window.damage[-1]:
            return Reason.GAP
        dimmer, brighter = sorted(map(abs, window.levels))
        if dimmer < _LEAST_LEVEL_SHARE * brighter:
            return Reason.DARK_LED
        if any(window.damage):
            for damage, reason in _DAMAGE_REASONS.items():
                if sum(damage in second for second in window.damage) > _MOST_DAMAGED_S:
                    return reason
        return None if window.is_full else Reason.WARMING_UP

    def _measure(self, rate: RateEstimate) -> tuple[float, float | Reason] | Reason:
        if not rate.has_pulse:
            return Reason.MOTION if rate.suggests_motion else Reason.NO_PULSE
        if Damage.FLAT in self._window.damage[-1]:
            return Reason.CLIPPED  # with a pulse about, a flat colour is at the end of its range
        frame, time_s = frame_window(self._window.samples()), self._front_end.time_s
        if frame.size > _LARGEST_PULSE_RMS:
            return Reason.DARK_LED
        if rate.is_moving and frame.size > _DROWNING * self._still_size:
            return Reason.MOTION  # so large a stride can pass for a clean pulse
        if frame.spreads.item() > frame.ratios.item():
            return Reason.POOR_SIGNAL  # the colours have next to nothing in common
        correction, expected_error_pct = self._predict(time_s, frame, self._window.quality, rate)
        ratio = frame.ratios.item() + correction
        is_swamped = frame.size > _SWAMPED * self._still_size
        if expected_error_pct > (_SWAMPED_ERROR_PCT if is_swamped else LARGEST_EXPECTED_ERROR_PCT):
            self._doubted_s = time_s
        if not LIVING_RATIOS[0] <= ratio <= LIVING_RATIOS[1]:
            return Reason.MOTION if rate.is_moving else Reason.IMPLAUSIBLE_RATIO
        # In motion, a sure second between doubtful ones is too often wrong.
        if time_s - self._doubted_s <= _DOUBT_LINGERS_S * rate.is_moving:
            return Reason.MOTION if rate.is_moving or not self._front_end.axis_count else Reason.POOR_SIGNAL
        if time_s - self._moved_s >= SPO2_WINDOW_S:
            self._still_size = frame.size
        elif not frame.size < _SWOLLEN * self._still_size < math.inf:
            return ratio, Reason.MOTION  # the network sees through motion for the ratio only
        return ratio, round(100 * pulse_height(frame), 3)


_DAMAGE_REASONS = {Damage.LONG_GAP: Reason.GAP, Damage.CLIPPED: Reason.CLIPPED}
