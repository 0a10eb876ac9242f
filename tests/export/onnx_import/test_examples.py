import shutil
from pathlib import Path

import numpy as np
import pytest

from edge_ppg.errors import InputError
from edge_ppg.model_windows import Preprocessing
from export.onnx_import.examples import prepared_examples, recorded_examples
from export.onnx_import.settings import Settings


def examples_of(path, length=1250, **settings):
    return recorded_examples(Settings(Path(), path, 125, **settings), Preprocessing(125, length))


def windows_of(path, column):
    return Preprocessing(125, 1250).windows(np.loadtxt(path, delimiter=",", skiprows=1)[:, column], 100)


def holds(windows, window):
    return np.isclose(windows, window, atol=1e-3).all(axis=1).any()


def test_each_person_calibrates_or_checks_and_none_does_both(recordings):
    calibration, check, held_out = examples_of(recordings)
    assert (len(calibration), len(check), held_out) == (60, 20, "other people")
    for path in recordings.iterdir():
        sides = {(holds(calibration, window), holds(check, window)) for window in windows_of(path, 2)}
        assert sides in ({(True, False)}, {(False, True)})


def test_one_recording_is_checked_on_its_end(recordings):
    calibration, check, held_out = examples_of(recordings / "0.csv", length=500)
    assert (len(calibration), len(check), held_out) == (16, 9, "the last third")
    assert not any(holds(calibration, window) for window in check)


def test_a_channel_that_is_named_comes_before_green(recordings):
    calibration = examples_of(recordings, columns={"red": "red"}).calibration
    assert holds(calibration, windows_of(recordings / "0.csv", 1)[3])


def test_a_file_that_is_no_recording_is_skipped_with_a_warning(recordings, tmp_path, caplog):
    folder = shutil.copytree(recordings, tmp_path / "copy")
    (folder / "notes.txt").write_text("Recorded at rest.\n")
    assert len(examples_of(folder).calibration) == 60
    assert "skipping notes.txt" in caplog.text


def test_too_little_signal_is_refused(recordings):
    with pytest.raises(InputError, match=r"gives 10 windows .* at least 18"):
        examples_of(recordings / "0.csv")


def test_a_folder_of_unreadable_files_gives_the_cause(tmp_path):
    np.savetxt(tmp_path / "bare.csv", np.sin(np.arange(3000) / 10))
    with pytest.raises(InputError, match="--rate"):
        examples_of(tmp_path)


def test_prepared_windows_keep_their_values_and_order(tmp_path):
    windows = np.arange(31 * 2 * 20.0).reshape(31, 2, 20)
    windows[30, 1, 5] = np.nan
    np.save(tmp_path / "windows.npy", windows)
    calibration, check, _ = prepared_examples(Settings(Path(), tmp_path / "windows.npy", 125))
    np.testing.assert_array_equal(calibration, windows[:20])
    np.testing.assert_array_equal(check, windows[20:30])


@pytest.mark.parametrize("array", [np.array([{"a": 1}]), np.zeros(100), np.full((30, 20), "a"), None])
def test_other_arrays_are_refused(tmp_path, array):
    (tmp_path / "windows.npy").touch()
    if array is not None:
        np.save(tmp_path / "windows.npy", array)
    with pytest.raises(InputError, match="numbers"):
        prepared_examples(Settings(Path(), tmp_path / "windows.npy", 125))
