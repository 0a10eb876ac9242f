"""The whole command, with the real converters. `make test-onnx` installs them."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

if not find_spec("onnx2tf"):
    pytest.skip("needs the onnx extra: make test-onnx", allow_module_level=True)

import onnx
from onnx import numpy_helper, parser

from edge_ppg.errors import InputError
from edge_ppg.imported import ImportedModel
from edge_ppg.model_windows import Preprocessing
from edge_ppg.simulation import Scenario, simulate
from export.gates import ExportError
from export.graph import read_ops
from export.onnx_import import bundling, conversion
from export.onnx_import.float_model import FloatModel
from export.onnx_import.settings import Settings

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
# Imported by every Python process of an export, the converter's included.
NETWORK_LOG = """
import sys

def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        open(__file__ + ".log", "a").write(f"{event} {arguments}")
        raise OSError("no network")

sys.addaudithook(note)
"""


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", *map(str, arguments)], capture_output=True, text=True, **options
    )


def graph_file(folder, text, **weight_shapes):
    """A model in ONNX's text syntax, with random weights."""
    model = parser.parse_model('<ir_version: 8, opset_import: ["": 17]> model ' + text)
    rng = np.random.default_rng(0)
    for name, shape in weight_shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(rng.normal(0, 0.3, shape).astype("f"), name))
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


@pytest.fixture
def export(recordings, tmp_path, monkeypatch):
    """Converts in this process, to spare each test the loading of TensorFlow."""
    monkeypatch.setattr(bundling, "_convert_apart", conversion.convert)

    def run(onnx_file, source=recordings, **settings):
        try:
            bundling.export(Settings(onnx_file, source, 125, **settings), tmp_path / "out")
        except Exception:
            assert not (tmp_path / "out").exists()
            raise
        return ImportedModel(tmp_path / "out")

    return run


def assert_like_the_file(model, onnx_file, windows):
    """By ONNX's own evaluator, which has no part in the export."""
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(str(onnx_file))
    rows = [evaluator.run(None, {evaluator.input_names[0]: window[None]}) for window in windows]
    outputs = model.run_windows(windows)
    for name, values in zip(evaluator.output_names, zip(*rows, strict=True), strict=True):
        expected = np.concatenate(values)
        assert outputs[name].shape == expected.shape
        assert np.sqrt(np.mean((outputs[name] - expected) ** 2) / expected.var(axis=0).mean()) < 0.15


def new_windows(length=1250):
    band = simulate(Scenario(60, 64, ("green",), [(0, 55), (60, 125)]), seed=99)
    return Preprocessing(125, length).windows(band.samples[:, 0], 64)[:6, None]


@pytest.fixture(scope="module")
def exported(recordings, tmp_path_factory):
    """The folder in which the command ran on the ResNet, with its weights apart as PyTorch saves them."""
    folder = tmp_path_factory.mktemp("exported")
    model = onnx.load(HERE / "resnet-dynamo.onnx")
    onnx.save(model, folder / "resnet.onnx", save_as_external_data=True, location="resnet.onnx.data")
    (folder / "sitecustomize.py").write_text(NETWORK_LOG)
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    result = python(
        *("export", "resnet.onnx", "--recordings", recordings, "--model-rate", 125, "--out", "papagei-int8"),
        cwd=folder,
        env=os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}", "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (result.returncode, result.stderr) == (0, "")
    return folder, before, result.stdout


def test_it_prints_size_latency_and_error_and_nothing_of_the_converters(exported):
    assert re.match(r"Model .*\nimported +\d+ kB +[\d.]+ ms +mean [\d.]+ ?% of spread", exported[2])


def test_it_leaves_its_input_and_the_network_alone(exported):
    folder, before, _ = exported
    assert {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()} == before


def test_the_resnet_is_int8_and_follows_the_file_on_a_new_person(exported):
    bundle = exported[0] / "papagei-int8"
    ops = read_ops((bundle / "imported.tflite").read_bytes())
    assert {tensor.type for op in ops for tensor in op.outputs} == {"int8"}
    assert_like_the_file(ImportedModel(bundle), HERE / "resnet-dynamo.onnx", new_windows())


def test_it_still_does_its_job_from_raw_samples(exported):
    model = ImportedModel(exported[0] / "papagei-int8")
    for rate_bpm in (60, 90, 120):
        samples = simulate(Scenario(30, 50, ("ir",), rate_bpm)).samples[:, 0].astype(float)
        samples[1100:1200] = np.nan
        told_bpm = 90 + 30 * model.run(samples, 50)["rate"][:, 0]
        np.testing.assert_allclose(told_bpm, [rate_bpm, rate_bpm, np.nan], atol=15)


def test_the_manifest_says_what_the_model_expects(exported):
    description = json.loads((exported[0] / "papagei-int8/manifest.json").read_text())["models"]["imported"]
    window = description["window"]
    assert (window["rate_hz"], window["length"], window["layout"]) == (
        125,
        1250,
        ["batch", "channel", "time"],
    )
    assert window["preprocessing"]["band_hz"] == [0.5, 12]
    assert description["inputs"] == {"window": [1, 1, 1250]}
    assert description["training"]["checked_on"] == "other people"


def test_the_benchmark_times_it(exported):
    result = python("benchmarks.run", "--bundle", exported[0] / "papagei-int8", "--seconds", 10)
    assert re.search(r"\| imported +\| \d", result.stdout), result.stderr


def test_the_monitor_says_why_it_cannot_use_it(exported):
    result = python("edge_ppg", "run", "demo", "--bundle", exported[0] / "papagei-int8")
    assert result.returncode == 1
    assert re.search(r"^Error: .*imported model.*ImportedModel", result.stderr, re.MULTILINE)


def test_the_manual_example_runs(exported, recordings, tmp_path, monkeypatch, capsys):
    shutil.copytree(exported[0] / "papagei-int8", tmp_path / "papagei-int8")
    shutil.copy(recordings / "0.csv", tmp_path / "night.csv")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/onnx.md").read_text(), re.DOTALL)
    exec(next(example for example in examples if "ImportedModel" in example), {})
    assert "(10, 16)" in capsys.readouterr().out


def test_the_older_exporter_works_too(export):
    file = HERE / "resnet-torchscript.onnx"
    assert_like_the_file(export(file), file, new_windows())


def test_other_outputs_can_be_left_out(export):
    assert list(export(HERE / "resnet-dynamo.onnx", outputs=("rate",)).run_windows(new_windows())) == ["rate"]


def test_a_model_too_far_from_float_is_refused(export):
    with pytest.raises(ExportError, match=r"float one.*'embedding'.*--tolerance"):
        export(HERE / "resnet-dynamo.onnx", tolerance_pct=0.5)


def test_padded_pools_depthwise_layers_and_a_square_output_keep_their_meaning(export, tmp_path):
    file = graph_file(
        tmp_path,
        """(float[batch, 1, time] x) => (float[batch, 25, frames] y) {
            a = Conv <strides = [10]> (x, first)
            b = MaxPool <kernel_shape = [3], strides = [2], pads = [1, 1]> (a)
            y = Conv <group = 25, dilations = [2], pads = [2, 2]> (b, second)
        }""",
        first=(25, 1, 10),
        second=(25, 1, 3),
    )
    with pytest.raises(InputError, match="give it with --window"):
        export(file)
    assert_like_the_file(export(file, window_s=4), file, new_windows(500))


def test_prepared_windows_may_have_several_channels_and_time_first(export, tmp_path):
    file = graph_file(
        tmp_path,
        """(float[batch, 40, 3] x) => (float[batch, 4, 36] y) {
            a = Transpose <perm = [0, 2, 1]> (x)
            y = Conv (a, kernel)
        }""",
        kernel=(4, 3, 5),
    )
    with pytest.raises(InputError, match=r"takes 3 channels.*\.npy"):
        export(file)
    windows = np.random.default_rng(0).normal(size=(60, 40, 3)).astype(np.float32)
    np.save(tmp_path / "windows.npy", windows[:50])
    model = export(file, tmp_path / "windows.npy")
    assert_like_the_file(model, file, windows[50:])
    with pytest.raises(InputError, match="use run_windows"):
        model.run(np.zeros(1000), 100)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("y = Sin (x)", r"SIN \(float32\)"),
        ("y = Erf (x)", "FlexErf"),
        ("a = Transpose <perm = [0, 2, 1]> (x) y = DFT <axis = 1, onesided = 1> (a)", "the DFT op"),
        (
            "a = Transpose <perm = [2, 0, 1]> (x) y = LSTM <hidden_size = 2> (a, w, r)",
            "LSTM needs control flow",
        ),
    ],
)
def test_an_op_that_cannot_be_int8_is_named(export, tmp_path, body, named):
    text = f"(float[1, 1, 500] x) => (float[?, ?, ?] y) {{ {body} }}"
    with pytest.raises(ExportError, match=named):
        export(graph_file(tmp_path, text, w=(1, 8, 1), r=(1, 8, 2)))


def test_a_conversion_that_changes_the_values_is_refused(tmp_path):
    file = graph_file(tmp_path, "(float[1, 1, 1250] x) => (float[1, 1, 1250] y) { y = Relu (x) }")
    with pytest.raises(ExportError, match="even in float, 'y' differs"):
        conversion.convert(file, "x", new_windows(), {"y": new_windows()})


class Crash:
    """Ends the process that receives it, as a fault in a converter would."""

    def __reduce__(self):
        return os._exit, (139,)


def test_a_crash_of_the_converter_is_reported():
    with pytest.raises(ExportError, match="crashed"):
        bundling._convert_apart(Crash())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(float[2, 500] x) => (float[2, 500] y) { y = Relu (x) }", "batches of 2"),
        ("(float[1, 500] x, float[1, 500] z) => (float[1, 500] y) { y = Add (x, z) }", "one float32 input"),
        ("(float[1, 3, 32, 32] x) => (float[1, 3, 32, 32] y) { y = Relu (x) }", "one float32 input"),
        ("(float[1, 500] x) => (int64[1, 1] y) { y = ArgMax <axis = 1> (x) }", "'y' .* is not float32"),
        ("(float[1, 500] x) => (float[1, 500] y) { y = Log (x) }", "not finite"),
    ],
)
def test_models_of_another_kind_are_refused(export, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        export(graph_file(tmp_path, text))


def test_a_file_that_is_not_onnx_is_refused(tmp_path):
    (tmp_path / "weights.pt").write_bytes(b"PK\3\4" + bytes(100))
    with pytest.raises(InputError, match="cannot be loaded as an ONNX model"):
        FloatModel(tmp_path / "weights.pt", ())
