import pytest
from bleak.exc import BleakDBusError, BleakGATTProtocolError

pytest.importorskip("dbus_fast", reason="live bands need Linux")

from firmware_bridge.radio.problems import lasting_problem


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (BleakDBusError("org.freedesktop.DBus.Error.AccessDenied", ["Rejected send message"]), "usermod"),
        (BleakDBusError("org.bluez.Error.NotReady", ["Resource Not Ready"]), "rfkill"),
        (BleakDBusError("org.bluez.Error.NotPermitted", ["Not paired"]), "edge-ppg pair --again 'a; b'"),
        (BleakGATTProtocolError(0x05), "edge-ppg pair --again"),
        (BleakGATTProtocolError(0x0F), "edge-ppg pair --again"),
    ],
)
def test_a_lasting_problem_gets_advice(error, advice):
    assert advice in str(lasting_problem(error, "a; b"))


@pytest.mark.parametrize(
    "error",
    [
        BleakDBusError("org.bluez.Error.InProgress", ["Operation already in progress"]),
        BleakDBusError("org.bluez.Error.Failed", ["le-connection-abort-by-local"]),
        TimeoutError(),
    ],
)
def test_the_rest_are_worth_another_try(error):
    assert lasting_problem(error, "band") is None
