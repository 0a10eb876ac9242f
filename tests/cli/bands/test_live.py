import resource
import signal
import time
from pathlib import Path

import pytest

import firmware_bridge.protocols
from edge_ppg.simulation.virtual.devices import VirtualBerryMed, VirtualPolar, VirtualRing, VirtualWeBe
from edge_ppg.simulation.virtual.rig import virtual_rig
from tests.cli.bands.rig import environment, live_run, needs_dbus, quick_we_be_profile, virtual
from tests.cli.command import edge_ppg, on_terminal, readings_of

pytestmark = needs_dbus


@pytest.fixture
def quick(tmp_path):
    return ("--profile", quick_we_be_profile(tmp_path))


def test_three_bands_and_an_oximeter_stream_record_and_replay(tmp_path):
    we_be, *others = [virtual(make) for make in (VirtualWeBe, VirtualPolar, VirtualRing, VirtualBerryMed)]
    path = tmp_path / "all.sqlite"
    sources = ("ble:we-be", "ble:Polar", f"ble:{VirtualRing.address}", "--reference", "BerryMed")
    with (
        virtual_rig([we_be, *others]) as rig,
        live_run(rig, *sources, "--record", path, "--led", "green=40") as run,
    ):
        we_be_bpm = run.wait_for_heart_rate(band="We-Be 5a1e", battery_pct=87, reference_spo2_pct=97)
        polar_bpm = run.wait_for_heart_rate(address=VirtualPolar.address)
        ring_bpm = run.wait_for_heart_rate(band="BCL603 0001", battery_pct=None)
        assert run.stop(signal.SIGINT) == 0
    assert [we_be_bpm, polar_bpm, ring_bpm] == pytest.approx([72] * 3, abs=5)
    assert we_be.device.unix_s == pytest.approx(time.time(), abs=600)
    assert we_be.device.leds == (40, 91, 61)
    assert we_be.commands[-1] == b"\x01\x12"
    replayed = readings_of(edge_ppg("run", path))
    assert replayed[: len(run.readings)] == run.readings


def test_a_link_heals_from_drops_silence_bad_packets_and_a_crashed_bluetoothd(tmp_path, quick):
    band, path, sent = virtual(), tmp_path / "a.sqlite", []

    def spoil(packet):
        bad = [packet, packet[:100], packet + b"!", b"\x7f" + packet[1:]] if len(sent) < 25 else []
        sent.extend([packet, *bad])
        return [packet, *bad]

    band.tamper = spoil
    with virtual_rig([band]) as rig, live_run(rig, "ble:We-Be", "--record", path, *quick) as run:
        run.wait_until(lambda: run.readings and len(sent) > 30)
        descriptors = run.descriptors()
        for drops in range(1, 6):
            rig.do(rig.bluez.drop(band))
            run.wait_for_note("reconnected", drops)
        assert run.descriptors() <= descriptors + 2  # the journal and its folder are open during a commit
        assert not any(command.startswith(b"\x05") for command in band.commands)  # the clock is set once

        band.stalled = True
        run.wait_for_note("no data came for 5 s")
        run.wait_for_note("reconnected", 6)

        rig.do(rig.bluez.power(False))
        run.wait_for_note("Bluetooth is off")
        rig.do(rig.bluez.power(True))
        run.wait_for_note("reconnected", 7)

        rig.do(rig.bluez.kill())
        rig.do(rig.bluez.start())
        run.wait_for_note("reconnected", 8)
        run.wait_until(lambda: run.readings[-1]["heart_rate_bpm"] is None)
        assert run.wait_for_heart_rate() == pytest.approx(72, abs=5)
        assert run.descriptors() <= descriptors + 2
        assert run.stop() == 0
    assert [line["time_s"] for line in run.readings] == list(range(1, len(run.readings) + 1))
    assert "gap" in {line["withheld"].get("heart_rate_bpm") for line in run.readings}
    assert "(5 truncated, 5 repeated, 5 unknown, 5 malformed)" in run.notes[-1]
    assert readings_of(edge_ppg("run", path))[: len(run.readings)] == run.readings


def test_a_band_in_use_is_left_alone_and_one_left_by_a_crash_is_taken_over():
    band = virtual(VirtualRing)
    with virtual_rig([band]) as rig:
        with live_run(rig, "ble:BCL") as first:
            first.wait_for_note("streaming")
            refused = edge_ppg("run", "ble:BCL", env=environment(rig))
            assert (refused.returncode, "in use by edge-ppg" in refused.stderr) == (1, True)
            assert first.stop(signal.SIGKILL) == -signal.SIGKILL
        with live_run(rig, "ble:BCL") as second:
            second.wait_for_note("streaming")
    assert band.connections == 1


def test_a_neighbours_band_is_never_taken(quick):
    neighbour, other, ours = virtual(paired=False), virtual(in_range=False), virtual()
    neighbour.device.address, other.device.address = "C0:DE:00:00:00:0A", "C0:DE:00:00:00:0B"
    with virtual_rig([neighbour, other, ours]) as rig, live_run(rig, "ble:We-Be", *quick) as run:
        run.wait_for_note(f"streaming from {VirtualWeBe.address}")
        other.in_range = True
        rig.do(rig.bluez.drop(ours))
        run.wait_for_note("reconnected")
    assert (neighbour.connections, other.connections, ours.connections) == (0, 0, 2)


def test_wait_outlasts_problems_at_the_start_and_reports_each_once():
    with virtual_rig([virtual(VirtualRing)]) as rig:
        rig.do(rig.bluez.power(False))
        with live_run(rig, "ble:BCL", "--wait") as run:
            run.wait_for_note("Bluetooth is off")
            time.sleep(1.2)
            rig.do(rig.bluez.power(True))
            run.wait_for_note("streaming")
            assert len(run.notes) == 2


def test_readings_go_on_when_the_disk_is_full_at_the_start_and_later(tmp_path, quick):
    path = tmp_path / "a.sqlite"

    def no_room(size=0):
        return resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY)

    arguments = ("ble:We-Be", "--record", path, *quick)
    with (
        virtual_rig([virtual()]) as rig,
        live_run(rig, *arguments, preexec_fn=lambda: resource.setrlimit(*no_room())) as run,
    ):
        for count in (1, 2):
            run.wait_for_note("cannot write", count)
            run.wait_until(lambda seen=len(run.readings): len(run.readings) > seen)  # noqa: B008
            resource.prlimit(run.process.pid, *no_room(resource.RLIM_INFINITY))
            run.wait_for_note("no events were lost", count)
            if count == 1:
                resource.prlimit(run.process.pid, *no_room(path.stat().st_size))
        assert run.stop() == 0
    assert readings_of(edge_ppg("run", path))[: len(run.readings)] == run.readings


def test_a_profile_can_repeat_its_start_and_two_can_share_their_uuids(tmp_path):
    ring = Path(firmware_bridge.protocols.__file__).with_name("tau-ring.toml").read_text()
    (tmp_path / "other.toml").write_text(
        ring.replace('"BCL"', '"Other"').replace("00 01 3C 00", "00 09 3C 00")
    )
    (tmp_path / "own.toml").write_text(ring.replace("repeat_start_s = 240", "repeat_start_s = 1"))
    band = virtual(VirtualRing)
    profiles = ("--profile", tmp_path / "other.toml", "--profile", tmp_path / "own.toml")
    with virtual_rig([band]) as rig, live_run(rig, "ble:BCL", *profiles) as run:
        run.wait_until(lambda: len(band.commands) > 1)
        assert band.commands[:2] == [bytes.fromhex("00 01 3c 00 ff 19 14 14 14 00 01")] * 2


def test_the_live_view_shows_each_band_and_obeys_no_name():
    rings = [virtual(VirtualRing), virtual(VirtualRing)]
    rings[1].device.name, rings[1].device.address = "BCL \x1b[2J[red]", "C0:DE:00:00:00:0A"
    with (
        virtual_rig(rings) as rig,
        on_terminal("run", "ble:BCL", "ble:BCL", env=environment(rig), rows=30) as terminal,
    ):
        terminal.wait_for("BCL603 0001  0:")
        terminal.wait_for("BCL \\x1b[2J[red]  0:")
        terminal.wait_for("% of samples lost")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.finish() == 0
    assert b"\x1b[2J" not in terminal.received
