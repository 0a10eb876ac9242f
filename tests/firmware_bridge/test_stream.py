from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg.simulation.virtual.devices import DEVICE_TYPES
from firmware_bridge.errors import BridgeError
from firmware_bridge.events import Event, Identity, Kind
from firmware_bridge.protocols.base import BATTERY_LEVEL_UUID, Fault
from tests.firmware_bridge.streams import PROTOCOLS, events_of, packet_indices, run_stream


@cache
def real_packets(name):
    events = [events_of(make, [(1, 3)]) for make in DEVICE_TYPES if make.protocol == name]
    return [event.data for run in events for event in run if event.kind is Kind.PACKET] or [
        b"\x1f" + bytes(8)
    ]


def packets_like(name):
    """Any bytes at all, and real packets with a stretch replaced, which get further into a decoder."""
    spliced = st.tuples(st.sampled_from(real_packets(name)), st.integers(0, 200), st.binary(max_size=12))
    return st.one_of(
        st.binary(max_size=520),
        spliced.map(lambda s: s[0][: s[1]] + s[2] + s[0][s[1] + len(s[2]) :]),
        spliced.map(lambda s: s[0][: s[1] % 12] + s[2] + s[0][s[1] % 12 + len(s[2]) :]),
        spliced.map(lambda s: s[0][: s[1]]),
        st.binary(max_size=20).map(lambda tail: b"\xf0\x02\x02\x00\x00" + tail),
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PROTOCOLS)
@given(data=st.data())
def test_no_bytes_at_any_times_crash_a_stream(name, data):
    characteristics = st.sampled_from([*PROTOCOLS[name].notify_uuids, BATTERY_LEVEL_UUID])
    pauses_us = st.sampled_from([0, 1, 80_000, 700_000, 4_000_000])
    arrivals = data.draw(
        st.lists(st.tuples(pauses_us, characteristics, packets_like(name)), min_size=10, max_size=40)
    )
    events = [Event(0, 0, Kind.CONNECTED, "", Identity("", "", name).to_json())]
    for pause_us, characteristic, packet in arrivals:
        events.append(Event(events[-1].time_us + pause_us, 0, Kind.PACKET, characteristic, packet))
    stream, rows = run_stream(events)
    assert stream.packets == len(arrivals)
    assert not np.isinf(rows).any()


def test_bad_packets_are_counted_and_change_no_sample():
    events = events_of(connected_s=[(1, 20)])
    spoiled = list(events)
    for index in packet_indices(events)[::-20]:
        good = events[index]
        bad = [good.data, good.data[:100], good.data + b"\0", b"\x09" + good.data[1:]]
        spoiled[index + 1 : index + 1] = [good._replace(data=data) for data in bad]
    stream, rows = run_stream(spoiled)
    assert stream.faults == dict.fromkeys(Fault, 12)
    np.testing.assert_array_equal(rows, run_stream(events)[1])


def test_battery_level():
    stream, _ = run_stream(
        [Event(0, 0, Kind.PACKET, BATTERY_LEVEL_UUID, bytes([level])) for level in (64, 255)]
    )
    assert (stream.battery_pct, stream.faults) == (64, {Fault.MALFORMED: 1})


def test_a_protocol_from_a_later_release():
    with pytest.raises(BridgeError, match="upgrade"):
        run_stream([Event(0, 0, Kind.CONNECTED, "", Identity("", "", "Future Band").to_json())])
