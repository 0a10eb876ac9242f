"""`--web` and `--mqtt` through the real command, for each kind of source."""

import re
import signal
import socket
import subprocess
import sys
from itertools import cycle, islice

import pytest

from edge_ppg.simulation.virtual.devices import VirtualPolar
from edge_ppg.simulation.virtual.rig import virtual_rig
from tests.cli.bands.rig import live_run, needs_dbus, quick_we_be_profile, virtual
from tests.cli.command import ENVIRONMENT, TIMEOUT_S, edge_ppg, on_terminal, readings_of, started
from tests.outlets.mqtt.mosquitto import Mosquitto, free_port, needs_mosquitto
from tests.outlets.web.viewers import feed_at, link_in, source_lines
from tests.waiting import wait_until

WEB = ("--web-address", "0")


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "XDG_STATE_HOME", str(tmp_path))


@pytest.mark.parametrize("title", ["recording.csv", "standard input"])
def test_a_file_plays_in_real_time_and_gives_the_same_lines(recording, title):
    name = recording if title == recording.name else "-"
    with (
        recording.open() as redirected,
        started("run", name, *WEB, stdin=redirected) as process,
        feed_at(link_in(process.stderr.readline())) as response,
    ):
        seconds = list(islice((line for line in source_lines(response) if line["second"]), 4))
        process.terminate()
        printed = process.communicate(timeout=TIMEOUT_S)[0]
    assert [line["second"]["time_s"] for line in seconds] == [1, 2, 3, 4]
    assert seconds[-1]["at_s"] - seconds[0]["at_s"] > 2
    assert (seconds[0]["source"]["title"], seconds[0]["source"]["is_replay"]) == (title, True)
    assert printed.startswith(edge_ppg("run", recording, "--seconds", 3).stdout)


@needs_mosquitto
def test_a_stream_is_not_held_back_and_a_killed_run_leaves_its_last_will(tmp_path, pulse_lines):
    with (
        Mosquitto(tmp_path) as broker,
        broker.subscriber() as heard,
        started("run", "-", "--rate", 50, "--mqtt", f"mqtt://127.0.0.1:{broker.port}/lab", *WEB) as process,
        feed_at(link_in(process.stderr.readline())) as response,  # before any sample has come
    ):
        process.stdin.writelines(pulse_lines)
        process.stdin.flush()
        assert any(line["second"] and line["second"]["time_s"] > 35 for line in source_lines(response))
        topic = f"lab/stdin-{socket.gethostname().partition('.')[0]}/availability"
        more = cycle(pulse_lines)

        def is_online():
            print("".join(islice(more, 10)), end="", file=process.stdin, flush=True)
            return heard.availability(topic) == "online"

        wait_until(is_online)
        process.kill()
        wait_until(lambda: heard.availability(topic) == "offline")


@needs_dbus
@needs_mosquitto
def test_two_live_bands_reach_both_outlets_and_one_that_drops_is_shown_as_gone(tmp_path):
    we_be, polar = virtual(), virtual(VirtualPolar)
    topics = [f"edge-ppg/{band.device.address.replace(':', '')}/availability" for band in (we_be, polar)]
    with Mosquitto(tmp_path) as broker, broker.subscriber() as heard, virtual_rig([we_be, polar]) as rig:
        options = ("--profile", quick_we_be_profile(tmp_path), "--mqtt", f"mqtt://localhost:{broker.port}")
        with live_run(rig, "ble:We-Be", "ble:Polar", *options, *WEB) as run:
            run.wait_until(lambda: [heard.availability(topic) for topic in topics] == ["online"] * 2)
            with feed_at(link_in(run.notes[0])) as response:
                lines = source_lines(response)
                assert any(line["second"] and line["source"]["link"]["battery_pct"] == 87 for line in lines)
                rig.do(rig.bluez.drop(we_be))
                gone = next(line["source"] for line in lines if not line["source"]["link"]["is_connected"])
            assert gone["title"] == "We-Be 5a1e"
            run.wait_until(lambda: "offline" in heard.payloads(topics[0]))
            assert run.stop(signal.SIGINT) == 0
        wait_until(lambda: [heard.availability(topic) for topic in topics] == ["offline"] * 2)
    assert all(state in run.readings for state in heard.states()[:2])


def test_a_terminal_gets_the_link_with_its_token_above_the_live_view(recording):
    with on_terminal("run", recording, *WEB, rows=40) as terminal:
        terminal.wait_for("Heart rate")
        link = link_in(terminal.text)
        with feed_at(link.partition("#")[0]) as refused, feed_at(link) as admitted:
            assert (refused.status, admitted.status) == (403, 200)


def test_a_dead_broker_costs_no_reading():
    result = edge_ppg("run", "demo", "--seconds", 2, "--mqtt", f"mqtt://127.0.0.1:{free_port()}")
    assert len(readings_of(result)) == 2
    assert "Connection refused. Readings are not published" in result.stderr


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--mqtt", "mqtt://pi:hunter2@localhost"], "keep the password out"),
        (["--mqtt-discovery", "none"], "need --mqtt URL"),
        (["--web-address", "everywhere:please"], "is not HOST:PORT"),
    ],
)
def test_a_wrong_option_is_a_usage_error(options, said):
    result = edge_ppg("run", "demo", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr
    assert "hunter2" not in result.stderr


def test_a_plain_run_loads_neither():
    command = [sys.executable, "-X", "importtime", "-m", "edge_ppg", "run", "demo", "--seconds", "1"]
    imported = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"paho|http\.server|io\.web|io\.mqtt", imported)
