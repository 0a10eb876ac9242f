"""What the page is sent: one JSON object a line. `page/main.js` is the only reader."""

import json
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_ppg.fields import HEART_RATE, quantities_in
from edge_ppg.outlets.fit import LedFit
from edge_ppg.outlets.outlet import Latest, SourceState
from edge_ppg.pipeline.encoder_input import GUARD_S
from edge_ppg.reading import NO_SIGNAL, ForecastBeat, Reading, Reason
from edge_ppg.wording import clock_time

_DECIMATION = 2  # the wave ends at 8 Hz, so 50 Hz draws it smoothly
_WAVE_STEPS = 999

_encode = json.JSONEncoder(separators=(",", ":")).encode


def line(**fields: Any) -> bytes:
    """`at_s` lets the page tell how long a line was on its way, without a shared wall clock."""
    return (_encode({"at_s": round(time.monotonic(), 3), **fields}) + "\n").encode()


def source_line(source: SourceState, latest: Latest | None, fits: Sequence[LedFit] = ()) -> bytes:
    return line(
        source=vars(source) | {"link": source.link and vars(source.link)},
        second=latest and _second(latest) | {"leds": [fit.cells() for fit in fits]},
    )


def forecast_peaks_s(forecast: list[ForecastBeat], last_peak_s: float, time_s: int) -> list[float]:
    """When the forecast's beats peak.

    It gives intervals, and starts at the first beat beyond its guard. One or two more may peak between the
    last that was seen and that one; they are taken to come at the forecast's mean interval.
    """
    intervals_s = [beat.interval_s for beat in forecast]
    usual_s = sum(intervals_s) / len(intervals_s)
    unseen = max(0, int((time_s + GUARD_S - intervals_s[0] - last_peak_s) // usual_s) + 1)
    return (last_peak_s + unseen * usual_s + np.cumsum(intervals_s)).tolist()


def _second(latest: Latest) -> dict[str, Any]:
    reading, detail = latest.reading, latest.monitor.pulse_detail()
    forecast = []
    if reading.forecast and detail.last_peak_s is not None:
        peaks_s = forecast_peaks_s(reading.forecast, detail.last_peak_s, reading.time_s)
        forecast = [
            [round(peak_s, 3), beat.amplitude, beat.rise_time_s, beat.late_height]
            for peak_s, beat in zip(peaks_s, reading.forecast, strict=True)
        ]
    rate_reason, forecast_reason = map(reading.withheld.get, (HEART_RATE.field, "forecast"))
    return {
        "time_s": reading.time_s,
        "clock": clock_time(reading.time_s),
        "values": _values(reading),
        "has_samples": bool(np.isfinite(detail.raw).any()),
        # Stretched to full height, noise would look like a pulse. It is flat until it is known to be upright.
        "wave": None if rate_reason in NO_SIGNAL or not np.ptp(detail.wave) else _wave(detail.wave),
        "wave_end_s": round(detail.wave_end_s, 4),
        "doubt": rate_reason and rate_reason.explanation,
        "beats_s": reading.beats_s,
        "forecast": forecast,
        "why_no_forecast": forecast_reason and forecast_reason.explanation,
        "rebuilt_s": detail.rebuilt_s,
    }


def _values(reading: Reading) -> list[list[Any]]:
    """Each is its field, label, unit, decimals, and then the number or the words for why there is none."""
    values: list[list[Any]] = []
    for quantity in quantities_in(reading):
        value = getattr(reading, quantity.field)
        shown = reading.withheld[quantity.field].explanation if value is None else value
        values.append([quantity.field, quantity.label, quantity.unit, quantity.decimals, shown])
    if reading.biomarkers is None:
        values.append(["biomarkers", "Biomarkers", "", 0, reading.withheld["biomarkers"].explanation])
    for name, score in (reading.biomarkers or {}).items():
        values.append([f"biomarker {name}", name, "low 0, high 1", 2, score])
    return [value for value in values if reading.withheld.get(value[0]) is not Reason.SWITCHED_OFF]


def _wave(wave: np.ndarray) -> dict[str, Any]:
    """Heights above the last sample of the second before, because the level is not kept between them."""
    heights = wave[_DECIMATION::_DECIMATION] - wave[0]
    step = float(np.abs(heights).max()) / _WAVE_STEPS or 1.0
    return {"step": step, "heights": np.rint(heights / step).astype(int).tolist()}
