"""Pairs with a passkey. bleak has no pairing agent, so this speaks to BlueZ directly."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from bleak.exc import BleakDBusError
from dbus_fast import BusType, Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from firmware_bridge.errors import LinkError
from firmware_bridge.radio.discovery import Sighting, find
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.radio.problems import explained

_AGENT_PATH = "/org/edge_ppg/agent"
_DEVICE = "org.bluez.Device1"
_TIMEOUT_S = 90.0


async def pair(
    selector: str, options: RadioOptions, ask_passkey: Callable[[str], int], *, again: bool
) -> Sighting:
    """Pair with a device and trust it. Returns it as it was found, so `paired` means that nothing was done.

    `ask_passkey` gets the device's name when the device wants a key. `again` first forgets an old bond.
    """
    if not selector:
        raise LinkError("name a device, such as We-Be; 'edge-ppg scan' lists them")
    with explained(selector):
        found = await _find(selector, options)
        bus = await MessageBus(bus_type=BusType.SYSTEM).connect()
        try:
            if found.paired and again:
                adapter, path = found.device.details["props"]["Adapter"], found.device.details["path"]
                await _call(bus, adapter, "org.bluez.Adapter1", "RemoveDevice", "o", path)
                found = await _find(found.device.address, options, adopt=False)
            if not found.paired:
                await _pair(bus, found, ask_passkey)
        finally:
            bus.disconnect()
    return found


async def _find(selector: str, options: RadioOptions, *, adopt: bool = True) -> Sighting:
    try:
        return await find(selector, None, options, adopt=adopt, prefer_paired=False)
    except LinkError as error:
        raise LinkError(f"{selector}: {error}") from None


async def _pair(bus: MessageBus, found: Sighting, ask_passkey: Callable[[str], int]) -> None:
    path = found.device.details["path"]
    interruptions: list[BaseException] = []

    def answer(call: Message) -> Message | None:
        if call.message_type is not MessageType.METHOD_CALL or call.path != _AGENT_PATH:
            return None
        if call.member in ("Release", "Cancel"):
            return Message.new_method_return(call)
        if call.member == "RequestPasskey" and call.body == [path]:
            try:
                return Message.new_method_return(call, "u", [ask_passkey(found.name)])
            except BaseException as interruption:  # raised here, it would be lost inside the D-Bus reader
                interruptions.append(interruption)
        return Message.new_error(call, "org.bluez.Error.Rejected", "rejected")

    bus.add_message_handler(answer)
    # BlueZ asks the agent of whoever calls Pair, so this one need not become the system's default.
    await _call(
        bus, "/org/bluez", "org.bluez.AgentManager1", "RegisterAgent", "os", _AGENT_PATH, "KeyboardOnly"
    )
    try:
        await _call(bus, path, _DEVICE, "Pair")
        trusted = (_DEVICE, "Trusted", Variant("b", True))
        await _call(bus, path, "org.freedesktop.DBus.Properties", "Set", "ssv", *trusted)
    except BleakDBusError as error:
        if interruptions:
            raise interruptions[0] from None
        if "Authentication" not in error.dbus_error:
            raise
        raise LinkError(
            f"{found.name}: pairing was refused; check the passkey, restart the device, put it in "
            "pairing mode (on a We-Be, hold both buttons) and try again"
        ) from error
    finally:
        with suppress(BleakDBusError):  # so that it advertises again
            await _call(bus, path, _DEVICE, "Disconnect")


async def _call(
    bus: MessageBus, path: str, interface: str, member: str, signature: str = "", *body: object
) -> None:
    message = Message("org.bluez", path, interface, member, signature=signature, body=list(body))
    reply = await asyncio.wait_for(bus.call(message), _TIMEOUT_S)
    if reply.message_type is MessageType.ERROR:
        raise BleakDBusError(reply.error_name or "", reply.body)
