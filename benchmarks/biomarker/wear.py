"""Whether a head from short recordings reads the same through long wear."""

import numpy as np
from scipy.special import expit

from benchmarks.biomarker.bench import Bench, Tables
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.biomarker.embedding import PART, SEGMENT, follow_segments
from edge_ppg.training.biomarker.examples import gather
from edge_ppg.training.biomarker.settings import Settings, SimulatedSize
from edge_ppg.training.biomarker.simulated import RATE_HZ, TRAITS, participant
from edge_ppg.training.biomarker.study import Study
from edge_ppg.training.corpus import in_memory

_PIECES = 12
_LONG = SimulatedSize(24, 1, _PIECES * SimulatedSize.recording_s)


def wear(bench: Bench) -> Tables:
    """New wearers' signal is scored as one run, and cut into recordings as short as the cohort's."""
    seed, host = bench.seeds[0], Host(Bundle.load(), RATE_HZ, ("green",), [PART])
    cohort, embedded = bench.simulated(seed)

    def embeddings(pieces: list[np.ndarray]) -> np.ndarray:
        found = (each for piece in pieces for each in follow_segments(in_memory(RATE_HZ, piece), host))
        return np.array(list(filter(None, found)), SEGMENT)["embedding"]

    pairs = []
    for number in range(bench.people, bench.people + _LONG.people):
        ((_, samples),) = participant(number, _LONG, seed).recordings
        whole, cut = embeddings([samples]), embeddings(np.split(samples, _PIECES))
        if len(whole) and len(cut):
            pairs.append((whole.mean(axis=0), cut.mean(axis=0)))
    rows = []
    for name in (f"strong_{trait}" for trait in TRAITS):
        examples = gather(embedded, cohort.labs[name], Settings.window_days, seed)
        head = Study(examples, Settings(seed=seed)).train(examples.split().train)
        moved = np.subtract(*expit(head.logits(np.array(pairs))).T)
        rows.append(
            {"Biomarker": name, "Mean": f"{moved.mean():+.3f}", "Mean size": f"{abs(moved).mean():.3f}"}
        )
    yield "The score in long wear, less that in short recordings", rows
