"""The real command on a pseudo-terminal."""

import json
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from edge_ppg.simulation.virtual.devices import VirtualOximeter
from edge_ppg.simulation.virtual.peripheral import Peripheral
from edge_ppg.simulation.virtual.port import VirtualPort
from edge_ppg.simulation.virtual.profile_band import VirtualProfileBand, reference_firmware
from edge_ppg.simulation.virtual.rig import virtual_port, virtual_rig
from tests.cli.bands.rig import WEARER, environment, needs_dbus, virtual
from tests.cli.command import COMMAND, TIMEOUT_S, edge_ppg, readings_of, started
from tests.firmware_bridge.firmware.board import build, needs_gcc, output
from tests.firmware_bridge.protocols.test_packets import STAMPED
from tests.recordings.made_up import stored_events
from tests.waiting import wait_until

SAMPLES = WEARER.samples(np.arange(12_000) / 100, ("red", "ir", "acc_x", "acc_y", "acc_z"))


@contextmanager
def sending(path, pieces, interval_s):
    port, stopping, start_s = VirtualPort(path), threading.Event(), time.monotonic()

    def send():
        for number, piece in enumerate(pieces):
            if stopping.wait(start_s + number * interval_s - time.monotonic()):
                return
            port.send(piece)

    port.plug()
    (thread := threading.Thread(target=send)).start()
    try:
        yield f"serial:{path}"
    finally:
        stopping.set()
        thread.join()
        port.unplug()


@needs_gcc
@needs_dbus
def test_the_firmware_beside_lines_of_text_and_an_oximeter_replays_as_it_ran(tmp_path):
    stream = output(build(tmp_path, has_motion=True), SAMPLES)
    packets = (stream[at : at + 127] for at in range(0, len(stream), 127))
    lines = (b"%d,%d\r\n" % (red, ir) for red, ir in SAMPLES[::2, :2])
    options = ["--channel", "red=1", "--channel", "ir=2", "--reference", "Oximeter", "--calibration", "maxim"]
    with (
        virtual_rig([virtual(VirtualOximeter)]) as rig,
        sending(tmp_path / "packets", packets, 0.1) as firmware,
        sending(tmp_path / "lines", lines, 0.02) as text,
    ):
        result = edge_ppg(
            "run", firmware, text, *options, "--record", tmp_path / "a", "--seconds", 15, env=environment(rig)
        )
    live = readings_of(result)
    assert "streaming as MAX3010x with motion" in result.stderr
    assert "red from column 1" in result.stderr
    for last in ([line for line in live if line["band"] == band][-1] for band in ("packets", "lines")):
        assert last["heart_rate_bpm"] == pytest.approx(72, abs=3)
        assert last["spo2_pct"] == pytest.approx(last["reference_spo2_pct"], abs=2)
    assert readings_of(edge_ppg("run", tmp_path / "a", "--seconds", 15)) == live


def test_a_recording_outlasts_a_closed_pipe_and_a_full_disk(tmp_path):
    def board(name):
        return virtual_port(tmp_path / name, Peripheral(VirtualProfileBand(WEARER, reference_firmware())))

    def run(name, **options):
        return started("run", f"serial:{tmp_path / name}", "--record", tmp_path / f"{name}.sqlite", **options)

    with (
        board("a"),
        board("b"),
        Path("/dev/full").open("w") as full,
        run("a") as piped,
        run("b", stdout=full) as filed,
    ):
        assert json.loads(piped.stdout.readline())["time_s"] == 1
        piped.stdout.close()
        for name, process, status in ("b", filed, 1), ("a", piped, 0):
            assert any("goes on" in line for line in process.stderr)
            path = tmp_path / f"{name}.sqlite"
            count = len(stored_events(path))
            wait_until(lambda path=path, count=count: len(stored_events(path)) > count + 12)
            process.send_signal(signal.SIGTERM)
            assert process.wait(TIMEOUT_S) == status
        assert "No space left on device" in filed.stderr.read()


@needs_dbus
def test_a_virtual_band_plays_a_profile_over_the_radio_in_pieces_and_on_a_port(tmp_path):
    profile, port = tmp_path / "mine.toml", tmp_path / "board"
    profile.write_text(STAMPED + '[uuids]\nservice = "ff10"\nnotify = "ff11"')
    run = ["run", "ble:Mixed", f"serial:{port}", "--profile", profile, "--seconds", 1]
    result = edge_ppg("virtual-band", "--mtu", 23, "--profile", profile, "--port", port, *COMMAND, *run)
    assert {line["band"] for line in readings_of(result)} == {"Mixed 0000", "board"}
    assert "malformed" not in result.stderr
    assert not port.is_symlink()
