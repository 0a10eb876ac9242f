import subprocess
import sys

import pytest

from edge_ppg.simulation.virtual.devices import VirtualOximeter
from firmware_bridge.events import Role, Target
from tests.cli.bands.rig import quick_we_be_profile
from tests.cli.command import edge_ppg, on_terminal, readings_of
from tests.firmware_bridge.streams import events_of, without_packets
from tests.recordings.made_up import BAND, merged, record


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    band = without_packets(events_of(connected_s=[(1, 50), (55, 70)], clock_error=0.01), *range(300, 308))
    events = merged(band, events_of(VirtualOximeter, [(1, 70)], index=1))
    return record(tmp_path_factory.mktemp("night"), events, [*BAND, Target("Oxi", Role.REFERENCE)])


def test_inspect(night):
    text = edge_ppg("inspect", night).stdout
    assert text.startswith("1:10 from 2024-01-01 00:00:00 UTC\n1. We-Be 5a1e: 2 connections")
    for fact in ("101.0", "1.0% of samples lost", "0:06 in gaps", "temperature_c 33.5", "spo2_pct 97"):
        assert fact in text
    assert " 1 packet 2a3b580c 019200000000ffee" in edge_ppg("inspect", "--packets", night).stdout


def test_a_converted_file_gives_the_heart_rates_of_its_recording(night, tmp_path):
    expected = [line["heart_rate_bpm"] for line in readings_of(edge_ppg("run", night))]
    for name in ("a.csv", "a.edf"):
        assert edge_ppg("convert", night, tmp_path / name).returncode == 0
        found = [line["heart_rate_bpm"] for line in readings_of(edge_ppg("run", tmp_path / name))]
        assert found[: len(expected)] == pytest.approx(expected, abs=0.3)


def test_a_corrected_profile_decodes_an_old_recording(night, tmp_path):
    profile = quick_we_be_profile(tmp_path)
    profile.write_text(profile.read_text().replace("gsr =", "skin ="))
    edge_ppg("convert", night, tmp_path / "a.csv", "--profile", profile)
    assert ",acc_z,skin," in (tmp_path / "a.csv").read_text()[:200]
    profile.write_text(profile.read_text().replace("2a3b580c", "2a3b580d"))
    assert "was not used" in edge_ppg("inspect", night, "--profile", profile).stderr


def test_a_terminal_gets_a_summary(night):
    with on_terminal("run", night) as terminal:
        assert terminal.finish() == 0
    assert "We-Be 5a1e" in terminal.text
    assert "samples were lost" in terminal.text


def test_a_replay_does_not_import_bluetooth(night):
    command = [sys.executable, "-X", "importtime", "-m", "edge_ppg", "run", night]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "firmware_bridge.stream" in imports
    assert "bleak" not in imports
    assert "dbus" not in imports
