"""What stepping and int8 cost in accuracy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy.forecasts import both
from benchmarks.accuracy.held_out import held_out_sources
from benchmarks.encoder.subject import Subject
from edge_ppg.pipeline.beat_history import FITS
from edge_ppg.pipeline.encoder_input import HORIZONS, LINEAR_FORECASTS, STEPS_PER_UNIT
from edge_ppg.training.encoder.playback import play, play_int8
from edge_ppg.training.encoder.skill import absolute_errors, from_residuals, skill

_WHOLE_S = 240
_HOUR_S = 3600


def precision(data: Path, subject: Subject) -> Iterator[dict[str, str]]:
    """Nine-descriptor skill over persistence / the median, on every second whose beats are regular."""
    network = subject.in_float(_WHOLE_S)
    for source, recordings in held_out_sources(data).items():
        parts = [
            part for recording in recordings for part in subject.stretches(recording.open()) if len(part) > 1
        ]
        seconds, patches = np.concatenate(parts), [part["patch"] for part in parts]
        linear = seconds["patch"][:, LINEAR_FORECASTS].reshape(len(seconds), HORIZONS, FITS, -1)
        forms = {
            "float": play(network, patches, "forecast"),
            "int8": play_int8(subject.in_int8, patches, "forecast"),
            "linear fits alone": [linear.mean(axis=2) / STEPS_PER_UNIT],
        }
        row = {"data": source}
        for form, residuals in forms.items():
            errors = absolute_errors(seconds, from_residuals(seconds, np.concatenate(residuals)))
            row[form] = both(skill(errors[:, seconds["is_regular"]]))
        if source == "marsh":
            row |= _stepping(subject, seconds["patch"][:_HOUR_S])
        yield row


def step_difference(subject: Subject, patches: np.ndarray) -> float:
    """The largest difference in float between one pass over all the patches and a step for each."""
    whole, single = subject.in_float(len(patches)), subject.in_float(1)
    return max(
        float(np.abs(play(whole, [patches], name)[0] - play(single, [patches], name)[0]).max())
        for name in ("embedding", "forecast")
    )


def drift(subject: Subject, patches: np.ndarray, repeats: int) -> float:
    """Steps through the patches many times in int8, with no restart: the last pass against the second."""
    passes = play_int8(subject.in_int8, [np.tile(patches, (repeats, 1))], "embedding")[0].reshape(repeats, -1)
    return float(np.abs(passes[-1] - passes[1]).max())


def _stepping(subject: Subject, hour: np.ndarray) -> dict[str, str]:
    return {
        "step against whole": f"{step_difference(subject, hour[:_WHOLE_S]):.1e}",
        "drift in 24 h": f"{drift(subject, hour, 25):g}",
    }
