"""The forecasts that the monitor shows, against the beats that then came."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import signal

from benchmarks.accuracy.held_out import MARSH_RATE_HZ, held_out_sources
from edge_ppg import Monitor, Reading
from edge_ppg.io.stream import stream_readings
from edge_ppg.pipeline.beat_history import MEDIAN_BEATS
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, HAS_UNIT, INTERVAL
from edge_ppg.pipeline.encoder_input import GUARD_S, HORIZONS
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.training.corpus import Recording
from edge_ppg.training.encoder.examples import stretches
from edge_ppg.training.encoder.skill import Skill, absolute_errors, interval_skill, skill


def forecast(data: Path, bundle: Path | None) -> Iterator[dict[str, str]]:
    """How far the shown forecasts' error, H1 to H4, is below persistence / a 30-beat trailing median."""
    contents = Bundle.load(bundle or DEFAULT_BUNDLE)
    for source, recordings in held_out_sources(data).items():
        shown, parts, offline_parts = [], [], []
        for recording in recordings:
            forecasts = _shown_forecasts(recording, bundle)
            seconds = np.concatenate(list(stretches(recording.open(), contents)))
            shown.append(np.isfinite(forecasts[:, 0, INTERVAL]))
            parts.append(absolute_errors(seconds, forecasts))
            if source == "marsh":
                offline_parts.append(_offline_interval_errors(recording, np.exp(forecasts[..., INTERVAL])))
        errors, is_shown = np.concatenate(parts, axis=1), np.concatenate(shown)
        row = {
            "data": source,
            "people": str(len({r.person for r in recordings})),
            "shown": f"{is_shown.mean():.0%}",
        }
        yield row | {
            "nine descriptors": both(skill(errors)),
            "interval": both(interval_skill(errors)),
            "interval error": f"{np.nanmean(errors[0, ..., INTERVAL]):.1%}",
            "nine, H1": both(skill(errors[:, :, 0])),
            "nine, H4": both(skill(errors[:, :, -1])),
        }
        if offline_parts:
            yield row | {
                "data": "marsh, offline peaks",
                "interval": both(skill(np.concatenate(offline_parts, 1))),
            }


def both(result: Skill) -> str:
    """Over persistence, then over the median."""
    return f"{result.over_persistence:.1%} / {result.over_median:.1%}"


def transformed_forecasts(readings: list[Reading]) -> np.ndarray:
    """With the logarithms of the targets, and NaN where withheld."""
    withheld = np.full((HORIZONS, len(DESCRIPTORS)), np.nan)
    forecasts = np.array([reading.forecast or withheld for reading in readings])
    forecasts[..., :-1] = np.log(forecasts[..., :-1])
    return forecasts


def _shown_forecasts(recording: Recording, bundle: Path | None) -> np.ndarray:
    """As the targets are: a reading has heights in the sensor's unit, and they have the pipeline's own."""
    source = recording.open()
    monitor = Monitor(source.rate_hz, source.channels, bundle, without=["breathing", "hrv", "spo2"])
    seconds = [(reading, monitor.host["signal"].unit) for reading in stream_readings(source, monitor)]
    readings, units = zip(*seconds, strict=True)
    return transformed_forecasts(list(readings)) - HAS_UNIT * np.log(units)[:, None, None]


def _offline_interval_errors(recording: Recording, forecasts_s: np.ndarray) -> np.ndarray:
    """In seconds, against peaks not from our extractor: those after a zero-phase 0.5-8 Hz band-pass."""
    samples = np.concatenate(list(recording.open().blocks))[:, 0]
    wave = signal.sosfiltfilt(signal.butter(3, (0.5, 8), "bandpass", fs=MARSH_RATE_HZ, output="sos"), samples)
    tops, found = signal.find_peaks(wave, distance=0.3 * MARSH_RATE_HZ, prominence=0, wlen=3 * MARSH_RATE_HZ)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(found["prominences"], 7, "reflect"), 15)
    tops = tops[found["prominences"] > 0.4 * np.quantile(nearby, 0.75, axis=1)]
    before, top, after = wave[tops - 1], wave[tops], wave[tops + 1]
    peaks_s = (tops + (before - after) / (2 * (before - 2 * top + after))) / MARSH_RATE_HZ
    intervals_s = np.concatenate([[np.nan], np.diff(peaks_s), [np.nan] * HORIZONS])

    time_s = np.arange(1, len(forecasts_s) + 1)
    future_s = intervals_s[np.searchsorted(peaks_s, time_s + GUARD_S, "right")[:, None] + np.arange(HORIZONS)]
    past_s = intervals_s[
        np.maximum(0, np.searchsorted(peaks_s, time_s)[:, None] + np.arange(-MEDIAN_BEATS, 0))
    ]
    methods = np.broadcast_arrays(forecasts_s, past_s[:, -1:], np.median(past_s, axis=1, keepdims=True))
    errors_s = np.abs(np.array(methods) - future_s)
    return errors_s[:, np.isfinite(errors_s).all(axis=0)]
