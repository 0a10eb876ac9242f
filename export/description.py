"""A model's entry in the manifest."""

from collections.abc import Mapping
from typing import Any

import keras

from edge_ppg.runtime.int8_model import Int8Model


def describe(
    model: Int8Model, ops: list[str], network: keras.Model, agreement: float, training: Mapping[str, Any]
) -> dict[str, Any]:
    """Its tensors and ops, how close it is to its float form, and how it was trained."""
    return {
        "inputs": model.input_shapes,
        "ops": ops,
        "parameters": network.count_params(),
        "agreement_with_float": round(agreement, 4),
        "training": training,
    }
