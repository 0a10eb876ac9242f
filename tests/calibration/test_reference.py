import time
from datetime import UTC, datetime

import numpy as np
import pytest

from edge_ppg import InputError
from edge_ppg.calibration.reference import ReferenceTable, each_second

START = datetime(2024, 1, 1, 12, tzinfo=UTC)
UNIX_S = int(START.timestamp())
ROWS = [(10, 98), (20, 96), (30, 94), (40, 92), (50, 90)]


@pytest.fixture
def two_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


def read(tmp_path, text, column=None):
    (tmp_path / "reference.csv").write_text(text)
    table = ReferenceTable(tmp_path / "reference.csv")
    series = table.spo2_pct(column)
    return each_second(series, table.start_s(series[0, 0], START), 60)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time_s,spo2", lambda t, v: f"{t},{v}"),
        ("", lambda t, v: f"{t},{v}"),
        ("time,SpO2", lambda t, v: f"{1000 * t},{v / 100}"),
        ("Zeit;Puls;SpO2 (%)", lambda t, v: f"0:{t};70;{v},0"),
        ("timestamp\tSpO2\tSpO2 alarm", lambda t, v: f"{1000 * (UNIX_S + t)}\t{v}%\t88"),
        ("Time,Oxygen Level,Pulse Rate", lambda t, v: f"2024-01-01T13:00:{t}+01:00,{v},70"),
        ("Night 1\n\nTime,Oxygen saturation", lambda t, v: f"01/01/2024 2:00:{t} PM,{v}"),
        ("Time,SpO2 1,SpO2 2,SpO2 3", lambda t, v: f"14:00:{t},{v - 1},0,{v + 1}"),
        ("Time,SpO2", lambda t, v: f"{45292 + (14 * 3600 + t) / 86400:.12f},{v}"),
        ("time_s,spo2_pct,reference_spo2_pct", lambda t, v: f"{t},80,{v}"),
    ],
)
def test_ways_of_saving_give_the_same_values_at_the_same_times(tmp_path, two_hours_east, header, row):
    values = read(tmp_path, "\n".join([header, *(row(*cells) for cells in ROWS)]))
    assert values[10:50] == pytest.approx(100 - (np.arange(10, 50) + 0.5) / 5, abs=0.01)
    assert np.isnan(values[:10]).all()
    assert np.isnan(values[50:]).all()


def test_an_oximeters_no_value_is_not_bridged_for_long(tmp_path):
    rows = (f"{t},{127 if 20 <= t < 35 or t == 5 else 97}" for t in range(61))
    assert np.flatnonzero(np.isnan(read(tmp_path, "\n".join(["time,spo2", *rows])))).tolist() == [
        *range(19, 35)
    ]


def test_an_unknown_column_must_be_named(tmp_path):
    text = "\n".join(["time,a,b", *(f"{t},70,{v}" for t, v in ROWS)])
    with pytest.raises(InputError, match="--column"):
        read(tmp_path, text)
    assert np.nanmax(read(tmp_path, text, "b")) == pytest.approx(97.9)
