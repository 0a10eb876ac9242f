import numpy as np
import pytest

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from export.mobile.tracing import idioms
from export.mobile.tracing import values as xp
from export.mobile.tracing.program import Program
from export.mobile.tracing.to_onnx import to_onnx
from export.mobile.tracing.to_tflite import to_tflite

from export.gates import ExportError
from export.mobile.players import litert_player, onnx_player, play

X = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
SYSTEM = np.hstack([X @ X.T + np.eye(4), X[:, :2]])

CASES = {
    "arithmetic": (lambda x: (2 - x) / (1 + abs(x[0])) * X, (2 - X) / (1 + abs(X[0])) * X),
    "slices": (lambda x: x[1:, None, -5::2][..., -1], X[1:, None, -5::2][..., -1]),
    "products": (lambda x: X[:, 0] @ x @ x.T, X[:, 0] @ X @ X.T),
    "masks": (lambda x: xp.where(x[0] > 0, x < 1, ~(x >= -1)), np.where(X[0] > 0, X < 1, X < -1)),
    "sort": (xp.sort, np.sort(X)),
    "first of equals": (lambda x: (x > 0).argmax(), (X > 0).argmax(axis=1)),
    "sums from the end": (lambda x: x.cumsum(exclusive=True, reverse=True), X.sum(1)[:, None] - X.cumsum(1)),
    "halves to even": (lambda x: xp.rint(0 * x[0] + np.arange(6) + 0.5), [0, 2, 2, 4, 4, 6]),
    "wild indices": (lambda x: xp.take(x, x[0, 0] * 0 + [-3, 2, 1e30, np.nan]), X[[0, 2, 3, 0]]),
    "queue": (lambda x: idioms.pushed(x[0], x[1], x[2] > 0), [*X[0], *X[1][X[2] > 0]][-6:]),
    "median": (lambda x: idioms.median(x, 4), np.median(np.sort(X)[:, :4], axis=1)),
    "solve": (lambda x: idioms.solved(0 * x + SYSTEM), np.linalg.solve(SYSTEM[:, :4], SYSTEM[:, 4:])),
}


@pytest.fixture(params=["LiteRT", "ONNX Runtime"])
def load(request):
    if request.param == "LiteRT":
        return lambda program: litert_player(to_tflite(program.finish(), {}))
    return lambda program: onnx_player(to_onnx(program.finish(), "test", {}))


@pytest.mark.parametrize(("function", "expected"), CASES.values(), ids=CASES)
def test_ops_do_as_numpy_does(load, function, expected):
    program = Program()
    program.output("y", function(program.input("x", X.shape, "")), "")
    np.testing.assert_allclose(play([load(program)], [{"x": X}])["y"][0], expected, atol=1e-5)


def test_memory_starts_from_a_state_of_zeros_and_can_be_reset(load):
    program = Program()
    memory = program.memory(total=[10.0, 20.0], is_odd=False)
    memory.reset(program.time_s.equals(3))
    memory.total += program.input("x", (2,), "")
    memory.is_odd = ~memory.is_odd
    program.output("y", memory.total * xp.where(memory.is_odd, 1, -1), "")
    found = play([load(program)], [{"x": np.ones(2, np.float32)}] * 4)["y"]
    assert found.tolist() == [[11, 21], [-12, -22], [11, 21], [-12, -22]]


def test_a_traced_value_cannot_steer_python():
    with pytest.raises(TypeError, match="where"):
        bool(Program().time_s > 0)


def test_an_op_without_an_onnx_form_is_named():
    program = Program()
    program.output("y", xp.Node("GELU", [program.time_s], [xp.Value(())]).outputs[0], "")
    with pytest.raises(ExportError, match="GELU"):
        to_onnx(program.finish(), "test", {})
