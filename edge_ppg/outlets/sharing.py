"""Gives the outlets each band's readings, and news of its link as soon as there is any."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import BandReading
from edge_ppg.io.pacing import RealTime
from edge_ppg.outlets.outlet import Latest, LinkState, Outlets, SourceState, update_all
from edge_ppg.recordings.description import describe_reference, lost_pct
from firmware_bridge.events import Event, Kind

_LINK_NEWS = (Kind.CONNECTED, Kind.DISCONNECTED, Kind.PROBLEM)
_RECENT_S = 10
_OLDEST_CURRENT = timedelta(seconds=10)


class BandSharing:
    """`replayed` is the recording, if the bands are not live."""

    def __init__(self, outlets: Outlets, devices: Devices, replayed: Path | None) -> None:
        self._outlets = outlets
        self._devices = devices
        self._replayed = replayed
        self._clock: RealTime | None = None
        self._problems: dict[int, str] = {}
        self._has_run_out = False
        # For each band's recent readings, the samples that had been lost and received by then.
        self._counts: defaultdict[int, deque[tuple[float, int]]] = defaultdict(
            lambda: deque([(0, 0)], _RECENT_S + 1)
        )

    def watched(self, events: Iterable[Event]) -> Iterator[Event]:
        """The events for `devices`. Those of a recording come in real time, from its first reading on."""
        for device in self._devices.bands:
            update_all(self._outlets, self._state(device))
        for event in events:
            if self._clock:
                self._clock.wait_for(event.time_us / 1e6)
            yield event
            if event.kind in _LINK_NEWS and event.device in self._devices.bands:
                self._problems[event.device] = event.data.decode() if event.kind is Kind.PROBLEM else ""
                update_all(self._outlets, self._state(event.device))
        self._has_run_out = self._replayed is not None
        for device in self._devices.bands if self._has_run_out else ():
            update_all(self._outlets, self._state(device))

    def share(self, taken: BandReading) -> None:
        reading, stream = taken.reading, self._devices.streams[taken.device]
        assert stream.sampler
        self._counts[taken.device].append((stream.sampler.samples_lost, stream.sampler.samples_received))
        if self._replayed:
            self._clock = self._clock or RealTime()
        elif reading.time_utc and datetime.now(UTC) - reading.time_utc > _OLDEST_CURRENT:
            return  # the run is catching up, as after its standard output was blocked
        if stream.connected:
            self._problems.pop(taken.device, None)
        state = self._state(taken.device, describe_reference(taken.context))
        update_all(self._outlets, state, Latest(reading, taken.monitor, taken.context))

    def _state(self, device: int, note: str = "") -> SourceState:
        stream = self._devices.streams[device]
        # Until samples have come, the link may yet move on to another band of the same name.
        has_sent = lost_pct(stream) is not None
        key = stream.identity.address.replace(":", "") if stream.identity and has_sent else ""
        title = self._devices.name(device)
        if self._replayed:  # the past must not pass for the band's own present
            key, title = key and f"replay-{key}", f"{title} in {self._replayed.name}"
        link = LinkState(stream.connected, stream.battery_pct, self._recently_lost_pct(device))
        note, full_scale = (
            self._problems.get(device) or note,
            stream.sampler.protocol.full_scale if stream.sampler else None,
        )
        return SourceState(
            device, title, key, note, bool(self._replayed), link, full_scale, self._has_run_out
        )

    def _recently_lost_pct(self, device: int) -> float | None:
        counts = self._counts[device]
        lost, received = (now - then for then, now in zip(counts[0], counts[-1], strict=True))
        return 100 * lost / (lost + received) if received else None
