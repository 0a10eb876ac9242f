"""Turns the errors of bleak, BlueZ and D-Bus into one line that says what to do."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bleak.exc import (
    BleakBluetoothNotAvailableError,
    BleakBluetoothNotAvailableReason,
    BleakDBusError,
    BleakError,
)
from dbus_fast import DBusFastError

from firmware_bridge.errors import LinkError

RADIO_ERRORS = (BleakError, DBusFastError, OSError, EOFError, AssertionError, KeyError)
"""All that the radio can raise. `TimeoutError` is an `OSError`, and a closed D-Bus socket gives `EOFError`.

The last two come from inside bleak, when a link or one of BlueZ's objects vanishes in the middle of a call.
"""

_ADAPTER_OFF = "Bluetooth is off; run: sudo rfkill unblock bluetooth && bluetoothctl power on"
_NO_ADAPTER = (
    "no Bluetooth LE adapter was found; see whether 'bluetoothctl list' shows one, and check --adapter"
)
_NO_SERVICE = "the Bluetooth service is not running; run: sudo systemctl start bluetooth"
_DENIED = "this user may not use Bluetooth; run 'sudo usermod -aG bluetooth $USER' and log in again"
_BY_REASON = {
    BleakBluetoothNotAvailableReason.POWERED_OFF: _ADAPTER_OFF,
    BleakBluetoothNotAvailableReason.DENIED_BY_SYSTEM: _DENIED,
}
_BY_DBUS_ERROR = {
    "org.bluez.Error.NotReady": _ADAPTER_OFF,
    "org.freedesktop.DBus.Error.ServiceUnknown": _NO_SERVICE,
    "org.freedesktop.DBus.Error.NameHasNoOwner": _NO_SERVICE,
    "org.freedesktop.systemd1.NoSuchUnit": _NO_SERVICE,
    "org.freedesktop.DBus.Error.AccessDenied": _DENIED,
}
_REFUSALS = ("not paired", "authentication", "authorization", "encryption", "key-missing")


def lasting_problem(error: Exception, device_name: str) -> LinkError | None:
    """What to do about an error that trying again will not cure. None for one that may pass."""
    if isinstance(error, LinkError):
        return error
    if isinstance(error, BleakBluetoothNotAvailableError):
        return LinkError(_BY_REASON.get(error.reason, _NO_ADAPTER))
    if isinstance(error, BleakDBusError) and error.dbus_error in _BY_DBUS_ERROR:
        return LinkError(_BY_DBUS_ERROR[error.dbus_error])
    if isinstance(error, FileNotFoundError | ConnectionRefusedError):
        return LinkError(
            "D-Bus is not running, so Bluetooth cannot be reached; run: sudo systemctl start bluetooth"
        )
    if str(error).startswith("adapter "):
        return LinkError(_NO_ADAPTER)
    if any(refusal in str(error).lower() for refusal in _REFUSALS):
        return not_paired(device_name, again=True)
    return None


def passing_problem(error: Exception) -> LinkError:
    cause = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
    return LinkError(f"the connection failed ({cause}); bring the device closer, or restart it")


def not_paired(device_name: str, *, again: bool = False) -> LinkError:
    command = f"edge-ppg pair {'--again ' if again else ''}{shlex.quote(device_name)}"
    return LinkError(f"not paired; put it in pairing mode (on a We-Be, hold both buttons) and run: {command}")


def require_bluez() -> None:
    if sys.platform != "linux":
        raise LinkError("live bands need Linux with BlueZ; files and recordings work on any system")


@contextmanager
def explained(device_name: str = "") -> Iterator[None]:
    """For a command that tries once: any error of the radio becomes a `LinkError`."""
    require_bluez()
    try:
        yield
    except RADIO_ERRORS as error:
        raise lasting_problem(error, device_name) or passing_problem(error) from error
