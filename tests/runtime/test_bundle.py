import json
import shutil
from dataclasses import replace

import pytest

from edge_ppg import BundleError, Monitor
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.runtime.manifest import FORMAT_VERSION, MANIFEST_NAME, with_manifest
from tests.pipeline.hosts import save_without
from tests.released.fixtures import BUNDLE


@pytest.fixture(params=[DEFAULT_BUNDLE, BUNDLE], ids=["current", "format-2"])
def folder(tmp_path, request):
    return shutil.copytree(request.param, tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / MANIFEST_NAME).read_text())
    change(manifest)
    (folder / MANIFEST_NAME).write_text(json.dumps(manifest))


def test_saving_and_loading_lose_nothing(tmp_path):
    Bundle.load().save(tmp_path)
    assert Bundle.load(tmp_path) == Bundle.load()


def test_a_missing_bundle_is_named(tmp_path):
    with pytest.raises(BundleError, match="is not a bundle"):
        Bundle.load(tmp_path)


def test_a_newer_format_is_refused(folder):
    edit_manifest(folder, lambda manifest: manifest.update(format_version=FORMAT_VERSION + 1))
    with pytest.raises(BundleError, match="upgrade edge-ppg"):
        Bundle.load(folder)


def test_a_truncated_model_is_refused(folder):
    model = folder / "heart_rate.tflite"
    model.write_bytes(model.read_bytes()[:-1])
    with pytest.raises(BundleError, match="checksum"):
        Bundle.load(folder)


def test_a_changed_filter_is_refused(folder):
    edit_manifest(folder, lambda manifest: manifest["filters"]["low_pass"].pop())
    with pytest.raises(BundleError, match="checksum"):
        Bundle.load(folder)


@pytest.mark.parametrize("text", ["", "{", "[]", "{}", '{"format_version": "one"}'])
def test_a_damaged_manifest_is_refused(folder, text):
    (folder / MANIFEST_NAME).write_text(text)
    with pytest.raises(BundleError, match="damaged"):
        Bundle.load(folder)


def test_a_bundle_without_a_heart_rate_model_is_refused(tmp_path):
    save_without(tmp_path, "heart_rate")
    with pytest.raises(BundleError, match="no heart_rate model"):
        Monitor(100, ["green"], bundle=tmp_path)


def test_a_missing_model_is_named(folder):
    (folder / "encoder.tflite").unlink()
    with pytest.raises(BundleError, match=r"encoder\.tflite is missing"):
        Bundle.load(folder)


def test_a_changed_description_is_refused(tmp_path):
    Bundle.load().save(tmp_path)
    edit_manifest(tmp_path, lambda manifest: manifest["models"]["breathing"].update(runs_hz=3))
    with pytest.raises(BundleError, match=r"manifest\.json does not match its checksum"):
        Bundle.load(tmp_path)


def test_a_manifest_may_be_laid_out_differently(folder):
    manifest = json.loads((folder / MANIFEST_NAME).read_text())
    (folder / MANIFEST_NAME).write_text(json.dumps(manifest, sort_keys=True, indent=4), newline="\r\n")
    assert "heart_rate" in Bundle.load(folder).flatbuffers


def test_a_manifest_cannot_name_a_file_elsewhere(tmp_path):
    (tmp_path / MANIFEST_NAME).write_bytes(with_manifest({"../other": b""}, {})[MANIFEST_NAME])
    with pytest.raises(BundleError, match="outside the bundle"):
        Bundle.load(tmp_path)


def test_an_export_for_phones_is_told_from_a_bundle(tmp_path):
    replace(Bundle.load(), target="mobile").save(tmp_path)
    with pytest.raises(BundleError, match="exported for mobile"):
        Bundle.load(tmp_path)


def test_the_shipped_bundle_is_small_and_states_its_rates_and_units():
    assert sum(path.stat().st_size for path in DEFAULT_BUNDLE.rglob("*")) < 2.5e6
    manifest = json.loads((DEFAULT_BUNDLE / MANIFEST_NAME).read_text())
    assert manifest["filter_rate_hz"] == GRID_RATE_HZ
    for model in manifest["models"].values():
        assert model["runs_hz"] > 0
        assert all(model["tensors"][name]["unit"] for name in (*model["inputs"], *model["outputs"]))


def test_a_model_that_the_interpreter_cannot_load_is_named(tmp_path):
    shipped = Bundle.load()
    replace(shipped, flatbuffers={**shipped.flatbuffers, "encoder": b"not a model"}).save(tmp_path)
    with pytest.raises(BundleError, match="cannot load the bundle's encoder model"):
        Monitor(100, ["green"], bundle=tmp_path)
