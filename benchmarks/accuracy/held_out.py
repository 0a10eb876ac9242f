"""Recordings of people that neither the encoder nor the breathing network was trained on."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from benchmarks.accuracy import records
from edge_ppg import Monitor, Reading
from edge_ppg.io.source import SampleSource
from edge_ppg.io.stream import stream_readings
from edge_ppg.training.corpus import Recording, Split, in_memory, open_corpus

MARSH_RATE_HZ = 50
_MARSH_ANNOTATION_RATE_HZ = 250


def held_out_sources(data: Path) -> dict[str, list[Recording]]:
    """The test people of each open set, and two sets that were never trained on."""
    sources: dict[str, list[Recording]] = {}
    for recording in [*open_corpus(data), *marsh(data), *_bami(data)]:
        if recording.split is Split.TEST:
            sources.setdefault(recording.source, []).append(recording)
    return sources


def marsh(data: Path) -> list[Recording]:
    """Healthy people at rest, for about 15 minutes each."""

    def read(path: Path) -> SampleSource:
        return in_memory(MARSH_RATE_HZ, loadmat(path)["PPG"].astype(float))

    paths = sorted((data / "evaluation-only/marsh").glob("*/PPG.mat"))
    return [Recording("marsh", p.parent.name, p.parent.name, partial(read, p), Split.TEST) for p in paths]


def marsh_breaths_s(data: Path, name: str) -> list[np.ndarray]:
    """The publisher's marks on the impedance signal."""
    marks = loadmat(data / "evaluation-only/marsh" / name / "IP_annot.mat")["IP_annot"]
    return [np.unique(marks) / _MARSH_ANNOTATION_RATE_HZ]


def readings_of(recording: Recording, bundle: Path | None) -> list[Reading]:
    """What the monitor makes of it."""
    source = recording.open()
    return list(stream_readings(source, Monitor(source.rate_hz, source.channels, bundle)))


def _bami(data: Path) -> list[Recording]:
    return [
        Recording("bami", r.name, r.name, partial(in_memory, r.rate_hz, r.samples, r.channels), Split.TEST)
        for r in records.bami(data)
    ]
