"""What a radio link does to packets, worked out ahead of time, so that a day can pass in a minute."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from edge_ppg.simulation.virtual.devices import Notification, VirtualDevice
from firmware_bridge.events import Event, Identity, Kind


@dataclass(frozen=True)
class Air:
    """Packets leave only at connection events, in order. In a stall none leave, and then all come at once."""

    interval_s: float = 0.045
    loss: float = 0.0
    stalls_per_s: float = 0.0
    mean_stall_s: float = 0.25
    host_delay_s: float = 0.002

    def carry(self, sent: Iterator[Notification], random: Random) -> Iterator[Notification]:
        """The packets that arrive, with their arrival times."""
        stall_start_s = stall_end_s = arrival_s = -math.inf
        for time_s, characteristic, data in sent:
            while self.stalls_per_s and stall_end_s < time_s:
                stall_start_s = max(stall_end_s, time_s - 10) + random.expovariate(self.stalls_per_s)
                stall_end_s = stall_start_s + random.expovariate(1 / self.mean_stall_s)
            if random.random() >= self.loss:
                ready_s = stall_end_s if stall_start_s <= time_s <= stall_end_s else time_s
                event_s = math.ceil(ready_s / self.interval_s) * self.interval_s
                arrival_s = max(arrival_s + 2e-4, event_s + random.expovariate(1 / self.host_delay_s))
                yield Notification(arrival_s, characteristic, data)


def simulated_events(
    device: VirtualDevice,
    connected_s: Sequence[tuple[float, float]],
    air: Air,
    seed: int = 0,
    index: int = 0,
) -> Iterator[Event]:
    """What the radio would report of a device that is connected for those spans of the wearer's time."""
    random = Random(seed)
    identity = Identity(device.name, device.address, device.protocol).to_json()
    absent_from_s = math.inf
    for start_s, end_s in connected_s:
        while absent_from_s < start_s:
            yield Event(round(1e6 * absent_from_s), index, Kind.ABSENT)
            absent_from_s += 1
        yield Event(round(1e6 * start_s), index, Kind.CONNECTED, "", identity)
        for time_s, characteristic, data in air.carry(device.notifications(start_s), random):
            if time_s >= end_s:
                break
            yield Event(round(1e6 * time_s), index, Kind.PACKET, characteristic, data)
        yield Event(round(1e6 * end_s), index, Kind.DISCONNECTED)
        absent_from_s = end_s
