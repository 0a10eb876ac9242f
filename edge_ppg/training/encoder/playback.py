"""Runs the network over stretches of any length."""

from collections.abc import Sequence

import keras
import numpy as np

from edge_ppg.pipeline.encoder_input import FEATURE_COUNT, STEPS_PER_UNIT
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.encoder.network import MEMORY_SHAPE

_BATCH_SIZE = 32


def play(network: keras.Model, stretches: Sequence[np.ndarray], output: str) -> list[np.ndarray]:
    """One output for each second of each stretch of int8 patches, with memory carried between blocks."""
    length = network.input["patch"].shape[1]
    order = sorted(range(len(stretches)), key=lambda index: -len(stretches[index]))
    results: dict[int, np.ndarray] = {}
    for first in range(0, len(order), _BATCH_SIZE):
        group = order[first : first + _BATCH_SIZE]
        memory, blocks = np.zeros((_BATCH_SIZE, *MEMORY_SHAPE), np.float32), []
        for start in range(0, len(stretches[group[0]]), length):
            patches = np.zeros((_BATCH_SIZE, length, FEATURE_COUNT), np.float32)
            for row, index in enumerate(group):
                block = stretches[index][start : start + length]
                patches[row, : len(block)] = block / STEPS_PER_UNIT
            outputs = network.predict_on_batch({"patch": patches, "memory": memory})
            memory = outputs["next_memory"]
            blocks.append(outputs[output])
        joined = np.concatenate(blocks, axis=1)
        results |= {index: joined[row, : len(stretches[index])].copy() for row, index in enumerate(group)}
    return [results[index] for index in range(len(stretches))]


def play_int8(model: Int8Model, stretches: Sequence[np.ndarray], output: str) -> list[np.ndarray]:
    """The same from the exported model, one step at a time as on the device."""
    ((name, shape),) = model.input_shapes.items()  # encoders and windows from 0.2.0 have shorter patches
    results = []
    for patches in stretches:
        model.forget()
        steps = (model.run({name: np.resize(patch, shape) / STEPS_PER_UNIT}, [output]) for patch in patches)
        results.append(np.array([step[output].ravel() for step in steps]))
    return results
