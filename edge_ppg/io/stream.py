"""Feeds a source to a monitor."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, timedelta

from edge_ppg.io.source import SampleSource
from edge_ppg.monitor import Monitor
from edge_ppg.reading import Reading


def stream_readings(source: SampleSource, monitor: Monitor, limit_s: int | None = None) -> Iterator[Reading]:
    """Each reading as soon as its second is complete, with `time_utc` if the source has a clock."""
    start_utc = source.start_utc and source.start_utc.astimezone(UTC)
    for block in source.blocks:
        for reading in monitor.push(block):
            if start_utc:
                reading = replace(reading, time_utc=start_utc + timedelta(seconds=reading.time_s))
            yield reading
            if reading.time_s == limit_s:
                return
