"""Makes large constants smaller without changing a bit of them.

Filters and Fourier matrices repeat their numbers, so each is stored as its distinct runs and their order.
LiteRT puts them together again once, as it loads the model.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from export.tracing.nodes import Node, Value, constant
from export.tracing.program import Program
from export.tracing.traced import Traced, as_value

_LEAST_SAVING_BYTES = 1000
_POSITION = np.dtype(np.int16)
_GATHER_VERSION = 6  # the first with such positions


def fold_constants(program: Program) -> None:
    """In place."""
    for node in program.nodes():
        node.inputs = [value and _folded(value) for value in node.inputs]
        if node.op == "GATHER" and (values := node.inputs[0]) and (positions := node.inputs[1]):
            is_large = positions.data is not None and positions.data.nbytes > 2 * _LEAST_SAVING_BYTES
            if is_large and max(values.shape) <= np.iinfo(_POSITION).max:
                node.inputs, node.version = [values, constant(positions.data, _POSITION)], _GATHER_VERSION


def _folded(value: Value) -> Value:
    if value.data is None or value.quantization is not None or value.data.nbytes < _LEAST_SAVING_BYTES:
        return value
    data = value.data
    lengths = [length for length in range(1, 65) if data.size % length == 0]
    tables = [
        np.unique(data.reshape(-1, n).view(f"V{n * data.itemsize}"), return_inverse=True) for n in lengths
    ]
    runs, order = min(tables, key=lambda table: table[0].nbytes + _POSITION.itemsize * table[1].size)
    saved_bytes = data.nbytes - runs.nbytes - _POSITION.itemsize * order.size
    if saved_bytes < _LEAST_SAVING_BYTES or len(runs) > np.iinfo(_POSITION).max:
        return value
    rows = runs.view(data.dtype).reshape(len(runs), -1)
    inputs = [constant(rows, data.dtype), constant(order.ravel(), _POSITION)]
    gathered = Value((order.size, rows.shape[1]), data.dtype)
    Node("GATHER", inputs, [gathered], schema.GatherOptionsT(), _GATHER_VERSION)
    return as_value(Traced(gathered).reshape(value.shape), data.dtype)
