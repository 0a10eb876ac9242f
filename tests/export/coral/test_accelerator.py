"""`edge-ppg run --accelerator coral`, against a stand-in for libedgetpu that the real interpreter loads."""

import shutil
from collections import Counter
from ctypes.util import find_library
from dataclasses import replace

import pytest

from edge_ppg import EdgePpgError, InputError, Monitor
from edge_ppg.runtime import edge_tpu_probe
from edge_ppg.runtime.bundle import Bundle
from export.graph import read_ops
from tests.cli.command import ENVIRONMENT, edge_ppg, readings_of
from tests.export.coral import stand_ins

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="the stand-in needs a C compiler")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    stand_ins.build_library(folder)
    return str(folder)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder, shipped = tmp_path_factory.mktemp("bundle"), Bundle.load()
    compiled = {name: stand_ins.compiled(flatbuffer) for name, flatbuffer in shipped.flatbuffers.items()}
    replace(shipped, target="coral", compiled=compiled).save(folder)
    return folder


def run(*options, **variables):
    return edge_ppg("run", "demo", "--seconds", 45, *options, env=ENVIRONMENT | variables)


def refusal(bundle, **variables):
    result = run("--accelerator", "coral", *(["--bundle", bundle] if bundle else []), **variables)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    return result.stderr


def test_every_model_goes_to_the_delegate_and_the_readings_are_the_cpus(library, bundle, tmp_path):
    log = tmp_path / "log"
    accelerated = run(
        "--bundle", bundle, "--accelerator", "coral", LD_LIBRARY_PATH=library, STAND_IN_LOG=str(log)
    )
    assert readings_of(accelerated) == readings_of(run("--bundle", bundle))
    count = len(Bundle.load().flatbuffers)
    assert list(Counter(log.read_text().split()).values()) == [count, count]  # in the probe, then in the run


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no_device", "no Edge TPU answers"),
        ("aborts", "crashed (Aborted)"),
        ("exits", "crashed (status 0)"),
        ("crashes_on_a_model", "crashed (Segmentation fault)"),
        ("refuses_a_model", "refused a model"),
    ],
)
def test_a_library_that_fails_is_survived_and_explained(library, bundle, fault, cause):
    assert cause in refusal(bundle, LD_LIBRARY_PATH=library, STAND_IN=fault)


def test_a_library_that_hangs_is_given_up_on(library, bundle, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", library)
    monkeypatch.setenv("STAND_IN", "hangs")
    monkeypatch.setattr(edge_tpu_probe, "_TIMEOUT_S", 1)
    with pytest.raises(EdgePpgError, match="did not answer"):
        Monitor(100, ["green"], bundle, accelerator="coral")


@pytest.mark.skipif(find_library("edgetpu") is not None, reason="the real library is installed")
def test_a_missing_library_and_an_uncompiled_bundle_are_both_named():
    message = refusal(None)
    assert "feranick/libedgetpu" in message
    assert "no compiled models" in message


def test_wrong_results_from_the_device_are_refused(library, tmp_path):
    shipped = Bundle.load()
    right = shipped.flatbuffers["heart_rate"]
    weights = next(op for op in read_ops(right) if op.name == "CONV_2D").inputs[1].constant
    wrong = stand_ins.compiled(right.replace(weights, weights[::-1]))
    replace(shipped, compiled={"heart_rate": wrong}).save(tmp_path)
    assert "heart_rate model gives other results" in refusal(tmp_path, LD_LIBRARY_PATH=library)


def test_the_probe_imports_nothing_from_a_bundle_that_is_the_working_folder(
    library, bundle, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(bundle, tmp_path / "bundle"))
    (tmp_path / "bundle/numpy.py").write_text("raise SystemExit(3)")
    monkeypatch.setenv("LD_LIBRARY_PATH", library)
    monkeypatch.setenv("STAND_IN", "no_device")
    with pytest.raises(EdgePpgError, match="no Edge TPU answers"):
        Bundle.load(".", "coral")


def test_an_unknown_accelerator_is_refused():
    with pytest.raises(InputError, match="'coral' or None"):
        Monitor(100, ["green"], accelerator="gpu")
