"""Finds devices: those that advertise, and those that are silent because they are still connected."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

from bleak import BleakAdapter, BleakScanner, BLEDevice

from firmware_bridge.errors import LinkError
from firmware_bridge.events import Role, Target
from firmware_bridge.protocols.base import DeviceProtocol
from firmware_bridge.radio.claims import is_claimed
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.radio.problems import explained

_BETTER_MATCH_WAIT_S = 2.0


@dataclass(frozen=True)
class Sighting:
    """A device, and what it seems to be from its name and advertised services."""

    device: BLEDevice
    protocol: DeviceProtocol | None
    rssi_dbm: int | None
    paired: bool
    connected: bool

    @property
    def name(self) -> str:
        return self.device.name or ""

    @property
    def lacks_pairing(self) -> bool:
        return bool(self.protocol and self.protocol.needs_pairing and not self.paired)


async def scan(options: RadioOptions) -> list[Sighting]:
    """Every device seen in `options.scan_s`, the strongest first."""
    with explained():
        seen = {found.device.address: found for found in await _connected(options, None)}
        await _listen(options, None, lambda found, _: seen.update({found.device.address: found}))
    return sorted(seen.values(), key=lambda found: -(found.rssi_dbm or 0))


async def find(
    selector: str,
    role: Role | None,
    options: RadioOptions,
    *,
    adopt: bool = True,
    own: str | None = None,
    prefer_paired: bool = True,
) -> Sighting:
    """The first match that is unclaimed or the caller's `own`. With `adopt`, a connected device will do."""
    matches: dict[str, Sighting] = {}
    busy: set[str] = set()

    def is_second_best(found: Sighting) -> bool:
        """An unpaired band may be a neighbour's. For pairing, it is the paired one that is second best."""
        return found.lacks_pairing if prefer_paired else found.paired

    def consider(found: Sighting, deadline: asyncio.Timeout | None = None) -> None:
        if not Target(selector).matches(found.name, found.device.address):
            return
        if found.device.address != own and is_claimed(found.device.address):
            busy.add(found.name or found.device.address)
            return
        if deadline and not deadline.expired() and not (is_second_best(found) and matches):
            wait_s = _BETTER_MATCH_WAIT_S if is_second_best(found) else 0
            deadline.reschedule(asyncio.get_running_loop().time() + wait_s)
        matches[found.device.address] = found

    for connected in await _connected(options, role) if adopt else ():
        consider(connected)
    if not matches:
        await _listen(options, role, consider)
    if matches:
        return min(matches.values(), key=is_second_best)
    if busy:
        raise LinkError(
            f"{', '.join(sorted(busy))} is in use by edge-ppg already; stop that run or service first"
        )
    raise LinkError(
        "not found; wake it, bring it closer and close any phone app that holds it ('edge-ppg scan' lists "
        "what is in range)"
    )


async def _connected(options: RadioOptions, role: Role | None) -> list[Sighting]:
    adapter = await BleakAdapter.get(bluez={"adapter": options.adapter} if options.adapter else {})
    services = [protocol.service_uuid for protocol in options.protocols(role)]
    return [
        _sighting(device, device.details["props"], options, role)
        for device in await adapter.get_connected_devices(services)
    ]


async def _listen(
    options: RadioOptions, role: Role | None, on_sighting: Callable[[Sighting, asyncio.Timeout], None]
) -> None:
    scanner = BleakScanner(bluez={"adapter": options.adapter} if options.adapter else {})
    async with scanner, aclosing(scanner.advertisement_data()) as advertisements:
        with suppress(TimeoutError):
            async with asyncio.timeout(options.scan_s) as deadline:
                # Those that arrived while the scan was starting are not in the stream, and may not recur.
                for device, advertisement in scanner.discovered_devices_and_advertisement_data.values():
                    on_sighting(_sighting(device, advertisement.platform_data[1], options, role), deadline)
                async for device, advertisement in advertisements:
                    on_sighting(_sighting(device, advertisement.platform_data[1], options, role), deadline)


def _sighting(
    device: BLEDevice, properties: Mapping[str, Any], options: RadioOptions, role: Role | None
) -> Sighting:
    services = [uuid.lower() for uuid in properties.get("UUIDs", [])]
    recognised = (
        protocol
        for protocol in options.protocols(role)
        if protocol.service_uuid in services
        or (protocol.advertised_name and (device.name or "").startswith(protocol.advertised_name))
    )
    return Sighting(
        device,
        next(recognised, None),
        properties.get("RSSI"),
        paired=properties.get("Paired", False),
        connected=properties.get("Connected", False),
    )
