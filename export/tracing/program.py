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
from export.tracing.nodes import FLOAT, Node, Value, constant, split
from export.tracing.traced import Traced, as_value

_TYPES = ("float32", "bool", "int8", "int16", "int32")
TYPE_CODES = {np.dtype(name): getattr(schema.TensorType, name.upper()) for name in _TYPES}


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
            zero = constant(0)
            if value.data is not None:  # an end must depend on an input, which may hold NaN
                zero = as_value(0 * (Traced(next(iter(self.inputs.values()))).max() > 0))
            value = Node("ADD", [value, zero], [Value(value.shape)]).outputs[0]
        self.outputs[name] = value

    def nodes(self) -> list[Node]:
        """The ops that the outputs need, in an order in which they can run."""
        needs: dict[Node, list[Node]] = {}
        waiting = [value.node for value in self.outputs.values() if value.node]
        while waiting:
            if (node := waiting.pop()) not in needs:
                needs[node] = [value.node for value in node.inputs if value and value.node]
                waiting += needs[node]
        # In the order of their making, except that an op put in later comes just before its first reader.
        ordered: dict[Node, None] = {}

        def place(node: Node) -> None:
            for earlier in needs[node]:
                if earlier not in ordered:
                    place(earlier)
            ordered[node] = None

        for node in sorted(needs, key=lambda node: node.serial):
            place(node)
        return list(ordered)


class _Unpacker(Memory):
    """Hands out the consecutive parts of one flat tensor."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[Value] = []

    def initial(self, shape: int | tuple[int, ...]) -> Array:
        shape = (shape,) if isinstance(shape, int) else shape
        self._pieces.append(Value((math.prod(shape),)))
        return Traced(self._pieces[-1], shape)

    def close(self) -> Value:
        """The flat tensor, whose length is known once the last part has been asked for."""
        if len(self._pieces) == 1:
            return self._pieces[0]
        split(flat := Value((sum(piece.shape[0] for piece in self._pieces),)), self._pieces)
        return flat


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
    """A stage or an int8 network, op for op. A network's state has one scale, so floats change none of it."""
    model, program = schema.ModelT.InitFromPackedBuf(flatbuffer), Program()
    (graph,), signature = model.subgraphs, model.signatureDefs[0]
    tensors = list(_tensors(model))
    for end in signature.inputs:
        value = inner = tensors[end.tensorIndex]
        if inner.dtype != FLOAT:
            Node("QUANTIZE", [value := Value(inner.shape)], [inner])
        program.inputs[end.name.decode()] = value
    for operator in graph.operators:
        code = model.operatorCodes[operator.opcodeIndex]
        taken = [tensors[index] if index >= 0 else None for index in operator.inputs]
        given = [tensors[index] for index in operator.outputs]
        Node(builtin_name(code), taken, given, operator.builtinOptions, code.version)
    for end in signature.outputs:
        value = inner = tensors[end.tensorIndex]
        if inner.dtype != FLOAT:
            Node("DEQUANTIZE", [inner], [value := Value(inner.shape)], version=2)
        program.outputs[end.name.decode()] = value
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
