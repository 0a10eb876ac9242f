import threading
import time
from itertools import islice

import pytest

from edge_ppg.simulation.virtual.devices import VirtualBerryMed, VirtualRing
from edge_ppg.simulation.virtual.rig import ADDRESS_VARIABLE, virtual_rig
from firmware_bridge import session
from firmware_bridge.errors import LinkError
from firmware_bridge.events import Kind, Role, Target
from firmware_bridge.radio.link import pause_s
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.session import Session
from tests.cli.bands.rig import needs_dbus, virtual
from tests.waiting import wait_until

pytestmark = needs_dbus
OXIMETER = [Target("BerryMed", Role.REFERENCE)]


@pytest.fixture
def rig(monkeypatch):
    with virtual_rig([virtual(VirtualBerryMed), virtual(VirtualRing)]) as rig:
        monkeypatch.setenv(ADDRESS_VARIABLE, rig.bus_address)
        yield rig


def test_a_band_that_is_not_there(rig):
    with pytest.raises(LinkError, match="We-Be: not found; wake it"):  # noqa: SIM117
        with Session([Target("We-Be")], RadioOptions(scan_s=0.3)) as events:
            list(events)


def test_connections_that_keep_failing_end_the_run(rig):
    rig.bluez.connect_failures = 99
    with (
        pytest.raises(LinkError, match="the connection failed"),
        Session(OXIMETER, RadioOptions()) as events,
    ):
        list(events)
    assert rig.bluez.connect_failures == 96


def test_back_off_doubles_up_to_a_limit():
    assert [pause_s(failures) for failures in (0, 1, 2, 3, 6, 10**6)] == [0.5, 1, 2, 4, 20, 20]


def test_a_stuck_reader_neither_stops_the_radio_nor_fills_memory(rig, monkeypatch):
    monkeypatch.setattr(session, "_MAX_BACKLOG", 10)
    tapped = []
    with Session(OXIMETER, RadioOptions(), tapped.append) as events:
        wait_until(lambda: len(tapped) > 30)
        read = list(islice(events, 11))
    assert read[:10] == tapped[:10]
    assert tapped.index(read[10]) > 29


def test_a_jump_of_the_wall_clock_is_an_event_and_moves_no_arrival(rig, monkeypatch):
    real_time_ns, tapped = time.time_ns, []
    with Session(OXIMETER, RadioOptions(), tapped.append):
        wait_until(lambda: len(tapped) > 5)
        monkeypatch.setattr(time, "time_ns", lambda: real_time_ns() - 86_400 * 10**9)
        seen = len(tapped)
        wait_until(lambda: len(tapped) > seen + 5)
    clocks_s = [int(event.data) / 1e6 for event in tapped if event.kind is Kind.CLOCK]
    assert clocks_s[0] - clocks_s[-1] == pytest.approx(86_400, abs=1)
    assert [event.time_us for event in tapped] == sorted(event.time_us for event in tapped)


def test_stopping_works_when_bluetoothd_died_during_a_scan(rig):
    def run():
        with Session([Target("We-Be")], RadioOptions(wait=True, scan_s=600)):
            wait_until(lambda: rig.bluez._scanners)
            time.sleep(0.2)
            rig.do(rig.bluez.kill())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(30)
    assert not thread.is_alive()


def test_an_unpaired_device_that_drops_at_once_gets_a_hint_to_pair(monkeypatch):
    with virtual_rig([virtual(VirtualBerryMed, drop_after_s=1)]) as rig:
        monkeypatch.setenv(ADDRESS_VARIABLE, rig.bus_address)
        with Session(OXIMETER, RadioOptions()) as events:
            problem = next(event for event in events if event.kind is Kind.PROBLEM)
    assert b"run: edge-ppg pair BerryMed" in problem.data
