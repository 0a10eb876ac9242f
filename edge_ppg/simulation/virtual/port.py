"""A pseudo-terminal that stands for a board's USB port."""

import asyncio
import os
import tty
from contextlib import suppress
from pathlib import Path

from edge_ppg.simulation.virtual.peripheral import Peripheral

_UNPLUGGED_S = 1.0


class VirtualPort:
    """While it is plugged in, `path` is a link to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ends: tuple[int, ...] = ()

    def plug(self) -> None:
        board, host = os.openpty()
        self._ends = board, host
        tty.setraw(host)
        os.set_blocking(board, False)
        try:
            self.path.symlink_to(os.ttyname(host))
        except OSError as error:
            self._close()
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def unplug(self) -> None:
        if self._ends:
            self.path.unlink(missing_ok=True)
            self._close()

    def send(self, data: bytes) -> None:
        """Lost, as from a real board, if nobody has read the port for a while."""
        with suppress(BlockingIOError):
            os.write(self._ends[0], data)

    def received(self) -> bytes:
        with suppress(BlockingIOError):
            return os.read(self._ends[0], 4096)
        return b""

    async def serve(self, peripheral: Peripheral) -> None:
        """From when it is plugged in until cancelled. It is pulled whenever the peripheral drops."""

        async def send(_: str, packet: bytes) -> None:
            self.send(packet)
            if command := self.received():
                peripheral.write(command)

        while True:
            await peripheral.transmit(send)
            self.unplug()
            await asyncio.sleep(_UNPLUGGED_S)
            self.plug()

    def _close(self) -> None:
        for end in self._ends:
            os.close(end)
        self._ends = ()
