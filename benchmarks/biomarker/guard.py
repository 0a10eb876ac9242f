"""Whose signal a head's guard passes: its own cohort's by any route, and not another sensor's."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly

from benchmarks.accuracy.held_out import marsh
from benchmarks.biomarker.bench import Bench, Tables
from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.outputs.sensor_setup import SETUP_WIDTH
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.biomarker.embedding import PART, SEGMENT, follow_segments
from edge_ppg.training.biomarker.guard import Guard, fit_guard
from edge_ppg.training.biomarker.settings import SimulatedSize
from edge_ppg.training.biomarker.simulated import RATE_HZ, participant
from edge_ppg.training.corpus import open_corpus
from edge_ppg.training.environment import prepare_tensorflow

_SIMULATED, _LONG_WEAR, _MARSH = "Simulated", "Simulated, long wear", "MARSH"
_REAL = {"stress-predict": "Empatica", "bidmc": "Bedside", "hb-ppg": "Hb-PPG", "marsh": _MARSH}
_SHORT, _LONG = SimulatedSize(150, 2), SimulatedSize(30, 1, 300)
_LONGEST_S = 240
_FOLDS = 3


class Taken(NamedTuple):
    """One recording."""

    person: str
    rate_hz: float
    channels: tuple[str, ...]
    samples: np.ndarray


def _exported(taken: Taken) -> Taken:
    """As an app might save it: turned over, without its level, in other units and unnamed."""
    light = taken.samples[:, :1]
    return taken._replace(channels=("ppg",), samples=(np.nanmean(light) - light) / 1000)


def _faster(taken: Taken) -> Taken:
    level = np.nanmean(taken.samples, axis=0)
    samples = level + resample_poly(
        np.nan_to_num(taken.samples - level), 2, 1, window=("kaiser", 10), padtype="line"
    )
    return taken._replace(rate_hz=2 * taken.rate_hz, samples=samples)


_ROUTES: dict[str, Callable[[Taken], Taken]] = {"Own, exported": _exported, "Own, at twice the rate": _faster}


def guard(bench: Bench) -> Tables:
    """In int8, on the mean over each recording. A third of the cohort's people is left out in turn."""
    prepare_tensorflow("Checking the guard")
    from export.biomarkers import quantized_guard

    sets, embedded = _recordings(bench), _embedder()
    segments = {name: list(map(embedded, takens)) for name, takens in sets.items()}
    whole, alone = [], []
    for name in (name for name in sets if name not in (_LONG_WEAR, _MARSH)):
        person = np.unique([taken.person for taken in sets[name]], return_inverse=True)[1]
        passes: dict[str, list[np.ndarray]] = defaultdict(list)
        for fold in range(_FOLDS):
            is_held = person % _FOLDS == fold
            fitted, held = (
                [segments[name][at] for at in np.flatnonzero(rows)] for rows in (~is_held, is_held)
            )
            found, embeddings = _fitted(fitted, person[~is_held])
            model = Int8Model(quantized_guard(found, embeddings)[0])
            tried = {other: each[fold::_FOLDS] for other, each in segments.items()} | {name: held}
            for route, change in _ROUTES.items():
                tried[route] = [embedded(change(sets[name][at])) for at in np.flatnonzero(is_held)]
            for other, recordings in tried.items():
                passes[other] += [_distances(model, each) <= 1 for each in recordings if len(each)]
        shares = {other: np.mean(each, axis=0) for other, each in passes.items()}
        whole.append({"Cohort": name} | {other: f"{both[0]:.0%}" for other, both in shares.items()})
        alone.append({"Cohort": name} | {other: f"{shares[other][1]:.0%}" for other in sets})
    yield "Recordings that pass", whole
    yield "The same by the embedding alone, as if every sensor had the cohort's setup", alone


def _fitted(recordings: list[np.ndarray], person: np.ndarray) -> tuple[Guard, np.ndarray]:
    """With the embeddings that it was fitted to."""
    joined, recording = (
        np.concatenate(recordings),
        np.repeat(np.arange(len(person)), list(map(len, recordings))),
    )
    embeddings = joined["embedding"]
    return fit_guard(embeddings, joined["setup"], person[recording], recording), embeddings


def _distances(model: Int8Model, segments: np.ndarray) -> np.ndarray:
    """The mean, with each segment's setup and without."""
    setups = np.eye(SETUP_WIDTH)[segments["setup"]].sum(axis=1)
    found = [
        [model(embedding=embedding, setup=each)["distance"].item() for each in (setup, 0 * setup)]
        for embedding, setup in zip(segments["embedding"], setups, strict=True)
    ]
    return np.mean(found, axis=0)


def _embedder() -> Callable[[Taken], np.ndarray]:
    bundle = Bundle.load()

    def embedded(taken: Taken) -> np.ndarray:
        source = SampleSource(taken.rate_hz, taken.channels, iter([taken.samples]))
        seconds = follow_segments(source, Host(bundle, taken.rate_hz, taken.channels, [PART]))
        return np.array([segment for segment in seconds if segment], SEGMENT)

    return embedded


def _recordings(bench: Bench) -> dict[str, list[Taken]]:
    assert bench.data is not None

    def simulated(size: SimulatedSize, first: int) -> Iterator[Taken]:
        for number in range(first, first + size.people):
            for _, samples in participant(number, size, bench.seeds[0]).recordings:
                yield Taken(str(number), RATE_HZ, ("green",), np.rint(samples)[:, None])

    sets = {_SIMULATED: list(simulated(_SHORT, 0)), _LONG_WEAR: list(simulated(_LONG, _SHORT.people))}
    sets |= {title: [] for title in _REAL.values()}
    for recording in [*open_corpus(bench.data), *marsh(bench.data)]:
        if recording.source in _REAL:
            source = recording.open()
            rows = islice((row for block in source.blocks for row in block), int(_LONGEST_S * source.rate_hz))
            channels = (
                ("ir",) if recording.source == "hb-ppg" else tuple(source.channels)
            )  # as its cohort has it
            sets[_REAL[recording.source]].append(
                Taken(recording.person, source.rate_hz, channels, np.array(list(rows)))
            )
    return sets
