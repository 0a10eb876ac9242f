"""The demo, a file or a stream through the monitor, with each reading also given to the outlets."""

import logging
import os
import socket
import stat
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from edge_ppg.cli.sources import NamedSource
from edge_ppg.io.pacing import RealTime
from edge_ppg.io.stream import stream_readings
from edge_ppg.monitor import Monitor
from edge_ppg.outlets.outlet import Latest, Outlets, SourceState, update_all
from edge_ppg.reading import Reading

_UNWATCHABLE_SPEED = 10

log = logging.getLogger(__name__)


def shared_readings(
    name: str, source: NamedSource, monitor: Monitor, limit_s: int | None, outlets: Outlets
) -> Iterator[Reading]:
    """`name` is the SOURCE argument. Without `limit_s` the demo goes on until it is stopped."""
    state, clock = _state_of(name, source), RealTime()
    # A pipe may be a sensor, and holding that back would show its past as the present.
    is_paced = name == "demo" or state.is_replay
    update_all(outlets, state)
    start_s, signal_s = time.monotonic(), 0
    for reading in stream_readings(source.samples, monitor, limit_s):
        signal_s = reading.time_s
        if is_paced:
            clock.wait_for(signal_s)
        update_all(outlets, replace(state, note=source.caption_at(signal_s)), Latest(reading, monitor))
        yield reading
    update_all(outlets, replace(state, has_run_out=signal_s != limit_s))
    if not is_paced and signal_s > _UNWATCHABLE_SPEED * (1 + time.monotonic() - start_s):
        log.warning("%s came too fast to follow; give a file instead, and it plays in real time", state.title)


def _state_of(name: str, source: NamedSource) -> SourceState:
    if name == "demo":
        return SourceState(0, source.title, "demo")
    if name == "-" and stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode):
        return SourceState(0, source.title, "replay-stdin", is_replay=True)
    if source.is_live:
        pipe = "stdin" if name == "-" else Path(name).name
        return SourceState(0, source.title, f"{pipe}-{socket.gethostname().partition('.')[0]}")
    return SourceState(0, Path(name).name, f"replay-{Path(name).stem}", is_replay=True)
