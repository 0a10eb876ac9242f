"""The time axis, judged against the simulated wearer's true signal."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firmware_bridge.protocols
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualPolar, VirtualRing, VirtualWeBe
from firmware_bridge.events import Kind
from firmware_bridge.protocols.profile import parse_profile
from firmware_bridge.stream import DeviceStream
from tests.firmware_bridge.streams import (
    BURSTY,
    events_of,
    gaps_s,
    lag_s,
    packet_indices,
    row_times_s,
    run_stream,
    wearer,
    without_packets,
)


@pytest.mark.parametrize("clock_error", [0, 0.01, -0.01, 0.024, -0.07])
def test_the_real_rate_is_measured_and_bursts_are_not_gaps(clock_error):
    stream, rows = run_stream(events_of(connected_s=[(1, 120)], air=BURSTY, clock_error=clock_error))
    assert stream.sampler.measured_rate_hz == pytest.approx(100 * (1 + clock_error), abs=0.1)
    assert [start_s for start_s, _ in gaps_s(stream, rows) if start_s > 20] == []
    assert lag_s(stream, rows, 110, 118) == pytest.approx(lag_s(stream, rows, 50, 58), abs=0.015)
    assert -0.01 < lag_s(stream, rows, 110, 118) < 0.04


@pytest.mark.parametrize("rate_hz", [25, 50, 200])
def test_a_band_that_sends_at_quite_another_rate(rate_hz):
    band = VirtualWeBe(wearer())
    band.rate_hz = rate_hz
    stream, rows = run_stream(simulated_events(band, [(1, 60)], Air(interval_s=0.03)))
    assert stream.sampler.grid.rate_hz == pytest.approx(rate_hz, rel=0.02)
    assert gaps_s(stream, rows) == []
    assert -0.01 < lag_s(stream, rows, 50, 58) < 0.04


@pytest.mark.parametrize("air", [Air(), BURSTY])
@pytest.mark.parametrize("lost", [[300], [301], [410, 411], range(500, 536), [350, 356]])
def test_losses_without_a_counter_become_gaps_in_the_right_place(air, lost):
    stream, rows = run_stream(without_packets(events_of(air=air), *lost))
    starts = [number for number in lost if number - 1 not in lost]
    found = gaps_s(stream, rows)
    assert [start_s for start_s, _ in found] == pytest.approx(
        [1 + number / 12 for number in starts], abs=0.06
    )
    assert sum(length_s for _, length_s in found) == pytest.approx(len(lost) / 12, abs=0.04)
    assert lag_s(stream, rows, 52, 58) == pytest.approx(lag_s(stream, rows, 15, 21), abs=0.02)


def test_a_long_stall_that_drains_slowly_loses_nothing():
    def delayed(event):
        time_s = event.time_us / 1e6
        return event._replace(
            time_us=round(1e6 * max(time_s, 23 + (time_s - 20) * 0.6 if time_s > 20 else 0))
        )

    stream, rows = run_stream(map(delayed, events_of()))
    assert gaps_s(stream, rows) == []
    assert abs(lag_s(stream, rows, 20, 28)) < 0.03


def test_an_outage_in_the_first_seconds_is_not_taken_for_a_slow_clock():
    stream, rows = run_stream(without_packets(events_of(), *range(20, 35)))
    assert stream.sampler.measured_rate_hz == pytest.approx(100, abs=0.1)
    assert gaps_s(stream, rows) == [pytest.approx((1 + 20 / 12, 15 / 12), abs=0.06)]


def test_a_counter_places_a_loss_exactly_and_wraps():
    stream, rows = run_stream(without_packets(events_of(VirtualRing, air=BURSTY, clock_error=0.01), 255, 256))
    assert stream.sampler.samples_lost == 10
    assert gaps_s(stream, rows) == [pytest.approx((1 + 255 / 5.05, 0.42), abs=0.05)]


@pytest.mark.parametrize("skip", [4, 100])
def test_a_counter_that_restarts_costs_no_signal(skip):
    events = events_of(VirtualRing)
    for index in packet_indices(events)[150:]:
        data = events[index].data
        events[index] = events[index]._replace(data=data[:4] + bytes([(data[4] + skip) % 256]) + data[5:])
    stream, rows = run_stream(events)
    assert stream.sampler.samples_lost == 0
    assert sum(length_s for _, length_s in gaps_s(stream, rows)) < 0.1


def test_a_profile_can_place_losses_by_time_stamp():
    text = Path(firmware_bridge.protocols.__file__).with_name("tau-ring.toml").read_text()
    stamped = text.replace(
        'counter = { at = 4, type = "u8" }', 'stamp = { at = 6, type = "u64", scale = 0.001 }'
    )
    stream, rows = run_stream(
        without_packets(events_of(VirtualRing, air=BURSTY), 100), parse_profile(stamped)
    )
    assert stream.protocol.counter_modulus is None
    assert gaps_s(stream, rows) == [pytest.approx((21, 0.22), abs=0.05)]


def test_stamps_place_a_loss_and_keep_acceleration_beside_the_light():
    events = events_of(VirtualPolar)
    light = [number for number, index in enumerate(packet_indices(events)) if events[index].data[0] == 1]
    stream, rows = run_stream(without_packets(events, light[30]))
    assert stream.sampler.samples_lost == 52
    assert gaps_s(stream, rows) == [pytest.approx((1 + 30 * 52 / 55, 52 / 55), abs=0.06)]
    assert lag_s(stream, rows, 32, 50, "acc_x") == pytest.approx(lag_s(stream, rows, 32, 50), abs=0.01)


def test_time_goes_on_while_the_band_is_away():
    events = events_of(connected_s=[(1, 30), (70, 72), (75, 100)])
    stream, rows = run_stream(events)
    assert gaps_s(stream, rows) == [pytest.approx(gap, abs=0.15) for gap in [(30, 40), (72, 3)]]
    assert abs(lag_s(stream, rows, 90, 98)) < 0.03
    _, until_60_s = run_stream([event for event in events if event.time_us <= 60e6])
    assert len(until_60_s) == pytest.approx(100 * 57, abs=10)
    _, without_marks = run_stream([event for event in events if event.kind is not Kind.ABSENT])
    np.testing.assert_array_equal(without_marks, rows)


def test_a_second_is_given_as_soon_as_its_packets_are_on_time():
    stream, delays_s = DeviceStream(), []
    for event in events_of():
        if list(stream.feed(event)) and event.time_us > 10e6:
            grid = stream.sampler.grid
            delays_s.append(event.time_us / 1e6 - grid.origin_s - grid.rows_given // 100)
    assert len(delays_s) < 60
    assert np.percentile(delays_s, 90) < 0.25


@settings(max_examples=15)
@given(
    st.floats(-0.05, 0.05),
    st.floats(0, 0.3),
    st.floats(0, 3),
    st.sampled_from([0.0075, 0.05, 0.25]),
    st.integers(0, 99),
)
def test_whatever_the_link_does_the_axis_keeps_up_with_the_host(
    clock_error, loss, stalls_per_s, interval_s, seed
):
    air = replace(BURSTY, loss=loss, stalls_per_s=stalls_per_s, interval_s=interval_s)
    events = events_of(air=air, clock_error=clock_error, seed=seed)
    stream, rows = run_stream(events)
    sent = sum(7 if events[index].data[1] == 0x92 else 9 for index in packet_indices(events))
    assert stream.sampler.samples_received == sent
    assert row_times_s(stream, rows)[-1] == pytest.approx(events[-2].time_us / 1e6, abs=0.6)
