"""The labelled tasks that the embedding is tried on."""

import csv
import gzip
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openpyxl
from scipy import signal
from scipy.io import loadmat

from benchmarks.accuracy.records import LIU_RHYTHMS
from benchmarks.encoder.subject import Subject
from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.outputs.breath_features import BREATH_WINDOW_S
from edge_ppg.training.breathing.examples import counted_per_min
from edge_ppg.training.corpus import Split, bidmc, bidmc_breaths_s, hb_ppg, in_memory

_CLIP_S = 10
_LIU_SEGMENTS_PER_PATIENT = 40
_SEGADE_GROUPS = 12  # it names no people; its clips are in order, from a set of twelve


class Example(NamedTuple):
    """A label for the end of a clip."""

    seconds: np.ndarray
    label: float
    person: str
    is_test: bool = False


class Task(NamedTuple):
    """Scored on the examples marked as a test if there are any, and otherwise in folds by person."""

    name: str
    examples: list[Example]
    is_binary: bool = False


def scored(data: Path, subject: Subject) -> list[Task]:
    """The six tasks that the model card reports."""
    makers = (blood_pressure, but_quality, segade_quality, fibrillation)
    return [*bidmc_tasks(data, subject), *(make(data, subject) for make in makers)]


def bidmc_tasks(data: Path, subject: Subject) -> list[Task]:
    """The bedside monitor's ECG rate, and the annotators' breaths. The test people are the encoder's own."""
    heart: list[Example] = []
    breathing: list[Example] = []
    for recording in bidmc(data):
        numerics = data / f"open/bidmc/bidmc_csv/{recording.name}_Numerics.csv"
        bpm = np.genfromtxt(numerics, delimiter=",", names=True)["HR"]
        per_min = counted_per_min(bidmc_breaths_s(data, recording.name), np.arange(len(bpm)))
        for seconds in subject.stretches(recording.open()):
            for end in range(BREATH_WINDOW_S, len(seconds), _CLIP_S):
                clip = seconds[end - BREATH_WINDOW_S : end]
                for examples, labels in ((heart, bpm), (breathing, per_min)):
                    if np.isfinite(label := labels[clip["time_s"][-1]]):
                        examples.append(Example(clip, label, recording.person, recording.split is Split.TEST))
    return [Task("heart rate, BIDMC", heart), Task("breathing rate, BIDMC", breathing)]


def blood_pressure(data: Path, subject: Subject) -> Task:
    """The clips last 2.1 s, so each is looped. The first of person 24 is left out: it is also person 23's."""
    root = data / "open/ppg-bp/Data File"
    systolic = _column(root / "PPG-BP dataset.xlsx", "subject_ID", "Systolic")
    examples = []
    for path in sorted(root.glob("0_subject/*.txt.gz")):
        person = path.name.split("_")[0]
        if path.name != "24_1.txt.gz":
            looped = in_memory(100, _looped(signal.resample_poly(np.loadtxt(path), 1, 10, padtype="line")))
            examples.append(Example(_clip(subject, looped), systolic[person], person))
    return Task("systolic pressure, PPG-BP", examples)


def but_quality(data: Path, subject: Subject) -> Task:
    """Good against poor, as the publisher's annotators rated each clip."""
    with gzip.open(data / "open/but-ppg/but_ppg_dataset.csv.gz", "rt") as lines:
        rows = list(csv.reader(lines))[1:]
    examples = [
        Example(
            _clip(subject, in_memory(float(rate_hz), np.array(json.loads(samples)))), float(good), name[:3]
        )
        for name, rate_hz, good, _, samples in rows
    ]
    return Task("quality, BUT PPG", examples, is_binary=True)


def segade_quality(data: Path, subject: Subject) -> Task:
    """Whether most of the last five seconds were marked as artefact."""
    arrays = []
    for name in ("scaled_ppgs", "seg_labels"):
        with gzip.open(data / f"evaluation-only/segade-troika/{name}.npy.gz") as file:
            arrays.append(np.load(file))
    examples = []
    for index, (samples, marks) in enumerate(zip(*arrays, strict=True)):
        group = str(index * _SEGADE_GROUPS // len(arrays[0]))
        for end in range(64 * _CLIP_S, len(samples) + 1, 64 * 5):
            clip = _clip(subject, in_memory(64, samples[:end]))[-_CLIP_S:]
            examples.append(Example(clip, float(marks[end - 64 * 5 : end].mean() > 0.5), group))
    return Task("artefact, Segade", examples, is_binary=True)


def fibrillation(data: Path, subject: Subject) -> Task:
    """Against the five other rhythms, on segments spread evenly through each patient's file."""
    examples = []
    for path in sorted((data / "evaluation-only/liu-arrhythmia/valid_testDataset").glob("*.mat")):
        saved = loadmat(path)
        is_fibrillation = saved["labels"].ravel() == LIU_RHYTHMS.index("atrial fibrillation")
        for index in np.unique(
            np.linspace(0, len(is_fibrillation) - 1, _LIU_SEGMENTS_PER_PATIENT).astype(int)
        ):
            clip = _clip(subject, in_memory(100, saved["ppgseg"][index] / 255))
            examples.append(Example(clip, float(is_fibrillation[index]), path.stem))
    return Task("atrial fibrillation, Liu", examples, is_binary=True)


def age(data: Path, subject: Subject) -> Task:
    """For choosing a recipe, so it is none of the tasks above and has none of the test people."""
    years = _column(data / "open/hb-ppg/Hb_PPG_Dataset/subject information.xlsx", "ID", "Age")
    examples = [
        Example(seconds[end - _CLIP_S : end], years[recording.person], recording.person)
        for recording in hb_ppg(data)
        if recording.split is not Split.TEST
        for seconds in subject.stretches(recording.open())
        for end in range(2 * _CLIP_S, len(seconds), _CLIP_S // 2)
    ]
    return Task("age, Hb-PPG", examples)


def _clip(subject: Subject, source: SampleSource) -> np.ndarray:
    """The encoder remembers nothing from before its last restart."""
    return subject.stretches(source)[-1]


def _looped(samples: np.ndarray) -> np.ndarray:
    """Repeats the stretch, of 0.5 to 1.6 s at 100 Hz, after which the clip is most like its own start."""
    slope = np.diff(signal.sosfiltfilt(signal.butter(2, 8, fs=100, output="sos"), samples))
    length = max(range(50, 161), key=lambda lag: np.corrcoef(slope[:-lag], slope[lag:])[0, 1])
    steps = np.diff(samples)[10 : 10 + length]
    return np.cumsum(np.resize(steps - steps.mean(), 100 * _CLIP_S))


def _column(path: Path, key_title: str, value_title: str) -> dict[str, float]:
    """Two columns of a workbook's first sheet, found by how their titles start."""
    rows = list(openpyxl.load_workbook(path, data_only=True).worksheets[0].values)
    first = next(number for number, row in enumerate(rows) if key_title in map(_text, row))
    key, value = (
        next(at for at, cell in enumerate(rows[first]) if _text(cell).startswith(title))
        for title in (key_title, value_title)
    )
    return {_text(row[key]): float(_text(row[value])) for row in rows[first + 1 :] if row[key] is not None}


def _text(cell: object) -> str:
    return str(cell).strip()
