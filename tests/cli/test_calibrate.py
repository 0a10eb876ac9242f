import heapq
import json
import shlex
from dataclasses import replace

import numpy as np
import pytest

from edge_ppg.recordings.recorder import Recorder
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.simulation.scenario import course_at
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualOximeter, VirtualWeBe
from edge_ppg.simulation.virtual.wearer import DESATURATING, Wearer
from firmware_bridge.events import Role, Target
from tests.cli.command import edge_ppg, readings_of

COURSE = [(0, 98), (40, 98), (70, 84), (85, 84), (105, 98), (130, 98), (150, 88), (170, 98)]
DIPS = Scenario(duration_s=200, rate_hz=25, channels=("red", "ir"), spo2_pct=COURSE)
LAG_S = 12


def reference_course(scenario):
    """The oximeter is late, and says that the band's sensor is not quite Maxim's."""
    return [(time_s + LAG_S, 96 + 0.8 * (pct - 98)) for time_s, pct in scenario.spo2_pct]


def write_samples(path, scenario=DIPS, seed=0, *, with_reference=False):
    samples = simulate(scenario, seed).samples
    time_s = np.arange(len(samples)) / scenario.rate_hz
    columns = [
        1704067200 + time_s,
        samples,
        *[course_at(reference_course(scenario), time_s)] * with_reference,
    ]
    header = "timestamp,red,ir" + ",SpO2" * with_reference
    np.savetxt(path, np.column_stack(columns), "%.2f", ",", header=header, comments="")
    return path


def write_reference(path, scenario=DIPS, clock_error_s=0):
    time_s = np.arange(20, 200, 2)
    rows = zip(
        time_s + 1704067200 + clock_error_s, course_at(reference_course(scenario), time_s), strict=True
    )
    path.write_text("time,SpO2\n" + "".join(f"{stamp},{pct:.0f}\n" for stamp, pct in rows))
    return path


def record_both(path, band_scenario, oximeter_scenario, duration_s):
    devices = enumerate([VirtualWeBe(Wearer(band_scenario)), VirtualOximeter(Wearer(oximeter_scenario))])
    streams = [simulated_events(device, [(0, duration_s)], Air(), index=index) for index, device in devices]
    with Recorder(path, [Target("We-Be"), Target("Oximeter", Role.REFERENCE)]) as recorder:
        for event in heapq.merge(*streams, key=lambda event: event.time_us):
            recorder.add(event)
    return path


@pytest.fixture(scope="module")
def band_recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("band") / "ann.sqlite"
    return record_both(path, DIPS, replace(DIPS, spo2_pct=reference_course(DIPS)), 199)


def test_the_desaturating_virtual_wearer_is_enough_to_calibrate_on(tmp_path):
    path = record_both(tmp_path / "try.sqlite", DESATURATING, DESATURATING, 150)
    result = edge_ppg("calibrate", path, "--out", tmp_path / "try.json")
    assert "at 84 to 98%" in result.stdout, result.stderr


def test_a_recording_beside_an_oximeter_calibrates_its_band(band_recording, tmp_path):
    out = tmp_path / "we be.json"
    result = edge_ppg("calibrate", band_recording, "--out", out)
    for expected in ("trails by", "Band minus reference", "each fifth of the time: bias", "RMS error"):
        assert expected in result.stdout, result.stderr
    evidence = json.loads(out.read_text())["evidence"]
    assert evidence["lags_s"] == [pytest.approx(LAG_S, abs=2)]
    assert evidence["rms_error"] < 1
    assert json.loads(out.read_text())["band_kind"] == "We-Be"

    assert readings_of(edge_ppg("run", band_recording))[30]["withheld"]["spo2_pct"] == "uncalibrated"
    option = shlex.split(result.stdout.rpartition("SOURCE")[2])
    readings = readings_of(edge_ppg("run", band_recording, *option))
    assert [readings[second]["spo2_pct"] for second in (30, 83)] == pytest.approx([96, 84.8], abs=1)

    deep = write_samples(tmp_path / "deep.csv", replace(DIPS, duration_s=15, spo2_pct=[(0, 72)]))
    last = readings_of(edge_ppg("run", deep, *option))[-1]
    assert (last["withheld"]["spo2_pct"], last["spo2_ratio"] > 1) == ("below_calibration", True)


def test_files_are_paired_with_tables_and_plotted(tmp_path):
    pytest.importorskip("matplotlib")
    files = [write_samples(tmp_path / f"{seed}.csv", seed=seed) for seed in range(2)]
    tables = ["--reference", write_reference(tmp_path / "oximeter.csv")] * 2
    result = edge_ppg(
        "calibrate", *files, *tables, "--out", tmp_path / "out.json", "--plot", tmp_path / "a.png"
    )
    assert "Leaving out each person" in result.stdout, result.stderr
    assert json.loads((tmp_path / "out.json").read_text())["evidence"]["lags_s"] == pytest.approx(
        [LAG_S] * 2, abs=1
    )
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_wrong_clock_is_reported_and_an_offset_mends_it(tmp_path):
    table = write_reference(tmp_path / "oximeter.csv", clock_error_s=3600)
    arguments = (
        "calibrate",
        write_samples(tmp_path / "log.csv"),
        "--reference",
        table,
        "--out",
        tmp_path / "c",
    )
    assert "--offset" in edge_ppg(*arguments).stderr
    assert f"trails by {LAG_S} s" in edge_ppg(*arguments, "--offset", 20).stdout


def test_a_narrow_range_is_refused_and_leaves_no_file(tmp_path):
    shallow = replace(DIPS, spo2_pct=[(time_s, max(pct, 94)) for time_s, pct in COURSE])
    log = write_samples(tmp_path / "log.csv", shallow, with_reference=True)
    result = edge_ppg("calibrate", log, "--out", tmp_path / "out.json")
    assert (result.returncode, "too narrow" in result.stderr) == (1, True)
    assert not (tmp_path / "out.json").exists()


def test_a_calibration_is_never_overwritten(band_recording, tmp_path):
    (tmp_path / "out.json").write_text("mine")
    assert "never overwritten" in edge_ppg("calibrate", band_recording, "--out", tmp_path / "out.json").stderr
    assert (tmp_path / "out.json").read_text() == "mine"


def test_the_demo_knows_its_curve():
    assert readings_of(edge_ppg("run", "demo", "--seconds", 20))[-1]["spo2_pct"] == pytest.approx(97, abs=1)
