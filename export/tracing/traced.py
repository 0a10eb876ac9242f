"""Arrays that record what numpy is asked to do with them, through its own protocols for array types.

TensorFlow's converter was measured beside this; `python -m benchmarks.tracers` repeats that.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import dropwhile
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.lib.mixins import NDArrayOperatorsMixin

from export.tracing.nodes import BOOL, FLOAT, INDEX, Node, Value, constant, record, split, with_fields

Operand = Any
"""A `Traced`, or a constant in any form that numpy takes."""
_MOST_SPLIT = 6  # rows. Where one of so few is read, the others mostly are too


class Traced(NDArrayOperatorsMixin):
    """Floats or a mask. Its `value` may have another shape of the same size, until an op needs this one."""

    def __init__(self, value: Value, shape: Sequence[int] | None = None) -> None:
        self.value, self.shape = value, value.shape if shape is None else tuple(shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Operand, **options: Any) -> "Traced":
        if (ufunc, method) == (np.maximum, "accumulate"):
            return _running_maximum(operands[0])
        assert method == "__call__" and not options, f"{ufunc.__name__}.{method}({options}) cannot be traced"
        return _UFUNCS[ufunc](*operands)

    def __array_function__(self, function: Callable, _types: Any, operands: Any, options: Any) -> "Traced":
        return _FUNCTIONS[function](*operands, **options)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        raise TypeError("a traced value cannot steer Python: use `np.where` or `may`")

    def __getitem__(self, key: Any) -> "Traced":
        """Whole numbers, slices, None and `...`. For anything else there are `take` and `pick`."""
        shape = np.broadcast_to(0, self.shape)[key].shape
        if isinstance(key, int) and 1 < len(self) <= _MOST_SPLIT and self.value.dtype == FLOAT:
            return Traced(self._row(key % len(self)), shape)
        parts = [part for part in (key if isinstance(key, tuple) else (key,)) if part is not None]
        at = parts.index(...) if ... in parts else len(parts)
        parts[at : at + 1] = [slice(None)] * (len(self.shape) - len(parts) + (... in parts))
        whole, spans = self, []
        for axis, (part, length) in enumerate(zip(parts, self.shape, strict=True)):
            span = range(length)[part] if isinstance(part, slice) else range(part % length, part % length + 1)
            if span.step < 0:
                whole, span = whole.take(span, axis), range(len(span))
            spans.append(span)
        if (kept := tuple(map(len, spans))) != whole.shape:
            bounds = [
                constant(row, INDEX) for row in np.transpose([(s.start, s.stop, s.step) for s in spans])
            ]
            options = schema.StridedSliceOptionsT()
            whole = Traced(
                record(
                    "STRIDED_SLICE",
                    [as_value(whole, whole.value.dtype), *bounds],
                    kept,
                    whole.value.dtype,
                    options,
                )
            )
        return whole.reshape(shape)

    @property
    def T(self) -> "Traced":
        return _swapaxes(self, -1, -2)

    def reshape(self, *shape: Any) -> "Traced":
        return Traced(self.value, np.broadcast_to(0, self.shape).reshape(*shape).shape)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> "Traced":
        return self._reduce("SUM", axis, keepdims)

    def max(self, axis: int | None = None, keepdims: bool = False) -> "Traced":
        return self._reduce("REDUCE_MAX", axis, keepdims)

    def min(self, axis: int | None = None, keepdims: bool = False) -> "Traced":
        return self._reduce("REDUCE_MIN", axis, keepdims)

    def mean(self, axis: int | None = None, keepdims: bool = False) -> "Traced":
        return self._reduce("MEAN", axis, keepdims)

    def any(self, axis: int | None = None) -> "Traced":
        return self.max(axis) > 0

    def argmax(self, axis: int) -> "Traced":
        options = with_fields(schema.ArgMaxOptionsT(), outputType=schema.TensorType.INT32)
        rows = self if len(self.shape) > 1 else self[None]
        inputs = [as_value(rows), constant(_last(axis, rows), INDEX)]
        return Traced(record("ARG_MAX", inputs, rows.shape[:-1], INDEX, options), self.shape[:-1]) * 1.0

    def cumsum(self, axis: int) -> "Traced":
        inputs = [as_value(self), constant(_last(axis, self), INDEX)]
        inputs[1].shape = ()
        return Traced(record("CUMSUM", inputs, self.shape, FLOAT, schema.CumsumOptionsT()))

    def take(self, indices: Any, axis: int = 0, mode: str = "raise") -> "Traced":
        """At constant indices."""
        indices = np.arange(self.shape[axis]).take(indices, mode=mode)  # type: ignore[call-overload]
        taken = _gather(self, constant(indices, INDEX), indices.shape, axis)
        return taken > 0 if self.value.dtype == BOOL else taken

    def pick_from(self: Any, values: Operand, axis: int) -> "Traced":
        """For `pick`."""
        within = np.clip(self, 0, _shape(values)[axis] - 1)
        return _gather(values, as_value(within, INDEX), self.shape, axis)

    def _row(self, index: int) -> Value:
        whole = as_value(self)
        if ("row", index) not in whole.results:
            split(whole, rows := [Value((1, *self.shape[1:])) for _ in range(len(self))])
            whole.results |= {("row", at): row for at, row in enumerate(rows)}
        return whole.results["row", index]

    def _reduce(self, op: str, axis: int | None, keepdims: bool) -> "Traced":
        if axis is None:
            return self.reshape(-1)._reduce(op, 0, False)
        axis %= len(self.shape)
        shape = self.shape[:axis] + (1,) * keepdims + self.shape[axis + 1 :]
        options = with_fields(schema.ReducerOptionsT(), keepDims=keepdims or not shape)
        return Traced(record(op, [as_value(self), constant(axis, INDEX)], shape, FLOAT, options), shape)


def as_value(operand: Operand, dtype: np.dtype = FLOAT, *, broadcasts: bool = False) -> Value:
    """A tensor of that type. A number has the shape (1,). If it `broadcasts`, leading ones may differ."""
    if not isinstance(operand, Traced):
        return constant(operand, dtype)
    value, shape = operand.value, operand.shape or (1,)
    if value.dtype != dtype:
        value = record("CAST", [value], value.shape, dtype)
    if value.shape == shape or (broadcasts and _without_ones(value.shape) == _without_ones(shape)):
        return value
    return record("RESHAPE", [value, constant(shape, INDEX)], shape, dtype)


def _without_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(dropwhile(lambda length: length == 1, shape))


def _shape(operand: Operand) -> tuple[int, ...]:
    return operand.shape if isinstance(operand, Traced) else np.shape(operand)


def _is_mask(operand: Operand) -> bool:
    return (operand.value if isinstance(operand, Traced) else np.asarray(operand)).dtype == BOOL


def _last(axis: int, values: Traced) -> int:
    assert axis == -1, "only the last axis can be traced"
    return len(values.shape) - 1


def _elementwise(op: str, *operands: Operand, takes: Any = FLOAT, gives: np.dtype = FLOAT) -> Traced:
    """`takes` is one type, or one for each operand."""
    types = takes if isinstance(takes, tuple) else (takes,) * len(operands)
    inputs = [
        as_value(operand, dtype, broadcasts=True) for operand, dtype in zip(operands, types, strict=True)
    ]
    result = record(op, inputs, np.broadcast_shapes(*(each.shape for each in inputs)), gives)
    return Traced(result, np.broadcast_shapes(*map(_shape, operands)))


def _multiply(first: Operand, second: Operand) -> Traced:
    if isinstance(second, float) and second == 1:
        return Traced(as_value(Traced(first.value)), first.shape)
    return _elementwise("MUL", first, second)


def _compare(op: str, first: Operand, second: Operand) -> Traced:
    return _elementwise(op, first, second, gives=BOOL)


def _logic(op: str, *operands: Operand) -> Traced:
    assert all(map(_is_mask, operands)), f"{op} needs masks"
    return _elementwise(op, *operands, takes=BOOL, gives=BOOL)


def _where(condition: Operand, chosen: Operand, otherwise: Operand) -> Traced:
    return _elementwise("SELECT_V2", condition, chosen, otherwise, takes=(BOOL, FLOAT, FLOAT))


def _gather(values: Operand, indices: Value, shape: tuple[int, ...], axis: int) -> Traced:
    before = _shape(values)
    axis %= len(before)
    held = before[:axis] + indices.shape + before[axis + 1 :]
    options = with_fields(schema.GatherOptionsT(), axis=axis)
    gathered = Traced(record("GATHER", [as_value(values), indices], held, FLOAT, options))
    return gathered.reshape(before[:axis] + shape + before[axis + 1 :])


def _sort(values: Traced) -> Traced:
    outputs = [Value(values.shape), Value(values.shape, INDEX)]
    count = constant(values.shape[-1], INDEX)
    count.shape = ()
    Node("TOPK_V2", [as_value(-values), count], outputs)
    return -Traced(outputs[0])


def _running_maximum(values: Any) -> Traced:
    """Along the last axis, by doubling the reach."""
    length = values.shape[-1]
    for reach in 2 ** np.arange(math.ceil(math.log2(length))):
        values = np.maximum(values, np.concatenate([values[..., :reach], values[..., :-reach]], -1))
    return values


def _swapaxes(values: Traced, first: int, second: int) -> Traced:
    order = list(range(len(values.shape)))
    order[first], order[second] = order[second], order[first]
    shape = [values.shape[axis] for axis in order]
    return Traced(
        record(
            "TRANSPOSE",
            [as_value(values, values.value.dtype), constant(order, INDEX)],
            shape,
            values.value.dtype,
        )
    )


def _concatenate(parts: Sequence[Operand], axis: int = 0) -> Traced:
    dtype, shape = BOOL if all(map(_is_mask, parts)) else FLOAT, list(_shape(parts[0]))
    axis %= len(shape)
    shape[axis] = sum(_shape(part)[axis] for part in parts)
    if len(parts) == 1:
        return parts[0]
    options = with_fields(schema.ConcatenationOptionsT(), axis=axis)
    return Traced(record("CONCATENATION", [as_value(part, dtype) for part in parts], shape, dtype, options))


def _stack(parts: Sequence[Operand], axis: int = 0) -> Traced:
    """Along a new first axis, or with -1 a new last one. Joining first saves reshaping each."""
    stacked = _concatenate([part.reshape(_shape(part) or 1) for part in map(_array, parts)])
    stacked = stacked.reshape(len(parts), *_shape(parts[0]))
    return stacked.T if axis and _shape(parts[0]) else stacked


def _array(operand: Operand) -> Operand:
    return operand if isinstance(operand, Traced) else np.asarray(operand)


def _matmul(left: Operand, right: Operand) -> Traced:
    left, right = _array(left), _array(right)
    if len(right.shape) == 1:
        return (left * right).sum(-1)
    if len(left.shape) == 1:
        return _matmul(left[None], right)[..., 0, :]
    shape = (*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), left.shape[-2], right.shape[-1])
    if len(right.shape) == 2 < len(left.shape):
        return _matmul(left.reshape(-1, left.shape[-1]), right).reshape(shape)
    inputs = [as_value(left), as_value(right)]
    return Traced(record("BATCH_MATMUL", inputs, shape, FLOAT, schema.BatchMatMulOptionsT()))


_PLAIN = {np.add: "ADD", np.subtract: "SUB", np.divide: "DIV", np.absolute: "ABS", np.rint: "ROUND"}
_PLAIN |= {f: f.__name__.upper() for f in (np.minimum, np.maximum, np.sqrt, np.exp, np.log, np.tanh)}
_PLAIN |= {f: f.__name__.upper() for f in (np.cos, np.sin, np.floor)}
_UFUNCS: dict[np.ufunc, Callable[..., Traced]] = {
    **{ufunc: partial(_elementwise, op) for ufunc, op in _PLAIN.items()},
    np.multiply: _multiply,
    np.negative: lambda values: values * -1,
    np.log10: lambda values: np.log(values) * (1 / math.log(10)),
    np.less: partial(_compare, "LESS"),
    np.less_equal: partial(_compare, "LESS_EQUAL"),
    np.greater: lambda first, second: _compare("LESS", second, first),
    np.greater_equal: lambda first, second: _compare("LESS_EQUAL", second, first),
    np.bitwise_and: partial(_logic, "LOGICAL_AND"),
    np.bitwise_or: partial(_logic, "LOGICAL_OR"),
    np.invert: partial(_logic, "LOGICAL_NOT"),
    np.matmul: _matmul,
}
_FUNCTIONS: dict[Callable, Callable[..., Traced]] = {
    np.where: _where,
    np.clip: lambda values, lowest, highest: np.minimum(np.maximum(values, lowest), highest),
    np.sort: _sort,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.swapaxes: _swapaxes,
    np.reshape: Traced.reshape,
    np.repeat: lambda values, count, axis: values.take(np.arange(values.shape[axis]).repeat(count), axis),
}
