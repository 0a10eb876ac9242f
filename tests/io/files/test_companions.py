"""Acceleration is used, or a warning says that it is not."""

import numpy as np
import pandas as pd
import pytest

from edge_ppg import InputError, analyse
from edge_ppg.io.files import open_file
from tests.io.files.signals import AXES_G, GREEN, TIMES_S, UNIX_S, lines, write

BOTH = np.column_stack([GREEN, AXES_G])


def pulse(path):
    return write(path, "timestamp,ppg", lines("{},{}", UNIX_S + TIMES_S, GREEN))


def axes(path, start_s=UNIX_S, header="timestamp,x,y,z"):
    return write(path, header, lines("{},{},{},{}", start_s + TIMES_S, *AXES_G.T))


def samples(*arguments, **options):
    return np.concatenate(list(open_file(*arguments, **options).blocks))


@pytest.mark.parametrize(
    ("own", "companion", "decoy"),
    [
        ("bvp.csv", "accelerometer.csv", "vaccine.csv"),
        (
            "Polar_A1_20240101_100003_PPG.txt",
            "Polar_A1_20240101_095959_ACC.txt",
            "Polar_A1_20240101_100100_ACC.txt",
        ),
        ("S01_ppg.csv", "S01_Accel.csv.gz", "S02_Accel.csv"),
        ("run3.csv", "run3-acc.csv", "run4-acc.csv"),
        ("wristPPG.csv", "wristACC.csv", "accuracy.csv"),
    ],
)
def test_a_companion_is_found_by_its_name(tmp_path, caplog, own, companion, decoy):
    axes(tmp_path / companion), axes(tmp_path / decoy, UNIX_S + 9)
    np.testing.assert_allclose(samples(pulse(tmp_path / own)), BOTH)
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "start_s", "warning"),
    [
        ("chest_accelerometer.csv", UNIX_S, "named otherwise; give --acceleration"),
        ("acc.csv", 0, "not on the same clock"),
        ("acc.csv", UNIX_S + 15, "acceleration for only 25%"),
    ],
)
def test_a_likely_companion_is_never_dropped_unseen(tmp_path, caplog, name, start_s, warning):
    axes(tmp_path / name, start_s)
    samples(pulse(tmp_path / "ppg.csv"))
    assert warning in caplog.text


def test_a_given_file_is_aligned_and_replaces_the_files_own_axes(tmp_path):
    own = write(tmp_path / "a.csv", "time,ppg,x,y,z", lines("{},{},0,0,1", UNIX_S + TIMES_S, GREEN))
    other = axes(tmp_path / "phone.csv", UNIX_S - 2, "timestamp,c,b,a")
    chosen = {"acc_x": "a", "acc_y": "b", "acc_z": "c"}
    np.testing.assert_allclose(samples(own, None, chosen, other)[:-100, 1:], AXES_G[100:, ::-1])
    with pytest.raises(InputError, match=r"--acceleration phone.csv: it is not on the same clock"):
        samples(own, acceleration=axes(other, 0))


def test_files_without_a_clock_start_together_with_a_warning(tmp_path, caplog):
    own, other = (
        write(tmp_path / "a", lines("{}", GREEN)),
        write(tmp_path / "b", lines("{},{},{}", *AXES_G.T)),
    )
    np.testing.assert_allclose(samples(own, 50, acceleration=other), BOTH)
    assert "taken to start together" in caplog.text


def test_analyse_takes_acceleration_with_every_kind_of_source(tmp_path):
    own, other = pulse(tmp_path / "a.csv"), axes(tmp_path / "b.csv")
    frame = pd.read_csv(own)
    for source, given in (own, other), (frame, other), (frame, pd.read_csv(other)), (GREEN, AXES_G):
        assert repr(analyse(source, 50, acceleration=given)).endswith("20 s of ppg, acc_x, acc_y, acc_z>")
    with pytest.raises(InputError, match=r"shape \(1000, 3\)"):
        analyse(GREEN, 50, acceleration=other)


@pytest.mark.parametrize("blank", [",,", "0,0,0"])
@pytest.mark.parametrize("rows", [75, 600])
def test_axes_that_start_blank_still_get_their_unit(read_lines, blank, rows):
    cells = [blank] * rows + lines("{},{},{}", *1000 * AXES_G[rows:].T)
    result = read_lines(["ppg,acc_x,acc_y,acc_z", *lines("{},{}", GREEN, cells)], 50)
    np.testing.assert_allclose(result.samples[rows:], BOTH[rows:])


@pytest.mark.parametrize(
    ("names", "cells"), [("acc_x,acc_y,acc_z", "0,1,ERR"), ("acc_x,acc_y,ac?z", "0,1,0")]
)
def test_a_damaged_axis_is_not_dropped_unseen(read_lines, caplog, names, cells):
    assert read_lines([f"ppg,{names}", *lines(f"{{}},{cells}", GREEN)], 50).channels == ("ppg",)
    assert "acceleration is not used" in caplog.text


def test_unnamed_axes_are_not_taken_for_the_pulse(read_lines, caplog):
    stride = lines("{:.0f},{:.0f},{:.0f}", *64 * (AXES_G + 0.2 * np.sin(11 * TIMES_S)[:, None]).T)
    with pytest.raises(InputError, match="only acceleration"):
        read_lines(stride, 50)
    np.testing.assert_array_equal(read_lines(lines("{},{}", stride, GREEN), 50).ppg, GREEN)
    assert "columns 1 to 3 look like acceleration" in caplog.text


def test_a_variable_of_acceleration_may_have_its_own_rate(tmp_path, caplog):
    np.savez(tmp_path / "a.npz", ppg=GREEN, fs=50, acc=AXES_G[::2], fs_acc=25)
    np.testing.assert_allclose(samples(tmp_path / "a.npz")[::2], BOTH[::2])
    np.savez(tmp_path / "a.npz", ppg=GREEN, fs=50, acc=AXES_G[::2])
    assert samples(tmp_path / "a.npz").shape[1] == 1
    assert "needs its own rate" in caplog.text
