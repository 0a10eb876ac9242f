"""How the embedding of the same seconds differs between a run that has just begun and a settled one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.encoder.subject import Subject
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.simulation import PulseShape, Scenario, simulate
from edge_ppg.training.corpus import in_memory
from edge_ppg.training.encoder.playback import play_int8

AGES_S = (10, 15, 20, 40, 120)
_SETTLED_S = 300
_RATE_HZ = 25

Embed = Callable[[Sequence[np.ndarray]], list[np.ndarray]]


def warm_up(_data: Path, subject: Subject) -> Iterator[dict[str, str]]:
    """How far a 10 s segment lies from the same after 5 minutes, over the spread of simulated wearers."""
    embed = partial(play_int8, subject.in_int8, output="embedding")
    for age_s, each, shared in zip(AGES_S, *shifts(runs(subject, wearers=32), embed), strict=True):
        yield {"run has lasted, s": str(age_s), "a wearer's shift": f"{each:.2f}", "shared": f"{shared:.2f}"}


def runs(subject: Subject, wearers: int) -> list[np.ndarray]:
    """For each wearer, the patches of a run of each age and of a settled one. They all end together."""
    rng, patches = np.random.default_rng(0), []
    for bpm in np.linspace(55, 95, wearers):
        shape = PulseShape(rng.uniform(0.13, 0.2), diastolic_height=rng.uniform(0.1, 0.45))
        scenario = Scenario(
            _SETTLED_S, _RATE_HZ, ("green",), float(bpm), rng.uniform(0.01, 0.06), shape=shape
        )
        upright = -simulate(scenario, rng).samples
        for age_s in (*AGES_S, _SETTLED_S):
            patches.append(subject.stretches(in_memory(_RATE_HZ, upright[-age_s * _RATE_HZ :]))[-1]["patch"])
    return patches


def shifts(patches: Sequence[np.ndarray], embed: Embed) -> tuple[np.ndarray, np.ndarray]:
    """By age, the RMS shift, and the size of the mean shift, which a head would show as a bias."""
    segments = np.array([rows[-SEGMENT_S:].mean(axis=0) for rows in embed(patches)])
    segments = segments.reshape(-1, len(AGES_S) + 1, segments.shape[-1])
    moved = (segments[:, :-1] - segments[:, -1:]) / np.linalg.norm(segments[:, -1].std(axis=0))
    return np.sqrt(np.square(moved).sum(axis=-1).mean(axis=0)), np.linalg.norm(moved.mean(axis=0), axis=-1)
