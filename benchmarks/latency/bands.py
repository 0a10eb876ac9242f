"""From a band's packets to its readings, without the radio: how soon, and for how many bands at once."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from io import StringIO
from pathlib import Path

from benchmarks.latency.timing import Cost, cpu_ms
from benchmarks.latency.workload import WARM_UP_S
from benchmarks.results.table import Row, Table
from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import band_readings
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.outlets.writers import WRITERS
from edge_ppg.simulation import Scenario
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualWeBe
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.events import Event, Target

_MANY_BANDS = 8


class _Playback:
    """Gives each of several bands the same packets, as fast as they are taken."""

    def __init__(self, events: list[Event], bands: int, bundle: Path | None) -> None:
        self.processing_ms: list[float] = []
        self.waiting_ms: list[float] = []
        self._arrival_s = self._taken_s = self._start_ms = 0.0
        devices, writer = Devices([Target("We-Be")] * bands), WRITERS["jsonl"](StringIO())
        monitoring = MonitorOptions(bundle, "maxim")
        shared = [event._replace(device=band) for event in events for band in range(bands)]
        for taken in band_readings(devices, self._stamped(shared), monitoring):
            writer.write(taken.to_dict())
            if taken.reading.time_s <= WARM_UP_S:
                self._start_ms = cpu_ms()
                continue
            self.processing_ms.append(1000 * (time.perf_counter() - self._taken_s))
            sampler = devices.streams[taken.device].sampler
            assert sampler and sampler.grid
            self.waiting_ms.append(1000 * (self._arrival_s - sampler.grid.origin_s - taken.reading.time_s))
        self.cpu_per_reading_ms = (cpu_ms() - self._start_ms) / len(self.processing_ms)

    def _stamped(self, events: list[Event]) -> Iterator[Event]:
        for event in events:
            self._arrival_s, self._taken_s = event.time_us / 1e6, time.perf_counter()
            yield event


def band_tables(timed_s: int, bundle: Path | None) -> Iterator[Table]:
    end_s = WARM_UP_S + timed_s
    events = list(simulated_events(VirtualWeBe(Wearer(Scenario(end_s))), [(0, end_s)], Air()))
    one = _Playback(events, 1, bundle)
    rows: dict[str, Row] = {
        "From the last packet of a second to its JSON line": asdict(Cost.of(one.processing_ms)),
        "From the end of that second to that packet": asdict(Cost.of(one.waiting_ms)),
    }
    notes = [
        "A virtual We-Be on a link with no loss and a 45 ms connection interval.",
        "The first row is wall time, so other programs can lengthen it. The second is the simulated link's.",
    ]
    yield Table("packet_latency", "From packet to reading", "Delay", rows, notes)

    short_end_us = 1e6 * (WARM_UP_S + max(5, timed_s / _MANY_BANDS))
    many = _Playback([event for event in events if event.time_us < short_end_us], _MANY_BANDS, bundle)
    rows = {
        name: {"cpu_per_reading_ms": cost_ms, "bands_per_core": int(1000 / cost_ms)}
        for name, cost_ms in (
            ("One", one.cpu_per_reading_ms),
            (f"{_MANY_BANDS} in turn", many.cpu_per_reading_ms),
        )
    }
    notes = [
        "Decoding, timing, every output and JSON Lines, with the core kept busy.",
        "It leaves out Bluetooth and recording, which --live includes. The adapter is the real limit.",
    ]
    yield Table("bands", "How many bands a core carries", "Bands", rows, notes)
