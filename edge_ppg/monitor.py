"""Samples in, one reading a second out."""

import math
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge_ppg.calibration.stored import CalibrationChoice, open_calibration
from edge_ppg.fields import QUANTITIES, check_without
from edge_ppg.pipeline.beat_shapes import AMPLITUDE, HAS_UNIT
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.pipeline.oximetry.window import RED_IR, SPO2_WINDOW_S
from edge_ppg.pipeline.reasons import REASONS
from edge_ppg.pipeline.wiring import BREATHING, ENCODER, PREDICTOR
from edge_ppg.reading import ForecastBeat, Reading, Reason
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.runtime.host import Host

_NETWORKS = {"breathing": BREATHING, "forecast": ENCODER, "spo2": PREDICTOR}
_FORECAST_DECIMALS = 4


class PulseDetail(NamedTuple):
    """All times are on the `time_s` clock, with the filters' delay removed."""

    wave: np.ndarray
    """One second of the pulse and the sample before it, upright. Flat until the polarity is known."""
    wave_end_s: float
    """The time of its last sample."""
    last_peak_s: float | None
    """The newest peak that the forecast knew of. `beats_s` may confirm it later, or not at all."""
    rebuilt_s: tuple[float, float] | None
    """The stretch of red and infrared that the SpO2 model reconstructed for this reading."""
    raw: np.ndarray
    """The second's samples as they were pushed, of shape (n, channels)."""


class Monitor:
    """Turns a stream of raw samples into readings, causally and in constant memory.

    `rate_hz` is from 10 to 2,000 and need not be whole. `channels` names the columns: at least one of
    `green`, `green2`, `green3`, `red`, `ir` and `ppg`, in any unit and either polarity, and any of `acc_x`,
    `acc_y` and `acc_z`, in g. An `ambient` column, in the LEDs' unit, is subtracted from them.
    `bundle` is a folder made by `python -m export`, in place of the shipped one.
    `spo2_pct` needs `calibration`: a file made by `edge-ppg calibrate`, or the name of a published curve.
    To save CPU, `without` switches off any of `biomarkers`, `breathing`, `forecast`, `hrv` and `spo2`.
    With `accelerator="coral"`, a bundle that was compiled for it runs on an Edge TPU.

    >>> from edge_ppg.simulation import Scenario, simulate
    >>> band = simulate(Scenario(duration_s=10, heart_rate_bpm=72, variability=0))
    >>> round(Monitor(band.rate_hz, band.channels).push(band.samples)[-1].heart_rate_bpm)
    72
    """

    def __init__(
        self,
        rate_hz: float,
        channels: Sequence[str],
        bundle: str | Path | None = None,
        calibration: CalibrationChoice = None,
        without: Collection[str] = (),
        accelerator: str | None = None,
    ) -> None:
        self.rate_hz = float(rate_hz)
        self.channels = channels if isinstance(channels, str) else tuple(channels)
        check_without(without)
        contents = Bundle.load(DEFAULT_BUNDLE if bundle is None else bundle, accelerator)
        self.calibration = open_calibration(calibration)
        self._heads = contents.heads

        lacking = {
            name: Reason.NO_MODEL for name, model in _NETWORKS.items() if model not in contents.flatbuffers
        }
        if not set(RED_IR) <= set(channels):
            lacking["spo2"] = Reason.NO_RED_IR
        lacking |= dict.fromkeys(without, Reason.SWITCHED_OFF)
        outputs = {quantity.field: quantity.output for quantity in QUANTITIES}
        outputs |= {"forecast": "forecast", "biomarkers": "biomarkers"}
        self._lacking = {field: lacking[output] for field, output in outputs.items() if output in lacking}
        self._numbers = [(q.field, q.kept_decimals) for q in QUANTITIES if q.field not in self._lacking]
        parts = {output or "pulse" for output in outputs.values()} - set(lacking)
        parts -= set() if self._heads else {"biomarkers"}
        self._has_spo2 = "spo2" in parts
        terms = self.calibration.terms if self.calibration else None
        self.host = Host(contents, self.rate_hz, self.channels, parts, terms)
        """It has every tensor of the newest second, for the package's own analyses."""

    def reset(self) -> None:
        """Forget all samples so far, as for a new recording."""
        self.host.reset()

    def push(self, samples: ArrayLike) -> list[Reading]:
        """Add samples of shape (n, len(channels)), for any n, and return a reading per second completed.

        NaN marks a lost sample. A single channel may also come as a flat array.
        """
        return [self._reading(time_s) for time_s in self.host.push(samples)]

    def pulse_trace(self) -> np.ndarray:
        """The last 8 s of the pulse at 25 Hz, band-passed and upright, for display."""
        window = self.host["window"]
        return (
            self.host["polarity"].sign
            * self.host["signal"].unit
            * (window.weights @ window.optical).astype(float)
        )

    def pulse_detail(self) -> PulseDetail:
        """More of the newest second, for display. A push of at most a second's rows passes none over."""
        host, signal = self.host, self.host["signal"]
        has_peak = "history" in host.tensors and host["history"].beat_count > 0
        rebuilt_s = None
        if self._has_spo2 and host["spo2_rebuilds"].item():
            seconds = np.flatnonzero(host["framed"].mask) + (host.time_s - SPO2_WINDOW_S - signal.delay_s)
            rebuilt_s = seconds.item(0), seconds.item(-1) + 1
        return PulseDetail(
            wave=host["polarity"].is_known * signal.unit * host["upright"][-GRID_RATE_HZ - 1 :].astype(float),
            wave_end_s=host.time_s - signal.delay_s - 1 / GRID_RATE_HZ,
            last_peak_s=host.time_s - host["history"].silence_s if has_peak else None,
            rebuilt_s=rebuilt_s,
            raw=host.raw,
        )

    def _reading(self, time_s: int) -> Reading:
        tensors, withheld = self.host.tensors, {}
        values: dict[str, Any] = {"biomarkers": {}}
        for field, decimals in self._numbers:
            reason, value = tensors[field].tolist()
            if reason:
                withheld[field] = REASONS[int(reason)]
            values[field] = round(value, decimals)
        if "forecast" not in self._lacking:
            if reason := tensors["forecast"].item(0):
                withheld["forecast"] = REASONS[int(reason)]
            else:
                values["forecast"] = _forecast_beats(tensors["forecast"][1:])
        for head in () if "biomarkers" in self._lacking else self._heads:
            reason, score = tensors[head.model].tolist()
            if reason:
                withheld["biomarkers"] = REASONS[int(reason)]
            values["biomarkers"][head.name] = round(score, 2)
        withheld |= self._lacking
        beats_s = [round(time_s + beat_s, 4) for beat_s in tensors["beats_s"].tolist() if beat_s == beat_s]
        return Reading(time_s=time_s, beats_s=beats_s, withheld=withheld, **values | dict.fromkeys(withheld))  # type: ignore[arg-type]


def _forecast_beats(numbers: np.ndarray) -> list[ForecastBeat]:
    """Heights are rounded to as many digits as the rest, whatever their unit."""
    exponent = math.floor(math.log10(numbers.item(AMPLITUDE) or 1))
    steps = _steps_per_unit(max(0, _FORECAST_DECIMALS - exponent))
    return list(map(ForecastBeat._make, (np.rint(numbers.reshape(-1, len(steps)) * steps) / steps).tolist()))


@cache
def _steps_per_unit(height_decimals: int) -> np.ndarray:
    return 10.0 ** np.where(HAS_UNIT, height_decimals, _FORECAST_DECIMALS)
