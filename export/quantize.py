"""Keras to full int8."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from io import StringIO

import keras
import numpy as np
import tensorflow as tf

from edge_ppg.runtime.quiet import quiet_stderr

Example = Mapping[str, np.ndarray]
Convert = Callable[[keras.Model, Sequence[Example]], bytes]
"""`quantize`, or a target's own version of it."""


def quantize(network: keras.Model, calibration: Sequence[Example]) -> bytes:
    """Convert a network with named inputs and outputs. `calibration` sets the range of each tensor."""
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: iter(calibration)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    # Older runtimes compute per-channel dense layers wrongly, and say nothing.
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    with quiet_stderr(), redirect_stdout(StringIO()), warnings.catch_warnings(action="ignore"):
        return converter.convert()


def with_listed_inputs(network: keras.Model, *outputs: str) -> keras.Model:
    """The network with some of its outputs. The converter cannot call one that takes a dictionary of two."""
    return keras.Model(list(network.input.values()), {name: network.output[name] for name in outputs})
