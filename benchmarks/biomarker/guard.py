"""Whose signal a head's guard passes: its own cohort's, and not another sensor's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from benchmarks.biomarker.bench import Bench, Tables
from edge_ppg.io.source import SampleSource
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.biomarker.embedding import SEGMENT, follow_segments
from edge_ppg.training.biomarker.settings import SimulatedSize
from edge_ppg.training.biomarker.simulated import RATE_HZ, participant
from edge_ppg.training.biomarker.spread import fit_spread
from edge_ppg.training.corpus import in_memory, open_corpus
from edge_ppg.training.environment import prepare_tensorflow

_SETS = {"stress-predict": "Empatica E4, wrist", "bidmc": "Bedside, finger", "hb-ppg": "850 nm, finger"}
_SIMULATED, _LONG_WEAR = "Simulated", "Simulated, long wear"
_SHORT, _LONG = SimulatedSize(150, 3), SimulatedSize(50, 1, 600)
_LONGEST_S = 600
_FOLDS = 3

Person = list[np.ndarray]
"""The embeddings of each of their recordings that has a good segment."""


def guard(bench: Bench) -> Tables:
    """In int8, on the mean over each recording. A third of the cohort's people is left out in turn."""
    prepare_tensorflow("Checking the guard")
    from export.biomarkers import quantized_guard

    sets, rows = _people(bench), []
    for name in (_SIMULATED, *_SETS.values()):
        passes: dict[str, list[bool]] = defaultdict(list)
        for fold in range(_FOLDS):
            fitted = [
                (at, each) for at, person in enumerate(sets[name]) if at % _FOLDS != fold for each in person
            ]
            people, recordings = zip(*fitted, strict=True)
            embeddings, lengths = np.concatenate(recordings), list(map(len, recordings))
            labels = (np.repeat(each, lengths) for each in (people, np.arange(len(lengths))))
            spread = fit_spread(embeddings, next(labels), next(labels), bench.warm_up_shifts)
            model = Int8Model(quantized_guard(spread, embeddings)[0])
            for other, everybody in sets.items():
                for person in everybody[fold::_FOLDS] if other == name else everybody:
                    passes[other] += [_mean_distance(model, recording) <= 1 for recording in person]
        rows.append({"Cohort": name} | {other: f"{np.mean(each):.0%}" for other, each in passes.items()})
    yield "Recordings that pass", rows


def _mean_distance(model: Int8Model, embeddings: np.ndarray) -> float:
    return float(np.mean([model(embedding=each)["distance"] for each in embeddings]))


def _people(bench: Bench) -> dict[str, list[Person]]:
    assert bench.data is not None
    bundle, seed = Bundle.load(), bench.seeds[0]

    def embedded(sources: Iterable[SampleSource]) -> Iterator[np.ndarray]:
        for source in sources:
            seconds = islice(follow_segments(source, bundle), _LONGEST_S)
            if segments := [segment for _, segment in seconds if segment]:
                yield np.array(segments, SEGMENT)["embedding"]

    def simulated(number: int, size: SimulatedSize) -> Person:
        recordings = participant(number, size, seed).recordings
        return list(embedded(in_memory(RATE_HZ, np.rint(samples)) for _, samples in recordings))

    real: dict[str, dict[str, Person]] = {title: defaultdict(list) for title in _SETS.values()}
    for recording in open_corpus(bench.data):
        if recording.source in _SETS:
            real[_SETS[recording.source]][recording.person] += embedded([recording.open()])
    return {
        _SIMULATED: [simulated(number, _SHORT) for number in range(_SHORT.people)],
        _LONG_WEAR: [simulated(_SHORT.people + number, _LONG) for number in range(_LONG.people)],
        **{title: list(people.values()) for title, people in real.items()},
    }
