"""Exports the encoder's single step. Calibration and the check both use simulation, so no data is needed."""

from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.pipeline.beat_shapes import DESCRIPTORS
from edge_ppg.pipeline.encoder_input import HORIZONS, PATCH_LENGTH, STEPS_PER_UNIT, TRUNK_VIEWS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.corpus import Recording
from edge_ppg.training.encoder.examples import stretches
from edge_ppg.training.encoder.network import MEMORY_SHAPE, load_network
from edge_ppg.training.encoder.playback import play, play_int8
from edge_ppg.training.encoder.recordings import BREATHERS, simulated_corpus
from export.description import describe
from export.gates import SIMULATION_SEED, Tolerance, check_model
from export.quantize import Convert, Example, quantize, with_listed_inputs

_CALIBRATION_PEOPLE = 16
_CHECK_PEOPLE = 8
_CALIBRATION_STEP_S = 6
_BLOCK_S = 60
_TOLERANCE = Tolerance(0.25, "spreads", least_share=0.95)
_UNITS = {
    "patch": f"a second of pulse at {PATCH_LENGTH} Hz over its running size, then unitless views of it",
    "memory": "state: the zero point at a restart, and then the last next_memory",
    "next_memory": "state",
    "embedding": "unitless",
    "forecast": f"spreads from the running median, for each of {HORIZONS} beats: {', '.join(DESCRIPTORS)}",
}


def export_encoder(
    weights_folder: Path, convert: Convert = quantize
) -> tuple[bytes, dict[str, Any], dict[str, Any]]:
    """Return the checked int8 model, its description for the manifest, and the filters that it needs."""
    network, saved = load_network(weights_folder, _BLOCK_S)
    single, _ = load_network(weights_folder, 1, batch_size=1)
    bundle = Bundle.load()

    def longest(recording: Recording) -> np.ndarray:
        return max(stretches(recording.open(), bundle), key=len)

    calibration = [
        _for_ranges(longest(each)) for each in simulated_corpus(SIMULATION_SEED, _CALIBRATION_PEOPLE)
    ]
    others = simulated_corpus(SIMULATION_SEED + 1, _CHECK_PEOPLE)
    check = [longest(each)["patch"] for each in others if each.source == BREATHERS]

    flatbuffer = convert(
        with_listed_inputs(single, "embedding", "forecast", "next_memory"),
        _steps(calibration, play(network, calibration, "memory_rows")),
    )
    check_model("encoder", flatbuffer)
    model = Int8Model(flatbuffer)

    in_float = np.concatenate(play(network, check, "forecast"))
    in_int8 = np.concatenate(play_int8(model, check, "forecast"))
    error = _TOLERANCE.check("encoder", in_float - in_int8)
    description = describe(
        flatbuffer,
        units=_UNITS,
        runs_hz=1,
        parameters=network.count_params(),
        error=error,
        training=saved["training"],
    )
    return flatbuffer, description, saved["filters"]


def _for_ranges(seconds: np.ndarray) -> np.ndarray:
    """Every second sets the embedding's ranges, but a withheld forecast must not coarsen the rest."""
    patches = seconds["patch"].copy()
    patches[~seconds["is_regular"], TRUNK_VIEWS[0].stop : TRUNK_VIEWS[1].start] = 0
    return patches


def _steps(patches: list[np.ndarray], rows: list[np.ndarray]) -> list[Example]:
    """Steps with their true memory, and one more that pins the two input ranges.

    The converter gives a concatenation and its inputs one range. Once the memory has been shown the extremes
    of every row, that is the range of the next memory too.
    """
    examples = []
    for stretch, own_rows in zip(patches, rows, strict=True):
        memory = np.concatenate([np.zeros(MEMORY_SHAPE, np.float32), own_rows])
        for second in range(0, len(stretch), _CALIBRATION_STEP_S):
            patch = stretch[None, None, second] * np.float32(1 / STEPS_PER_UNIT)
            examples.append({"patch": patch, "memory": memory[None, second : second + MEMORY_SHAPE[0]]})
    widest = {name: values.copy() for name, values in examples[-1].items()}
    widest["patch"][0, 0, :2] = -128 / STEPS_PER_UNIT, 127 / STEPS_PER_UNIT
    every_row = np.concatenate(rows)
    widest["memory"][0, :2] = 1.05 * every_row.min(axis=0), 1.05 * every_row.max(axis=0)
    return [*examples, widest]
