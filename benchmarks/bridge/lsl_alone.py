"""Runs a command beside a real LSL outlet, in a network of their own that has only loopback.

The stream is `Virtual`, of type PPG, with an EEG stream of the same name beside it.
"""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np

from edge_ppg.simulation.virtual.wearer import Wearer

ALONE = ("unshare", "--map-root-user", "--net")
_SETTINGS = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.1
[lab]
KnownPeers = {127.0.0.1}
[log]
level = -3
"""
_SET_FLAGS, _UP = 0x8914, 1
_CHANNELS = ("red", "ir", "acc_x", "acc_y", "acc_z")
_RATE_HZ, _CHUNK_ROWS = 100, 10


def beside_outlet(*command: str, restart_after_s: float = np.inf) -> list[str]:
    """The command line that does so."""
    return [*ALONE, sys.executable, "-m", "benchmarks.bridge.lsl_alone", str(restart_after_s), *command]


def _serve(restart_after_s: float, command: list[str]) -> int:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("this network has more than loopback")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    with tempfile.TemporaryDirectory() as folder:
        (settings := Path(folder, "lsl_api.cfg")).write_text(_SETTINGS)
        os.environ["LSLAPICFG"] = str(settings)
        import pylsl

        def new_outlet(kind: str) -> pylsl.StreamOutlet:
            info = pylsl.StreamInfo("Virtual", kind, len(_CHANNELS), _RATE_HZ, "float32", f"virtual-{kind}")
            info.set_channel_labels(list(_CHANNELS))
            return pylsl.StreamOutlet(info)

        wearer, outlets = Wearer(), {kind: new_outlet(kind) for kind in ("EEG", "PPG")}
        wearer.samples(np.zeros(1), _CHANNELS)
        child, start_s, heard_s = subprocess.Popen(command), time.monotonic(), 0.0
        signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        for first in count(0, _CHUNK_ROWS):
            times_s = np.arange(first, first + _CHUNK_ROWS) / _RATE_HZ
            time.sleep(max(0.0, start_s + times_s[-1] - time.monotonic()))
            outlets["PPG"].push_chunk(wearer.samples(times_s, _CHANNELS).tolist())
            heard_s += outlets["PPG"].have_consumers() * _CHUNK_ROWS / _RATE_HZ
            if heard_s > restart_after_s:
                del outlets["PPG"]
                outlets["PPG"], heard_s = new_outlet("PPG"), -np.inf
            if child.poll() is not None:
                break
    return child.returncode


if __name__ == "__main__":
    sys.exit(_serve(float(sys.argv[1]), sys.argv[2:]))
