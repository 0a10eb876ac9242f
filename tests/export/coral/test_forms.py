import numpy as np
import pytest

from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.edge_tpu_probe import difference_steps
from edge_ppg.runtime.int8_model import Int8Model
from export.coral.forms import in_edge_tpu_forms
from export.coral.placement import ON_TPU, obstacle, place
from export.gates import check_model
from export.graph import read_ops, read_signature

SHIPPED = Bundle.load().flatbuffers


def first(model, name):
    return next(op for op in read_ops(SHIPPED[model]) if op.name == name)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_rewritten_model_maps_whole_and_computes_the_same(name):
    original, random = Int8Model(SHIPPED[name]), np.random.default_rng(1)
    inputs = read_signature(SHIPPED[name]).inputs
    examples = [
        {end: random.normal(0, 16 * tensor.scales[0], tensor.shape) for end, tensor in inputs.items()}
        for _ in range(30)
    ]
    rewritten = in_edge_tpu_forms(SHIPPED[name], examples)
    check_model(name, rewritten)
    assert {row.status for row in place(rewritten)} == {ON_TPU}
    assert read_signature(rewritten) == read_signature(SHIPPED[name])
    assert difference_steps(original, Int8Model(rewritten)) < 3


def test_everything_after_an_unlisted_op_is_on_the_cpu():
    is_refused = [obstacle(op) is not None for op in read_ops(SHIPPED["encoder"])]
    placed = place(SHIPPED["encoder"])
    assert sum(row.ops for row in placed) == len(is_refused)
    assert sum(row.ops for row in placed if row.status == ON_TPU) == is_refused.index(True) > 0
    assert ("BATCH_MATMUL", 6, "Not on the list") in placed


def test_a_listed_op_in_another_form_is_refused():
    assert obstacle(first("spo2_predictor", "FULLY_CONNECTED")) == "More than one row"
    assert obstacle(first("encoder", "SOFTMAX")) == "More than one row"

    convolution = first("heart_rate", "CONV_2D")
    for change, reason in [
        ({"shape": (2, 1, 96, 48)}, "More than three dimensions"),
        ({"is_dynamic": True}, "A shape is not fixed"),
        ({"type": "float32"}, "Not int8"),
    ]:
        assert obstacle(convolution._replace(outputs=[convolution.outputs[0]._replace(**change)])) == reason
    convolution.options.dilationWFactor = 2
    assert obstacle(convolution) == "Unequal dilation"
