import time
from pathlib import Path

import pytest

from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import band_readings
from edge_ppg.outlets.sharing import BandSharing
from firmware_bridge.events import Event, Kind
from tests.firmware_bridge.streams import events_of, without_packets
from tests.recordings.made_up import BAND, clock, merged


class Listener(list):
    def update(self, source, latest=None):
        self.append((time.monotonic(), source, latest))


def shared(events, replayed=None):
    devices, heard = Devices(BAND), Listener()
    sharing = BandSharing([heard], devices, replayed)
    for taken in band_readings(devices, sharing.watched(events)):
        sharing.share(taken)
    return heard


@pytest.fixture
def quick_clock(monkeypatch):
    clock_s = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock_s[0])
    monkeypatch.setattr(time, "sleep", lambda pause_s: clock_s.append(clock_s.pop() + pause_s))


def test_a_live_band_is_known_by_its_address_and_its_link_is_reported_without_waiting_for_a_reading():
    problem = Event(0, 0, Kind.PROBLEM, "", b"We-Be: not found")
    heard = shared(
        [clock(0, time.time_ns() // 1000), problem, *without_packets(events_of(connected_s=[(1, 20)]), 100)]
    )
    news = [(source.note, source.is_away) for _, source, latest in heard if latest is None]
    assert news == [("", True), ("We-Be: not found", True), ("", False), ("", True)]
    last = heard[-1][1]
    assert (heard[0][1].key, last.key, last.is_replay) == ("", "C0DE00005A1E", False)


def test_the_loss_is_that_of_the_last_seconds():
    events = events_of(connected_s=[(1, 60)])
    lossy = [e for n, e in enumerate(events) if e.time_us < 45e6 or e.kind is not Kind.PACKET or n % 10 > 2]
    heard = shared([clock(0, time.time_ns() // 1000), *lossy])
    losses_pct = [source.link.lost_pct for _, source, latest in heard if latest]
    assert (losses_pct[30], losses_pct[-2]) == (0, pytest.approx(30, abs=5))


def test_live_readings_that_are_long_past_are_not_shared():
    assert not any(latest for *_, latest in shared(merged(events_of(connected_s=[(1, 10)]))))


def test_a_recording_plays_in_real_time_from_its_first_reading_and_never_as_the_band_itself(quick_clock):
    heard = shared(merged(events_of(connected_s=[(60, 70), (80, 90)])), Path("folder/night.sqlite"))
    readings = [(at_s, source, latest.reading.time_s) for at_s, source, latest in heard if latest]
    assert readings[0][0] == 0
    assert (readings[5][1].has_run_out, heard[-1][1].has_run_out) == (False, True)
    assert readings[-1][2] > 25
    assert all(abs(at_s - time_s) < 4.5 for at_s, _, time_s in readings)
    assert {(source.key, source.title, source.is_replay) for _, source, _ in readings} == {
        ("replay-C0DE00005A1E", "We-Be 5a1e in night.sqlite", True)
    }
