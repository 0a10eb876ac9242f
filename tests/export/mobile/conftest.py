import json
import shutil

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import QuantizationParametersT, StridedSliceOptionsT

from benchmarks.phones import npm_install
from edge_ppg.pipeline.encoder_input import EMBEDDING_WIDTH
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_VERSION
from edge_ppg.runtime.bundle import HEAD_KEY, Bundle
from export.mobile.target import Sensor, export
from export.tracing.nodes import INDEX, Node, Value, constant, with_fields
from export.tracing.program import Program
from export.tracing.to_tflite import to_tflite


def with_a_head(bundle):
    """A biomarker whose logit is the embedding's first number."""

    def steps(*shape):
        encoding = {"scale": np.float32([0.05]), "zeroPoint": np.int64([0])}
        return Value(shape, np.dtype("int8"), quantization=with_fields(QuantizationParametersT(), **encoding))

    embedding, logit = steps(1, EMBEDDING_WIDTH), steps(1, 1)
    bounds = [constant([end, end], INDEX) for end in (0, 1, 1)]
    Node("STRIDED_SLICE", [embedding, *bounds], [logit], StridedSliceOptionsT(), 2)
    flatbuffer = to_tflite(Program({"embedding": embedding}, {"logit": logit}), {})
    tie = {"name": "iron", "encoder": "encoder", "segment_version": SEGMENT_VERSION}
    return bundle.with_networks({"biomarker_0": flatbuffer}, {"biomarker_0": {HEAD_KEY: tie}})


@pytest.fixture(scope="session")
def bundle():
    return with_a_head(Bundle.load())


@pytest.fixture(scope="session")
def band(bundle, tmp_path_factory):
    """An export with every output, at a rate whose seconds differ in length."""
    folder = tmp_path_factory.mktemp("mobile") / "my app"
    sensor = Sensor(37.5, ("acc_x", "acc_y", "acc_z", "red", "ir", "green"), "maxim")
    export(bundle, sensor, folder)
    return folder


@pytest.fixture(scope="session")
def golden(band):
    saved = json.loads((band / "golden.json").read_text())
    return saved | {"samples": np.array(saved["samples"], float)}


@pytest.fixture(scope="session")
def camera(tmp_path_factory):
    """The default export, after `npm install`."""
    if not shutil.which("npm"):
        pytest.skip("needs Node and npm")
    folder = tmp_path_factory.mktemp("camera")
    export(Bundle.load(), Sensor(), folder)
    npm_install(folder)
    return folder
