"""Keras to full int8, and the proof that it is."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from io import StringIO

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from edge_ppg.errors import EdgePpgError
from edge_ppg.runtime.quiet import quiet_stderr

Example = Mapping[str, np.ndarray]

_INTEGER_TYPES = (schema.TensorType.INT8, schema.TensorType.INT32)  # int32 holds biases and shapes
_FORBIDDEN_OPS = ("CUSTOM", "WHILE", "IF")
_OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


class ExportError(EdgePpgError):
    """A model failed one of the checks, so no bundle was written."""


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


def require_int8(flatbuffer: bytes) -> list[str]:
    """Return the model's ops, or raise if any is not int8. The converter's flags do not ensure that."""
    model = schema.ModelT.InitFromPackedBuf(flatbuffer)
    used = set()
    for graph in model.subgraphs:
        for operator in graph.operators:
            code = model.operatorCodes[operator.opcodeIndex]
            name = _OP_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
            tensors = [graph.tensors[index] for index in (*operator.inputs, *operator.outputs) if index >= 0]
            if name in _FORBIDDEN_OPS or any(tensor.type not in _INTEGER_TYPES for tensor in tensors):
                raise ExportError(f"the converted model holds a {name} op that is not int8")
            used.add(name)
    return sorted(used)
