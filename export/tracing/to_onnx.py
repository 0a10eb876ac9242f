"""Writes a program as an ONNX file. An int8 op becomes its float form between quantization pairs.

ONNX Runtime fuses those into integer kernels. The steps are shifted to uint8, because its kernels for signed
weights can saturate on x86 processors without VNNI.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

from export.gates import ExportError
from export.tracing.nodes import Node, Value
from export.tracing.program import Program

_OPSET, _IR_VERSION = 17, 8  # not the newest, which an app's runtime may not know
_TO_CHANNELS_FIRST, _TO_CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)
_SAME_INPUTS = {
    **{op: op.title() for op in ("ADD", "SUB", "MUL", "DIV", "ABS", "SQRT", "EXP", "LOG", "COS", "SIN")},
    **{op: op.title() for op in ("TANH", "FLOOR", "ROUND", "LESS", "EQUAL", "RELU", "SOFTMAX")},
    "MINIMUM": "Min",
    "MAXIMUM": "Max",
    "LESS_EQUAL": "LessOrEqual",
    "LOGICAL_AND": "And",
    "LOGICAL_OR": "Or",
    "LOGICAL_NOT": "Not",
    "LOGISTIC": "Sigmoid",
    "SELECT_V2": "Where",
    "QUANTIZE": "Identity",
    "DEQUANTIZE": "Identity",
}
_REDUCTIONS = {"REDUCE_MAX": "ReduceMax", "REDUCE_MIN": "ReduceMin", "MEAN": "ReduceMean"}


def to_onnx(program: Program, name: str, metadata: Mapping[str, str]) -> bytes:
    """With the same names and shapes at its ends as the TFLite file."""
    writer = _Writer(program.inputs)
    for node in program.nodes():
        writer.translate(node)
    for end, value in program.outputs.items():
        writer.nodes.append(helper.make_node("Identity", [writer.read(value)], [end]))
    inputs, outputs = (
        [helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, ends[end].shape) for end in sorted(ends)]
        for ends in (program.inputs, program.outputs)
    )
    model = helper.make_model(
        helper.make_graph(writer.nodes, name, inputs, outputs, writer.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="edge-ppg",
    )
    helper.set_model_props(model, dict(metadata))
    return model.SerializeToString()


class _Writer:
    def __init__(self, inputs: Mapping[str, Value]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names: dict[Hashable, str] = {value: name for name, value in inputs.items()}

    def translate(self, node: Node) -> None:
        if node.op == "SPLIT_V":
            lengths = self._whole([part.shape[0] for part in node.outputs])
            first = self._add("Split", self.read(node.inputs[0]), lengths, outputs=len(node.outputs))
            self._names |= {part: first + "_" * index for index, part in enumerate(node.outputs)}
            return
        result, output = self._in_float(node), node.outputs[0]
        activation = getattr(node.options, "fusedActivationFunction", schema.ActivationFunctionType.NONE)
        if activation == schema.ActivationFunctionType.RELU:
            result = self._add("Relu", result)
        elif activation == schema.ActivationFunctionType.RELU6:
            result = self._add("Clip", result, *(self._constant(np.array(end, np.float32)) for end in (0, 6)))
        elif activation != schema.ActivationFunctionType.NONE:
            raise ExportError(f"a {node.op} op has an activation that cannot be written as ONNX")
        if output.quantization is not None:
            result = self._add("QuantizeLinear", result, *self._encoding(output))
        if node.op in ("CONV_2D", "MAX_POOL_2D"):
            result = self._add("Transpose", result, perm=_TO_CHANNELS_LAST)
        self._names[output] = result

    def read(self, value: Value | None, order: tuple[int, ...] | None = None) -> str:
        """The name of a value, transposed to `order` and then dequantized."""
        if value is None:
            return ""
        if value.data is not None:
            data = value.data.reshape(value.shape)
            name = self._constant(_unsigned(data if order is None else data.transpose(order)))
        else:
            name = (
                self._names[value]
                if order is None
                else self._add("Transpose", self._names[value], perm=order)
            )
        if value.quantization is None:
            return name
        axis = value.quantization.quantizedDimension
        axis = axis if order is None else order.index(axis)
        return self._add("DequantizeLinear", name, *self._encoding(value), axis=axis)

    def _in_float(self, node: Node) -> str:
        op, options, output = node.op, node.options, node.outputs[0]
        read, add = self.read, self._add
        inputs: Any = node.inputs
        first = inputs[0]
        if op in _SAME_INPUTS:
            return add(_SAME_INPUTS[op], *map(read, inputs))
        if op in _REDUCTIONS:
            axes = inputs[1].data.ravel().tolist()
            return add(_REDUCTIONS[op], read(first), axes=axes, keepdims=int(options.keepDims))
        translations: dict[str, Callable[[], str]] = {
            "SUM": lambda: add(
                "ReduceSum", read(first), self._whole(inputs[1].data), keepdims=int(options.keepDims)
            ),
            "RSQRT": lambda: add("Reciprocal", add("Sqrt", read(first))),
            "CAST": lambda: add("Cast", read(first), to=helper.np_dtype_to_tensor_dtype(output.dtype)),
            "RESHAPE": lambda: add("Reshape", read(first), self._whole(output.shape)),
            "TRANSPOSE": lambda: add("Transpose", read(first), perm=inputs[1].data.tolist()),
            "CONCATENATION": lambda: add("Concat", *map(read, inputs), axis=options.axis),
            "PAD": lambda: add("Pad", read(first), self._whole(inputs[1].data.reshape(-1, 2).T.ravel())),
            "GATHER": lambda: add("Gather", *map(read, inputs), axis=options.axis),
            "ARG_MAX": lambda: add("ArgMax", read(first), axis=-1, keepdims=0),
            "TOPK_V2": lambda: add("TopK", read(first), self._whole(first.shape[-1:]), outputs=2),
            "CUMSUM": lambda: add(
                "CumSum", *map(read, inputs), exclusive=int(options.exclusive), reverse=int(options.reverse)
            ),
            "STRIDED_SLICE": lambda: self._slice(node),
            "BATCH_MATMUL": lambda: add(
                "MatMul", self._matrices(first, options.adjX), self._matrices(inputs[1], options.adjY)
            ),
            "FULLY_CONNECTED": lambda: self._dense(node),
            "CONV_2D": lambda: add(
                "Conv",
                *(read(each, _TO_CHANNELS_FIRST) for each in inputs[:2]),
                *map(read, inputs[2:]),
                dilations=[options.dilationHFactor, options.dilationWFactor],
                **_window(options, inputs[1].shape[1:3]),
            ),
            "MAX_POOL_2D": lambda: add(
                "MaxPool",
                read(first, _TO_CHANNELS_FIRST),
                **_window(options, (options.filterHeight, options.filterWidth)),
            ),
        }
        if op not in translations:
            raise ExportError(f"a {op} op cannot be written as ONNX")
        return translations[op]()

    def _slice(self, node: Node) -> str:
        values, *bounds = node.inputs
        starts, ends, steps = (np.array(bound.data, np.int64) for bound in bounds if bound is not None)
        options, bits = node.options, 1 << np.arange(len(starts))
        if options.ellipsisMask or options.newAxisMask or options.shrinkAxisMask or (steps < 0).any():
            raise ExportError("a STRIDED_SLICE op that changes rank or direction cannot be written as ONNX")
        starts[options.beginMask & bits > 0], ends[options.endMask & bits > 0] = 0, np.iinfo(np.int32).max
        return self._add(
            "Slice", self.read(values), *map(self._whole, (starts, ends, range(len(starts)), steps))
        )

    def _matrices(self, values: Value, is_transposed: bool) -> str:
        *batch, rows, columns = range(len(values.shape))
        return self.read(values, (*batch, columns, rows) if is_transposed else None)

    def _dense(self, node: Node) -> str:
        values, weights, *bias = node.inputs
        assert weights is not None
        rows = self._add("Reshape", self.read(values), self._whole([-1, weights.shape[1]]))
        product = self._add("Gemm", rows, *map(self.read, [weights, *bias]), transB=1)
        return self._add("Reshape", product, self._whole(node.outputs[0].shape))

    def _encoding(self, value: Value) -> tuple[str, str]:
        assert value.quantization is not None
        scales, zero_points = value.quantization.scale, value.quantization.zeroPoint.astype(value.dtype)
        return self._constant(scales.squeeze()), self._constant(_unsigned(zero_points).squeeze())

    def _whole(self, numbers: Any) -> str:
        return self._constant(np.array(numbers, np.int64).ravel())

    def _constant(self, data: np.ndarray) -> str:
        key = data.dtype, data.shape, data.tobytes()
        if key not in self._names:
            self._names[key] = f"c{len(self.constants)}"
            self.constants.append(numpy_helper.from_array(data, self._names[key]))
        return self._names[key]

    def _add(self, op: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        names = [f"t{len(self.nodes)}{'_' * index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names[0]


def _unsigned(data: np.ndarray) -> np.ndarray:
    return np.asarray(data.astype(int) + 128, np.uint8) if data.dtype == np.int8 else data


def _window(options: Any, kernel_shape: tuple[int, ...]) -> dict[str, Any]:
    padding = "SAME_UPPER" if options.padding == schema.Padding.SAME else "VALID"
    return {"kernel_shape": kernel_shape, "strides": [options.strideH, options.strideW], "auto_pad": padding}
