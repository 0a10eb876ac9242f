"""What `run.sh` runs inside the guest. Emulation is slow, so these check counts and order, never time."""

import asyncio
import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

from edge_ppg.simulation.virtual.devices import VirtualWeBe
from firmware_bridge.events import Kind
from tests.acceptance.bumble_band import BumbleBand
from tests.cli.bands.rig import LiveRun, virtual
from tests.cli.command import edge_ppg, readings_of, started
from tests.outlets.mqtt.mosquitto import Mosquitto
from tests.outlets.web.viewers import feed_at, source_lines
from tests.recordings.made_up import stored_events
from tests.waiting import wait_until


def passed(what):
    print(f"ok: {what}")


def bluetoothctl(*arguments):
    return subprocess.run(["bluetoothctl", *arguments], capture_output=True, text=True, timeout=60).stdout


def start_bluetoothd():
    daemon = subprocess.Popen(["bluetoothd", "--nodetach"], stderr=subprocess.DEVNULL)
    wait_until(lambda: "succeeded" in bluetoothctl("power", "on"))
    return daemon


def refused(message, *arguments, **options):
    result = edge_ppg(*arguments, **options)
    assert result.returncode == 1 and message in result.stderr, result
    passed(result.stderr.strip().splitlines()[-1])


def check_pairing():
    listed = edge_ppg("scan").stdout
    assert VirtualWeBe.address in listed and "not paired" in listed, listed
    passed("scan lists the band")
    refused("not paired", "run", "ble:We-Be")
    refused("check the passkey", "pair", "We-Be", input="654321\n")
    for options in ([], ["--again"]):
        result = edge_ppg("pair", "We-Be", *options, input=f"{VirtualWeBe.passkey}\n")
        assert result.stdout.startswith("Paired"), result
        assert "Bonded: yes" in bluetoothctl("info", VirtualWeBe.address)
        passed(" ".join(["pair", *options]))


def check_streaming(band, drop, daemon):
    path = Path("/tmp/first.sqlite")
    band.sent.clear()
    with started("run", "ble:We-Be", "--record", path) as process:
        run = LiveRun(process)
        rate_bpm = run.wait_for_heart_rate(battery_pct=87)
        assert abs(rate_bpm - 72) < 5, rate_bpm
        passed(f"heart rate {rate_bpm} bpm over an encrypted link; the truth is 72")
        recorded = [
            event.data for event in stored_events(path) if event.kind is Kind.PACKET and len(event.data) > 1
        ]
        assert recorded == band.sent[: len(recorded)]
        passed(f"the recording holds the first {len(recorded)} packets that were sent, in order")

        descriptors = run.descriptors()
        for count in range(1, 6):
            drop()
            run.wait_for_note("reconnected", count)
        assert run.descriptors() <= descriptors + 2
        passed("five drops healed, with no descriptor leaked")
        band.peripheral.stalled = True
        run.wait_for_note("no data came")
        run.wait_for_note("reconnected", 6)
        passed("a silent stall healed")
        daemon.kill()
        daemon.wait()
        start_bluetoothd()
        run.wait_for_note("reconnected", 7)
        run.wait_until(lambda: run.readings[-1]["heart_rate_bpm"] is None)
        run.wait_for_heart_rate()
        passed("a killed bluetoothd healed")
        run.stop(signal.SIGKILL)
    replayed = readings_of(edge_ppg("run", path))
    assert replayed[: len(run.readings) - 3] == run.readings[:-3]
    passed(f"the killed run's recording replays to {len(replayed)} readings; live gave {len(run.readings)}")

    connections = band.peripheral.connections
    assert len(readings_of(edge_ppg("run", "ble:We-Be", "--seconds", 5))) == 5
    assert band.peripheral.connections == connections
    passed("the band that the kill left connected was taken over")
    assert len(readings_of(edge_ppg("run", "ble:We-Be", "--seconds", 5, "--acquire-notify"))) == 5
    passed("--acquire-notify streams")


def systemctl(*arguments):
    return subprocess.check_output(["systemctl", *arguments, "edge-ppg"], text=True).strip()


def journal(*namespace):
    return subprocess.check_output(["journalctl", *namespace, "--output=cat"], text=True)


def own_journal():
    return journal("--namespace=edge-ppg")


def check_service(band):
    def has_heart_rate():
        time.sleep(2)  # the guest has one slow core, which the service needs
        return re.search(r'"heart_rate_bpm": \d', own_journal())

    systemctl("start")
    wait_until(lambda: systemctl("show", "--property=NRestarts") != "NRestarts=0" or has_heart_rate())
    assert has_heart_rate(), journal("--lines=20") + own_journal()
    assert "heart_rate_bpm" not in journal()
    passed("the service gives readings as its own user, in its own journal")
    refused("in use by edge-ppg", "run", "ble:We-Be")
    systemctl("kill", "--signal=KILL")
    wait_until(lambda: own_journal().count("streaming from") == 2)
    systemctl("stop")
    assert systemctl("show", "--property=Result") == "Result=success"
    assert band.peripheral.commands[-1] == b"\x01\x12", band.peripheral.commands
    recordings = list(Path("/var/lib/edge-ppg").glob("*.sqlite"))
    assert [(path.stat().st_mode & 0o777, bool(stored_events(path))) for path in recordings] == [
        (0o600, True)
    ] * 2
    passed("the service restarts after a kill into a new recording, and stops the band when it is stopped")


def check_service_outlets():
    """Both must work from within the unit's restrictions."""
    availability = f"edge-ppg/{VirtualWeBe.address.replace(':', '')}/availability"
    link_path = Path("/var/lib/edge-ppg/.web-link-8765")
    with Mosquitto(Path("/tmp")) as broker, broker.subscriber() as heard:
        options = f"OPTIONS=--web --mqtt mqtt://127.0.0.1:{broker.port}\n"
        Path("/etc/default/edge-ppg").write_text(options)
        systemctl("start")
        wait_until(lambda: time.sleep(2) or heard.availability(availability) == "online")
        assert heard.states() and heard.payloads("/config")
        passed("the service publishes readings, discovery and availability to Mosquitto")

        link = link_path.read_text().strip()
        bare, _, token = link.partition("#")
        with feed_at(bare) as without, feed_at(link) as response:
            assert without.status == 403
            assert any(line["second"] for line in source_lines(response))
        assert link_path.stat().st_mode & 0o777 == 0o600
        assert token not in journal() + own_journal()
        passed("the service's page needs its token, which is in a private file and in no journal")

        systemctl("kill", "--signal=KILL")
        wait_until(lambda: heard.availability(availability) == "offline")
        wait_until(lambda: time.sleep(2) or heard.availability(availability) == "online")
        with feed_at(link) as response:
            assert any(line["second"] for line in source_lines(response))
        systemctl("stop")
        wait_until(lambda: heard.availability(availability) == "offline")
        passed("after a kill the service is offline, then online, and the same link works")


def main():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    band = BumbleBand(virtual())
    band.peripheral.device.wearer.heart_rate_bpm(0)  # simulates now, and not while a link waits
    asyncio.run_coroutine_threadsafe(band.start(), loop).result()
    daemon = start_bluetoothd()
    print(bluetoothctl("--version").strip(), "on Linux", os.uname().release)

    check_pairing()
    check_service(band)
    check_service_outlets()
    check_streaming(band, lambda: asyncio.run_coroutine_threadsafe(band.drop(), loop).result(), daemon)
    band.device.gatt_server.max_mtu = 23
    refused("MTU is 23", "run", "ble:We-Be")
    refused("not found", "run", "ble:Polar")
    bluetoothctl("power", "off")
    refused("Bluetooth is off", "run", "ble:We-Be")
    print("All checks passed")


if __name__ == "__main__":
    main()
