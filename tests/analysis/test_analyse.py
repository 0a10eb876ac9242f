import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from edge_ppg import InputError, Monitor, analyse
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.simulation.virtual.devices import VirtualPolar
from firmware_bridge.events import Target
from tests.firmware_bridge.streams import events_of
from tests.recordings.made_up import lines_of, merged, record

BAND = simulate(Scenario(duration_s=20, rate_hz=50))
GREEN = BAND.samples[:, 0]
TIMES_S = np.arange(len(GREEN)) / 50
START = pd.Timestamp("2024-06-01 02:00", tz="+02:00")


@pytest.fixture(scope="module")
def expected():
    return Monitor(50, BAND.channels, calibration="maxim").push(BAND.samples)


@pytest.fixture
def frame():
    return pd.DataFrame(BAND.samples, columns=BAND.channels)


def test_every_form_of_input_gives_the_monitors_readings(expected, frame, tmp_path):
    frame.to_csv(path := tmp_path / "band.csv")
    renamed = frame.rename(columns={"green": 7}).assign(note='a "b",\nc', worn=True)
    for arguments in [
        (BAND.samples, 50, BAND.channels),
        (dict(zip(BAND.channels, BAND.samples.T, strict=True)), 50),
        (frame, 50),
        (renamed, 50, {"green": 7, "red": "red", "ir": "ir"}),
        (frame.assign(time_ms=1000 * TIMES_S, visit=START),),
        (frame.set_index(pd.to_timedelta(TIMES_S, "s")),),
        (path, 50),
    ]:
        assert list(analyse(*arguments, calibration="maxim")) == expected


def test_one_pulse_wave_needs_only_its_rate():
    readings = Monitor(50, ["ppg"]).push(GREEN)
    for wave in GREEN, GREEN.tolist(), GREEN[:, None], pd.Series(GREEN), pd.DataFrame(GREEN):
        assert list(analyse(wave, 50)) == readings


def test_masked_samples_are_lost_ones():
    assert analyse(np.ma.masked_array(GREEN, TIMES_S > 15), 50)[-1].withheld["heart_rate_bpm"] == "gap"


def test_a_frames_times_give_the_clock_and_its_missing_rows_a_gap(frame):
    times = START + pd.to_timedelta(TIMES_S, "s")
    kept = (TIMES_S < 10) | (TIMES_S >= 14)
    zoned = analyse(frame.set_index(times)[kept])
    assert (len(zoned), zoned[11].withheld["heart_rate_bpm"]) == (20, "gap")
    assert zoned.to_pandas().time_utc[0] == START + pd.Timedelta(seconds=1)
    for others in analyse(frame.assign(when=times.tz_localize(None))[kept]), analyse(frame[kept], 50):
        assert list(others) == [replace(reading, time_utc=None) for reading in zoned]


def test_the_result_is_a_table_a_list_of_beats_and_a_summary(expected):
    result = analyse(BAND.samples, 50, BAND.channels, calibration="maxim")
    table = result.to_pandas()
    assert list(table) == list(expected[0].to_dict())
    assert (table.heart_rate_bpm.isna().sum(), table.rmssd_ms.dtype) == (7, float)
    assert pd.DataFrame(result).spo2_pct.equals(table.spo2_pct)
    assert result.beats_s.tolist() == table.beats_s.sum()
    assert result.summary()["heart_rate_bpm"] == table.heart_rate_bpm.median()


def test_a_recording_of_several_bands_needs_one_chosen(tmp_path):
    events = merged(events_of(connected_s=[(1, 12)]), events_of(VirtualPolar, [(1, 14)], index=1))
    targets = [Target("We-Be"), Target("Polar")]
    path = record(tmp_path / "two.sqlite", events, targets)
    with pytest.raises(InputError, match=r"band=: 1 \(We-Be"):
        analyse(path)
    lines = [line for line in lines_of(events, targets) if line["band"].startswith("Polar")]
    assert analyse(path, band="polar").columns()["beats_s"] == [line["beats_s"] for line in lines]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((GREEN,), "give rate_hz"),
        ((pd.Series(GREEN),), "give rate_hz"),
        ((BAND.samples, 50), "give channels"),
        ((BAND.samples.T, 50, BAND.channels), "shape (n, 6)"),
        ((GREEN, 50, "green"), "must be a list"),
        ((GREEN[:10], 50), "too short"),
        (({"red": GREEN, "ir": GREEN[1:]}, 50), "same number"),
        ((pd.DataFrame({"a": GREEN, "b": np.sin(12 * TIMES_S)}), 50), "channels={'ppg': COLUMN}"),
        ((pd.DataFrame({"green": []}), 50), "no rows"),
        (("missing.csv",), "No such file"),
    ],
)
def test_unusable_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        analyse(*arguments)


def test_importing_the_package_stays_light():
    script = """if True:
        import sys, edge_ppg
        assert "numpy" not in sys.modules
        edge_ppg.analyse([0] * 50, 50)
        assert not {"pandas", "bleak", "rich"} & set(sys.modules)
        assert all(getattr(edge_ppg, name) for name in edge_ppg.__all__)"""
    subprocess.run([sys.executable, "-c", script], check=True)
