"""`python -m benchmarks.bridge.soak`: a day of a poor link, through bleak, the recorder and the monitor.

Everything is the product's own except the arrival times, which come from `hurried_band` and not from a clock.
Without a clock no packet is early, so none is kept back from the monitor as it would be live.
"""

import json
import multiprocessing
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from benchmarks.accuracy.scoring import carried_over
from benchmarks.bridge.hurried_band import AIR, ARRIVAL_BYTES, ARRIVAL_TICK_US, ROUND_S, Truth, serve
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import BandReading, band_readings
from edge_ppg.recordings.recorder import Recorder
from edge_ppg.recordings.recording import Recording
from edge_ppg.simulation.virtual.rig import ADDRESS_VARIABLE
from firmware_bridge.events import Event, Kind, Target
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.session import Session

_TARGETS = [Target("We-Be")]


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--drops", type=click.IntRange(1, 900), default=200, show_default=True, help="One every 430 s of signal."
)
@click.option(
    "--loss",
    "loss_pct",
    type=click.FloatRange(0, 50),
    default=100 * AIR.loss,
    show_default=True,
    help="In percent.",
)
@click.option("--keep", type=Path, metavar="FILE", help="Keep the recording here.")
@one_line_errors()
def main(drops: int, loss_pct: float, keep: Path | None) -> None:
    """Soak the live path at accelerated time, and print the results as JSON."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    band = context.Process(target=serve, args=(drops + 1, loss_pct / 100, theirs))
    band.start()
    theirs.close()
    with ours, tempfile.TemporaryDirectory() as folder:
        path = keep or Path(folder, "soak.sqlite")
        os.environ[ADDRESS_VARIABLE] = ours.recv()
        live = _LiveRun(drops + 1, path, lambda: ours.send("caught up"))
        results = live.score(ours.recv())
    band.join()
    click.echo(json.dumps(results, indent=2))


class _LiveRun:
    def __init__(self, connections: int, path: Path, on_drop: Callable[[], None]) -> None:
        self._on_drop = on_drop
        self._connections = connections
        self._path = path
        self._devices = Devices(_TARGETS)
        self._shown_bpm = np.full(connections * ROUND_S + 1, np.nan)
        self._usage: list[tuple[float, int]] = []
        self._checksum = 0
        stamp_for_recorder = _stamper()
        with (
            Recorder(path, _TARGETS) as recorder,
            Session(
                _TARGETS, RadioOptions(), lambda event: recorder.add(stamp_for_recorder(event))
            ) as session,
        ):
            for taken in band_readings(self._devices, self._until_last_drop(map(_stamper(), session))):
                self._checksum = _add_reading(taken, self._checksum)
                sampler = self._devices.streams[0].sampler
                assert sampler and sampler.grid
                second = round(sampler.grid.origin_s + taken.reading.time_s)
                self._shown_bpm[second] = taken.reading.heart_rate_bpm or np.nan

    def score(self, truth: Truth) -> dict[str, object]:
        with Recording(self._path) as recording:
            packets = checksum = replay_checksum = 0
            for event in filter(_is_signal, recording.events()):
                packets, checksum = packets + 1, zlib.crc32(event.data, checksum)
            for taken in band_readings(Devices(_TARGETS), recording.events()):
                replay_checksum = _add_reading(taken, replay_checksum)
        connected = np.isfinite(truth.heart_rate_bpm)
        shown = np.isfinite(self._shown_bpm[:-1])
        error_bpm = np.abs(carried_over(self._shown_bpm[:-1], np.nan) - truth.heart_rate_bpm)
        sampler = self._devices.streams[0].sampler
        assert sampler
        return {
            "hours": round(len(connected) / 3600, 2),
            "drops": self._devices.streams[0].connections - 1,
            "packets_delivered": truth.packets,
            "packets_recorded": packets,
            "recorded_bytes_are_equal": checksum == truth.checksum,
            "replay_is_equal": replay_checksum == self._checksum,
            "measured_rate_hz": round(sampler.measured_rate_hz, 3),
            "found_lost_pct": round(
                100 * sampler.samples_lost / (sampler.samples_lost + sampler.samples_received), 3
            ),
            "heart_rate_mae_bpm": round(
                float(np.nanmean(error_bpm)), 3
            ),  # the last value stands in while withheld
            "shown_pct_of_connected": round(100 * float(shown[connected].mean()), 2),
            "memory_mib": _at_each_sixth([memory_mib for memory_mib, _ in self._usage]),
            "descriptors": _at_each_sixth([descriptors for _, descriptors in self._usage]),
            "recording_mib": round(self._path.stat().st_size / 2**20, 1),
        }

    def _until_last_drop(self, events: Iterator[Event]) -> Iterator[Event]:
        with tqdm(total=self._connections, unit="connection", disable=None, leave=False) as bar:
            for event in events:
                yield event
                if event.kind is Kind.DISCONNECTED:
                    self._usage.append(_memory_mib_and_descriptors())
                    bar.update()
                    self._on_drop()
                    if len(self._usage) == self._connections:
                        return


def _at_each_sixth(values: list[float]) -> list[float]:
    return [values[(len(values) - 1) * sixth // 6] for sixth in range(1, 7)]


def _is_signal(event: Event) -> bool:
    return event.kind is Kind.PACKET and len(event.data) > 100


def _stamper() -> Callable[[Event], Event]:
    """Gives a packet the time that it carries, and any other event that of the packet before."""
    time_us = 0

    def stamp(event: Event) -> Event:
        nonlocal time_us
        if _is_signal(event):
            time_us = ARRIVAL_TICK_US * int.from_bytes(event.data[ARRIVAL_BYTES])
        return event._replace(time_us=time_us)

    return stamp


def _add_reading(taken: BandReading, checksum: int) -> int:
    return zlib.crc32(json.dumps(taken.to_dict()).encode(), checksum)


def _memory_mib_and_descriptors() -> tuple[float, int]:
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    return round(resident_pages * os.sysconf("SC_PAGE_SIZE") / 2**20, 1), len(
        list(Path("/proc/self/fd").iterdir())
    )


if __name__ == "__main__":
    main()
