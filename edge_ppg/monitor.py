"""Samples in, one reading a second out."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge_ppg.calibration.stored import CalibrationChoice, open_calibration
from edge_ppg.channels import check_layout
from edge_ppg.dsp.front_end import Filters, FrontEnd
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.dsp.seconds import SecondCollector, as_block
from edge_ppg.estimators.biomarkers import BiomarkerEstimator, load_heads
from edge_ppg.estimators.breathing import BreathEstimator
from edge_ppg.estimators.encoder import Encoder, load_encoder
from edge_ppg.estimators.forecast import forecast_beats
from edge_ppg.estimators.hrv import HRV_WINDOW_S, VariabilityEstimator
from edge_ppg.estimators.pulse import Pulse, PulseEstimator
from edge_ppg.estimators.spo2 import estimator as spo2
from edge_ppg.fields import OPTIONAL_OUTPUTS, check_without
from edge_ppg.reading import NO_SIGNAL, Reading, Reason
from edge_ppg.runtime.blas_threads import one_blas_thread
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle


class PulseDetail(NamedTuple):
    """All times are on the `time_s` clock, with the filters' delay removed."""

    wave: np.ndarray
    """One second of the pulse and the sample before it, upright and low-passed. Its level is arbitrary."""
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

    `rate_hz` is from 20 to 2,000 and need not be whole. `channels` names the columns: at least one of
    `green`, `green2`, `green3`, `red`, `ir` and `ppg`, in any unit and either polarity, and any of `acc_x`,
    `acc_y` and `acc_z`, in g. `bundle` is a folder made by `python -m export`, in place of the shipped one.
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
        check_layout(self.rate_hz, self.channels)
        check_without(without)
        self._is_on = {name: name not in without for name in OPTIONAL_OUTPUTS}
        contents = Bundle.load(DEFAULT_BUNDLE if bundle is None else bundle, accelerator)
        self._filters = Filters.from_sections(contents.filters)
        self._model = contents.model("heart_rate")
        self._spo2_model = (
            spo2.load_model(contents, self.channels) if self._is_on["spo2"] else Reason.SWITCHED_OFF
        )
        self.calibration = open_calibration(calibration)
        self._heads = load_heads(contents) if self._is_on["biomarkers"] else []
        self._encoder_model = load_encoder(contents) if self._is_on["forecast"] or self._heads else None
        self._breathing_model = contents.model("breathing") if "breathing" in contents.flatbuffers else None
        self.reset()

    def reset(self) -> None:
        """Forget all samples so far, as for a new recording."""
        self._seconds = SecondCollector(self.rate_hz, len(self.channels))
        self._raw = np.empty((0, len(self.channels)))
        self._front_end = FrontEnd(self.rate_hz, self.channels, self._filters)
        self._pulse = PulseEstimator(self._front_end, self._model)
        self._variability = VariabilityEstimator()
        self._spo2 = spo2.new_estimator(self._front_end, self.channels, self._spo2_model, self.calibration)
        self._encoder = Encoder(self._front_end, self._encoder_model)
        self._breathing = BreathEstimator(self._encoder.input, self._breathing_model)
        self._biomarkers = BiomarkerEstimator(self._encoder, self._heads) if self._heads else None

    def push(self, samples: ArrayLike) -> list[Reading]:
        """Add samples of shape (n, len(channels)), for any n, and return a reading per second completed.

        NaN marks a lost sample. A single channel may also come as a flat array.
        """
        block = as_block(samples, len(self.channels))
        readings = []
        for second in self._seconds.push(block):
            with one_blas_thread():
                readings.append(self._read(second))
        return readings

    def pulse_trace(self) -> np.ndarray:
        """The last 8 s of the pulse at 25 Hz, band-passed and upright, for display."""
        return self._pulse.beats.sign * self._front_end.mixer.weights.dot(self._front_end.optical_window)

    def pulse_detail(self) -> PulseDetail:
        """More of the newest second, for display. A push of at most a second's rows passes none over."""
        front_end, peaks_s = self._front_end, self._encoder.input.history.peaks_s
        return PulseDetail(
            wave=self._pulse.beats.sign * front_end.smooth_pulse(GRID_RATE_HZ + 1),
            wave_end_s=front_end.time_s - front_end.delay_s - 1 / GRID_RATE_HZ,
            last_peak_s=peaks_s[-1] if peaks_s else None,
            rebuilt_s=self._spo2.rebuilt_s(),
            raw=self._raw,
        )

    def _read(self, second: np.ndarray) -> Reading:
        self._raw = second.copy()
        self._front_end.advance(second)
        estimate, beats, rate = pulse = self._pulse.update()
        rmssd_ms, sdnn_ms = self._variability_ms(pulse)
        spo2_pct, spo2_ratio, perfusion_pct = self._spo2.update(second, estimate)
        is_on = self._is_on
        if is_on["breathing"] or is_on["forecast"] or self._biomarkers:
            self._encoder.update()
        values: dict[str, Any] = {
            "heart_rate_bpm": _rounded(rate),
            "rmssd_ms": rmssd_ms,
            "sdnn_ms": sdnn_ms,
            "breaths_per_min": (
                _rounded(self._breathing.update(rate, is_moving=estimate.is_moving))
                if is_on["breathing"]
                else Reason.SWITCHED_OFF
            ),
            "forecast": forecast_beats(self._encoder, rate) if is_on["forecast"] else Reason.SWITCHED_OFF,
            "biomarkers": self._biomarker_scores(rate),
            "spo2_pct": spo2_pct,
            "spo2_ratio": spo2_ratio,
            "perfusion_pct": perfusion_pct,
        }
        withheld = {name: value for name, value in values.items() if type(value) is Reason}
        values.update(dict.fromkeys(withheld))
        has_signal = rate not in NO_SIGNAL
        return Reading(
            time_s=self._front_end.time_s,
            beats_s=[round(beat_s, 4) for beat_s in beats.beats_s],
            quality=round(has_signal * beats.likeness * estimate.pulse_probability, 2),
            withheld=withheld,
            **values,
        )

    def _variability_ms(self, pulse: Pulse) -> tuple[float | Reason, float | Reason]:
        if not self._is_on["hrv"]:
            return Reason.SWITCHED_OFF, Reason.SWITCHED_OFF
        time_s = self._front_end.time_s
        variability = self._variability.update(time_s, pulse.beats.intervals)
        if isinstance(pulse.rate, Reason):
            return pulse.rate, pulse.rate
        if variability is not None:
            return round(variability.rmssd_ms, 1), round(variability.sdnn_ms, 1)
        otherwise = Reason.WARMING_UP if time_s < HRV_WINDOW_S else Reason.POOR_SIGNAL
        reason = self._pulse.judge.hindrance(pulse.estimate) or otherwise
        return reason, reason

    def _biomarker_scores(self, rate: float | Reason) -> dict[str, float] | Reason:
        if self._biomarkers:
            return self._biomarkers.update(self._encoder.patch, rate)
        return {} if self._is_on["biomarkers"] else Reason.SWITCHED_OFF


def _rounded(value: float | Reason) -> float | Reason:
    return value if isinstance(value, Reason) else round(value, 1)
