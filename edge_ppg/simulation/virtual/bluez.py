"""A stand-in for `org.bluez`: as much of its D-Bus interface as bleak and pairing use.

As with the real one, a device stays connected when its client dies, and then does not advertise.
"""

import asyncio
from collections.abc import Coroutine, Sequence
from functools import partial
from itertools import count
from typing import Any

from dbus_fast import DBusError, Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from edge_ppg.simulation.virtual.peripheral import Peripheral

_ADAPTER_PATH = "/org/bluez/hci0"
_ADAPTER, _DEVICE = "org.bluez.Adapter1", "org.bluez.Device1"
_SERVICE, _CHARACTERISTIC = "org.bluez.GattService1", "org.bluez.GattCharacteristic1"
_OBJECT_MANAGER, _PROPERTIES = "org.freedesktop.DBus.ObjectManager", "org.freedesktop.DBus.Properties"
_SIGNATURES = {"Adapter": "o", "Device": "o", "Service": "o", "RSSI": "n", "MTU": "q"}
_SIGNATURE_OF_TYPE = {str: "s", bool: "b", list: "as", bytes: "ay"}
_ADVERTISING_INTERVAL_S = 0.2
_NOTIFICATIONS_IN_FLIGHT = 50

Reply = tuple[str, list[Any]] | None


class StandInBluez:
    """One adapter with the given peripherals around it. Its methods must be called on its event loop."""

    def __init__(self, bus_address: str, peripherals: Sequence[Peripheral]) -> None:
        self.connect_failures = 0
        """How many of the next connections fail, as they do under interference."""
        self._bus_address = bus_address
        self._peripherals = {
            f"{_ADAPTER_PATH}/dev_{p.device.address.replace(':', '_')}": p for p in peripherals
        }
        self._objects: dict[str, tuple[str, dict[str, Any]]] = {}
        self._links: dict[str, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._scanners: set[str] = set()
        self._agents: dict[str, str] = {}
        self._notifications = count(1)

    async def start(self) -> None:
        self._bus = await MessageBus(bus_address=self._bus_address).connect()
        self._bus.add_message_handler(self._on_message)
        await self._bus.request_name("org.bluez")
        self._add(_ADAPTER_PATH, _ADAPTER, Powered=True, Roles=["central"], Address="C0:DE:00:00:00:00")

    async def kill(self) -> None:
        """Vanish without a signal, as a crashed bluetoothd does. `start` brings it back."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for state in (self._objects, self._links, self._scanners, self._agents):
            state.clear()
        self._bus.disconnect()
        await self._bus.wait_for_disconnect()

    async def power(self, on: bool) -> None:
        self._change(_ADAPTER_PATH, Powered=on)
        for path in list(self._links):
            self._end_link(path)

    async def drop(self, peripheral: Peripheral) -> None:
        self._end_link(next(path for path, known in self._peripherals.items() if known is peripheral))

    def _on_message(self, call: Message) -> bool | None:
        if call.message_type is not MessageType.METHOD_CALL:
            return None
        self._spawn(self._answer(call))
        return True

    async def _answer(self, call: Message) -> None:
        try:
            self._bus.send(Message.new_method_return(call, *(await self._perform(call) or ())))
        except DBusError as error:
            self._bus.send(Message.new_error(call, error.type, error.text))

    async def _perform(self, call: Message) -> Reply:
        path = call.path or ""
        if call.member == "GetManagedObjects":
            everything = {path: {name: _variants(values)} for path, (name, values) in self._objects.items()}
            return "a{oa{sa{sv}}}", [everything]
        if call.member == "RegisterAgent":
            self._agents[call.sender or ""] = call.body[0]
            return None
        if path not in self._objects:
            raise DBusError("org.freedesktop.DBus.Error.UnknownObject", f"no object {path}")
        if not self._objects[_ADAPTER_PATH][1]["Powered"]:
            raise DBusError("org.bluez.Error.NotReady", "Resource Not Ready")
        device_path = "/".join(path.split("/")[:5])
        match call.member:
            case "SetDiscoveryFilter" | "StopNotify" | "Set":
                pass
            case "StartDiscovery":
                self._start_discovery(call.sender or "")
            case "StopDiscovery":
                self._scanners.discard(call.sender or "")
            case "RemoveDevice":
                self._end_link(call.body[0])
                self._peripherals[call.body[0]].paired = False
                self._remove(call.body[0])
            case "Connect":
                self._connect(path)
            case "Pair":
                await self._pair(path, call.sender or "")
            case "Disconnect":
                self._end_link(path)
            case "StartNotify":
                self._require_pairing(device_path)
                self._change(path, Notifying=True)
            case "ReadValue":
                return "ay", [bytes([self._peripherals[device_path].device.battery_pct])]
            case "WriteValue":
                for characteristic, packet in self._peripherals[device_path].write(bytes(call.body[0])):
                    await self._notify(device_path, characteristic, packet)
            case _:
                raise DBusError("org.freedesktop.DBus.Error.UnknownMethod", f"no method {call.member}")
        return None

    def _start_discovery(self, client: str) -> None:
        if client in self._scanners:
            raise DBusError("org.bluez.Error.InProgress", "Operation already in progress")
        self._scanners.add(client)
        self._spawn(self._advertise(client))

    async def _advertise(self, client: str) -> None:
        while client in self._scanners:
            for number, (path, peripheral) in enumerate(self._peripherals.items()):
                device = peripheral.device
                if not peripheral.in_range or path in self._links:
                    continue
                if path not in self._objects:
                    names = {"Address": device.address, "Name": device.name, "Alias": device.name}
                    state = {"Paired": peripheral.paired and device.passkey is not None, "Connected": False}
                    uuids = list(device.services) if device.advertises_services else []
                    self._add(
                        path,
                        _DEVICE,
                        Adapter=_ADAPTER_PATH,
                        UUIDs=uuids,
                        ServicesResolved=False,
                        **names,
                        **state,
                    )
                self._change(path, RSSI=-50 - 5 * number)
            await asyncio.sleep(_ADVERTISING_INTERVAL_S)

    def _connect(self, path: str) -> None:
        peripheral = self._peripherals[path]
        if path in self._links:
            return
        if self.connect_failures or not peripheral.in_range:
            self.connect_failures = max(0, self.connect_failures - 1)
            raise DBusError("org.bluez.Error.Failed", "Software caused connection abort")
        self._change(path, Connected=True)
        for number, (service, characteristics) in enumerate(peripheral.device.services.items(), 1):
            service_path = f"{path}/service{16 * number:04x}"
            self._add(service_path, _SERVICE, UUID=service, Device=path, Primary=True)
            for handle, (uuid, flags) in enumerate(characteristics.items(), 16 * number + 1):
                values = {"UUID": uuid, "Flags": flags, "MTU": peripheral.mtu, "Notifying": False}
                self._add(f"{service_path}/char{handle:04x}", _CHARACTERISTIC, Service=service_path, **values)
        self._change(path, UUIDs=list(peripheral.device.services), ServicesResolved=True)
        self._links[path] = self._spawn(self._serve(path))

    async def _serve(self, path: str) -> None:
        await self._peripherals[path].transmit(partial(self._notify, path))
        self._end_link(path)

    def _end_link(self, path: str) -> None:
        if link := self._links.pop(path, None):
            link.cancel()
            self._change(path, ServicesResolved=False, Connected=False)
            for child in sorted(
                (known for known in self._objects if known.startswith(f"{path}/")), reverse=True
            ):
                self._remove(child)

    async def _pair(self, path: str, client: str) -> None:
        peripheral = self._peripherals[path]
        self._connect(path)
        if peripheral.device.passkey is not None:
            answer = None
            if client in self._agents:
                request = Message(
                    client,
                    self._agents[client],
                    "org.bluez.Agent1",
                    "RequestPasskey",
                    signature="o",
                    body=[path],
                )
                answer = await self._bus.call(request)
            if answer is None or answer.body != [peripheral.device.passkey]:
                raise DBusError("org.bluez.Error.AuthenticationFailed", "Authentication Failed")
        peripheral.paired = True
        self._change(path, Paired=True)

    def _require_pairing(self, path: str) -> None:
        if self._peripherals[path].device.passkey is not None and not self._peripherals[path].paired:
            raise DBusError("org.bluez.Error.NotPermitted", "Not paired")

    async def _notify(self, device_path: str, characteristic: str, packet: bytes) -> None:
        for path, (_, values) in self._objects.items():
            if values.get("Notifying") and values["UUID"] == characteristic and path.startswith(device_path):
                self._change(path, Value=packet)
        # dbus-fast closes a connection whose socket is full, so wait now and then for the daemon to catch up.
        if next(self._notifications) % _NOTIFICATIONS_IN_FLIGHT == 0:
            await self._bus.call(Message("org.freedesktop.DBus", "/", "org.freedesktop.DBus.Peer", "Ping"))

    def _add(self, path: str, interface: str, **values: Any) -> None:
        self._objects[path] = (interface, values)
        self._signal(
            "/", _OBJECT_MANAGER, "InterfacesAdded", "oa{sa{sv}}", path, {interface: _variants(values)}
        )

    def _remove(self, path: str) -> None:
        self._signal("/", _OBJECT_MANAGER, "InterfacesRemoved", "oas", path, [self._objects.pop(path)[0]])

    def _change(self, path: str, **changed: Any) -> None:
        interface, values = self._objects[path]
        values.update(changed)
        self._signal(path, _PROPERTIES, "PropertiesChanged", "sa{sv}as", interface, _variants(changed), [])

    def _signal(self, path: str, interface: str, member: str, signature: str, *body: Any) -> None:
        self._bus.send(Message.new_signal(path, interface, member, signature, list(body)))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _variants(values: dict[str, Any]) -> dict[str, Variant]:
    return {
        name: Variant(_SIGNATURES.get(name) or _SIGNATURE_OF_TYPE[type(value)], value)
        for name, value in values.items()
    }
