"""Recordings of virtual devices, made at accelerated time."""

import heapq

from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import band_readings
from edge_ppg.recordings.recorder import Recorder
from edge_ppg.recordings.recording import Recording
from firmware_bridge.events import Event, Kind, Target

BAND = [Target("We-Be")]
NEW_YEAR_US = 1_704_067_200 * 10**6  # 2024-01-01 00:00:00 UTC


def clock(time_s, zero_unix_us):
    return Event(round(time_s * 1e6), 0, Kind.CLOCK, "", str(zero_unix_us).encode())


def merged(*runs):
    return list(heapq.merge([clock(0, NEW_YEAR_US)], *runs, key=lambda event: event.time_us))


def record(path, events, targets=BAND):
    with Recorder(path, targets) as recorder:
        for event in events:
            recorder.add(event)
    return recorder.path


def stored_events(path):
    with Recording(path) as recording:
        return list(recording.events())


def lines_of(events, targets=BAND, **options):
    return [taken.to_dict() for taken in band_readings(Devices(targets), events, **options)]
