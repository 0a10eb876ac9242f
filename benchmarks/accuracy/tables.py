"""One function per table. A cell is a mean over records unless it says otherwise."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy import peers, records
from benchmarks.accuracy.breathing import breathing
from benchmarks.accuracy.confidence import confidence, unworn
from benchmarks.accuracy.definitions import hrv_definitions
from benchmarks.accuracy.forecasts import forecast
from benchmarks.accuracy.hard_cases import HARD_TABLES
from benchmarks.accuracy.records import SCORED_WINDOW_S, RateRecord, Record
from benchmarks.accuracy.scoring import score_beats, score_rates
from benchmarks.accuracy.spo2 import SPO2_TABLES
from benchmarks.accuracy.study import study, study_yield
from edge_ppg import Reading, Reason

Row = dict[str, str]
_LIU_SEGMENTS_PER_PATIENT = 10
_LIU_SPAN_S = (3.0, 9.5)  # where a monitor that starts with the segment has confirmed beats


def heart_rate(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Mean absolute error in bpm over every 8 s window, at 2 s steps."""
    methods: dict[str, Callable[[Record], np.ndarray]] = {
        "edge-ppg": lambda record: np.array(
            [reading.heart_rate_bpm for reading in record.readings(bundle)], float
        ),
        "no network": peers.spectral_rates_bpm,
    }
    if peers.HAS_NEUROKIT:
        methods["NeuroKit2"] = peers.neurokit_rates_bpm

    def scores(group: Iterable[RateRecord]) -> list[dict[str, tuple[float, ...]]]:
        results = []
        for record in group:
            rates = {name: method(record) for name, method in methods.items()}
            if record.device_bpm is not None:
                rates["the watch"] = record.device_bpm
            reference = record.window_end_s, record.reference_bpm
            results.append({name: tuple(score_rates(bpm, *reference)) for name, bpm in rates.items()})
        return results

    treadmill, arms = (
        scores(records.ieee_spc(data, treadmill=True)),
        scores(records.ieee_spc(data, treadmill=False)),
    )
    groups = {
        "IEEE SPC 2015, treadmill": treadmill,
        "IEEE SPC 2015, arm exercise": arms,
        "IEEE SPC 2015, all": treadmill + arms,
        "BAMI-1": scores(records.bami(data)),
        "GalaxyPPG, before walking, no accelerometer": scores(records.galaxy(data)),
        "GalaxyPPG, walking and running, no accelerometer": scores(
            records.galaxy(data, before_walking=False)
        ),
    }
    if peers.HAS_SLEEPECG:
        groups["BIDMC, finger, no accelerometer"] = scores(
            map(records.with_rate_reference, records.bidmc(data))
        )
    for title, group in groups.items():
        means = {name: np.mean([record[name] for record in group], axis=0) for name in group[0]}
        error_bpm, shown, far_off = means.pop("edge-ppg")
        ours = {"edge-ppg": f"{error_bpm:.2f}", "shown": f"{shown:.1%}", "over 10 bpm off": f"{far_off:.1%}"}
        yield (
            {"data": title, "records": str(len(group))}
            | ours
            | {name: f"{m[0]:.2f}" for name, m in means.items()}
        )


def beats(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Beats in BIDMC against the ECG, matched one to one within 150 ms."""
    detectors: dict[str, Callable[[Record], np.ndarray]] = {
        "edge-ppg": lambda record: _beats_s(record.readings(bundle))
    }
    if peers.HAS_NEUROKIT:
        detectors["NeuroKit2, offline"] = peers.neurokit_beats_s
    bidmc = list(records.bidmc(data))
    for name, detect in detectors.items():
        f1, error_ms, measured = np.transpose(
            [
                score_beats(detect(r), r.reference_s, (SCORED_WINDOW_S, len(r.samples) / r.rate_hz - 1))
                for r in bidmc
            ]
        )
        yield {
            "detector": name,
            "F1": f"{f1.mean():.2%}",
            "median F1": f"{np.median(f1):.2%}",
            "interval error, ms": f"{error_ms.mean():.1f}",
            "median error, ms": f"{np.median(error_ms):.1f}",
            "intervals measured": f"{measured.mean():.1%}",
        }


def rhythms(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Each 10 s segment from a cold start. Irregularity is the median RMSSD in ms of the beats found."""
    for rhythm in records.LIU_RHYTHMS:
        segments = list(records.liu_segments(data, rhythm, _LIU_SEGMENTS_PER_PATIENT))
        results = [segment.readings(bundle) for segment in segments]
        reasons = [readings[-1].withheld.get("heart_rate_bpm") for readings in results]
        row = {
            "rhythm": rhythm,
            "segments": str(len(segments)),
            "rate shown": f"{reasons.count(None) / len(reasons):.0%}",
            "called no pulse": f"{reasons.count(Reason.NO_PULSE) / len(reasons):.1%}",
            "irregularity": _irregularity_ms(map(_beats_s, results)),
        }
        if peers.HAS_NEUROKIT:
            row["NeuroKit2's"] = _irregularity_ms(map(peers.neurokit_beats_s, segments))
        yield row


def variability(data: Path, bundle: Path | None) -> Iterator[Row]:
    """RMSSD against a chest strap, over the 60 s that end at each second."""
    for title, group in {
        "Welltory": records.welltory(data),
        "GalaxyPPG": records.galaxy_intervals(data),
    }.items():
        ours, theirs, truth = [], [], []
        for record in group:
            readings = record.readings(bundle)[59:]
            ours += [reading.rmssd_ms for reading in readings]
            truth += [
                _rmssd_ms(record.interval_end_s, record.intervals_s, reading.time_s) for reading in readings
            ]
            if peers.HAS_NEUROKIT:
                found_s = peers.neurokit_piecewise_s(record)
                theirs += [_rmssd_ms(found_s[1:], np.diff(found_s), reading.time_s) for reading in readings]
        error_ms = np.abs(np.array(ours, float) - truth)
        is_shown = np.isfinite(error_ms)
        row = {
            "data": title,
            "shown": f"{is_shown.mean():.0%}",
            "true median, ms": f"{np.median(np.array(truth)[is_shown]):.0f}",
            "error when shown, ms": f"{error_ms[is_shown].mean():.1f}",
        }
        if theirs:
            row["NeuroKit2, same seconds"] = f"{np.nanmean(np.abs(np.subtract(theirs, truth))[is_shown]):.1f}"
        yield row


TABLES = {"heart-rate": heart_rate, "beats": beats, "rhythms": rhythms, "hrv": variability} | HARD_TABLES
TABLES |= {
    "confidence": confidence,
    "unworn": unworn,
    "breathing": breathing,
    "forecast": forecast,
} | SPO2_TABLES
TABLES |= {"hrv-definitions": hrv_definitions, "study": study, "study-yield": study_yield}


def _beats_s(readings: list[Reading]) -> np.ndarray:
    return np.array([beat_s for reading in readings for beat_s in reading.beats_s])


def _rmssd_ms(end_s: np.ndarray, intervals_s: np.ndarray, time_s: float, window_s: float = 60) -> float:
    changes_s = np.diff(intervals_s[(end_s > time_s - window_s) & (end_s <= time_s)])
    return 1000 * float(np.sqrt(np.mean(changes_s**2))) if len(changes_s) else np.nan


def _irregularity_ms(segments_s: Iterable[np.ndarray]) -> str:
    start_s, end_s = _LIU_SPAN_S
    inside = [beats_s[beats_s > start_s] for beats_s in segments_s]
    return f"{np.nanmedian([_rmssd_ms(beats_s[1:], np.diff(beats_s), end_s) for beats_s in inside]):.0f}"
