"""One connection to one device, from subscribing until it drops or goes silent."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bleak import BleakClient, BLEDevice

from firmware_bridge.errors import LinkError, SmallMtuError
from firmware_bridge.events import Kind, Role
from firmware_bridge.notices import Emit
from firmware_bridge.protocols.base import BATTERY_LEVEL_UUID, BadPacketError, DeviceProtocol, Fault
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.radio.problems import RADIO_ERRORS

_CONNECT_TIMEOUT_S = 30.0
_START_TIMEOUT_S = 30.0
_COURTESY_TIMEOUT_S = 3.0  # for what may fail without harm: the battery level, and stopping the band
_RELEASE_S = 0.5  # closing a socket has no reply to wait for
_BATTERY_INTERVAL_S = 600.0
_ATT_HEADER_BYTES = 3
_KEPT_REPLIES = 16


class DroppedError(Exception):
    """The link ended, or went silent. Connecting again is the cure."""


class Connection:
    """Passes every packet to `emit` at once. It decodes them only to know whether the device is alive."""

    def __init__(
        self, device: BLEDevice, options: RadioOptions, emit: Emit, on_first_data: Callable[[], None]
    ) -> None:
        self.has_data = False
        self._name = device.name or ""
        self._on_first_data = on_first_data
        self._options = options
        self._emit = emit
        self._dropped = asyncio.Event()
        self._client = BleakClient(device, lambda _: self._dropped.set(), timeout=_CONNECT_TIMEOUT_S)
        self._protocol: DeviceProtocol | None = None
        self._replies: asyncio.Queue[bytes] = asyncio.Queue(_KEPT_REPLIES)
        self._last_data_s = 0.0
        self._last_bad: tuple[Fault, int] | None = None
        self.mtu = 0

    @property
    def was_dropped(self) -> bool:
        return self._dropped.is_set()

    async def open(self, role: Role) -> DeviceProtocol:
        """Connect, and tell from the device's services what it is. `close` must follow, whatever happens."""
        await self._client.connect()
        protocols = self._options.protocols(role)
        find = self._client.services.get_characteristic
        if offered := [protocol for protocol in protocols if any(map(find, protocol.notify_uuids))]:
            # Firmwares can share their UUIDs, so one that expects another name comes last.
            return min(
                offered, key=lambda protocol: not self._name.startswith(protocol.advertised_name or "")
            )
        known = ", ".join(protocol.name for protocol in protocols)
        advice = "; describe it with --profile FILE" if role is Role.BAND else ""
        raise LinkError(f"it is none of the known {role} types ({known}){advice}")

    async def start(self, protocol: DeviceProtocol, *, set_up: bool) -> None:
        self._protocol = protocol
        self._decode = protocol.new_decoder()
        async with asyncio.timeout(_START_TIMEOUT_S):
            for uuid in protocol.notify_uuids:
                await self._subscribe(uuid, partial(self._on_packet, uuid))
            if set_up:
                await protocol.set_up(self)
            await protocol.start(self)
        await self._read_battery()

    async def watch(self) -> None:
        """Sleep until the link ends, and raise the reason. Silence counts: BlueZ can die without a word."""
        assert self._protocol
        limit_s, repeat_s = self._protocol.silence_limit_s, self._protocol.repeat_start_s or math.inf
        self._last_data_s = now_s = time.monotonic()
        battery_due_s, start_due_s = now_s + _BATTERY_INTERVAL_S, now_s + repeat_s
        while (silent_at_s := self._last_data_s + limit_s) > now_s:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(silent_at_s, start_due_s) - now_s):
                    await self._dropped.wait()
                raise DroppedError("the link dropped")
            now_s = time.monotonic()
            if now_s >= battery_due_s:
                battery_due_s = now_s + _BATTERY_INTERVAL_S
                await self._read_battery()
            if now_s >= start_due_s:
                start_due_s = now_s + repeat_s
                async with asyncio.timeout(_START_TIMEOUT_S):
                    await self._protocol.start(self)
        if self.has_data or self._last_bad is None:
            raise DroppedError(f"no data came for {limit_s:g} s")
        if self._last_bad == (Fault.TRUNCATED, self.mtu - _ATT_HEADER_BYTES):
            raise SmallMtuError(self.mtu)
        raise LinkError(
            f"its packets are {self._last_bad[0]} when read as {self._protocol.name}; keep some with "
            "--record FILE and look at them with 'edge-ppg inspect --packets FILE'"
        )

    async def close(self) -> None:
        if self._protocol and self._client.is_connected:
            with suppress(*RADIO_ERRORS, DroppedError, LinkError):
                async with asyncio.timeout(_COURTESY_TIMEOUT_S):
                    await self._protocol.stop(self)
            await self._release_sockets()
        # Even after a drop: bleak keeps a D-Bus socket open until this is called.
        with suppress(*RADIO_ERRORS):
            async with asyncio.timeout(2 * _COURTESY_TIMEOUT_S):
                await self._client.disconnect()

    async def write(self, characteristic: str, data: bytes) -> None:
        if self._dropped.is_set():
            raise DroppedError("the link dropped")
        found = self._client.services.get_characteristic(characteristic)
        if found is None:
            raise LinkError(f"it has no characteristic {characteristic} to write to; check the profile")
        self._emit(Kind.COMMAND, characteristic, data)
        await self._client.write_gatt_char(found, data, response="write" in found.properties)

    async def next_reply(self) -> bytes:
        return await self._replies.get()

    async def _subscribe(self, uuid: str, on_packet: Callable[[bytes], None]) -> None:
        if found := self._client.services.get_characteristic(uuid):
            await self._client.start_notify(
                found,
                lambda _, packet: on_packet(bytes(packet)),
                bluez={"use_start_notify": not self._options.acquire_notify},
            )
            self.mtu = found.max_write_without_response_size + _ATT_HEADER_BYTES  # `mtu_size` always says 23

    async def _release_sockets(self) -> None:
        """BlueZ 5.66 crashes if a device is disconnected while its packets go to a socket."""
        if self._protocol and self._options.acquire_notify:
            for uuid in self._protocol.notify_uuids:
                with suppress(*RADIO_ERRORS):
                    async with asyncio.timeout(_COURTESY_TIMEOUT_S):
                        await self._client.stop_notify(uuid)
            await asyncio.sleep(_RELEASE_S)

    async def _read_battery(self) -> None:
        with suppress(*RADIO_ERRORS):
            async with asyncio.timeout(_COURTESY_TIMEOUT_S):
                level = await self._client.read_gatt_char(BATTERY_LEVEL_UUID)
            self._emit(Kind.PACKET, BATTERY_LEVEL_UUID, bytes(level))

    def _on_packet(self, uuid: str, packet: bytes) -> None:
        assert self._protocol
        self._emit(Kind.PACKET, uuid, packet)
        if uuid == self._protocol.reply_uuid and not self._replies.full():
            self._replies.put_nowait(packet)
        now_s = time.monotonic()
        try:
            if any(not isinstance(item, Fault) for item in self._decode(uuid, packet, now_s)):
                if not self.has_data:
                    self._on_first_data()
                self.has_data, self._last_data_s = True, now_s
        except BadPacketError as bad:
            self._last_bad = (bad.fault, len(packet))
