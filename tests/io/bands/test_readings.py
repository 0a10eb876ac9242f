from dataclasses import replace

import numpy as np
import pytest

from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import band_readings
from edge_ppg.simulation import Scenario
from edge_ppg.simulation.virtual.air import simulated_events
from edge_ppg.simulation.virtual.devices import (
    VirtualBerryMed,
    VirtualOximeter,
    VirtualPolar,
    VirtualRing,
    VirtualWeBe,
)
from edge_ppg.simulation.virtual.profile_band import VirtualProfileBand
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.events import Role, Target
from firmware_bridge.protocols.profile import parse_profile
from tests.firmware_bridge.protocols.test_profile import RING
from tests.firmware_bridge.streams import BURSTY, events_of, wearer, without_packets
from tests.recordings.made_up import BAND, NEW_YEAR_US, clock, lines_of, merged, record, stored_events


def column(lines, name):
    return [line[name] for line in lines]


def errors_bpm(lines):
    return [line["heart_rate_bpm"] - wearer().heart_rate_bpm(1 + line["time_s"]) for line in lines]


@pytest.mark.parametrize("device_type", [VirtualWeBe, VirtualPolar, VirtualRing])
def test_a_clock_that_is_off_does_not_change_the_heart_rate(device_type):
    lines = lines_of(events_of(device_type, [(1, 100)], BURSTY, clock_error=0.025))
    shown = [line for line in lines[20:] if line["heart_rate_bpm"]]
    assert len(shown) > 50
    assert abs(np.mean(errors_bpm(shown))) < 0.5  # at the nominal rate it would be 1.8 low


def test_heart_rate_rides_over_short_gaps_and_is_withheld_for_long_ones():
    lines = lines_of(without_packets(events_of(), 200, 300, 301, *range(400, 424)))
    assert np.abs(errors_bpm(lines[10:33])).max() < 2
    assert lines[34]["withheld"]["heart_rate_bpm"] == "gap"
    assert abs(errors_bpm(lines[-1:])[0]) < 2


def test_losses_without_a_counter_do_not_inflate_hrv():
    noisy = Wearer(Scenario(duration_s=600))  # its noise hides some of the seams
    whole, lossy = (
        column(
            lines_of(simulated_events(VirtualWeBe(noisy, 0.01), [(1, 590)], replace(BURSTY, loss=loss))),
            "rmssd_ms",
        )
        for loss in (0, 0.005)
    )
    errors_ms = [abs(found - true) for found, true in zip(lossy, whole, strict=False) if found and true]
    assert len(errors_ms) > 400
    assert max(errors_ms) < 4


def test_readings_go_on_while_the_band_is_away():
    lines = lines_of(events_of(connected_s=[(1, 20), (40, 60)]))
    assert column(lines, "time_s") == list(range(1, len(lines) + 1))
    assert {line["withheld"]["heart_rate_bpm"] for line in lines[21:38]} == {"gap"}
    assert abs(errors_bpm(lines[-1:])[0]) < 2


def test_a_jump_of_the_wall_clock_changes_only_the_label():
    events = events_of(connected_s=[(1, 30)])
    steady, jumping = (
        lines_of(merged(events)),
        lines_of(merged(events, [clock(15.5, NEW_YEAR_US - 86_400 * 10**6)])),
    )
    assert [stamp[:10] for stamp in column(jumping, "time_utc")][13:16] == [
        "2024-01-01",
        "2023-12-31",
        "2023-12-31",
    ]
    assert [line | {"time_utc": 0} for line in jumping] == [line | {"time_utc": 0} for line in steady]


def test_a_recording_replays_to_the_same_readings(tmp_path):
    events = merged(events_of(connected_s=[(1, 30), (33, 60)], air=replace(BURSTY, loss=0.02)))
    assert lines_of(stored_events(record(tmp_path / "a.sqlite", events))) == lines_of(events)


def test_a_band_at_ten_hertz_gives_heart_rate_and_no_hrv():
    profile = parse_profile(RING.replace("rate_hz = 25", "rate_hz = 10"))
    events = merged(simulated_events(VirtualProfileBand(wearer(), profile), [(1, 45)], BURSTY))
    lines = [taken.to_dict() for taken in band_readings(Devices(BAND, profile), events)]
    assert np.abs(errors_bpm(lines[20:])).max() < 3
    assert lines[-1]["withheld"]["rmssd_ms"] == "slow_sensor"


class UnderALamp(Wearer):
    def samples(self, times_s, channels):
        is_lit = [not name.startswith("acc") for name in channels]
        return super().samples(times_s, channels) + np.outer(9000 + 8000 * np.sin(12 * times_s), is_lit)


def test_ambient_light_is_subtracted_when_a_recording_is_replayed(tmp_path):
    def rates_bpm(name, person):
        events = merged(simulated_events(VirtualPolar(person), [(1, 30)], BURSTY))
        return column(lines_of(stored_events(record(tmp_path / name, events))), "heart_rate_bpm")[12:]

    assert rates_bpm("lit.sqlite", UnderALamp()) == pytest.approx(rates_bpm("dark.sqlite", Wearer()), abs=0.3)


def test_bands_are_independent_and_each_gives_its_seconds():
    we_be, ring = events_of(connected_s=[(1, 30)]), events_of(VirtualRing, [(6, 30)], index=1)
    lines = lines_of(merged(we_be, ring), [*BAND, Target("BCL")], limit_s=15)
    own = [
        {key: line[key] for key in line if key not in ("band", "address")}
        for line in lines
        if line["band"] == "We-Be 5a1e"
    ]
    assert own == lines_of(merged(we_be), limit_s=15)
    assert len(lines) == 30


@pytest.mark.parametrize("device_type", [VirtualOximeter, VirtualBerryMed])
def test_a_reference_is_on_the_same_clock_and_never_stale(device_type):
    events = merged(events_of(connected_s=[(1, 40)]), events_of(device_type, [(10.5, 25)], index=1))
    lines = lines_of(events, [*BAND, Target("oximeter", Role.REFERENCE)])
    assert column(lines, "reference_spo2_pct")[:9] == [None] * 9
    assert column(lines, "reference_spo2_pct")[11:24] == [97] * 13  # once three packets have framed
    assert set(column(lines, "reference_pulse_bpm")[27:]) == {None}
