import json
import shutil
from pathlib import Path

import pytest

from edge_ppg import InputError
from edge_ppg.runtime.manifest import MANIFEST_NAME, read_checked
from export.folder import write_folder
from tests.released.fixtures import BUNDLE

EARLIER = {"a.tflite": b"old a", "gone.tflite": b"stale", "golden/in.json": b"[]"}
LATER = {"a.tflite": b"new a", "deep/er/b.onnx": b"new b"}


def everything_in(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def out(tmp_path):
    """An earlier export, beside files of the user's."""
    write_folder(tmp_path / "out", EARLIER, {})
    (tmp_path / "out/mine.tflite").write_bytes(b"mine")
    return tmp_path / "out"


def test_an_earlier_export_is_replaced_and_other_files_stay(out):
    write_folder(out, LATER, {"target": "mobile"})
    assert read_checked(out)[1] == LATER
    assert set(everything_in(out)) == {*LATER, "deep", "deep/er", MANIFEST_NAME, "mine.tflite"}


def test_a_bundle_of_an_earlier_release_is_replaced(tmp_path):
    shutil.copytree(BUNDLE, tmp_path, dirs_exist_ok=True)
    write_folder(tmp_path, {"heart_rate.tflite": b"new"}, {})
    assert set(everything_in(tmp_path)) == {"heart_rate.tflite", MANIFEST_NAME}


def test_a_bundle_with_a_damaged_manifest_can_be_exported_again(out):
    (out / MANIFEST_NAME).write_text("{")
    write_folder(out, EARLIER, {})
    assert read_checked(out)[1] == EARLIER
    assert (out / "mine.tflite").exists()


def test_a_file_of_the_users_is_not_overwritten(out):
    before = everything_in(out)
    with pytest.raises(InputError, match=r"mine\.tflite is not from an earlier export"):
        write_folder(out, {**LATER, "mine.tflite": b"ours"}, {})
    assert everything_in(out) == before


@pytest.mark.parametrize("text", ['{"name": "my web app"}', "[]", "not JSON"])
def test_another_programs_manifest_is_not_overwritten(tmp_path, text):
    (tmp_path / MANIFEST_NAME).write_text(text)
    with pytest.raises(InputError, match="not from an earlier export"):
        write_folder(tmp_path, LATER, {})
    assert everything_in(tmp_path) == {MANIFEST_NAME: text.encode()}


def test_a_manifest_cannot_have_a_file_elsewhere_deleted(out):
    (out.parent / "precious").write_text("keep")
    (out / MANIFEST_NAME).write_text(json.dumps({"format_version": 2, "files": {"../precious": ""}}))
    with pytest.raises(InputError):
        write_folder(out, LATER, {})
    assert (out.parent / "precious").exists()


@pytest.mark.parametrize("failure", [OSError("no space left"), KeyboardInterrupt()])
@pytest.mark.parametrize(("folder", "moves"), [("out", 7), ("new/out", 3)])
def test_a_failure_at_any_move_changes_nothing(out, monkeypatch, failure, folder, moves):
    before, replace = everything_in(out.parent), Path.replace
    for failing in range(moves):
        calls = iter(range(100))

        def flaky(source, destination, calls=calls, failing=failing):
            if next(calls) == failing:
                raise failure
            return replace(source, destination)

        monkeypatch.setattr(Path, "replace", flaky)
        with pytest.raises(type(failure)):
            write_folder(out.parent / folder, LATER, {})
        assert everything_in(out.parent) == before
