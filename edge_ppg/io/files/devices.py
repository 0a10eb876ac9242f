"""The particulars of devices whose column names do not speak for themselves."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

TIME = "time"
OTHER = "other"


class Device(NamedTuple):
    """Columns go by their keys: the name without its unit, case, spaces and punctuation."""

    name: str
    marks: tuple[str, ...]
    """A file with all of these columns is the device's."""
    roles: Mapping[str, str]
    tick_s: float | None = None


def _greens(prefix: str) -> dict[str, str]:
    return {f"{prefix}{number}": "green" for number in range(3)}


_BANGLE = {"ppgr": "ppg", "ppgo": OTHER, "ppgf": OTHER}  # raw, offset and filtered
DEVICES = (
    Device("", ("ambient",), _greens("channel") | _greens("ppg")),  # Polar's, and others like it
    Device("Polar Sensor Logger", ("sensortimestamp", "channel0"), _greens("channel")),
    # Maxim's chips cancel ambient light themselves, so a slot that reports it is not subtracted.
    Device("Maxim evaluation kit", ("ledc1",), {"ledc1": "ir", "ledc2": "red"}),
    Device("EmotiBit", ("typetag",), {"pg": "green", "pr": "red", "pi": "ir"}),
    Device("", ("r", "g"), {"r": "red", "g": "green"}),  # cameras, and SparkFun's MAX3010x examples
    Device("Bangle.js", ("ppgr", "ppgo"), _BANGLE),
    Device("Bangle.js", ("ppgr", "ppgf"), _BANGLE),
    Device("Siemens physiological log", ("acqtimetics",), {"signal": OTHER}, tick_s=2.5e-3),
    Device("Siemens physiological log", ("timetics",), {}, tick_s=2.5e-3),
)


def devices_with(keys: Collection[str]) -> list[Device]:
    return [device for device in DEVICES if all(mark in keys for mark in device.marks)]
