"""A virtual device at work in real time, with the faults that a test or a user can switch on."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from random import Random

from edge_ppg.simulation.virtual.devices import VirtualDevice

_EPOCH_S = time.monotonic()  # the wearer's time zero, the same for all devices


@dataclass
class Peripheral:
    """The fields may be changed at any time, from any thread."""

    device: VirtualDevice
    paired: bool = True
    in_range: bool = True
    mtu: int = 517
    loss: float = 0.0
    stalled: bool = False
    """Connected but silent, until the next connection."""
    drop_after_s: float | None = None
    tamper: Callable[[bytes], list[bytes]] = lambda packet: [packet]
    """What is sent in place of each packet."""
    connections: int = 0
    commands: list[bytes] = field(default_factory=list)
    """Of the latest connection."""

    async def transmit(self, notify: Callable[[str, bytes], Awaitable[None]]) -> None:
        """Serve one connection. Returns when the device wants to drop it."""
        self.connections += 1
        self.stalled = False
        self.commands = []
        random = Random(self.connections)
        start_s = time.monotonic() - _EPOCH_S
        try:
            for time_s, characteristic, packet in self.device.notifications(start_s):
                await asyncio.sleep(time_s + _EPOCH_S - time.monotonic())
                if not self.in_range or (self.drop_after_s and time_s - start_s > self.drop_after_s):
                    return
                if self.device.sends(packet) and not self.stalled and random.random() >= self.loss:
                    for sent in self.tamper(packet):
                        room = self.mtu - 3
                        for at in range(0, len(sent) if self.device.splits_packets else 1, room):
                            await notify(characteristic, sent[at : at + room])
        finally:
            self.device.reset()

    def write(self, command: bytes) -> list[tuple[str, bytes]]:
        self.commands.append(command)
        return self.device.write(command)
