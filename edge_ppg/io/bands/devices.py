"""Follows all the devices of a run: their samples, their reference values and the wall clock."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from edge_ppg.calibration.stored import Calibration
from edge_ppg.errors import InputError
from edge_ppg.io.bands.calibrations import recorded_calibration
from firmware_bridge.events import Event, Kind, Role, Target
from firmware_bridge.protocols.base import BandProtocol
from firmware_bridge.stream import DeviceStream
from firmware_bridge.text import printable
from firmware_bridge.timing.grid import Grid

REFERENCE_FIELDS = ("reference_spo2_pct", "reference_pulse_bpm")
_REFERENCE_HOLDS_S = 3.0
_KEPT_REFERENCE_VALUES = 2000  # 80 s of the fastest oximeter; a band's rows come later than its values
_EPOCH = datetime.fromtimestamp(0, UTC)


class Rows(NamedTuple):
    """The next samples of one band, on its `grid`. The columns are its channels and then its extras."""

    device: int
    protocol: BandProtocol
    grid: Grid
    samples: np.ndarray


class Devices:
    """`profile` decodes the bands that have its notify UUID, whatever protocol the events name."""

    def __init__(self, targets: Sequence[Target], profile: BandProtocol | None = None) -> None:
        self.targets = targets
        self.bands = [device for device, target in enumerate(targets) if target.role is Role.BAND]
        self.has_reference = len(self.bands) < len(targets)
        self.streams = [DeviceStream(profile) for _ in targets]
        self.calibration: Calibration | None = None
        """That of the run which made the recording."""
        self._profile = profile
        self._zero_utc: datetime | None = None
        self._reference: deque[tuple[float, float | None, float | None]] = deque(
            maxlen=_KEPT_REFERENCE_VALUES
        )

    def rows(self, events: Iterable[Event]) -> Iterator[Rows]:
        """Feed the events. The rest of this object always describes the moment of the latest rows."""
        for event in events:
            if event.kind is Kind.CLOCK:
                self._zero_utc = _EPOCH + timedelta(microseconds=int(event.data))
            elif event.kind is Kind.CALIBRATION:
                self.calibration = recorded_calibration(event)
            elif blocks := self.streams[event.device].feed(event):
                yield from self._as_rows(event.device, blocks)
            elif self.has_reference and event.device not in self.bands:
                self._note_reference(self.streams[event.device])
        for device in self.bands:
            yield from self._as_rows(device, self.streams[device].finish())
        if self._profile and not any(stream.protocol is self._profile for stream in self.streams):
            raise InputError(
                f"the profile {self._profile.name} was not used: no band here has its notify UUID"
            )

    def due_s(self) -> float:
        """The earliest time of the run at which a packet can bring any band's next rows."""
        samplers = [self.streams[device].sampler for device in self.bands]
        return min([sampler.due_s if sampler else 0.0 for sampler in samplers])

    def utc_at(self, time_s: float) -> datetime | None:
        """A time of the run by the wall clock as it now stands."""
        return self._zero_utc and self._zero_utc + timedelta(seconds=time_s)

    def reference_at(self, time_s: float) -> tuple[float | None, float | None]:
        """The reference's `REFERENCE_FIELDS` at a recent time of the run. None where it had nothing fresh."""
        after = bisect_right(self._reference, time_s, key=lambda entry: entry[0])
        if after and time_s - self._reference[after - 1][0] <= _REFERENCE_HOLDS_S:
            return self._reference[after - 1][1:]
        return None, None

    def name(self, device: int) -> str:
        identity = self.streams[device].identity
        return printable(identity.name if identity else self.targets[device].selector)

    def reference_name(self) -> str:
        """Empty if there is no reference."""
        return next(
            (self.name(device) for device in range(len(self.targets)) if device not in self.bands), ""
        )

    def _as_rows(self, device: int, blocks: Iterable[np.ndarray]) -> Iterator[Rows]:
        sampler = self.streams[device].sampler
        for block in blocks:
            assert sampler and sampler.grid
            yield Rows(device, sampler.protocol, sampler.grid, block)

    def _note_reference(self, stream: DeviceStream) -> None:
        if stream.values and not (self._reference and self._reference[-1][0] == stream.values_time_s):
            self._reference.append(
                (stream.values_time_s, stream.values["spo2_pct"], stream.values["pulse_bpm"])
            )
