"""Where a monitor is most likely to be confidently wrong: odd rhythms on clean signal, and real wrists."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy import peers, records
from benchmarks.accuracy.records import SCORED_WINDOW_S, Record
from benchmarks.accuracy.scoring import FAR_OFF_BPM
from edge_ppg import Monitor
from edge_ppg.io.files import open_file
from edge_ppg.io.stream import stream_readings
from edge_ppg.pipeline.outputs.hrv import HRV_WINDOW_S, LEAST_COVERED_S, STALE_S
from edge_ppg.training.beats.marks import MASK_RATE_HZ, marked
from edge_ppg.training.beats.recordings import Wrist, wrist_recordings
from edge_ppg.training.beats.settings import HELD_OUT
from edge_ppg.training.corpus import Split, challenge

Row = dict[str, str]
_LEAST_SHOWN_S = 30
_PLAUSIBLE_CHANGE = 0.25


def clean_signal(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Shown rates over 10 bpm off, in windows where every beat of the ECG shows in the pulse."""
    groups = {"Challenge 2015, test records": _challenge(data, Split.TEST)}
    if peers.HAS_SLEEPECG:
        groups["BIDMC"] = records.bidmc(data)
    for title, group in groups.items():
        counts = np.array([clean_counts(record, bundle) for record in group])
        clean_s, shown_s, wrong_s = counts.sum(axis=0)
        enough = counts[counts[:, 1] >= _LEAST_SHOWN_S]
        shares = enough[:, 2] / enough[:, 1]
        yield {
            "data": title,
            "clean hours": f"{clean_s / 3600:.1f}",
            "shown": f"{shown_s / clean_s:.1%}",
            "over 10 bpm off": f"{wrong_s / shown_s:.2%}",
            "worst record": f"{shares.max():.1%}",
            "records over 3%": f"{np.sum(shares > 0.03)} of {len(shares)}",
        }


def clean_counts(record: records.BeatRecord, bundle: Path | None) -> tuple[int, int, int]:
    """The seconds that end a clean window, those of them with a rate, and those with a wrong one."""
    marks = marked(record.rate_hz, record.channels, record.samples, record.reference_s, least_seen=1)
    shown_bpm = _rates_bpm(record, bundle)
    end_s = np.arange(1, len(shown_bpm) + 1)
    unmarked = np.concatenate([[0], np.cumsum(~marks.is_marked)])
    edges = np.array([end_s - SCORED_WINDOW_S - 1, end_s]) * MASK_RATE_HZ
    is_clean = (np.diff(unmarked.take(edges, mode="clip"), axis=0)[0] == 0) & (edges[0] > 0)
    if not is_clean.any():
        return 0, 0, 0
    is_wrong = abs(shown_bpm - _true_bpm(marks.upstrokes_s, end_s)) > FAR_OFF_BPM
    return is_clean.sum(), (is_clean & np.isfinite(shown_bpm)).sum(), (is_clean & is_wrong).sum()


def wrists(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Heart rate at real wrists, as shares of all seconds with a reference."""
    galaxy, exercise = (
        list(wrist_recordings(data, name)) for name in ("galaxyppg-aligned", "wrist-exercise")
    )
    cycling = [wrist for wrist in exercise if "bike" in wrist.name]
    for title, group, columns in (
        ("GalaxyPPG, whole sessions, no accelerometer", galaxy, 1),
        ("Wrist PPG During Exercise", exercise, 4),
        ("Wrist PPG During Exercise, cycling", cycling, 4),
        ("Wrist PPG During Exercise, no accelerometer", exercise, 1),
    ):
        for is_held_out in (True, False):
            chosen = [wrist for wrist in group if (wrist.person in HELD_OUT) == is_held_out]
            errors_bpm = np.concatenate([_errors_bpm(wrist, columns, bundle) for wrist in chosen])
            yield {
                "data": title,
                "people": f"{len({w.person for w in chosen})} {'held out' if is_held_out else 'trained on'}",
                "shown": f"{np.isfinite(errors_bpm).mean():.1%}",
                "shown and over 10 bpm off": f"{np.mean(errors_bpm > FAR_OFF_BPM):.1%}",
            }


def wrist_variability(data: Path, bundle: Path | None) -> Iterator[Row]:
    """RMSSD at the wrist against a chest strap, beat for beat, over the whole of each GalaxyPPG session."""
    people = {
        wrist.person: rmssd_pairs_ms(wrist, records.bundle_without(wrist.person, bundle))
        for wrist in wrist_recordings(data, "galaxyppg-aligned")
    }
    for person, (ours, truth) in (people | {"all": np.hstack(list(people.values()))}).items():
        is_shown = np.isfinite(ours)
        yield {
            "person": person + " (held out)" * (person in HELD_OUT),
            "shown": f"{is_shown.mean():.0%}",
            "true median, ms": f"{np.median(truth[is_shown]):.0f}",
            "error when shown, ms": f"{abs(ours - truth)[is_shown].mean():.1f}",
            "correlation": f"{np.corrcoef(ours[is_shown], truth[is_shown])[0, 1]:.2f}",
        }


def rmssd_pairs_ms(wrist: Wrist, bundle: Path | None) -> np.ndarray:
    """Ours, NaN where withheld, and the strap's, less any interval a quarter off the one before."""
    readings = Record(wrist.name, wrist.rate_hz, wrist.channels, wrist.samples).readings(bundle)[
        HRV_WINDOW_S:
    ]
    intervals_s = np.diff(wrist.beats_s)
    is_plausible = abs(np.diff(intervals_s)) < _PLAUSIBLE_CHANGE * intervals_s[:-1]
    end_s, squares = wrist.beats_s[2:][is_plausible], np.diff(intervals_s)[is_plausible] ** 2
    time_s = np.array([reading.time_s for reading in readings])
    edges = np.searchsorted(end_s, [time_s - HRV_WINDOW_S - 0.5, time_s - 0.5])
    counts, totals = np.diff(edges, axis=0)[0], np.diff(np.append(0, squares.cumsum())[edges], axis=0)[0]
    ours = np.array([reading.rmssd_ms for reading in readings], float)
    return np.array([ours, 1000 * np.sqrt(totals / np.maximum(counts, 1))])[:, counts >= LEAST_COVERED_S]


def variability_time(data: Path, bundle: Path | None) -> Iterator[Row]:
    """The share of each Stress-Predict recording that has HRV, beside the Empatica's own intervals."""
    shares = []
    for folder in sorted((data / "open/stress-predict/Raw_data").iterdir()):
        source = open_file(folder / "BVP.csv.gz")
        monitor = Monitor(source.rate_hz, source.channels, bundle, without=["breathing", "forecast"])
        readings = list(stream_readings(source, monitor))
        end_s, length_s = np.loadtxt(folder / "IBI.csv.gz", delimiter=",", skiprows=1, ndmin=2).T
        paired_s = length_s * (abs(np.diff(end_s, prepend=0) - length_s) < 0.02)
        time_s = np.arange(1, len(readings) + 1)
        edges = np.searchsorted(end_s, [time_s - HRV_WINDOW_S, time_s - STALE_S, time_s])
        covered_s = np.append(0, paired_s.cumsum())[edges]
        theirs = (covered_s[2] - covered_s[0] >= LEAST_COVERED_S) & (edges[2] > edges[1])
        shares.append([np.mean([reading.rmssd_ms is not None for reading in readings]), theirs.mean()])
    for name, each in zip(("edge-ppg", "the Empatica's intervals"), np.transpose(shares), strict=True):
        yield {"from": name, "median": f"{np.median(each):.1%}", "mean": f"{each.mean():.1%}"}


def _challenge(data: Path, split: Split) -> Iterable[records.BeatRecord]:
    for recording in challenge(data):
        if recording.split is split and recording.r_peaks_s is not None:
            source = recording.open()
            samples = np.concatenate(list(source.blocks))
            yield records.BeatRecord(recording.name, source.rate_hz, ("ppg",), samples, recording.r_peaks_s)


def _rates_bpm(record: Record, bundle: Path | None) -> np.ndarray:
    return np.array([reading.heart_rate_bpm for reading in record.readings(bundle)], float)


def _true_bpm(beats_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
    counts = np.interp([end_s - SCORED_WINDOW_S, end_s], beats_s, np.arange(len(beats_s)))
    return 60 * (counts[1] - counts[0]) / SCORED_WINDOW_S


def _errors_bpm(wrist: Wrist, columns: int, bundle: Path | None) -> np.ndarray:
    """For each second with a reference, and NaN where withheld."""
    record = Record(wrist.name, wrist.rate_hz, wrist.channels[:columns], wrist.samples[:, :columns])
    shown_bpm = _rates_bpm(record, bundle)
    true_bpm = reference_bpm(wrist, len(shown_bpm))
    return abs(shown_bpm - true_bpm)[np.isfinite(true_bpm)]


def reference_bpm(wrist: Wrist, duration_s: int) -> np.ndarray:
    """For each second from 1. NaN where the reference looks to have missed or doubled a beat."""
    end_s, intervals_s = np.arange(1, duration_s + 1), np.diff(wrist.beats_s)
    odd_s = np.concatenate(
        [wrist.beats_s[[0, -1]], wrist.beats_s[2:][abs(np.diff(np.log(intervals_s))) > 0.4]]
    )
    odd = np.searchsorted(np.sort(odd_s), [end_s - SCORED_WINDOW_S - 1, end_s + 1])
    is_scored = (odd[0] == odd[1]) & (end_s > wrist.beats_s[0]) & (end_s < wrist.beats_s[-1])
    return np.where(is_scored, _true_bpm(wrist.beats_s, end_s), np.nan)


HARD_TABLES = {
    "clean": clean_signal,
    "wrists": wrists,
    "wrist-hrv": wrist_variability,
    "hrv-time": variability_time,
}
