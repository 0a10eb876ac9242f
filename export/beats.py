"""Exports the beat network's single step. Calibration and the check use simulation, so no data is needed."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from edge_ppg.pipeline.beat_features import (
    FEATURE_LIMIT,
    FRAME_LENGTH,
    FRAMES_PER_S,
    LOOK_AHEADS,
    VERDICT_WIDTH,
)
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.wiring import BEATS
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.beats.episodes import make_episode
from edge_ppg.training.beats.network import LARGEST_MEMORY, MEMORY_SHAPE, build_network
from edge_ppg.training.weights import load_weights
from export.description import describe
from export.gates import SIMULATION_SEED, Tolerance, check_model
from export.quantize import Convert, quantize, with_listed_inputs

_CALIBRATION_EPISODES, _CHECK_EPISODES = 60, 20
_CALIBRATION_STEP_S = 6
_TOLERANCE = Tolerance(0.1, "in probability", least_share=0.97)
_UNITS = {
    "frames": f"unitless features of each 1/{FRAMES_PER_S} s",
    "memory": "state: the zero point at first, and then the last next_memory",
    "next_memory": "state",
    "verdicts": f"for each of the {LOOK_AHEADS} frames before, latest first: {FRAME_LENGTH} logits "
    "of an upstroke and its log timing error; then the logits of being upright and of there being a pulse",
}


def export_beats(
    weights_folder: Path, convert: Convert = quantize
) -> tuple[bytes, dict[str, Any], dict[str, Any]]:
    """Return the checked int8 model, its description for the manifest, and the filters that it needs."""
    network, single = build_network(FRAMES_PER_S), build_network(FRAMES_PER_S, batch_size=1)
    saved = load_weights(weights_folder, BEATS, network)
    single.set_weights(network.get_weights())
    design, count = Design(saved["filters"]), _CALIBRATION_EPISODES + _CHECK_EPISODES
    frames = np.array(
        [make_episode((SIMULATION_SEED, i), {}, design)["features"] for i in range(count)], np.float32
    )
    seconds = frames.reshape(count, -1, FRAMES_PER_S, frames.shape[-1]).swapaxes(0, 1)

    memory, examples, in_float = np.zeros((count, *MEMORY_SHAPE), np.float32), [], []
    for time_s, second in enumerate(seconds):
        for row in range(time_s % _CALIBRATION_STEP_S, _CALIBRATION_EPISODES, _CALIBRATION_STEP_S):
            examples.append({"frames": second[None, row], "memory": memory[None, row]})
        outputs = network.predict_on_batch({"frames": second, "memory": memory})
        memory = outputs["next_memory"]
        in_float.append(outputs["verdicts"][_CALIBRATION_EPISODES:])
    # One more pins the ranges of the inputs, and with them that of the next memory.
    widest = {name: values.copy() for name, values in examples[-1].items()}
    widest["frames"][0, 0, :2], widest["memory"][0, :, 0] = (-FEATURE_LIMIT, FEATURE_LIMIT), LARGEST_MEMORY
    flatbuffer = convert(with_listed_inputs(single, "verdicts", "next_memory"), [*examples, widest])
    check_model(BEATS, flatbuffer)

    models = [Int8Model(flatbuffer) for _ in range(_CHECK_EPISODES)]
    in_int8 = [
        [
            model(frames=own)["verdicts"][0]
            for model, own in zip(models, second[_CALIBRATION_EPISODES:], strict=True)
        ]
        for second in seconds
    ]
    final = (LOOK_AHEADS - 1) * VERDICT_WIDTH + np.arange(FRAME_LENGTH)
    error = _TOLERANCE.check(BEATS, (expit(in_float) - expit(in_int8))[..., final])
    description = describe(
        flatbuffer,
        units=_UNITS,
        runs_hz=1,
        parameters=network.count_params(),
        error=error,
        training=saved["training"],
    )
    return flatbuffer, description, saved["filters"]
