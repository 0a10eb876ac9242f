"""How well the embedding serves tasks that it was not trained for."""

from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np

from benchmarks.encoder import probes, tasks
from benchmarks.encoder.subject import Subject
from edge_ppg.pipeline.beat_shapes import AMPLITUDE, HAS_UNIT, INTERVAL
from edge_ppg.pipeline.encoder_input import PATCH_LENGTH, PULSE, WAVE_VIEWS
from edge_ppg.training.encoder.network import build_network
from edge_ppg.training.encoder.playback import play, play_int8
from edge_ppg.training.encoder.settings import Settings

_SPECTRUM_LENGTH = 4096


def transfer(data: Path, subject: Subject) -> Iterator[dict[str, str]]:
    """Mean absolute error in the label's unit, or AUROC, on people that the probe was not fitted to."""
    for task in tasks.scored(data, subject):
        patches = [example.seconds["patch"] for example in task.examples]
        features = {
            "handcrafted": np.array([_handcrafted(example.seconds) for example in task.examples]),
            "untrained probe": probes.pooled(play(untrained(max(map(len, patches))), patches, "embedding")),
            "int8 probe": probes.pooled(play_int8(subject.in_int8, patches, "embedding")),
        }
        methods = {name: probes.linear_probe(task, values) for name, values in features.items()}
        yield row(task, {"trivial": probes.trivial(task)} | methods)


def untrained(length: int) -> keras.Model:
    """It shows how much the input gives by itself."""
    keras.utils.set_random_seed(0)
    return build_network(length, Settings())


def row(task: tasks.Task, methods: dict[str, probes.Predictor]) -> dict[str, str]:
    """The task, and each method's score."""
    scores = {name: f"{probes.score(task, predict):.3f}" for name, predict in methods.items()}
    metric = "AUROC" if task.is_binary else "MAE"
    return {"task": task.name, "metric": metric, "clips": str(len(task.examples))} | scores


def _handcrafted(seconds: np.ndarray) -> np.ndarray:
    """The beats' rate, shape and variability, and the wave's moments and spectrum."""
    last = seconds[-1]
    shape = last["median"] - HAS_UNIT * last["median"][AMPLITUDE]
    beats = [60 / np.exp(last["median"][INTERVAL]), *shape, *np.log(last["spread"]), last["is_regular"]]
    intervals = seconds["last_beat"][:, INTERVAL]
    changes = np.abs(np.diff(intervals[np.isfinite(intervals)]))
    variability = np.quantile(changes, (0.25, 0.5, 0.75, 1)) if len(changes) else np.zeros(4)

    patches = seconds["patch"].astype(float)
    end = patches[-probes.POOLED_S :, PULSE].ravel()
    end = (end - end.mean()) / (end.std() + 1e-9)
    wave = (patches[:, PULSE] + patches[:, WAVE_VIEWS.stop - 1, None]).ravel()
    power = np.abs(np.fft.rfft((wave - wave.mean()) * np.hanning(len(wave)), _SPECTRUM_LENGTH)) ** 2 + 1e-9
    per_min = 60 * np.fft.rfftfreq(_SPECTRUM_LENGTH, 1 / PATCH_LENGTH)
    spectral = []
    for low, high in ((6, 36), (36, 220)):
        is_inside = (per_min >= low) & (per_min < high)
        shares = power[is_inside] / power[is_inside].sum()
        spectral += [
            per_min[is_inside][shares.argmax()],
            per_min[is_inside] @ shares,
            -shares @ np.log(shares),
        ]
    return np.array([*beats, *np.sqrt(variability), np.mean(end**3), np.log1p(np.mean(end**4)), *spectral])
