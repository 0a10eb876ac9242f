from itertools import islice
from pathlib import Path

import pytest

from edge_ppg.io.bands.columns import wire_options
from edge_ppg.simulation.virtual.port import VirtualPort
from edge_ppg.simulation.virtual.profile_band import VirtualProfileBand, reference_firmware
from firmware_bridge.errors import LinkError
from firmware_bridge.events import Kind, Target
from firmware_bridge.protocols.profile import parse_profile
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.session import Session
from firmware_bridge.wires import link, serial_port
from tests.firmware_bridge.protocols.test_packets import STAMPED, packets_of
from tests.firmware_bridge.streams import run_stream, wearer
from tests.waiting import wait_until


@pytest.fixture
def port(tmp_path, monkeypatch):
    for name in "_PAUSE_S", "_REST_S", "_SETTLE_S":
        monkeypatch.setattr(link, name, 0.001)
    monkeypatch.setattr(serial_port, "WAIT_S", 0.002)
    port = VirtualPort(tmp_path / "board")
    port.plug()
    yield port
    port.unplug()


def session(port, tap=None, **options):
    return Session([Target(f"serial:{port.path}")], RadioOptions(**options), tap, wire=wire_options())


def wait_for(events, kind):
    return next(event for event in events if event.kind is kind)


def test_200_unplugs_lose_no_sample_and_leak_no_descriptor(port):
    packets = (sent.data for sent in VirtualProfileBand(wearer(), reference_firmware()).notifications(0))
    tapped, descriptors, sent = [], set(), b""
    with session(port, tapped.append) as events:
        wait_until(lambda: port.send(b"\0") or tapped)  # opening a port empties it
        for _ in range(201):
            port.send(data := b"".join(islice(packets, 3)))
            sent += data
            while not b"".join(e.data for e in tapped[-9:] if e.kind is Kind.PACKET).endswith(data):
                next(iter(events))
            if len(sent) == len(data):
                wait_for(events, Kind.COMMAND)
            else:
                descriptors.add(len(list(Path("/proc/self/fd").iterdir())))
            port.unplug()
            wait_for(events, Kind.DISCONNECTED)
            port.plug()
            wait_for(events, Kind.COMMAND)
    stream, _ = run_stream(tapped)
    assert (stream.connections, stream.sampler.samples_received) == (202, 201 * 30)
    assert len(descriptors) == 1


def test_a_band_that_waits_for_its_start_command(port, monkeypatch):
    monkeypatch.setattr(link, "_RESTART_S", 0.1)
    band = parse_profile(STAMPED + '[commands]\nstart = ["53"]\nstop = ["58"]')
    with session(port, profiles=[band]) as events:
        wait_until(lambda: b"S" in port.received())
        port.send(b"".join(packets_of(band, 20)))
        assert b'"protocol": "Mixed"' in wait_for(events, Kind.CONNECTED).data
    assert port.received().endswith(b"X")


def test_a_port_that_cannot_be_used_says_why(port, monkeypatch):
    monkeypatch.setattr(link, "_RECOGNITION_S", 0.3)
    with pytest.raises(LinkError, match="nothing came"), session(port) as events:
        list(events)

    with session(port, wait=True) as first:
        wait_until(lambda: port.send(b"\x80\xf8" * 9) or first._events.qsize())
        assert b"\\xf8'; check --baud (now 115200)" in wait_for(first, Kind.PROBLEM).data

    monkeypatch.setattr(link, "_RECOGNITION_S", 60)
    with session(port) as first:
        wait_until(lambda: port.send(b"\0") or first._events.qsize())
        with pytest.raises(LinkError, match="in use"), session(port) as second:
            list(second)
    port.unplug()
    with pytest.raises(LinkError, match="no such port"), session(port) as events:
        list(events)
    port.path.write_text("1\n2\n")
    with pytest.raises(LinkError, match="cannot be opened as a serial port"), session(port) as events:
        list(events)
