"""A damaged recording gives every event that is still in it."""

import shutil
from random import Random

import pytest

from edge_ppg.errors import InputError
from edge_ppg.recordings.salvage import Salvage
from firmware_bridge.events import Event, Kind
from tests.cli.command import edge_ppg, readings_of
from tests.firmware_bridge.streams import events_of
from tests.recordings.made_up import lines_of, merged, record, stored_events
from tests.recordings.test_recording import execute

PAGE = 4096


@pytest.fixture(scope="module")
def events():
    return merged(events_of(connected_s=[(1, 30), (33, 60)]))


@pytest.fixture
def path(tmp_path, events):
    return record(tmp_path / "a.sqlite", events)


def packets(events):
    return [event for event in events if event.kind is Kind.PACKET]


def still_in(path, events):
    data = path.read_bytes()
    return [event for event in packets(events) if event.data in data]


def test_pages_give_what_sqlite_does_even_for_long_rows(tmp_path):
    sizes = [0, 1, 4000, 4055, 4056, 4057, 4058, 4600, 8200, 70_000]
    events = [
        Event(2 ** size.bit_length(), 0, Kind.PACKET, "a", Random(size).randbytes(size)) for size in sizes
    ]
    path = record(tmp_path / "a.sqlite", events)
    assert list(Salvage(path).rows(int, int, bytes)) == execute(path, "SELECT * FROM log")


@pytest.mark.parametrize("cut_bytes", [1, 1000, PAGE, 10 * PAGE + 77])
def test_a_copy_that_was_cut_short(path, events, cut_bytes, caplog):
    path.write_bytes(path.read_bytes()[:-cut_bytes])
    assert packets(stored_events(path)) == still_in(path, events)
    assert f"{cut_bytes:,} bytes at its end" in caplog.text


def test_any_one_page_of_events_may_be_lost(path, events, caplog):
    """Among them are the page that leads to all the others, and those that say which band connected."""
    whole = path.read_bytes()
    for start in range(3 * PAGE, len(whole), PAGE):
        caplog.clear()
        path.write_bytes(whole[:start] + bytes(PAGE) + whole[start + PAGE :])
        found = stored_events(path)
        assert packets(found) == still_in(path, events)
        assert "is damaged" in caplog.text
        connected = False
        for event in found:
            connected = {Kind.CONNECTED: True, Kind.DISCONNECTED: False}.get(event.kind, connected)
            assert connected or event.kind is not Kind.PACKET


def test_a_hole_is_named_and_replays_as_a_gap(path, events, caplog):
    whole = path.read_bytes()
    path.write_bytes(whole[: 10 * PAGE] + bytes(2 * PAGE) + whole[12 * PAGE :])
    found = stored_events(path)
    assert f"lacks {len(events) - len(found)} events from 0:11 to 0:14" in caplog.text
    lines = lines_of(found)
    assert len(lines) == len(lines_of(events))
    assert lines[-1]["heart_rate_bpm"] == pytest.approx(72, abs=3)


@pytest.mark.parametrize(
    "change", ["data = 'text'", "time_us = 5", "time_us = 1 << 60", "time_us = 'a'", "stream = 9"]
)
def test_an_impossible_event_costs_only_itself(path, events, change, caplog):
    execute(path, f"UPDATE log SET {change} WHERE id = 50")
    assert stored_events(path) == events[:49] + events[50:]
    assert "lacks 1 event from" in caplog.text


def test_events_that_their_owner_deleted_stay_deleted(path, events, caplog):
    execute(path, "DELETE FROM log WHERE id BETWEEN 101 AND 300")
    assert stored_events(path) == events[:100] + events[300:]
    assert not caplog.text


def test_random_damage_gives_events_in_order_or_one_line(path):
    whole, random, opened = path.read_bytes(), Random(0), 0
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(5):
            at = random.randrange(len(data) // PAGE) * PAGE + random.choice([0, 3, 8, random.randrange(4000)])
            data[at : at + 20] = random.randbytes(20)
        path.write_bytes(data)
        try:
            times_us = [event.time_us for event in stored_events(path)]
        except InputError:
            continue
        opened += 1
        assert times_us == sorted(times_us)
        assert len(times_us) > 550
    assert opened > 35


def test_the_shared_case(data_dir, tmp_path):
    result = edge_ppg("run", shutil.copyfile(data_dir / "faults/last_page_missing.sqlite", tmp_path / "a"))
    assert len(readings_of(result)) >= 15
    assert "4,096 bytes at its end" in result.stderr


def test_a_page_that_hides_some_of_its_events_is_not_passed_over_in_silence(path, caplog):
    data = bytearray(path.read_bytes())
    data[10 * PAGE + 4] -= 3  # how many rows it says it holds
    path.write_bytes(data)
    stored_events(path)
    assert "lacks 3 events" in caplog.text
