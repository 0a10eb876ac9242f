"""Turns a band's frames into evenly spaced samples on the host's clock."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from firmware_bridge.protocols.base import BandProtocol, Frame
from firmware_bridge.timing.grid import Grid
from firmware_bridge.timing.timeline import Placed, Timeline

_MAX_SLEW = 0.004  # how much the signal may be stretched to follow a corrected clock
_SLEW_TIME_S = 4.0
_MAX_OFFSET_S = 0.25  # from the clock; beyond it, the signal is cut and moved instead
_SHORTEST_GAP_S = 0.03  # marks a cut, so that no beat interval is measured across it
_NOMINAL_WITHIN = 0.1
_CLOCK_DOUBT_S = 0.03
_GRID_RATES_HZ = (10, 2000)
_ABSENCE_MARGIN_S = 2.0  # the first packet after a reconnection may hold samples this old


class Sampler:
    """Frames go in through `add`; `take` gives the rows that are ready, about once a second."""

    def __init__(self, protocol: BandProtocol) -> None:
        self.grid: Grid | None = None
        """Made once the rate has been measured."""
        self.samples_received = 0
        self.samples_lost = 0.0
        """While connected."""
        self.due_s = 0.0
        """No packet that arrives before this can complete the next second, as none can be early."""
        self.protocol = protocol
        self._timeline = Timeline(protocol, self._collect)
        self._ready: list[Iterator[np.ndarray]] = []
        self._streaming = False
        self._records: list[bytes] = []
        self._count = 0
        self._due_count = 0.0
        self._position = 0.0  # of the last sample collected
        self._cursor_s: float | None = None  # the time given to the last sample before those collected

    @property
    def measured_rate_hz(self) -> float:
        return 1 / self._timeline.clock.period_s

    def add(self, frame: Frame) -> None:
        self._streaming = True
        self._timeline.add(frame)
        if self._count and self._count >= self._due_count:
            self._flush()

    def end_connection(self) -> None:
        self._timeline.end_connection()
        self._flush()
        self._end_run()
        self._cursor_s = None
        self._streaming = False

    def pass_time(self, time_s: float) -> None:
        """Let time go on while the band sends nothing."""
        if self.grid and not self._streaming:
            self._ready.append(self.grid.skip_to(time_s - _ABSENCE_MARGIN_S))

    def take(self) -> Iterator[np.ndarray] | tuple[()]:
        """Blocks of rows, made as they are read, so that a long gap needs no memory. Read them all."""
        if not self._ready:
            return ()
        ready, self._ready = self._ready, []
        return chain.from_iterable(ready)

    def _collect(self, placed: Placed) -> None:
        if not placed.follows_on:
            self._flush()
            self._end_run()
            self.samples_lost += placed.lost_before
            if self._cursor_s is not None:
                self._cursor_s += placed.lost_before * self._timeline.clock.period_s
        self._records.append(placed.frame.records)
        self._count += placed.frame.sample_count
        self._position = placed.position

    def _end_run(self) -> None:
        if self.grid:
            at_least = math.ceil(_SHORTEST_GAP_S * self.grid.rate_hz)
            self._ready += (self.grid.end_run(), self.grid.skip_to(0, at_least))

    def _flush(self) -> None:
        if not self._count:
            return
        clock = self._timeline.clock
        samples = self.protocol.unpack(b"".join(self._records))
        self.samples_received += self._count
        target_s = clock.time_at(self._position - self._count)
        if self._cursor_s is None:
            self._cursor_s = target_s
        elif abs(target_s - self._cursor_s) > _MAX_OFFSET_S:
            self._end_run()
            self._cursor_s = target_s
        slew = (target_s - self._cursor_s) / max(_SLEW_TIME_S, self._count * clock.period_s)
        step_s = clock.period_s * (1 + max(-_MAX_SLEW, min(_MAX_SLEW, slew)))
        times_s = self._cursor_s + step_s * np.arange(1, self._count + 1)
        self._cursor_s += step_s * self._count
        self._records, self._count = [], 0

        if self.grid is None:
            self.grid = Grid(self._grid_rate_hz(), float(times_s[0]), samples.shape[1])
        self._ready.append(self.grid.extend(times_s, samples))
        # Nothing downstream happens until a second is complete, so collect until the next one is.
        elapsed_s = self._cursor_s - step_s - self.grid.origin_s
        self._due_count = (math.floor(elapsed_s) + 1 - elapsed_s) / step_s
        self.due_s = clock.time_at(self._position + self._due_count) - _CLOCK_DOUBT_S

    def _grid_rate_hz(self) -> float:
        if abs(self.measured_rate_hz / self.protocol.rate_hz - 1) < _NOMINAL_WITHIN:
            return self.protocol.rate_hz
        return float(np.clip(round(self.measured_rate_hz), *_GRID_RATES_HZ))
