"""Makes large constants smaller without changing a bit of them.

Filters and Fourier matrices repeat their numbers, so each is stored as its distinct runs and their order.
LiteRT puts them together again once, as it loads the model.
"""

from collections.abc import Iterable
from typing import Any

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
    nodes = program.nodes()
    large = {v.identity(): v.data for node in nodes for v in node.inputs if v and _is_foldable(v)}
    for node in nodes:
        node.inputs = [_folded(v, large.values()) if v and _is_foldable(v) else v for v in node.inputs]
        if node.op == "GATHER" and (values := node.inputs[0]) and (positions := node.inputs[1]):
            is_large = positions.data is not None and positions.data.nbytes > 2 * _LEAST_SAVING_BYTES
            if is_large and max(values.shape) <= np.iinfo(_POSITION).max:
                node.inputs, node.version = [values, constant(positions.data, _POSITION)], _GATHER_VERSION


def _is_foldable(value: Value) -> bool:
    return value.data is not None and value.quantization is None and value.data.nbytes >= _LEAST_SAVING_BYTES


def _folded(value: Value, constants: Iterable[Any]) -> Value:
    data: Any = value.data
    lengths = [length for length in range(1, 65) if data.size % length == 0]
    ways = [[data.reshape(-1, length)] for length in lengths]
    # Sines and their cosines can share one order, which the file then holds once.
    ways.append([other.reshape(-1, 1) for other in constants if other.shape == data.shape])

    def table(parts: list[np.ndarray]) -> tuple[float, np.ndarray, np.ndarray]:
        joined = np.ascontiguousarray(np.hstack(parts))
        _, firsts, order = np.unique(joined.view(f"V{joined[0].nbytes}"), True, True)
        rows = data.reshape(len(joined), -1)[firsts]
        return data.nbytes - rows.nbytes - _POSITION.itemsize * order.size / len(parts), rows, order

    saved_bytes, rows, order = max(map(table, ways), key=lambda each: each[0])
    if saved_bytes < _LEAST_SAVING_BYTES or len(rows) > np.iinfo(_POSITION).max:
        return value
    inputs = [constant(rows, data.dtype), constant(order.ravel(), _POSITION)]
    gathered = Value((order.size, rows.shape[1]), data.dtype)
    Node("GATHER", inputs, [gathered], schema.GatherOptionsT(), _GATHER_VERSION)
    return as_value(Traced(gathered).reshape(value.shape), data.dtype)
