import time
from datetime import UTC, datetime, timedelta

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
        patch.setenv("TZ", "EET-2EEST,M3.5.0/3,M10.5.0/4")
        time.tzset()
        yield
    time.tzset()


def read(tmp_path, text, column=None, start_utc=START, count=60):
    (tmp_path / "reference.csv").write_text(text)
    table = ReferenceTable(tmp_path / "reference.csv", start_utc=start_utc)
    return each_second(table.spo2_pct(column), 0, count)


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


def days_since_1900(local):
    return f"{(local.replace(tzinfo=None) - datetime(1899, 12, 30)).total_seconds() / 86400:.8f}"


STAMPS = {
    "iso": "{:%Y-%m-%d %H:%M:%S}".format,
    "day first": "{:%d/%m/%Y %H:%M:%S}".format,
    "month first": "{:%m/%d/%Y %I:%M:%S %p}".format,
    "zone, day first": "{:%d.%m.%Y %H:%M:%S%z}".format,
    "spreadsheet": days_since_1900,
    "unix": lambda local: f"{local.timestamp():.0f}",
}


@pytest.mark.parametrize("is_newest_first", [False, True])
@pytest.mark.parametrize("stamp", STAMPS.values(), ids=STAMPS)
def test_a_table_of_several_days_pairs_by_date(tmp_path, two_hours_east, stamp, is_newest_first):
    first = datetime(2024, 3, 4, 20, tzinfo=UTC)
    rows = [
        f"{stamp((first + timedelta(days=day, seconds=t)).astimezone())},{90 + day}"
        for day in range(4)
        for t in range(0, 120, 4)
    ]
    text = "\n".join(["Time,SpO2", *(rows[::-1] if is_newest_first else rows)])
    for day in range(4):
        assert read(tmp_path, text, start_utc=first + timedelta(days=day, seconds=9)) == pytest.approx(
            90 + day
        )
    assert np.isnan(read(tmp_path, text, start_utc=first + timedelta(days=5))).all()


@pytest.mark.parametrize("day", [(3, 31), (10, 27)])
def test_a_change_of_the_clocks_leaves_no_seam(tmp_path, two_hours_east, day):
    start_utc = datetime(2024, *day, tzinfo=UTC) - timedelta(hours=1)
    times_s = range(0, 14_440, 20)
    rows = (
        f"{STAMPS['iso']((start_utc + timedelta(seconds=t)).astimezone())},{80 + t / 1000}" for t in times_s
    )
    values = read(tmp_path, "\n".join(["Time,SpO2", *rows]), start_utc=start_utc, count=14_400)
    assert values == pytest.approx(80 + np.arange(14_400) / 1000, abs=0.01)


def test_one_day_with_an_unset_date_pairs_by_its_time_of_day(tmp_path, two_hours_east, caplog):
    text = "\n".join(["Time,SpO2", *(f"2000-01-01 14:00:{t},{v}" for t, v in ROWS)])
    assert read(tmp_path, text)[10] == pytest.approx(97.9)
    assert "is not dated 2024-01-01" in caplog.text
