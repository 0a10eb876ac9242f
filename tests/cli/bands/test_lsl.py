"""A real outlet, which no other machine can see or be reached by."""

import shutil
import subprocess
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks.bridge.lsl_alone import ALONE, beside_outlet
from edge_ppg.simulation.virtual.wearer import Wearer
from tests.cli.command import COMMAND, ENVIRONMENT, TIMEOUT_S, edge_ppg, readings_of
from tests.firmware_bridge.streams import run_stream
from tests.recordings.made_up import stored_events


def run_alone(*arguments, **options):
    if not (
        find_spec("pylsl") and shutil.which(ALONE[0]) and subprocess.run([*ALONE, "true"]).returncode == 0
    ):
        pytest.skip("needs pylsl, and a network namespace to confine it to")
    command = beside_outlet(*COMMAND, "run", *map(str, arguments), **options)
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, timeout=TIMEOUT_S)


def test_a_stream_is_a_band_that_reconnects_and_replays(tmp_path):
    result = run_alone("lsl:virt", "--record", tmp_path / "a", "--seconds", 6, restart_after_s=3)
    live = readings_of(result)
    assert "red from column 1" in result.stderr
    assert "Virtual: 2 connections" in result.stderr
    _, rows = run_stream(stored_events(tmp_path / "a"))
    true = Wearer().samples(np.arange(1000) / 100, ("ir", "red", "acc_x", "acc_y", "acc_z"))
    assert np.nanmean(rows, axis=0) == pytest.approx(true.mean(axis=0), rel=0.02)
    assert readings_of(edge_ppg("run", tmp_path / "a", "--seconds", 6)) == live


def test_a_wrong_name_gets_the_right_ones():
    result = run_alone("lsl:Muse' or name!='")
    assert result.returncode == 1
    assert "found: Virtual (EEG, virtual-EEG), Virtual (PPG, virtual-PPG)" in result.stderr
