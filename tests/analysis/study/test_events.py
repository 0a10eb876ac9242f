"""Events and markers as people write them, placed in a recording."""

import time
import zipfile
from datetime import UTC, datetime

import numpy as np
import pytest
from edfio import Edf, EdfAnnotation, EdfSignal

from edge_ppg.analysis.study.events import Clock, conditions_of, read_events
from edge_ppg.analysis.study.markers import marked_conditions
from edge_ppg.errors import InputError

START = datetime(2025, 3, 4, 22, 55, tzinfo=UTC)
UNIX_S = int(START.timestamp())
CLOCK = Clock(START, 900)


@pytest.fixture(autouse=True)
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1")
        time.tzset()
        yield
    time.tzset()


def placed(tmp_path, text, clock=CLOCK):
    (tmp_path / "e.csv").write_text(text)
    return conditions_of(read_events(tmp_path / "e.csv"), clock)


@pytest.mark.parametrize(
    "text",
    [
        "condition,start,end\nrest,60,360\n",
        "\ufeffCondition;Start (s);End (s);Notes\r\nrest;60,0;360,0;quiet\r\n;;;\r\n",
        "subject\ttask\tonset\tstop\nS1\trest\t1 min\t6 min\n",
        "condition,start (min),end (min)\nrest,1,6\n",
        "condition,start_ms,end_ms\nrest,60000,360000\n",
        f"condition,start,end\nrest,{UNIX_S + 60},{UNIX_S + 360}000\n",
        "condition,start,end\nrest,2025-03-04T22:56:00Z,2025-03-05T00:01:00+01:00\n",
        "condition,start,end\nrest,2025-03-04 23:56:00,2025-03-05 00:01\n",
        "condition,start,end\nrest,04/03/2025 23:56,05/03/2025 00:01\n",
        "condition,start,end\nrest,3/4/2025 11:56 PM,3/5/2025 12:01 AM\n",
        "condition,start,end\nrest,23:56:00,00:01:00\n",
        "condition,start,end\nrest,23:56,0:01\n",
        f"timestamp,session,status\n{UNIX_S + 60}000,rest,ENTER\n{UNIX_S + 360}000,rest,EXIT\n",
    ],
)
def test_every_way_of_writing_a_condition_gives_the_same_span(tmp_path, text):
    assert placed(tmp_path, text) == [("rest", 60, 360)]


def test_a_zone_is_assumed_only_where_one_clock_has_one(tmp_path, caplog):
    text = "condition,start,end\nrest,22:56,23:01\n"
    assert placed(tmp_path, text, Clock(START.replace(tzinfo=None), 900)) == [("rest", 60, 360)]
    assert not caplog.text
    assert placed(tmp_path, text) == [("rest", -3540, -3240)]
    assert "CET is assumed" in caplog.text


@pytest.mark.parametrize(
    ("rows", "clock", "said"),
    [
        ("rest,300,60", CLOCK, "give its end, not its length"),
        ("rest,soon,60", CLOCK, "'soon' .e.csv line 2"),
        ("rest,0,", CLOCK, "the end is not"),
        (",0,60", CLOCK, "no name"),
        ("rest,1 kg,2 kg", CLOCK, "not a time"),
        ("rest,25:00,26:00", CLOCK, "not a time of day"),
        ("rest,2025-03-04 23:00,2025-03-04 22:00", CLOCK, "does not end after"),
        ("rest,0001-01-01 00:00,9999-12-31 23:59", CLOCK, "century|not a"),
        ("rest,10:00,10:05", Clock(None, 900), "it has no clock"),
    ],
)
def test_a_wrong_event_is_named(tmp_path, rows, clock, said):
    with pytest.raises(InputError, match=said):
        placed(tmp_path, f"condition,start,end\n{rows}\n", clock)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_empatica_tags_divide_the_recording(tmp_path, is_zipped):
    files = {
        "BVP.csv": f"{UNIX_S}\n64\n0\n",
        "tags.csv": f"{UNIX_S + 100.5}\n{UNIX_S + 100.5}\n{UNIX_S + 400}\n",
    }
    path = tmp_path / ("S1.zip" if is_zipped else "BVP.csv")
    with zipfile.ZipFile(tmp_path / "S1.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text) if is_zipped else (tmp_path / name).write_text(text)
    expected = [("before tag 1", 0, 100.5), ("after tag 2", 100.5, 400), ("after tag 3", 400, 900)]
    assert marked_conditions(path, tmp_path, [], CLOCK) == expected


def test_edf_annotations_last_their_length_or_until_the_next(tmp_path):
    notes = [(0, None, "Ruhe ä"), (10.5, 5, "cough"), (30, None, "task")]
    signal = EdfSignal(np.sin(np.arange(6000)), 100, label="Pleth")
    Edf([signal], annotations=[EdfAnnotation(*note) for note in notes]).write(tmp_path / "a.edf")
    found = marked_conditions(tmp_path / "a.edf", tmp_path, [], Clock(None, 60))
    assert found == [("Ruhe ä", 0, 30), ("cough", 10.5, 15.5), ("task", 30, 60)]
