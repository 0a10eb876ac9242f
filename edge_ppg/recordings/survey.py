"""One pass over a recording, for what has to be known about the whole of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.bands.devices import Devices
from firmware_bridge.events import Event, Kind, Target
from firmware_bridge.protocols.base import BandProtocol


@dataclass
class Extent:
    """All the rows of one band. `lowest` and `highest` are per column, and NaN for one that has no value."""

    protocol: BandProtocol
    rate_hz: float
    origin_s: float
    lowest: np.ndarray
    highest: np.ndarray
    rows: int = 0
    lost_rows: int = 0


class Survey:
    """`devices` stands as at the end, so its clock is the last one: on a Pi, the likeliest to be right."""

    def __init__(
        self, targets: Sequence[Target], events: Iterable[Event], profile: BandProtocol | None = None
    ) -> None:
        self.devices = Devices(targets, profile)
        self.extents: dict[int, Extent] = {}
        self.duration_s = 0.0
        self.clock_jumps = -1
        for device, protocol, grid, samples in self.devices.rows(self._noting(events)):
            if device not in self.extents:
                self.extents[device] = Extent(protocol, grid.rate_hz, grid.origin_s, samples[0], samples[0])
            extent = self.extents[device]
            extent.rows += len(samples)
            extent.lost_rows += int(np.isnan(samples[:, 0]).sum())
            extent.lowest = np.fmin(extent.lowest, np.fmin.reduce(samples))
            extent.highest = np.fmax(extent.highest, np.fmax.reduce(samples))

    def start_utc(self, device: int) -> datetime | None:
        """The time of a band's first row."""
        return self.devices.utc_at(self.extents[device].origin_s)

    def choose_band(self, selector: str | None) -> int:
        """The only band that has samples, or the one with that number, address or start of a name."""
        if not self.extents:
            raise InputError("the recording holds no samples; 'edge-ppg inspect' shows what it does hold")
        identities = {device: self.devices.streams[device].identity for device in sorted(self.extents)}
        chosen = [
            device
            for device, identity in identities.items()
            if selector in (None, str(device + 1))
            or (identity and Target(selector or "").matches(identity.name, identity.address))
        ]
        if len(chosen) != 1:
            listed = ", ".join(f"{device + 1} ({self.devices.name(device)})" for device in identities)
            raise InputError(f"choose one band with --band: {listed}")
        return chosen[0]

    def _noting(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            self.clock_jumps += event.kind is Kind.CLOCK
            self.duration_s = event.time_us / 1e6
            yield event


class Glance(Survey):
    """Several times quicker: it decodes a band only as far as its first rows, and no reference at all.

    That is enough to choose a band and to tell its protocol, rate and start, but not to count anything.
    """

    def _noting(self, events: Iterable[Event]) -> Iterator[Event]:
        bands, begun = self.devices.bands, self.extents
        return (
            event
            for event in events
            if (event.device in bands and event.device not in begun) or not event.kind.is_frequent
        )
