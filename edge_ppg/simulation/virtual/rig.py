"""Serves virtual devices on a private D-Bus, or a port. The machine's own Bluetooth is never touched."""

import asyncio
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Coroutine, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_ppg.errors import EdgePpgError
from edge_ppg.simulation.virtual.bluez import StandInBluez
from edge_ppg.simulation.virtual.peripheral import Peripheral
from edge_ppg.simulation.virtual.port import VirtualPort

ADDRESS_VARIABLE = "DBUS_SYSTEM_BUS_ADDRESS"
MISSING_DAEMON = "the virtual band needs dbus-daemon; on Debian or a Pi, run: sudo apt install dbus-daemon"
# With no <allow user>, only the daemon's own user may connect.
_CONFIGURATION = """<busconfig>
  <listen>unix:path=bus</listen>
  <auth>EXTERNAL</auth>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""
# The input also ends if this process is killed, so no daemon is ever left behind.
_RUN_UNTIL_INPUT_ENDS = (
    "dbus-daemon --config-file=bus.conf --nofork --print-address & exec >&-; read _; kill $!"
)


@dataclass(frozen=True)
class Rig:
    """A program whose `ADDRESS_VARIABLE` is `bus_address` sees the virtual devices as if they were real."""

    bus_address: str
    bluez: StandInBluez
    loop: asyncio.AbstractEventLoop

    def do(self, action: Coroutine[Any, Any, None]) -> None:
        """Run one of the stand-in's methods from another thread."""
        asyncio.run_coroutine_threadsafe(action, self.loop).result()


@contextmanager
def virtual_port(path: Path, peripheral: Peripheral) -> Iterator[None]:
    """Serve the peripheral on a pseudo-terminal, from a background thread."""
    port, stopping = VirtualPort(path), Future[None]()

    async def serve() -> None:
        serving = asyncio.create_task(port.serve(peripheral))
        await asyncio.wrap_future(stopping)
        serving.cancel()

    port.plug()
    thread = threading.Thread(target=asyncio.run, args=[serve()], name="virtual port", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set_result(None)
        thread.join()
        port.unplug()


@contextmanager
def virtual_rig(peripherals: Sequence[Peripheral]) -> Iterator[Rig]:
    """Serve the peripherals from a background thread."""
    with _private_bus() as bus_address:
        rig = Rig(bus_address, StandInBluez(bus_address, peripherals), asyncio.new_event_loop())
        thread = threading.Thread(target=rig.loop.run_forever, name="virtual BlueZ", daemon=True)
        thread.start()
        try:
            rig.do(rig.bluez.start())
            yield rig
        finally:
            rig.do(rig.bluez.kill())
            rig.loop.call_soon_threadsafe(rig.loop.stop)
            thread.join()
            rig.loop.close()


@contextmanager
def _private_bus() -> Iterator[str]:
    if shutil.which("dbus-daemon") is None:
        raise EdgePpgError(MISSING_DAEMON)
    with tempfile.TemporaryDirectory(prefix="edge-ppg-") as folder:
        Path(folder, "bus.conf").write_text(_CONFIGURATION)
        # In a session of its own it outlives a Ctrl-C, so that its clients can still disconnect in order.
        with subprocess.Popen(
            ["sh", "-c", _RUN_UNTIL_INPUT_ENDS],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as shell:
            if not (shell.stdout and shell.stdout.readline()):
                raise EdgePpgError("dbus-daemon did not start")
            yield f"unix:path={folder}/bus"
