import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge_ppg.errors import InputError
from edge_ppg.recordings.recording import Recording
from edge_ppg.recordings.survey import Survey
from tests.firmware_bridge.streams import events_of
from tests.recordings.made_up import lines_of, merged, record, stored_events


@pytest.fixture
def path(tmp_path):
    return record(tmp_path / "a.sqlite", merged(events_of(connected_s=[(1, 20)])))


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_a_recording_in_format_1_still_opens_whole(tmp_path):
    """The file is a run on the virtual devices, with a drop. Never remake it: users have files like it."""
    path = shutil.copyfile(Path(__file__).with_name("format-1.sqlite"), tmp_path / "old.sqlite")
    with Recording(path) as recording:
        survey = Survey(recording.targets, recording.events())
        lines = lines_of(recording.events(), recording.targets)
    streams = survey.devices.streams
    assert [stream.identity.protocol for stream in streams] == [
        "We-Be",
        "Polar Verity Sense",
        "My ring",
        "Pulse Oximeter",
    ]
    assert [(stream.packets, stream.connections) for stream in streams] == [
        (218, 2),
        (72, 2),
        (121, 2),
        (22, 2),
    ]
    assert not any(stream.faults for stream in streams)
    for stream in streams[:3]:
        rates_bpm = [line["heart_rate_bpm"] for line in lines if line["band"] == stream.identity.name]
        assert np.median([rate for rate in rates_bpm if rate]) == pytest.approx(72, abs=3)
    assert 97 in {line["reference_spo2_pct"] for line in lines}


def test_the_view_that_the_manual_promises(path):
    [(count, size)] = execute(
        path, "SELECT count(*), max(length(data)) FROM events WHERE kind = 'packet' AND device = 0"
    )
    assert (count, size) == (len(stored_events(path)) - 3, 186)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "format 3; upgrade"),
        ("PRAGMA application_id = 0", "not an edge-ppg recording"),
        ("DELETE FROM streams", "damaged"),
        ("UPDATE streams SET kind = 'novel'", "damaged"),
        ("UPDATE streams SET device = 7", "damaged"),
    ],
)
def test_a_file_that_cannot_be_trusted_says_why(path, statement, message):
    execute(path, statement)
    with pytest.raises(InputError, match=message):
        stored_events(path)


def test_a_text_file(path):
    path.write_text("1,2,3")
    with pytest.raises(InputError, match="not a recording"):
        stored_events(path)
