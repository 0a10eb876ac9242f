"""The real command, with bleak's real backend, on a private bus with the stand-in BlueZ."""

import json
import shutil
import signal
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import firmware_bridge.protocols
from edge_ppg.simulation import Scenario
from edge_ppg.simulation.virtual.devices import VirtualWeBe
from edge_ppg.simulation.virtual.peripheral import Peripheral
from edge_ppg.simulation.virtual.rig import ADDRESS_VARIABLE, MISSING_DAEMON
from edge_ppg.simulation.virtual.wearer import Wearer
from tests.cli.command import ENVIRONMENT, TIMEOUT_S, started
from tests.waiting import wait_until

needs_dbus = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("dbus-daemon"), reason=MISSING_DAEMON
)
WEARER = Wearer(Scenario(duration_s=900, heart_rate_bpm=72, variability=0.01))


def virtual(device_type=VirtualWeBe, **faults):
    return Peripheral(device_type(WEARER), **faults)


def environment(rig):
    return ENVIRONMENT | {ADDRESS_VARIABLE: rig.bus_address}


def quick_we_be_profile(folder):
    """The We-Be without the six seconds that setting its clock takes."""
    text = Path(firmware_bridge.protocols.__file__).with_name("we-be.toml").read_text()
    path = folder / "quick.toml"
    path.write_text(text.replace("wait 1", "wait 0").replace("wait 5", "wait 0"))
    return path


class LiveRun:
    """A running `edge-ppg run`, whose output is collected as it comes."""

    def __init__(self, process):
        self.process = process
        self.readings, self.notes = [], []
        self._readers = [
            threading.Thread(
                target=lambda: self.readings.extend(map(json.loads, process.stdout)), daemon=True
            ),
            threading.Thread(target=lambda: self.notes.extend(process.stderr), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def wait_until(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert condition(), "".join(self.notes)

    def wait_for_note(self, text, count=1):
        self.wait_until(lambda: sum(text in note for note in self.notes) >= count)

    def wait_for_heart_rate(self, **wanted):
        """The next one shown, of a reading with those values."""
        seen = len(self.readings)

        def shown():
            return [
                line
                for line in self.readings[seen:]
                if line["heart_rate_bpm"] and wanted.items() <= line.items()
            ]

        self.wait_until(shown)
        return shown()[0]["heart_rate_bpm"]

    def descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        status = self.process.wait(TIMEOUT_S)
        for reader in self._readers:
            reader.join()
        return status


@contextmanager
def live_run(rig, *arguments, **options):
    with started("run", *arguments, env=environment(rig), **options) as process:
        run = LiveRun(process)
        try:
            yield run
        finally:
            run.stop(signal.SIGKILL)
