"""Keeps one device connected for as long as the run lasts."""

import asyncio
import shlex
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from firmware_bridge.errors import LinkError
from firmware_bridge.events import Identity, Kind, Role, Target
from firmware_bridge.notices import Emit, Notices
from firmware_bridge.protocols.base import DeviceProtocol
from firmware_bridge.radio.claims import claim
from firmware_bridge.radio.connection import Connection, DroppedError
from firmware_bridge.radio.discovery import Sighting, find
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.radio.problems import RADIO_ERRORS, lasting_problem, not_paired, passing_problem
from firmware_bridge.radio.turns import RadioLock

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 20.0
_TRIES_AT_START = 3
_AT_ONCE_S = 3.0


class Link:
    """Once a device has sent data, the link stays with that address, so it never moves to another wearer."""

    def __init__(self, target: Target, options: RadioOptions, radio_lock: RadioLock, emit: Emit) -> None:
        self._target = target
        self._options = options
        self._radio_lock = radio_lock
        self._emit = emit
        self._notices = Notices(target.selector, emit)
        self._proven_address: str | None = None
        self._claim: socket.socket | None = None
        self._failures = 0  # attempts in a row that brought no data
        self._needs_set_up = True
        self._may_adopt = True
        self._absence: asyncio.Task[None] | None = None

    async def run(self) -> None:
        """Runs until cancelled. Raises only for a device that has never worked and is not waited for."""
        try:
            while True:
                try:
                    await self._attempt()
                except (LinkError, DroppedError, *RADIO_ERRORS) as error:
                    if (task := asyncio.current_task()) and task.cancelling():
                        return  # cleaning up failed, and its error took the place of the cancellation
                    self._report(error)
                await asyncio.sleep(pause_s(self._failures))
        finally:
            self._end_absence()
            self._release_claim()

    async def _attempt(self) -> None:
        self._failures += 1
        connection = None
        try:
            async with self._radio_lock:  # BlueZ fails both of two scans or connections that overlap
                found = await self._find()
                connection = Connection(found.device, self._options, self._emit, lambda: self._on_data(found))
                protocol = self._options.with_leds(await connection.open(self._target.role), self._notices)
            with self._hint_to_pair(connection, found):
                await self._stream(connection, protocol, found)
        finally:
            if connection:
                self._needs_set_up = not connection.has_data
                await connection.close()
                self._emit(Kind.DISCONNECTED, "", b"")
            if not self._proven_address:
                self._release_claim()

    @contextmanager
    def _hint_to_pair(self, connection: Connection, found: Sighting) -> Iterator[None]:
        """Polar's straps, among others, give no reason when they drop a host that is not paired."""
        start_s = time.monotonic()
        try:
            yield
        except (DroppedError, *RADIO_ERRORS) as error:
            if found.paired or not connection.was_dropped or time.monotonic() - start_s > _AT_ONCE_S:
                raise
            command = f"edge-ppg pair {shlex.quote(self._notices.name)}"
            raise DroppedError(f"the link dropped at once; if that goes on, run: {command}") from error

    async def _find(self) -> Sighting:
        selector = self._proven_address or self._target.selector
        adopt, self._may_adopt = self._may_adopt, True
        found = await find(selector, self._target.role, self._options, adopt=adopt, own=self._proven_address)
        # After bluetoothd restarts, bleak still lists the device as connected. If that fails, scan next time.
        self._may_adopt = not found.connected
        self._claim = self._claim or claim(found.device.address)
        if self._claim is None:
            raise DroppedError("another run took it first")
        self._notices.name = found.name or found.device.address
        if found.lacks_pairing:
            raise not_paired(self._notices.name)
        return found

    async def _stream(self, connection: Connection, protocol: DeviceProtocol, found: Sighting) -> None:
        if protocol.needs_pairing and not found.paired:  # its name did not give it away
            raise not_paired(self._notices.name)
        identity = Identity(self._notices.name, found.device.address, protocol.name, protocol.profile_text)
        self._emit(Kind.CONNECTED, "", identity.to_json())
        was_away = self._failures > 2  # long enough to have restarted, and lost its clock
        await connection.start(protocol, set_up=self._needs_set_up or was_away)
        self._end_absence()
        await connection.watch()

    def _on_data(self, found: Sighting) -> None:
        news = "reconnected" if self._proven_address else f"streaming from {found.device.address}"
        self._notices.data_came(news)
        self._proven_address, self._failures = found.device.address, 0

    def _report(self, error: Exception) -> None:
        lasting = lasting_problem(error, self._notices.name)
        if not (self._proven_address or self._options.wait):
            if lasting or self._failures >= _TRIES_AT_START:
                raise LinkError(f"{self._notices.name}: {lasting or passing_problem(error)}") from error
        elif isinstance(error, DroppedError):
            self._notices.problem(f"{error}; reconnecting")
        else:
            self._notices.problem(str(lasting or passing_problem(error)))
        if self._proven_address and self._target.role is Role.BAND and not self._absence:
            self._absence = asyncio.create_task(self._mark_absence())

    async def _mark_absence(self) -> None:
        while True:
            self._emit(Kind.ABSENT, "", b"")
            await asyncio.sleep(1)

    def _end_absence(self) -> None:
        if self._absence:
            self._absence.cancel()
        self._absence = None

    def _release_claim(self) -> None:
        if self._claim:
            self._claim.close()
        self._claim = None


def pause_s(failures: int) -> float:
    """The time to wait before the next attempt."""
    return min(_FIRST_PAUSE_S * 2 ** min(failures, 10), _LONGEST_PAUSE_S)
