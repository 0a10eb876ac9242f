"""What the device knows of a sensor and the embedding hides: its rate, its colour and its samples' form."""

import numpy as np

from edge_ppg.channels import GREEN_CHANNELS, OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import Array
from edge_ppg.pipeline.front_end import Signal

RATES_HZ = 8 * 2 ** (np.arange(129) / 16)
COLOURS = ("green", "ppg", "ir", "red")
_FORM_COUNT = 4  # either way up, and with or without the level of raw light

RATE = slice(0, len(RATES_HZ))
COLOUR = slice(RATE.stop, RATE.stop + len(COLOURS))
FORM = slice(COLOUR.stop, COLOUR.stop + _FORM_COUNT)
SETUP_WIDTH = FORM.stop

_IS_COLOUR = 1.0 * np.equal.outer(
    ["green" if name in GREEN_CHANNELS else name for name in OPTICAL_CHANNELS], COLOURS
)
_LEAST_RAW_LEVEL = 20  # in RMS sizes of the pulse


def sensor_setup(sensor_hz: Array, shares: Array, signal: Signal, sign: Array, wave: Array) -> Array:
    """Zeros, but for a 1 in each of `RATE`, `COLOUR` and `FORM`. `shares` are the mixer's."""
    rate = (-abs(np.log(sensor_hz / RATES_HZ))).argmax(-1)
    is_raw = abs(signal.level) > _LEAST_RAW_LEVEL * signal.unit * np.sqrt((wave * wave).mean(-1))
    places = np.stack(
        [rate, COLOUR.start + (shares @ _IS_COLOUR).argmax(-1), FORM.start + 2.0 * is_raw + (sign < 0)]
    )
    return np.maximum(1 - abs(places[:, None] - np.arange(SETUP_WIDTH)), 0).sum(0)
