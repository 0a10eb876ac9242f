"""The pulses and motion artefacts that semi-synthetic red/IR pairs are made of."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal
from scipy.io import loadmat

from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate
from edge_ppg.simulation.motion import make_motion
from edge_ppg.simulation.noise import band_noise, drift, log_uniform
from edge_ppg.training.beats.recordings import wrist_recordings
from edge_ppg.training.beats.settings import HELD_OUT
from edge_ppg.training.corpus import BIDMC_RATE_HZ, HB_PPG_DUPLICATES
from edge_ppg.training.heart_rate.scenarios import random_scenario

RATE_HZ = 100
_SIMULATED_S = 60
_ARTEFACT_TO_REST = 3.0  # in RMS, so that the wearer's own pulse is a ninth of the power at most
_TRAINING_WATCH_TO_REST = 1.5  # or the two people who wore one would give under five minutes
_SHORTEST_ARTEFACT_S = 4
_SPEEDS = (0.75, 0.87, 1.0, 1.15, 1.33)
_MOVING_G = 0.015
_E4_COUNTS_PER_G = 64

Source = list[np.ndarray]
"""One data set's waves at `RATE_HZ`. A pulse is upright; an artefact is light, then acceleration."""


class People(Enum):
    """What each person is used for. Nobody has two uses."""

    TRAINED_ON, CALIBRATING, SCORED = range(3)


_BY_RANK = {0: People.SCORED, 4: People.SCORED, 5: People.CALIBRATING}  # of every eight
_EXERCISE_SETS = ("stress-exercise", "wrist-exercise")
_BY_NAME = dict.fromkeys(HELD_OUT, People.SCORED) | dict.fromkeys(("s5", "S08", "S16"), People.CALIBRATING)


class Material(NamedTuple):
    """Sources are drawn from equally often, however much each holds."""

    pulses: list[Source]
    artefacts: list[Source]

    def joined(self, other: "Material") -> "Material":
        """The sources of both."""
        return Material(self.pulses + other.pulses, self.artefacts + other.artefacts)

    def at_more_speeds(self) -> "Material":
        """With each artefact slower and faster too. The recordings hold only a few people's gaits."""
        sources = [
            [_resampled(wave, speed * RATE_HZ) for wave in s for speed in _SPEEDS] for s in self.artefacts
        ]
        return Material(self.pulses, sources)


def in_band(wave: np.ndarray) -> np.ndarray:
    """The part of a wave that an oximeter sees."""
    return signal.sosfiltfilt(_BAND, wave, axis=0)


_BAND = signal.butter(2, (0.5, 5), "bandpass", fs=RATE_HZ, output="sos")


def simulated_material(seed: int, count: int) -> Material:
    """Needs no data. It adds wrist-like shapes, irregular rhythms and gaits to what was recorded."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(_SIMULATED_S * RATE_HZ) / RATE_HZ
    pulses: Source = []
    gaits: Source = []
    gestures: Source = []
    for _ in range(count):
        wearer = random_scenario(rng, _SIMULATED_S)
        at_rest = Scenario(
            _SIMULATED_S,
            RATE_HZ,
            ("ppg",),
            heart_rate_bpm=log_uniform(rng, 50, 125),
            variability=wearer.variability,
            ectopic_fraction=wearer.ectopic_fraction,
            fibrillation=wearer.fibrillation,
            shape=wearer.shape,
            wander_to_pulse=0,
            noise_to_pulse=0,
        )
        pulses.append(-simulate(at_rest, rng).samples[:, 0])
        span_s = -5, _SIMULATED_S + 5
        gait = Gait(*span_s, rng.uniform(42, 95), log_uniform(rng, 0.1, 1.5), 1, log_uniform(rng, 0.06, 0.7))
        gesture = Gestures(*span_s, log_uniform(rng, 0.02, 0.6), 1, 1, rng.uniform(0.15, 1))
        for source, movement in (gaits, gait), (gestures, gesture):
            motion = make_motion(movement, time_s, RATE_HZ, 1, rng)
            source.append(np.column_stack([motion.artefact, motion.acceleration_g]))
    strides = [[_even_strides(rng, time_s) for _ in pulses] for _ in range(2)]
    return Material([pulses], [gaits, gestures, *strides])


def _even_strides(rng: np.random.Generator, time_s: np.ndarray) -> np.ndarray:
    """As on a treadmill, and as regular as a heart. Only their shape tells them from a pulse.

    The recordings hold few, so they count as two sources.
    """
    wobble = log_uniform(rng, 0.003, 0.04) * (drift(rng, time_s, 1)[:, 0] + drift(rng, time_s, 10)[:, 0])
    turns = np.cumsum(rng.uniform(42, 100) / 60 * np.exp(wobble)) / RATE_HZ
    orders = np.arange(1, 6)
    harmonics = np.exp(2j * np.pi * turns[:, None] * orders)
    columns = []
    for count, fall, depth in (1, rng.uniform(0.3, 2), 0.25), (3, 1, 0.5):
        sizes = np.exp(0.6 * rng.standard_normal((5, count)) + 2j * np.pi * rng.random((5, count)))
        sizes[0] *= log_uniform(rng, 0.15, 1.3)  # often the steps outweigh the swing of the arm
        changes = drift(rng, time_s, log_uniform(rng, 0.7, 8), 10).view(complex)
        waves = (harmonics * (1 + log_uniform(rng, 0.02, depth) * changes) / orders**fall @ sizes).real
        noise = band_noise(rng, waves.shape, RATE_HZ, 0.3, rng.uniform(0.7, 4))
        columns.append(waves / waves.std() + log_uniform(rng, 0.03, 2 * depth) * noise)
    return np.hstack([columns[0], log_uniform(rng, 0.05, 0.8) * columns[1]])


def real_material(data: Path, use: People) -> Material:
    """From the open data sets under `data`, but for those of exercise."""

    def chosen(people: list[Path]) -> list[Path]:
        if not people:
            raise InputError(f"{data} lacks a data set that SpO2 needs; docs/models/spo2.md lists them")
        ranked = enumerate(sorted(people, reverse=True))
        return [person for rank, person in ranked if _BY_RANK.get(rank % 8, People.TRAINED_ON) is use]

    root = data / "open"
    patients = _bidmc_patients(root / "bidmc/bidmc_csv")
    fingers = [
        p for p in root.glob("hb-ppg/Hb_PPG_Dataset/data_mat/*.mat") if p.stem not in HB_PPG_DUPLICATES
    ]
    watches = chosen(list(root.glob("galaxyppg/Dataset/*/GalaxyWatch/PPG.csv.gz")))
    wristbands = chosen(list(root.glob("stress-predict/Raw_data/*/BVP.csv.gz")))
    watch_to_rest = _ARTEFACT_TO_REST if use is People.SCORED else _TRAINING_WATCH_TO_REST
    artefacts = [
        [s for path in watches for s in _disturbed([_watch(path)], watch_to_rest)],
        [s for path in wristbands for s in _disturbed([_read(path)[0]])],
    ]
    return Material(
        [
            [
                _read(path, BIDMC_RATE_HZ, {"ppg": "PLETH", "time": "none"})[0][:, 0]
                for first in chosen(list(patients))
                for path in patients[first]
            ],
            [
                _resampled(loadmat(path)["PPGdata"]["nm_940"].item().reshape(-1, 1), 200)[:, 0]
                for path in chosen(fingers)
            ],
        ],
        [source for source in artefacts if source],
    )


def exercise_material(data: Path, use: People) -> Material:
    """Artefact alone. Those whom the heart-rate networks never saw are held out here too."""
    sources = []
    for name in _EXERCISE_SETS:
        if not any((data / "open" / name).glob("*.npz")):
            raise InputError(f"{data} lacks {name}, which SpO2 needs; docs/models/spo2.md lists the sets")
        sittings = defaultdict(list)
        for wrist in wrist_recordings(data, name):
            if _BY_NAME.get(wrist.person, People.TRAINED_ON) is use:
                # A record with an ECG is one exercise throughout, so its rest must come from another.
                sittings[wrist.person if wrist.is_ecg else wrist.name].append((wrist.samples, wrist.rate_hz))
        sources.append([s for each in sittings.values() for s in _disturbed([_resampled(*r) for r in each])])
    return Material([], [source for source in sources if source])


def _bidmc_patients(folder: Path) -> dict[Path, list[Path]]:
    """Each patient's records, under the first of them."""
    records: dict[str, list[Path]] = {}
    for notes in sorted(folder.glob("*_Fix.txt")):
        patient = re.findall(r"\bs\d{5}", notes.read_text())[0]
        records.setdefault(patient, []).append(folder / notes.name.replace("Fix.txt", "Signals.csv.gz"))
    return {paths[0]: paths for paths in records.values()}


def _read(
    path: Path, rate_hz: float | None = None, columns: dict[str, str] | None = None
) -> tuple[np.ndarray, float]:
    """The samples at `RATE_HZ` with their gaps bridged, and the Unix time of the first if it is known."""
    source = open_file(path, rate_hz, columns)
    samples = _resampled(np.concatenate(list(source.blocks)), source.rate_hz)
    return samples, source.start_utc.timestamp() if source.start_utc else 0.0


def _resampled(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    time_s = np.arange(len(samples)) / rate_hz
    grid_s = np.arange(0, time_s[-1], 1 / RATE_HZ)
    return np.transpose([np.interp(grid_s, time_s[~np.isnan(v)], v[~np.isnan(v)]) for v in samples.T])


def _watch(path: Path) -> np.ndarray:
    """The watch's light, with the acceleration of the wristband that was worn at the same time."""
    light, start_s = _read(path)
    *axes, stamp_us = np.loadtxt(path.parents[1] / "E4/ACC.csv.gz", delimiter=",", skiprows=1).T
    time_us = 1e6 * (start_s + np.arange(len(light)) / RATE_HZ)
    return np.column_stack([light, *(np.interp(time_us, stamp_us, axis / _E4_COUNTS_PER_G) for axis in axes)])


def _disturbed(records: list[np.ndarray], to_rest: float = _ARTEFACT_TO_REST) -> Iterator[np.ndarray]:
    """The stretches in which the wrist moves and the light swings far more than in the calmest record."""
    powers = [np.abs(ndimage.uniform_filter1d(in_band(each) ** 2, 2 * RATE_HZ, axis=0)) for each in records]
    loud = to_rest**2 * min(np.quantile(power[:, 0], 0.25) for power in powers)
    for samples, power in zip(records, powers, strict=True):
        is_disturbed = (power[:, 0] > loud) & (power[:, 1:].sum(axis=1) > _MOVING_G**2)
        for (span,) in ndimage.find_objects(ndimage.label(is_disturbed)[0]):
            if span.stop - span.start >= _SHORTEST_ARTEFACT_S * RATE_HZ:
                yield samples[span].copy()
