"""Each problem at the start ends the run with one line that says what to do."""

import sys

import pytest

from edge_ppg.simulation.virtual.devices import VirtualOximeter, VirtualRing
from edge_ppg.simulation.virtual.rig import ADDRESS_VARIABLE, virtual_rig
from tests.cli.bands.rig import environment, needs_dbus, quick_we_be_profile, virtual
from tests.cli.command import ENVIRONMENT, edge_ppg


def the_one_line(result):
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


@pytest.fixture
def no_bus(tmp_path):
    return ENVIRONMENT | {ADDRESS_VARIABLE: f"unix:path={tmp_path}/none"}


@needs_dbus
@pytest.mark.parametrize(
    ("peripheral", "arguments", "message"),
    [
        (
            {"paired": False},
            ["ble:We-Be"],
            "hold both buttons) and run: edge-ppg pair 'We-Be 5a1e'",
        ),
        ({"mtu": 23}, ["ble:We-Be"], "MTU is 23, too small"),
        ({"device_type": VirtualOximeter}, ["ble:Oxi"], "describe it with --profile"),
        ({"device_type": VirtualRing}, ["ble:BCL", "--led", "red=99"], "from 0 to 50"),
        ({}, ["ble:We-Be", "--adapter", "hci7"], "no Bluetooth LE adapter"),
    ],
)
def test_a_device_that_cannot_be_used(tmp_path, peripheral, arguments, message):
    with virtual_rig([virtual(**peripheral)]) as rig:
        result = edge_ppg("run", *arguments, "--profile", quick_we_be_profile(tmp_path), env=environment(rig))
    assert message in the_one_line(result)


@needs_dbus
def test_the_adapter_is_off_and_then_bluetoothd_is_gone(tmp_path):
    with virtual_rig([]) as rig:
        rig.do(rig.bluez.power(False))
        for arguments in (["scan"], ["pair", "We-Be"], ["run", "ble:We-Be", "--record", tmp_path / "a"]):
            assert "rfkill unblock bluetooth" in the_one_line(edge_ppg(*arguments, env=environment(rig)))
        assert not list(tmp_path.iterdir())
        rig.do(rig.bluez.kill())
        assert "service is not running" in the_one_line(edge_ppg("scan", env=environment(rig)))


@pytest.mark.skipif(sys.platform != "linux", reason="live bands need BlueZ")
def test_mistakes_that_show_before_any_device_is_needed(tmp_path, no_bus):
    profile = quick_we_be_profile(tmp_path)
    profile.write_text(profile.read_text().replace("green2 =", "grean ="))
    for options, message in [
        ([], "D-Bus is not running"),
        (["--record", profile], "never overwritten"),
        (["--record", tmp_path / "no" / "a"], "No such file"),
        (["--profile", profile], "quick.toml: unknown channel 'grean'"),
        (["--bundle", tmp_path], "bundle"),
    ]:
        assert message in the_one_line(edge_ppg("run", "ble:We-Be", *options, env=no_bus))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ble:"], "name a device"),
        (["ble:a", "demo"], "give one SOURCE"),
        (["ble:a", "--rate", "25"], "its rate is measured"),
        (["ble:a", "--led", "green"], "LED=LEVEL"),
        (["demo", "--record", "a"], "need a source such as ble:"),
    ],
)
def test_wrong_options(no_bus, arguments, message):
    result = edge_ppg("run", *arguments, env=no_bus)
    assert result.returncode == 2
    assert message in result.stderr
