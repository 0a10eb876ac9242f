"""Writes programs as a TFLite file, in which whatever repeats is stored once."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from export.tracing.nodes import INDEX, Node, Value, constant, with_fields
from export.tracing.program import TYPE_CODES, Program

SIGNATURE = "serving_default"

_SCHEMA_VERSION = 3
_ALIGNMENT = 16  # that the schema asks of a buffer
_IN_PLACE = ("ADD", "SUB", "MUL", "DIV", "SOFTMAX")  # LiteRT's own kernels may write these over an input


def to_tflite(programs: Program | Mapping[str, Program], metadata: Mapping[str, str]) -> bytes:
    """With a signature for each program. Ends have their names as tensors too, in alphabetical order."""
    named, file = {SIGNATURE: programs} if isinstance(programs, Program) else programs, _File()
    graphs = [file.graph(key, program) for key, program in named.items()]
    model = with_fields(
        schema.ModelT(),
        version=_SCHEMA_VERSION,
        operatorCodes=[_operator_code(*code) for code in file.codes],
        subgraphs=graphs,
        metadata=[
            with_fields(schema.MetadataT(), name=name, buffer=file.buffer(text.encode()))
            for name, text in metadata.items()
        ],
        buffers=[
            with_fields(schema.BufferT(), data=np.frombuffer(each, np.uint8) if each else None)
            for each in file.buffers
        ],
        signatureDefs=file.signatures,
    )
    builder = _SharingBuilder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class _SharingBuilder(flatbuffers.Builder):
    def __init__(self) -> None:
        super().__init__()
        self._vectors: dict[Hashable, int] = {}

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        key = x.dtype, x.tobytes()
        if key not in self._vectors:
            if x.dtype == np.uint8:
                self.Prep(_ALIGNMENT, len(x))
            self._vectors[key] = super().CreateNumpyVector(x)
        return self._vectors[key]


class _File:
    def __init__(self) -> None:
        self.buffers = {b"": 0}
        self.codes: dict[tuple[str, int], int] = {}
        self.signatures: list[schema.SignatureDefT] = []
        self._tables: dict[tuple, Any] = {}

    def buffer(self, content: bytes) -> int:
        return self.buffers.setdefault(content, len(self.buffers))

    def graph(self, key: str, program: Program) -> schema.SubGraphT:
        _protect_shared_values(program)
        names = {value: name for name, value in (program.inputs | program.outputs).items()}
        tensors: list[schema.TensorT] = []
        indices: dict[Hashable, int] = {}

        def index_of(value: Value | None) -> int:
            if value is None:
                return -1
            index = indices.setdefault(value.identity(), len(indices))
            if index == len(tensors):
                tensors.append(self._tensor(value, names.get(value)))
            return index

        inputs, outputs = (
            [
                with_fields(schema.TensorMapT(), name=end, tensorIndex=index_of(ends[end]))
                for end in sorted(ends)
            ]
            for ends in (program.inputs, program.outputs)
        )
        signature = with_fields(schema.SignatureDefT(), signatureKey=key, inputs=inputs, outputs=outputs)
        self.signatures.append(with_fields(signature, subgraphIndex=len(self.signatures)))
        operators = [
            with_fields(
                schema.OperatorT(),
                opcodeIndex=self.codes.setdefault((node.op, node.version), len(self.codes)),
                inputs=np.array([*map(index_of, node.inputs)], np.int32),
                outputs=np.array([*map(index_of, node.outputs)], np.int32),
                builtinOptionsType=getattr(schema.BuiltinOptions, type(node.options).__name__[:-1], 0),
                builtinOptions=self._shared(node.options),
            )
            for node in program.nodes()
        ]
        return with_fields(
            schema.SubGraphT(),
            name=key,
            tensors=tensors,
            operators=operators,
            inputs=[end.tensorIndex for end in inputs],
            outputs=[end.tensorIndex for end in outputs],
        )

    def _tensor(self, value: Value, name: str | None) -> schema.TensorT:
        tensor = with_fields(
            schema.TensorT(),
            name=name,
            shape=np.array(value.shape, np.int32),
            hasRank=True,
            type=TYPE_CODES[value.dtype],
            buffer=0 if value.data is None else self.buffer(value.data.tobytes()),
            quantization=self._shared(value.quantization),
        )
        return self._shared(tensor)

    def _shared(self, table: Any) -> Any:
        """The first table with these contents, which is packed only once."""
        if table is None:
            return None
        fields = vars(table).values()
        key = type(table), *(each.tobytes() if isinstance(each, np.ndarray) else each for each in fields)
        if key not in self._tables:
            self._tables[key] = own = with_fields(type(table)(), **vars(table))
            own.Pack = cache(own.Pack)
        return self._tables[key]


def _protect_shared_values(program: Program) -> None:
    """Copies a reshaped value for an op that could otherwise overwrite it while others still need it.

    Without XNNPACK, LiteRT lets a chain of in-place ops and reshapes share one buffer, and counts the readers
    of only its first and last tensors.
    """
    nodes = program.nodes()
    readers = Counter(value for node in nodes for value in node.inputs)

    def is_needed_later(value: Value | None) -> bool:
        if value is None or value.node is None:
            return False
        if readers[value] > 1:
            return value.node.op in ("RESHAPE", *_IN_PLACE)
        return value.node.op == "RESHAPE" and is_needed_later(value.node.inputs[0])

    for node in (node for node in nodes if node.op in _IN_PLACE):
        node.inputs = inputs = list(node.inputs)
        for index, value in enumerate(inputs):
            fits = value and 1 < math.prod(value.shape) == math.prod(node.outputs[0].shape)
            if value and fits and readers[value] == 1 and is_needed_later(value):
                rank = len(value.shape)
                bounds = [constant(row, INDEX) for row in ([0] * rank, value.shape, [1] * rank)]
                inputs[index] = copy = Value(value.shape, value.dtype, quantization=value.quantization)
                Node("STRIDED_SLICE", [value, *bounds], [copy], schema.StridedSliceOptionsT())


def _operator_code(op: str, version: int) -> schema.OperatorCodeT:
    code = getattr(schema.BuiltinOperator, op)
    older_field = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    return with_fields(
        schema.OperatorCodeT(), builtinCode=code, deprecatedBuiltinCode=older_field, version=version
    )
