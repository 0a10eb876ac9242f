"""The channel names and sample rates that the monitor accepts."""

from collections.abc import Sequence

from edge_ppg.errors import InputError

GREEN_CHANNELS = ("green", "green2", "green3")
OPTICAL_CHANNELS = (*GREEN_CHANNELS, "ppg", "ir", "red")
ACCELERATION_CHANNELS = ("acc_x", "acc_y", "acc_z")
CHANNELS = (*OPTICAL_CHANNELS, *ACCELERATION_CHANNELS)
"""Those that the stages work on."""
AMBIENT = "ambient"
"""What the photodiode reads with the LEDs off. It is subtracted from them before the stages."""
SENSOR_CHANNELS = (*OPTICAL_CHANNELS, AMBIENT, *ACCELERATION_CHANNELS)

MIN_RATE_HZ = 10
MAX_RATE_HZ = 2000
DETAIL_RATE_HZ = 20
"""Below it, the heart rate, breathing and SpO2 hold, but not HRV or the shape of a beat."""


def check_layout(rate_hz: float, channels: Sequence[str]) -> None:
    """Raise `InputError` unless the monitor can take these channels at this rate."""
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(f"the sample rate must be from {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz, not {rate_hz:g}")
    if isinstance(channels, str):
        raise InputError(f"channels must be a list of names, such as [{channels!r}]")
    for name in channels:
        if name not in SENSOR_CHANNELS:
            raise InputError(f"unknown channel {name!r}; choose from {', '.join(SENSOR_CHANNELS)}")
        if channels.count(name) > 1:
            raise InputError(f"channel {name!r} is given twice")
    if not set(channels) & set(OPTICAL_CHANNELS):
        raise InputError(f"at least one optical channel is needed: {', '.join(OPTICAL_CHANNELS)}")
