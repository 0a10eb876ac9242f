"""The recordings that models learn from, each with its person and that person's place in the split."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from edge_ppg.channels import DETAIL_RATE_HZ, MAX_RATE_HZ
from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file
from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host

PEAK = np.dtype([("onset_s", float), ("peak_s", float), ("values", float, len(DESCRIPTORS))])
"""As in `Shapes`, on the recording's clock and with NaN for a value that is not valid."""
BIDMC_RATE_HZ = 125
HB_PPG_DUPLICATES = ("106", "107")
_SIGNAL_SUFFIXES = (".csv", ".tsv", ".txt", ".edf", ".bdf", ".hea")


class Split(StrEnum):
    """Validation people guide choices, and test people are only scored."""

    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


@dataclass(frozen=True)
class Recording:
    """Nothing is read until `open` is called."""

    source: str
    person: str
    name: str
    open: Callable[[], SampleSource]
    split: Split = Split.TRAIN
    r_peaks_s: np.ndarray | None = None
    known: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """Targets for the encoder that hold throughout, which only a simulation knows."""
    varies_speed: bool = True
    """Whether the encoder also hears it at another speed."""


def in_memory(rate_hz: float, samples: np.ndarray, channels: tuple[str, ...] = ("ppg",)) -> SampleSource:
    """An array as a source."""
    return SampleSource(rate_hz, channels, iter([np.reshape(samples, (-1, len(channels)))]))


def at_speed(recording: Recording, speed: float) -> Recording:
    """The same samples, played faster or slower as far as the rates that show beat shapes allow."""

    def play() -> SampleSource:
        source = recording.open()
        slowest_hz = min(source.rate_hz, DETAIL_RATE_HZ)
        return replace(source, rate_hz=min(MAX_RATE_HZ, max(slowest_hz, speed * source.rate_hz)))

    return replace(recording, open=play, r_peaks_s=None)


def follow(source: SampleSource, bundle: Bundle, *parts: str) -> Iterator[Host]:
    """The live path as far as some of its parts: yields the same host after each second."""
    host = Host(bundle, source.rate_hz, source.channels, parts)
    for block in source.blocks:
        for _ in host.push(block):
            yield host


def new_peaks(host: Host) -> np.ndarray:
    """An array of `PEAK` for the beats that the newest second brought."""
    shapes = host["shapes"]
    count = int(shapes.is_found.sum())
    peaks = np.empty(count, PEAK)
    peaks["onset_s"], peaks["peak_s"] = shapes.onset_s[:count], shapes.peak_s[:count]
    peaks["onset_s"] += host.time_s
    peaks["peak_s"] += host.time_s
    peaks["values"] = np.where(shapes.is_valid, shapes.values, np.nan)[:count]
    return peaks


def open_corpus(data: Path) -> list[Recording]:
    """The five open sets, about 100 hours."""
    sets = [bidmc(data), challenge(data), _stress_predict(data), _galaxy(data), hb_ppg(data)]
    if not all(sets):
        raise InputError(f"{data} lacks some of the open sets; docs/models/encoder.md lists them")
    return [recording for recordings in sets for recording in recordings]


def own_corpus(folder: Path, rate_hz: float | None, columns: dict[str, str]) -> list[Recording]:
    """Every recording under `folder`. Each subfolder is one person, and so is each file outside them."""
    recordings = []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and path.name.lower().removesuffix(".gz").endswith(_SIGNAL_SUFFIXES):
            opener = partial(open_file, path, rate_hz, columns)
            recordings.append(Recording("own", name.parts[0], str(name), opener))
    if not recordings:
        raise InputError(f"{folder} holds no recordings: no file ends in {', '.join(_SIGNAL_SUFFIXES)}")
    # Nothing is published from these, so nobody is kept back for a test.
    return [
        replace(r, split=Split.VALIDATION if r.split is Split.TEST else Split.TRAIN)
        for r in _split(recordings)
    ]


def bidmc(data: Path) -> list[Recording]:
    """53 records of 46 patients."""
    recordings = []
    for path in sorted((data / "open/bidmc/bidmc_csv").glob("*_Signals.csv.gz")):
        name = path.name.removesuffix("_Signals.csv.gz")
        patient = re.findall(r"wdb ID: (\w+)", path.with_name(f"{name}_Fix.txt").read_text())[0]
        opener = partial(open_file, path, BIDMC_RATE_HZ, {"ppg": "PLETH", "time": "none"})
        recordings.append(Recording("bidmc", patient, name, opener))
    return _split(recordings)


def bidmc_breaths_s(data: Path, name: str) -> list[np.ndarray]:
    """The breaths that each of the publisher's two annotators marked."""
    table = np.genfromtxt(data / f"open/bidmc/bidmc_csv/{name}_Breaths.csv", delimiter=",", skip_header=1)
    return [np.unique(column[np.isfinite(column)]) / BIDMC_RATE_HZ for column in table.T]


def hb_ppg(data: Path) -> list[Recording]:
    """The 850 nm channel."""

    def read(path: Path) -> SampleSource:
        return in_memory(200, loadmat(path, simplify_cells=True)["PPGdata"]["nm_850"].astype(float))

    paths = sorted((data / "open/hb-ppg/Hb_PPG_Dataset/data_mat").glob("*.mat"))
    return _split(
        [
            Recording("hb-ppg", p.stem, p.stem, partial(read, p))
            for p in paths
            if p.stem not in HB_PPG_DUPLICATES
        ]
    )


def challenge(data: Path) -> list[Recording]:
    """The set names no patients, so each record stands for one."""
    root = data / "open/challenge-2015"
    paths = sorted(root.glob("training/*.hea"))
    r_peaks_s = dict(np.load(root / "ecg_beats_auto.npz")) if paths else {}
    return _split(
        [
            Recording(
                "challenge-2015", p.stem, p.stem, partial(open_file, p), r_peaks_s=r_peaks_s.get(p.stem)
            )
            for p in paths
        ]
    )


def _stress_predict(data: Path) -> list[Recording]:
    paths = sorted((data / "open/stress-predict/Raw_data").glob("*/BVP.csv.gz"))
    return _split(
        [Recording("stress-predict", p.parent.name, p.parent.name, partial(open_file, p)) for p in paths]
    )


def _galaxy(data: Path) -> list[Recording]:
    folders = sorted((data / "open/galaxyppg/Dataset").glob("P*"))
    columns = {"green": "ppg", "time": "timestamp"}
    return _split(
        [
            Recording(
                "galaxyppg", f.name, f.name, partial(open_file, f / "GalaxyWatch/PPG.csv.gz", None, columns)
            )
            for f in folders
        ]
    )


def _split(recordings: list[Recording]) -> list[Recording]:
    """By the order of the people's names: a quarter for the test and an eighth for validation."""
    rank = {person: index for index, person in enumerate(sorted({r.person for r in recordings}))}
    places = {1: Split.TEST, 5: Split.TEST, 3: Split.VALIDATION}
    return [replace(r, split=places.get(rank[r.person] % 8, Split.TRAIN)) for r in recordings]
