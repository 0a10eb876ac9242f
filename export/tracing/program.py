"""A graph with named ends: a traced stage, or an int8 network with floats on either side."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edge_ppg.pipeline.arrays import Array, Memory
from edge_ppg.pipeline.wiring import STATE, STATE_PREFIX
from export.graph import builtin_name
from export.tracing.nodes import Node, Value, constant
from export.tracing.traced import Traced, as_value

TYPE_CODES = {
    np.dtype(name): getattr(schema.TensorType, name.upper()) for name in ("float32", "bool", "int8", "int32")
}


@dataclass
class Program:
    """A tuple of arrays travels as one flat tensor, and so does all of a stage's memory."""

    inputs: dict[str, Value] = field(default_factory=dict)
    outputs: dict[str, Value] = field(default_factory=dict)

    def input(self, name: str, like: Array) -> Array:
        """A stand-in for an array, or a tuple of arrays, of that shape."""
        if not isinstance(like, tuple):
            self.inputs[name] = Value(like.shape or (1,))
            return Traced(self.inputs[name], like.shape)
        flat = _Unpacker()
        parts = [flat.initial(part.shape) for part in like]
        self.inputs[name] = flat.close()
        return type(like)(*parts)

    def output(self, name: str, result: Array) -> None:
        if isinstance(result, tuple):
            result = np.concatenate([part.reshape(-1) for part in result])
        value = as_value(result)
        if value.node is None or value in self.outputs.values():  # one tensor cannot be two ends
            zero = (
                constant(0)
                if value.data is None
                else as_value(0 * Traced(next(iter(self.inputs.values()))).max())
            )
            value = Node("ADD", [value, zero], [Value(value.shape)]).outputs[0]
        self.outputs[name] = value

    def nodes(self) -> list[Node]:
        """The ops that the outputs need, in an order in which they can run."""
        needed: set[Node] = set()
        waiting: list[Value | None] = list(self.outputs.values())
        while waiting:
            value = waiting.pop()
            if value is not None and value.node is not None and value.node not in needed:
                needed.add(value.node)
                waiting += value.node.inputs
        return sorted(needed, key=lambda node: node.serial)


class _Unpacker(Memory):
    """Hands out the consecutive parts of one flat tensor."""

    def __init__(self) -> None:
        super().__init__()
        self._flat, self._used = (
            Value((2**30,)),
            0,
        )  # its length is known once the last part has been asked for

    def initial(self, shape: int | tuple[int, ...]) -> Array:
        start, shape = self._used, (shape,) if isinstance(shape, int) else shape
        self._used += math.prod(shape)
        return Traced(self._flat)[start : self._used].reshape(shape)

    def close(self) -> Value:
        self._flat.shape = (self._used,)
        return self._flat


def trace(
    run: Callable[[Memory, Callable[[str, Array], Array]], dict[str, Array]],
) -> tuple[Program, dict[str, Any]]:
    """`run` gets a memory and `Program.input`. Returns the program, and the results with their shapes."""
    program, memory = Program(), _Unpacker()
    results = run(memory, program.input)
    for name, result in results.items():
        program.output(name, result)
    if memory.parts:
        program.inputs[STATE] = memory.close()
        program.output(
            STATE_PREFIX + STATE, tuple(v for part in memory.parts.values() for v in vars(part).values())
        )
    return program, results


def with_float_ends(flatbuffer: bytes) -> Program:
    """An int8 model, op for op and byte for byte. Its state has one scale, so floats change none of it."""
    model, program = schema.ModelT.InitFromPackedBuf(flatbuffer), Program()
    (graph,), signature = model.subgraphs, model.signatureDefs[0]
    tensors = list(_tensors(model))
    for end in signature.inputs:
        steps = tensors[end.tensorIndex]
        program.inputs[end.name.decode()] = floats = Value(steps.shape)
        Node("QUANTIZE", [floats], [steps])
    for operator in graph.operators:
        code = model.operatorCodes[operator.opcodeIndex]
        taken = [tensors[index] if index >= 0 else None for index in operator.inputs]
        given = [tensors[index] for index in operator.outputs]
        Node(builtin_name(code), taken, given, operator.builtinOptions, code.version)
    for end in signature.outputs:
        steps = tensors[end.tensorIndex]
        program.outputs[end.name.decode()] = floats = Value(steps.shape)
        Node("DEQUANTIZE", [steps], [floats], version=2)
    return program


def _tensors(model: schema.ModelT) -> Iterator[Value]:
    types = {code: dtype for dtype, code in TYPE_CODES.items()}
    for tensor in model.subgraphs[0].tensors:
        value = Value(() if tensor.shape is None else tuple(tensor.shape.tolist()), types[tensor.type])
        if (data := model.buffers[tensor.buffer].data) is not None:
            value.data = data.view(value.dtype).reshape(value.shape)
        if tensor.quantization is not None and tensor.quantization.scale is not None:
            value.quantization = tensor.quantization
        yield value
