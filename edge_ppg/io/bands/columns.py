"""Tells which columns of a port's text or an LSL stream are which channels, by the rules for files."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, check_layout
from edge_ppg.io.files.acceleration import find_units_per_g
from edge_ppg.io.files.columns import Column, find_channels, unknown_pulse
from firmware_bridge.wires.wire import DEFAULT_BAUD, WireOptions

log = logging.getLogger(__name__)


def wire_options(
    baud: int | None = None, rate_hz: float | None = None, requested: Mapping[str, str] | None = None
) -> WireOptions:
    """From `--baud`, `--rate` and `--channel`."""

    def choose(labels: Sequence[str], rows: np.ndarray, found_hz: float) -> dict[str, tuple[int, float]]:
        columns = [Column(label) for label in labels]
        channels, rivals = find_channels(columns, range(len(columns)), requested or {})
        if len(rivals) > 1:  # the first may well be ambient light
            raise unknown_pulse(columns)
        check_layout(found_hz, list(channels))
        chosen = {name: (index, 1.0) for name, index in channels.items() if name not in ACCELERATION_CHANNELS}
        if axes := {name: index for name, index in channels.items() if name not in chosen}:
            axis = columns[min(axes.values())]
            if units_per_g := find_units_per_g(axis, rows[:, list(axes.values())]):
                return chosen | {name: (index, 1 / units_per_g) for name, index in axes.items()}
            log.warning(f"cannot tell the unit of {axis.label!r}, so acceleration is not used; send it in g")
        return chosen

    return WireOptions(choose, rate_hz, baud or DEFAULT_BAUD)
