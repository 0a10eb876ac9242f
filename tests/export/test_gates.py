import subprocess
import sys

import numpy as np
import pytest

from edge_ppg.runtime.bundle import Bundle
from export.coral.editor import GraphEditor
from export.gates import ExportError, Tolerance, check_model, require_int8
from export.graph import read_signature
from tests.export.coral.stand_ins import compiled

SHIPPED = Bundle.load().flatbuffers


def converted(function, *, flex=False, int8=False):
    tf = pytest.importorskip("tensorflow")
    root = tf.Module()
    concrete = tf.function(lambda x: function(tf, x)).get_concrete_function(tf.TensorSpec((1, 4)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], root)
    if flex:
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    if int8:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: iter([[np.float32([[-1, 0, 1, 2]])]])
    return converter.convert()


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_models_pass(name):
    check_model(name, SHIPPED[name])


def test_a_flex_op_is_named():
    with pytest.raises(ExportError, match=r"the mine model .* FlexErf \(a Flex op"):
        check_model("mine", converted(lambda tf, x: tf.math.erf(x), flex=True))


def test_a_loop_is_named():
    def doubled(tf, x):
        return tf.while_loop(lambda x: tf.reduce_sum(x) < 9, lambda x: [2 * x], [x])

    with pytest.raises(ExportError, match=r"WHILE \(control flow"):
        check_model("mine", converted(doubled))


def test_float_ends_do_not_excuse_a_float_op_between_them():
    pure = converted(lambda tf, x: tf.tanh(x), int8=True)
    assert require_int8(pure, float_ends=True) == ["DEQUANTIZE", "QUANTIZE", "TANH"]
    with pytest.raises(ExportError, match=r"QUANTIZE \(float32\)"):
        require_int8(pure)
    with pytest.raises(ExportError, match=r"SIN \(float32\)"):
        require_int8(converted(lambda tf, x: tf.tanh(tf.sin(tf.tanh(x))), int8=True), float_ends=True)


def test_state_with_two_scales_is_named():
    editor, written = (
        GraphEditor(SHIPPED["encoder"]),
        read_signature(SHIPPED["encoder"]).outputs["next_memory"],
    )
    next(each for each in editor.tensors if each.name.decode() == written.name).quantization.scale = [0.5]
    with pytest.raises(ExportError, match=r"state 'memory' .* but writes .* scale \[0.5\]"):
        check_model("encoder", editor.flatbuffer())


def test_a_model_without_a_signature_is_refused():
    with pytest.raises(ExportError, match="no signature"):
        check_model("mine", compiled(SHIPPED["breathing"]))


def test_a_model_that_cannot_run_is_refused():
    editor = GraphEditor(SHIPPED["heart_rate"])
    editor.tensors[editor.operators("RESHAPE")[0].inputs[0]].shape = [1, 7, 5]
    with pytest.raises(ExportError, match="does not run"):
        check_model("mine", editor.flatbuffer())


def test_a_tolerance_gives_the_error():
    error = Tolerance(1, "bpm", least_share=0.75).check("mine", [0, -1, 1, 6])
    assert (error["mean"], error["share_within"]) == (2, 0.75)


@pytest.mark.parametrize(
    ("differences", "cause"),
    [
        ([0, 0, 2], "in 66.7% of cases"),
        ([1, -1], "1 bpm from the float one"),
        ([0, np.nan], "finite"),
        ([], "finite"),
    ],
)
def test_a_tolerance_names_what_was_missed(differences, cause):
    with pytest.raises(ExportError, match=cause):
        Tolerance(1, "bpm", least_share=0.9, largest_mean=0.8).check("mine", differences)


def test_the_gates_need_no_tensorflow():
    imports = (
        "import sys, export.__main__, export.description; print({'keras', 'tensorflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", imports], text=True) == "set()\n"
