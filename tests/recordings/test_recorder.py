import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from random import Random

import pytest

from edge_ppg.errors import InputError
from edge_ppg.recordings import recorder as recorder_module
from edge_ppg.recordings.recorder import Recorder
from edge_ppg.recordings.recording import Recording
from firmware_bridge.events import Event, Identity, Kind, Target
from tests.recordings.made_up import BAND, record, stored_events
from tests.waiting import wait_until

# Commits without a pause, so that most kills land inside a transaction.
BUSY_WRITER = """
import pathlib, sys, time
from edge_ppg.recordings import recorder
from firmware_bridge.events import Event, Kind, Target
recorder._COMMIT_INTERVAL_S = 0
with recorder.Recorder(pathlib.Path(sys.argv[1]), [Target("band")]) as writer:
    print(flush=True)
    for number in range(15_000):
        writer.add(Event(number, 0, Kind.PACKET, "uuid", bytes([number % 256]) * 186))
        time.sleep(0.0002)
    time.sleep(60)
"""


def packets(start, end):
    return [
        Event(number, 0, Kind.PACKET, "uuid", bytes([number % 256]) * 186) for number in range(start, end)
    ]


def test_events_and_hostile_names_come_back_as_they_were(tmp_path):
    targets = [Target("'); DROP TABLE log; --")]
    events = [*packets(0, 4500), Event(5000, 0, Kind.NOTICE, "", b"'\0\xff")]
    path = record(tmp_path / "a b?mode=ro#.sqlite", events, targets)
    with Recording(path) as recording:
        assert (recording.targets, list(recording.events()), recording.fraction_read()) == (
            targets,
            events,
            1,
        )
    assert list(tmp_path.iterdir()) == [path]


def test_packets_reach_the_disk_unasked_and_only_the_owner_can_read_them(tmp_path):
    old_mask = os.umask(0)
    try:
        with Recorder(tmp_path / "a.sqlite", BAND) as recorder:
            recorder.add(*packets(0, 1))
            wait_until(lambda: stored_events(recorder.path))
            assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600, 0o600]
            assert stored_events(shutil.copyfile(recorder.path, tmp_path / "copy")) == packets(0, 1)
    finally:
        os.umask(old_mask)


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "old").write_text("precious")
    (tmp_path / "link").symlink_to(tmp_path / "elsewhere")
    for name in ("old", "link"):
        with pytest.raises(InputError, match="never overwritten"):
            Recorder(tmp_path / name, BAND)
    assert (tmp_path / "old").read_text() == "precious"
    assert not (tmp_path / "elsewhere").exists()


def test_a_folder_gets_a_new_file_each_time(tmp_path):
    paths = [record(tmp_path, packets(0, count)) for count in (1, 2, 3)]
    assert [len(stored_events(path)) for path in paths] == [1, 2, 3]


def test_a_run_that_got_no_packet_leaves_no_file(tmp_path):
    record(tmp_path / "a.sqlite", [Event(0, 0, Kind.PROBLEM, "", b"not found")])
    assert not list(tmp_path.iterdir())


def test_twenty_kills_leave_twenty_whole_recordings(tmp_path):
    random, sizes = Random(0), []
    for number in range(20):
        path = tmp_path / f"{number}.sqlite"
        with subprocess.Popen([sys.executable, "-c", BUSY_WRITER, path], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            wait_until(lambda path=path, number=number: path.stat().st_size > 40_000 or not number)
            time.sleep(random.uniform(0, 0.1) * bool(number))
            writer.kill()
        events = stored_events(path)
        sizes.append(len(events))
        assert events == packets(0, len(events))
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert max(sizes) > 100


@pytest.mark.parametrize(("backlog", "kept"), [(5000, 1000), (600, 600)])
def test_a_full_disk_is_reported_once_and_recording_resumes(tmp_path, caplog, monkeypatch, backlog, kept):
    monkeypatch.setattr(recorder_module, "_MAX_BACKLOG", backlog)
    monkeypatch.setattr(recorder_module, "_COMMIT_INTERVAL_S", 0.01)
    connected = Event(1000, 0, Kind.CONNECTED, "", Identity("a", "b", "c").to_json())
    recorder = Recorder(tmp_path / "a.sqlite", BAND)
    recorder._database.execute("PRAGMA max_page_count = 8")  # SQLite's own way to have no room
    for event in [*packets(0, 1000), connected]:
        recorder.add(event)
    with recorder:
        wait_until(lambda: "disk is full; readings go on" in caplog.text)
        time.sleep(0.1)
        recorder._database.execute("PRAGMA max_page_count = 100000")
        wait_until(lambda: f"again; {1000 - kept or 'no'} events were lost" in caplog.text)
        recorder.add(*packets(2000, 2001))
    assert len(caplog.records) == 2
    events = stored_events(recorder.path)
    assert [event for event in events if event.kind is not Kind.PROBLEM] == [
        *packets(0, kept),
        connected,
        *packets(2000, 2001),
    ]
    assert [event.data[:10] for event in events if event.kind is Kind.PROBLEM] == [b"400 events"] * (
        kept < 1000
    )
