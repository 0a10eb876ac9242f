"""The tensors and ops of a graph, in TFLite's terms."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

FLOAT, BOOL, INDEX = np.dtype(np.float32), np.dtype(bool), np.dtype(np.int32)
_SERIAL = itertools.count()


@dataclass(eq=False)
class Value:
    """A tensor of a fixed shape. It has `data` if it is a constant."""

    shape: tuple[int, ...]
    dtype: np.dtype = FLOAT
    data: np.ndarray | None = None
    node: "Node | None" = None
    quantization: schema.QuantizationParametersT | None = None
    results: dict[Hashable, "Value"] = field(default_factory=dict)
    """Of the ops that have been applied to it, so that none is recorded twice."""

    def identity(self) -> Hashable:
        """The same for constants that are equal, so that a file need hold only one of them."""
        if self.data is None or self.quantization is not None:
            return self
        return self.dtype, self.shape, self.data.tobytes()


@dataclass(eq=False)
class Node:
    """One op. An input that is None is an optional one left out."""

    op: str
    inputs: Sequence[Value | None]
    outputs: Sequence[Value]
    options: Any = None
    version: int = 1
    serial: int = field(default_factory=_SERIAL.__next__)

    def __post_init__(self) -> None:
        for output in self.outputs:
            output.node = self


def constant(data: Any, dtype: np.dtype = FLOAT) -> Value:
    array = np.ascontiguousarray(data, dtype)
    return Value(array.shape, dtype, array)


def record(
    op: str, inputs: Sequence[Value], shape: Sequence[int], dtype: np.dtype, options: Any = None
) -> Value:
    """The op's result. One of the inputs is not a constant."""
    key = op, dtype, *(each.identity() for each in inputs), options and tuple(vars(options).items())
    results = next(each for each in inputs if each.data is None).results
    if key not in results:
        results[key] = Node(op, inputs, [Value(tuple(map(int, shape)) or (1,), dtype)], options).outputs[0]
    return results[key]


def split(whole: Value, parts: Sequence[Value]) -> None:
    """Make `parts` the consecutive pieces of the first axis. One op costs less than a slice for each."""
    lengths, axis = constant([part.shape[0] for part in parts], INDEX), constant(0, INDEX)
    Node(
        "SPLIT_V",
        [whole, lengths, axis],
        parts,
        with_fields(schema.SplitVOptionsT(), numSplits=len(parts)),
        2,
    )


def with_fields(table: Any, **fields: Any) -> Any:
    """Fill in one of the schema's tables."""
    vars(table).update(fields)
    return table
