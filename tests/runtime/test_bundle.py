import json
import shutil
from dataclasses import replace

import pytest

from edge_ppg import BundleError, Monitor
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, FORMAT_VERSION, MANIFEST_NAME, Bundle


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")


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
    replace(Bundle.load(), flatbuffers={}, descriptions={}).save(tmp_path)
    with pytest.raises(BundleError, match="no heart_rate model"):
        Monitor(100, ["green"], bundle=tmp_path)
