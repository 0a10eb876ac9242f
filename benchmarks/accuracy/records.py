"""Reads the public data sets, each with its reference."""

import csv
import gzip
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from edge_ppg import Monitor, Reading
from edge_ppg.channels import ACCELERATION_CHANNELS, GREEN_CHANNELS

SCORED_WINDOW_S = 8
_WINDOW_STEP_S = 2
_POLAR_CLOCK_OFFSET_S = 9 * 3600  # the strap's phone was on Korean time
_GALAXY_RATE_HZ = 25


@dataclass(frozen=True)
class Record:
    """One recording."""

    name: str
    rate_hz: float
    channels: tuple[str, ...]
    samples: np.ndarray
    is_inverted: bool = field(default=False, kw_only=True)
    """Told to the peers. The monitor has to find out."""

    def readings(self, bundle: Path | None) -> list[Reading]:
        """What the monitor makes of it."""
        return Monitor(self.rate_hz, self.channels, bundle=bundle).push(self.samples)


@dataclass(frozen=True)
class RateRecord(Record):
    """With the ECG's heart rate over each scored window."""

    window_end_s: np.ndarray
    reference_bpm: np.ndarray
    device_bpm: np.ndarray | None = None
    """The recording device's own figure for each second from 1, NaN where it gave none."""


@dataclass(frozen=True)
class BeatRecord(Record):
    """With the times of the ECG's R peaks."""

    reference_s: np.ndarray


@dataclass(frozen=True)
class IntervalRecord(Record):
    """With a chest strap's intervals, and roughly when each ended."""

    interval_end_s: np.ndarray
    intervals_s: np.ndarray


def ieee_spc(data: Path, *, treadmill: bool) -> Iterator[RateRecord]:
    """The 12 treadmill records, or the 11 of arm exercise."""
    root = data / "evaluation-only/ieee-spc-2015"
    if treadmill:
        pairs = [
            (path, path.with_stem(f"{path.stem}_BPMtrace")) for path in root.glob("Training_data/*TYPE??.mat")
        ]
    else:
        pairs = [
            (path, root / "TrueBPM" / path.name.replace("TEST", "True"))
            for path in root.glob("TestData/*.mat")
        ]
        pairs.append(
            (root / "Extra_TrainingData/DATA_S04_T01.mat", root / "Extra_TrainingData/BPM_S04_T01.mat")
        )
    for signals, labels in sorted(pairs):
        reference_bpm = loadmat(labels)["BPM0"].ravel()
        end_s = SCORED_WINDOW_S + _WINDOW_STEP_S * np.arange(len(reference_bpm))
        channels = (*GREEN_CHANNELS[:2], *ACCELERATION_CHANNELS)
        yield RateRecord(signals.stem, 125, channels, loadmat(signals)["sig"][-5:].T, end_s, reference_bpm)


def bami(data: Path) -> Iterator[RateRecord]:
    """The reference is the mean of the publisher's rate per beat: their beat times miss some beats."""
    channels = (*GREEN_CHANNELS, *ACCELERATION_CHANNELS)
    for path in sorted((data / "evaluation-only/bami/BAMI-1").glob("*.mat")):
        saved = loadmat(path)
        samples = np.vstack([saved["sigPPG"], (saved["sigAcc"] - 32768.0) / 4096]).T
        beats_s, beat_bpm = saved["timeECG"].ravel(), saved["bpmECG"].ravel()
        end_s = np.arange(SCORED_WINDOW_S, len(samples) // 50 + 1, _WINDOW_STEP_S)
        reference_bpm = np.array(
            [beat_bpm[(beats_s > end - SCORED_WINDOW_S) & (beats_s <= end)].mean() for end in end_s]
        )
        yield RateRecord(path.stem, 50, channels, samples, end_s, reference_bpm, is_inverted=True)


def galaxy(data: Path, *, before_walking: bool = True) -> Iterator[RateRecord]:
    """The strap's rate and the watch's own figure: before the walking block, or from it on."""
    for folder, start_s, record in _galaxy_people(data):
        with gzip.open(folder / "Event.csv.gz", "rt") as events:
            walk_ms = next(row["timestamp"] for row in csv.DictReader(events) if row["session"] == "walking")
        duration_s = len(record.samples) // _GALAXY_RATE_HZ
        end_s = np.arange(SCORED_WINDOW_S, duration_s, _WINDOW_STEP_S)
        end_s = end_s[(end_s <= int(walk_ms) / 1000 - start_s) == before_walking]
        beat_s = record.interval_end_s
        windows = [record.intervals_s[(beat_s > end - SCORED_WINDOW_S) & (beat_s <= end)] for end in end_s]
        covered = [index for index, window in enumerate(windows) if window.sum() > 0.75 * SCORED_WINDOW_S]
        reference_bpm = np.array([60 / windows[index].mean() for index in covered])

        watch_ms, watch_bpm = _columns(folder / "GalaxyWatch/HR.csv.gz", "timestamp", "hr")
        second = np.ceil(watch_ms / 1000 - start_s).astype(int)
        is_given = (watch_bpm > 0) & (second >= 1) & (second <= duration_s)
        device_bpm = np.full(duration_s, np.nan)
        device_bpm[second[is_given] - 1] = watch_bpm[is_given]
        signal = record.name, record.rate_hz, record.channels, record.samples
        yield RateRecord(*signal, end_s[covered], reference_bpm, device_bpm, is_inverted=True)


def galaxy_intervals(data: Path) -> Iterator[IntervalRecord]:
    """A watch's green channel, without acceleration, for about an hour of rest, desk work and exercise."""
    return (record for _, _, record in _galaxy_people(data))


def _galaxy_people(data: Path) -> Iterator[tuple[Path, float, IntervalRecord]]:
    """Each person's folder, the Unix time of their first sample, and their record."""
    for folder in sorted((data / "open/galaxyppg/Dataset").iterdir()):
        stamp_ms, counts, status = _columns(folder / "GalaxyWatch/PPG.csv.gz", "timestamp", "ppg", "status")
        start_s = stamp_ms[0] / 1000
        stamp_s, counts = stamp_ms[status != -999] / 1000 - start_s, counts[status != -999]
        grid_s = np.arange(0, stamp_s[-1], 1 / _GALAXY_RATE_HZ)
        samples = np.interp(grid_s, stamp_s, counts)[:, None]
        samples[np.diff(stamp_s, prepend=0)[np.searchsorted(stamp_s, grid_s)] > 0.2] = np.nan
        beat_ms, interval_ms = _columns(folder / "PolarH10/IBI.csv.gz", "phoneTimestamp", "duration")
        strap = beat_ms / 1000 - _POLAR_CLOCK_OFFSET_S - start_s, interval_ms / 1000
        record = IntervalRecord(folder.name, _GALAXY_RATE_HZ, ("green",), samples, *strap, is_inverted=True)
        yield folder, start_s, record


def bidmc(data: Path) -> Iterator[BeatRecord]:
    """Finger PPG in intensive care. The set has no beat labels, so SleepECG finds the R peaks in lead II."""
    from sleepecg import detect_heartbeats

    for path in sorted((data / "open/bidmc/bidmc_csv").glob("*_Signals.csv.gz")):
        pulse, ecg = _columns(path, "PLETH", "II")
        yield BeatRecord(path.name[:8], 125, ("ppg",), pulse[:, None], detect_heartbeats(ecg, 125) / 125)


def with_rate_reference(record: BeatRecord) -> RateRecord:
    """The same record, with the rate of its R peaks over each window."""
    end_s = np.arange(SCORED_WINDOW_S, int(len(record.samples) / record.rate_hz), _WINDOW_STEP_S)
    windows = [
        record.reference_s[(record.reference_s > end - SCORED_WINDOW_S) & (record.reference_s <= end)]
        for end in end_s
    ]
    covered = [index for index, window in enumerate(windows) if len(window) > 2]
    reference_bpm = np.array([60 / np.diff(windows[index]).mean() for index in covered])
    return RateRecord(
        record.name, record.rate_hz, record.channels, record.samples, end_s[covered], reference_bpm
    )


def welltory(data: Path) -> Iterator[IntervalRecord]:
    """A phone camera's red plane. The strap's intervals have no stamps, and are taken to start with it."""
    for folder in sorted((data / "open/welltory/data").iterdir()):
        time_ms, red = _columns(folder / "PPG.csv.gz", "time", "R")
        samples = np.interp(np.arange(time_ms[0], time_ms[-1], 10), time_ms, red)
        intervals_s = np.loadtxt(folder / "RR.txt") / 1000
        strap = np.cumsum(intervals_s), intervals_s
        yield IntervalRecord(folder.name, 100, ("ppg",), samples[:, None], *strap, is_inverted=True)


LIU_RHYTHMS = (
    "sinus",
    "premature ventricular",
    "premature atrial",
    "ventricular tachycardia",
    "supraventricular tachycardia",
    "atrial fibrillation",
)


def liu_segments(data: Path, rhythm: str, per_patient: int) -> Iterator[Record]:
    """Evenly chosen 10 s segments of one rhythm, as labelled by the publishers' cardiologists."""
    for path in sorted((data / "evaluation-only/liu-arrhythmia/valid_testDataset").glob("*.mat")):
        saved = loadmat(path)
        segments = saved["ppgseg"][saved["labels"].ravel() == LIU_RHYTHMS.index(rhythm)]
        for segment in segments[:: max(1, len(segments) // per_patient)][:per_patient]:
            yield Record(path.stem, 100, ("ppg",), segment[:, None] / 255)


def _columns(path: Path, *names: str) -> np.ndarray:
    with gzip.open(path, "rt") as lines:
        header = [name.strip() for name in next(lines).split(",")]
        return np.loadtxt(
            lines, delimiter=",", quotechar='"', usecols=[header.index(name) for name in names]
        ).T


def bundle_without(person: str, bundle: Path | None) -> Path | None:
    """`--bundle` may hold a folder for each person, with a bundle that was trained without them."""
    return bundle / person if bundle and (bundle / person).is_dir() else bundle
