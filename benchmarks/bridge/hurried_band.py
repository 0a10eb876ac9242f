"""The band's side of the soak: a virtual We-Be that lives a day as fast as D-Bus will carry it.

Each packet carries the time at which it would have arrived in header bytes 2 to 5, which no decoder reads.
"""

import asyncio
import zlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from random import Random
from typing import NamedTuple

import numpy as np

from edge_ppg.simulation import Gait, Scenario
from edge_ppg.simulation.virtual.air import Air
from edge_ppg.simulation.virtual.devices import VirtualWeBe
from edge_ppg.simulation.virtual.peripheral import Peripheral
from edge_ppg.simulation.virtual.rig import virtual_rig
from edge_ppg.simulation.virtual.wearer import Wearer

AIR = Air(interval_s=0.045, loss=0.005, stalls_per_s=0.5, mean_stall_s=0.25)
"""The poor link that the benchmarks of the bridge share."""
CLOCK_ERROR = 0.01
ARRIVAL_BYTES = slice(2, 6)
ARRIVAL_TICK_US = 100
ROUND_S = 430
"""From one drop to the next: the wearer rests, walks for two minutes and rests again."""

_ROUND = Scenario(
    duration_s=ROUND_S,
    heart_rate_bpm=[(0, 62), (160, 70), (230, 105), (290, 105), (400, 62)],
    movements=[Gait(170, 290, strides_per_min=57, acceleration_g=0.3, artefact_to_pulse=1.0)],
)
_OUTAGE_S = (2, 30)


class Truth(NamedTuple):
    """`heart_rate_bpm` has one value for each second of the wearer's time, and NaN while not connected."""

    packets: int
    checksum: int
    heart_rate_bpm: np.ndarray


@dataclass(kw_only=True)
class _HurriedPeripheral(Peripheral):
    connected_s: Sequence[tuple[float, float]]
    truth: Truth

    async def transmit(self, notify: Callable[[str, bytes], Awaitable[None]]) -> None:
        start_s, end_s = self.connected_s[self.connections]
        self.connections += 1
        while not self.device.sends(b""):
            await asyncio.sleep(0.05)
        packets, checksum, heart_rate_bpm = self.truth
        arrivals = replace(AIR, loss=self.loss).carry(self.device.notifications(start_s), Random(start_s))
        for arrival_s, characteristic, data in arrivals:
            if arrival_s >= end_s:
                break
            packet = bytearray(data)
            packet[ARRIVAL_BYTES] = round(1e6 * arrival_s / ARRIVAL_TICK_US).to_bytes(4)
            await notify(characteristic, bytes(packet))
            packets, checksum = packets + 1, zlib.crc32(packet, checksum)
        for second in range(int(start_s) + 1, int(end_s)):
            heart_rate_bpm[second] = self.device.wearer.heart_rate_bpm(second)
        self.truth = Truth(packets, checksum, heart_rate_bpm)
        self.in_range = False
        self.device.reset()


def serve(connections: int, loss: float, parent: Connection) -> None:
    """Send the bus address, and at the end the `Truth`. After each drop, wait for the parent to catch up."""
    random = Random(0)
    peripheral = _HurriedPeripheral(
        VirtualWeBe(Wearer(_ROUND), CLOCK_ERROR),
        connected_s=[
            (ROUND_S * n + random.uniform(*_OUTAGE_S), ROUND_S * (n + 1)) for n in range(connections)
        ],
        loss=loss,
        truth=Truth(0, 0, np.full(connections * ROUND_S, np.nan)),
    )
    with virtual_rig([peripheral]) as rig:
        parent.send(rig.bus_address)
        for _ in range(connections):
            parent.recv()
            peripheral.in_range = peripheral.connections < connections
    parent.send(peripheral.truth)
