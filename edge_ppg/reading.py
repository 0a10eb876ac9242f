"""What the monitor reports each second, and the reasons a value can be missing."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple


class Reason(StrEnum):
    """Why a value is withheld."""

    WARMING_UP = "warming_up"
    NO_PULSE = "no_pulse"
    GAP = "gap"
    CLIPPED = "clipped"
    MOTION = "motion"
    POOR_SIGNAL = "poor_signal"
    OUT_OF_RANGE = "out_of_range"
    IRREGULAR = "irregular"
    UNCLEAR_BREATHING = "unclear_breathing"
    NO_RED_IR = "no_red_ir"
    NO_MODEL = "no_model"
    SWITCHED_OFF = "switched_off"
    DARK_LED = "dark_led"
    IMPLAUSIBLE_RATIO = "implausible_ratio"
    UNCALIBRATED = "uncalibrated"
    BELOW_CALIBRATION = "below_calibration"
    ABOVE_CALIBRATION = "above_calibration"
    UNLIKE_COHORT = "unlike_cohort"
    SLOW_SENSOR = "slow_sensor"

    @property
    def explanation(self) -> str:
        """The reason in words for a person."""
        return _EXPLANATIONS[self]


NO_SIGNAL = (Reason.NO_PULSE, Reason.GAP)
"""The reasons that mean there is no pulse to work on, rather than a doubtful one."""

_EXPLANATIONS = {
    Reason.WARMING_UP: "collecting enough signal",
    Reason.NO_PULSE: "no pulse found; is the sensor on the skin?",
    Reason.GAP: "samples were lost",
    Reason.CLIPPED: "the sensor is at the end of its range",
    Reason.MOTION: "too much movement",
    Reason.POOR_SIGNAL: "the pulse is too unclear",
    Reason.OUT_OF_RANGE: "the rate is outside the range that can be measured",
    Reason.IRREGULAR: "the beats are too irregular",
    Reason.UNCLEAR_BREATHING: "breathing does not show clearly in the pulse",
    Reason.NO_RED_IR: "needs red and infrared channels",
    Reason.NO_MODEL: "the bundle has no model for this",
    Reason.SWITCHED_OFF: "switched off",
    Reason.DARK_LED: "red or infrared has no light level; is its LED on?",
    Reason.IMPLAUSIBLE_RATIO: "either red and infrared are swapped, or the oxygen level is VERY LOW",
    Reason.UNCALIBRATED: "this sensor is not calibrated; 'edge-ppg calibrate' makes a --calibration file",
    Reason.BELOW_CALIBRATION: "LOW: below the range that was calibrated",
    Reason.ABOVE_CALIBRATION: "above the range that was calibrated",
    Reason.UNLIKE_COHORT: "the signal is unlike that of the cohort that the head was trained on",
    Reason.SLOW_SENSOR: "needs a sensor that samples at 20 Hz or more, before any resampling",
}


class ForecastBeat(NamedTuple):
    """Heights are in the unit of the leading optical channel, with the pulse upright."""

    interval_s: float
    """From the systolic peak before."""
    amplitude: float
    """From onset to peak."""
    rise_time_s: float
    steepest_rise_per_s: float
    width_s: float
    """At half height."""
    steepest_fall_per_s: float
    area: float
    """Height times seconds, from this onset to the next."""
    area_ratio: float
    """The area after the peak over the area before it."""
    late_height: float
    """The height 0.25 s after the peak, over the peak's."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One second's results. A value that cannot be trusted is None, and `withheld` says why."""

    time_s: int
    heart_rate_bpm: float | None
    beats_s: list[float]
    rmssd_ms: float | None
    sdnn_ms: float | None
    quality: float
    withheld: dict[str, Reason] = field(default_factory=dict)
    time_utc: datetime | None = None
    breaths_per_min: float | None = None
    spo2_pct: float | None = None
    spo2_ratio: float | None = None
    perfusion_pct: float | None = None
    forecast: list[ForecastBeat] | None = None
    biomarkers: dict[str, float] | None = field(default_factory=dict)
    """For each head in the bundle, from 0 (like its cohort's lowest quarter) to 1 (like the highest)."""

    def to_dict(self) -> dict[str, Any]:
        """The reading as plain JSON types. `time_utc` is present only if the source has a clock."""
        times: dict[str, Any] = {"time_s": self.time_s}
        if self.time_utc is not None:
            times["time_utc"] = self.time_utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return times | {
            "heart_rate_bpm": self.heart_rate_bpm,
            "beats_s": list(self.beats_s),
            "rmssd_ms": self.rmssd_ms,
            "sdnn_ms": self.sdnn_ms,
            "quality": self.quality,
            "breaths_per_min": self.breaths_per_min,
            "spo2_pct": self.spo2_pct,
            "spo2_ratio": self.spo2_ratio,
            "perfusion_pct": self.perfusion_pct,
            "forecast": None if self.forecast is None else [beat._asdict() for beat in self.forecast],
            "withheld": {name: reason.value for name, reason in self.withheld.items()},
            "biomarkers": None if self.biomarkers is None else dict(self.biomarkers),
        }
