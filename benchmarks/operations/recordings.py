"""A recording of a virtual We-Be and an oximeter, on a wearer whose SpO2 dips every five minutes."""

import heapq
import sqlite3
from contextlib import closing
from pathlib import Path

from edge_ppg.recordings.recording import APPLICATION_ID, SCHEMA, VERSION
from edge_ppg.simulation import Scenario
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualOximeter, VirtualWeBe
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.events import Event, Kind, Role

_DIPPING = Scenario(duration_s=300, spo2_pct=[(30, 98), (130, 84), (170, 84), (270, 98)])
_START_US = 1_704_067_200 * 10**6


def write_recording(path: Path, length_s: int) -> None:
    """The recorder itself would drop events that come this much faster than any radio's."""
    wearer = Wearer(_DIPPING)
    devices = {Role.BAND: VirtualWeBe(wearer), Role.REFERENCE: VirtualOximeter(wearer)}
    events = heapq.merge(
        [Event(0, 0, Kind.CLOCK, "", str(_START_US).encode())],
        *(simulated_events(one, [(0, length_s)], Air(), index=at) for at, one in enumerate(devices.values())),
        key=lambda event: event.time_us,
    )
    streams: dict[tuple[int, Kind, str], int] = {}
    rows = ((event.time_us, streams.setdefault(event[1:4], len(streams)), event.data) for event in events)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};")
        database.executescript(SCHEMA)
        targets = [(at, device.address, role) for at, (role, device) in enumerate(devices.items())]
        database.executemany("INSERT INTO devices VALUES (?, ?, ?)", targets)
        database.executemany("INSERT INTO log (time_us, stream, data) VALUES (?, ?, ?)", rows)
        database.executemany(
            "INSERT INTO streams VALUES (?, ?, ?, ?)", [(at, *key) for key, at in streams.items()]
        )
