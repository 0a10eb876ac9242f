"""Writes a program as a TFLite file."""

from collections.abc import Mapping
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from export.tracing.nodes import Value, with_fields
from export.tracing.program import TYPE_CODES, Program

SIGNATURE = "serving_default"

_SCHEMA_VERSION = 3
_ALIGNMENT = 16  # that the schema asks of a buffer


class _AlignedBuffer(schema.BufferT):
    """The generated class packs its bytes at any multiple of four."""

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(_ALIGNMENT, len(self.data))
        return super().Pack(builder)


def to_tflite(program: Program, metadata: Mapping[str, str]) -> bytes:
    """With one signature. The ends have their names as tensors too, and come in alphabetical order."""
    names = {value: name for name, value in (program.inputs | program.outputs).items()}
    tensors: list[schema.TensorT] = []
    buffers = [schema.BufferT()]
    indices: dict[Any, int] = {}
    codes: dict[tuple[str, int], int] = {}

    def add_buffer(content: bytes) -> int:
        buffers.append(with_fields(_AlignedBuffer(), data=np.frombuffer(content, np.uint8)))
        return len(buffers) - 1

    def index_of(value: Value | None) -> int:
        if value is None:
            return -1
        key = value.identity()
        if key not in indices:
            indices[key] = len(tensors)
            tensor = with_fields(
                schema.TensorT(),
                name=names.get(value),
                shape=list(value.shape),
                hasRank=True,
                type=TYPE_CODES[value.dtype],
                buffer=0 if value.data is None or not value.data.size else add_buffer(value.data.tobytes()),
                quantization=value.quantization,
            )
            tensors.append(tensor)
        return indices[key]

    inputs, outputs = (
        [
            with_fields(schema.TensorMapT(), name=name, tensorIndex=index_of(ends[name]))
            for name in sorted(ends)
        ]
        for ends in (program.inputs, program.outputs)
    )
    operators = [
        with_fields(
            schema.OperatorT(),
            opcodeIndex=codes.setdefault((node.op, node.version), len(codes)),
            inputs=list(map(index_of, node.inputs)),
            outputs=list(map(index_of, node.outputs)),
            builtinOptionsType=getattr(schema.BuiltinOptions, type(node.options).__name__[:-1], 0),
            builtinOptions=node.options,
        )
        for node in program.nodes()
    ]
    graph = with_fields(
        schema.SubGraphT(),
        name="main",
        tensors=tensors,
        operators=operators,
        inputs=[end.tensorIndex for end in inputs],
        outputs=[end.tensorIndex for end in outputs],
    )
    model = with_fields(
        schema.ModelT(),
        version=_SCHEMA_VERSION,
        operatorCodes=[_operator_code(*code) for code in codes],
        subgraphs=[graph],
        buffers=buffers,
        metadata=[
            with_fields(schema.MetadataT(), name=name, buffer=add_buffer(text.encode()))
            for name, text in metadata.items()
        ],
        signatureDefs=[
            with_fields(schema.SignatureDefT(), signatureKey=SIGNATURE, inputs=inputs, outputs=outputs)
        ],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _operator_code(op: str, version: int) -> schema.OperatorCodeT:
    code = getattr(schema.BuiltinOperator, op)
    older_field = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    return with_fields(
        schema.OperatorCodeT(), builtinCode=code, deprecatedBuiltinCode=older_field, version=version
    )
