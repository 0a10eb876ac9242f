"""The open recordings that the beat network learns from, each marked."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.training.beats.marks import Marked, marked
from edge_ppg.training.corpus import Split, challenge

WATCH_SET = "galaxyppg-aligned"
WRIST_SETS = (WATCH_SET, "wrist-exercise", "stress-exercise")

_LEAST_MARKED = 0.1


class Wrist(NamedTuple):
    """One recording of a wrist set, with its acceleration on the pulse's clock."""

    person: str
    name: str
    rate_hz: float
    channels: tuple[str, ...]
    samples: np.ndarray
    beats_s: np.ndarray
    is_ecg: bool
    sign: float


def wrist_recordings(data: Path, source: str) -> Iterator[Wrist]:
    """The watch of `galaxyppg-aligned` comes without acceleration, which there is another device's."""
    is_watch = source == WATCH_SET
    for path in sorted((data / "open" / source).glob("*.npz")):
        with np.load(path) as saved:
            rate_hz, pulse = float(saved["ppg_rate_hz"]), saved["ppg"].astype(float)
            if "filled" in saved:
                pulse[saved["filled"]] = np.nan
            columns = [pulse]
            if not is_watch:
                axes_g = saved["acc"].T * float(saved["acc_scale_g"])
                at = np.arange(len(pulse)) * float(saved["acc_rate_hz"]) / rate_hz
                columns += [np.interp(at, np.arange(len(axis)), axis) for axis in axes_g]
            is_ecg = "r_peaks_s" in saved
            beats_s = saved["r_peaks_s" if is_ecg else "device_ibi_t_s"].astype(float)
        channels = ("green", *ACCELERATION_CHANNELS)[: len(columns)]
        person, sign = path.stem.partition("_")[0], -1.0 if is_watch else 1.0
        yield Wrist(person, path.stem, rate_hz, channels, np.column_stack(columns), beats_s, is_ecg, sign)


def marked_sources(data: Path, held_out: Collection[str]) -> dict[str, list[Marked]]:
    """By source, the recordings of the people to train on."""
    sources: dict[str, list[Marked]] = {"challenge-2015": []}
    for recording in challenge(data):
        if recording.split is Split.TRAIN and recording.r_peaks_s is not None:
            source = recording.open()
            samples = np.concatenate(list(source.blocks))
            finger = marked(source.rate_hz, ("green",), samples, recording.r_peaks_s.astype(float))
            if finger.is_marked.mean() > _LEAST_MARKED:
                sources["challenge-2015"].append(finger)
    for name in WRIST_SETS:
        sources[name] = [
            marked(w.rate_hz, w.channels, w.samples, w.beats_s, sign=w.sign, is_ecg=w.is_ecg, least_seen=0)
            for w in wrist_recordings(data, name)
            if w.person not in held_out
        ]
    if not all(sources.values()):
        raise InputError(f"{data} lacks some of the open sets; docs/models/heart-rate.md lists them")
    return sources
