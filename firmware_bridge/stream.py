"""One device's events in; its samples, values and counts out."""

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from firmware_bridge.events import Event, Identity, Kind
from firmware_bridge.protocols.base import (
    BATTERY_LEVEL_UUID,
    BadPacketError,
    BandProtocol,
    Decoder,
    DeviceProtocol,
    Fault,
    Frame,
    Values,
)
from firmware_bridge.protocols.catalogue import protocol_of
from firmware_bridge.protocols.fixed_layout import FixedLayoutBand
from firmware_bridge.timing.sampler import Sampler

_KEPT_EARLY_PACKETS = 500


class DeviceStream:
    """Follows one device across all its connections.

    `feed` and `finish` return blocks of rows on `sampler.grid`, which must be read before the next call. The
    columns are the protocol's channels and then its extras. A reference device gives no rows, only `values`.
    """

    def __init__(self, profile: DeviceProtocol | None = None) -> None:
        """`profile` replaces the protocol that the events name, if it reads the same characteristics."""
        self._profile = profile
        self.protocol: DeviceProtocol | None = None
        self.identity: Identity | None = None
        self.sampler: Sampler | None = None
        self.values: Values = {}
        self.values_time_s = 0.0
        self.battery_pct: int | None = None
        self.connections = 0
        self.packets = 0
        self.faults: Counter[Fault] = Counter()
        self._decode: Decoder | None = None
        self._early: deque[Event] = deque(maxlen=_KEPT_EARLY_PACKETS)  # by which a wired band is recognised

    @property
    def connected(self) -> bool:
        return self._decode is not None

    def feed(self, event: Event) -> Iterable[np.ndarray]:
        if event.kind is Kind.PACKET:
            self.packets += 1
            self._take_packet(event)
        elif event.kind is Kind.CONNECTED:
            self._connect(Identity.from_json(event.data))
        elif event.kind is Kind.DISCONNECTED:
            self._try_profile()
            self._disconnect()
        elif event.kind is Kind.ABSENT and self.sampler:
            self.sampler.pass_time(event.time_us / 1e6)
        return self.sampler.take() if self.sampler else ()

    def finish(self) -> Iterable[np.ndarray]:
        """The rows that were waiting for later packets."""
        self._disconnect()
        return self.sampler.take() if self.sampler else ()

    def _connect(self, identity: Identity) -> None:
        self._disconnect()
        self.identity = identity
        if self.protocol is None:
            named, profile = protocol_of(identity), self._profile
            self.protocol = profile if profile and profile.notify_uuids == named.notify_uuids else named
        if self.sampler is None and isinstance(self.protocol, BandProtocol):
            self.sampler = Sampler(self.protocol)
        self._decode = self.protocol.new_decoder()
        self.connections += 1
        while self._early:
            self._take_packet(self._early.popleft())

    def _try_profile(self) -> None:
        """A port whose bytes were not recognised live may be by a corrected profile."""
        band, stream = self._profile, b"".join(event.data for event in self._early)
        if isinstance(band, FixedLayoutBand) and band.is_stream and band.is_found_in(stream):
            self._connect(Identity(band.name, "", band.name, band.profile_text))
        self._early.clear()

    def _disconnect(self) -> None:
        if self.connected and self.sampler:
            self.sampler.end_connection()
        self._decode = None

    def _take_packet(self, event: Event) -> None:
        try:
            if event.characteristic == BATTERY_LEVEL_UUID:
                self.battery_pct = _battery_pct(event.data)
            elif self._decode:
                arrival_s = event.time_us / 1e6
                for item in self._decode(event.characteristic, event.data, arrival_s):
                    if isinstance(item, Fault):
                        self.faults[item] += 1
                    elif not isinstance(item, Frame):
                        self.values.update(item)
                        self.values_time_s = arrival_s
                    elif self.sampler:
                        self.sampler.add(item)
            elif self.protocol is None:
                self._early.append(event)
        except BadPacketError as bad:
            self.faults[bad.fault] += 1


def _battery_pct(packet: bytes) -> int:
    if len(packet) != 1 or packet[0] > 100:
        raise BadPacketError(Fault.MALFORMED)
    return packet[0]
