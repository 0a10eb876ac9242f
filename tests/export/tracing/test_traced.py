"""Each case is plain numpy, and the graph that it is traced into must give what numpy does."""

import numpy as np
import pytest

from edge_ppg.pipeline import arrays
from edge_ppg.pipeline.arrays import pick
from edge_ppg.pipeline.wiring import STATE, STATE_PREFIX
from edge_ppg.runtime.interpreter import open_interpreter
from export.gates import ExportError
from export.tracing.nodes import Node, Value
from export.tracing.program import Program, trace
from export.tracing.to_tflite import to_tflite

X = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)

CASES = {
    "arithmetic": lambda x: (2 - x) / (1 + abs(x[0])) * X,
    "functions": lambda x: (
        np.log10(np.exp(-x) + np.sqrt(abs(x))) + np.tanh(x) * np.cos(x) - np.floor(np.sin(x))
    ),
    "slices": lambda x: x[1:, None, -5::2][..., -1],
    "reversed": lambda x: x[::-1, 4::-2],
    "one number": lambda x: x[-1, 2] * x[0, 0],
    "products": lambda x: X[:, 0] @ x @ x.T @ X[:, 1],
    "batched products": lambda x: x.reshape(2, 2, 6) @ np.swapaxes(x.reshape(2, 2, 6), 1, 2) @ X[:2],
    "masks": lambda x: np.where(x[0] > 0, (x < 1) & (x[1] <= 0), ~(x >= -1) | (x > 1)),
    "reductions": lambda x: (
        x.sum(0) + x.max(-1, keepdims=True) - x.min() * x.mean(1)[:, None] + (x > 1).any(0)
    ),
    "joining": lambda x: np.concatenate([np.stack([x[0], X[1]], -1), np.stack([x[0, 0], x.sum()])[None]]),
    "sort": np.sort,
    "first of equals": lambda x: (x > 0).argmax(-1),
    "running sums and maxima": lambda x: x.cumsum(-1) + np.maximum.accumulate(x, -1),
    "halves to even": lambda x: np.rint(0 * x[0] + np.arange(6) + 0.5),
    "constant indices": lambda x: np.repeat(x.take([[-1, 9], [0, 2]], 1, mode="clip"), 2, -1),
    "indices out of bounds": lambda x: pick(x, x[0, 0] * 0 + np.array([-3, 2.9, 1e9])),
    "indices by row": lambda x: arrays.pick_in_rows(x, 4 * x),
    "history": lambda x: arrays.with_previous(x[:, 0], arrays.appended(x, 2 * x[:, :2])),
    "positions": lambda x: np.stack(arrays.set_around(x > 0.5)) + arrays.first_position(x > 1)[:, None],
    "median": arrays.median,
    "solve": lambda x: arrays.solved(x @ x.T + np.eye(4), x[:, :2], 15),
    "an input as it came": lambda x: x,
    "a constant": lambda x: np.ones(3),
}


def in_litert(program):
    runner = open_interpreter(to_tflite(program, {})).get_signature_runner()
    return lambda inputs: runner(**inputs)


def in_onnx_runtime(program):
    pytest.importorskip("onnx")
    onnxruntime = pytest.importorskip("onnxruntime")
    from export.tracing.to_onnx import to_onnx

    session = onnxruntime.InferenceSession(to_onnx(program, "test", {}))
    return lambda inputs: dict(zip(program.outputs, session.run(list(program.outputs), inputs), strict=True))


@pytest.fixture(params=[in_litert, in_onnx_runtime])
def load(request):
    return request.param


def traced(function):
    return trace(lambda _memory, read: {"y": function(read("x", X))})[0]


@pytest.mark.parametrize("function", CASES.values(), ids=CASES)
def test_ops_do_as_numpy_does(load, function):
    found, expected = load(traced(function))({"x": X})["y"], np.atleast_1d(function(X))
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, atol=2e-5)


def test_no_position_is_too_wild_to_pick(load):
    wild = np.array([1e30, np.inf, -np.inf])
    found = load(traced(lambda x: pick(x, x[0, 0] * 0 + wild)))({"x": X})["y"]
    assert np.array_equal(found, X[[3, 3, 0]])


def test_the_helpers_give_what_they_stand_in_for():
    system = X @ X.T + np.eye(4)
    np.testing.assert_allclose(arrays.solved(system, X, 15), np.linalg.solve(system, X), atol=1e-9)
    np.testing.assert_allclose(arrays.median(X), np.median(X, axis=1))


def test_memory_starts_from_zeros_and_is_carried_in_the_state(load):
    def stage(memory, read):
        kept = memory.part("sums", total=2, is_odd=())
        kept.total, kept.is_odd = kept.total + read("x", np.zeros(2)), kept.is_odd < 1
        return {"y": kept.total * (2 * kept.is_odd - 1)}

    run, state, found = load(trace(stage)[0]), np.zeros(3, np.float32), []
    for _ in range(3):
        outputs = run({"x": np.float32([1, 10]), STATE: state})
        state = outputs[STATE_PREFIX + STATE]
        found.append(outputs["y"].tolist())
    assert found == [[1, 10], [-2, -20], [3, 30]]


def test_the_same_op_is_recorded_once():
    assert [node.op for node in traced(lambda x: np.exp(x) + np.exp(x)).nodes()] == ["EXP", "ADD"]


def test_a_traced_value_cannot_steer_python():
    with pytest.raises(TypeError, match="where"):
        traced(lambda x: x if x[0, 0] > 0 else -x)


def test_an_op_without_an_onnx_form_is_named():
    given = Value((1,))
    with pytest.raises(ExportError, match="GELU"):
        in_onnx_runtime(Program({"x": given}, {"y": Node("GELU", [given], [Value((1,))]).outputs[0]}))
