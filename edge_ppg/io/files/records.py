"""What EDF and WFDB have in common: named signals, each at its own rate, stored as integers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files.acceleration import with_acceleration_in_g
from edge_ppg.io.files.blocks import Blocks
from edge_ppg.io.files.columns import TIME, Column, choose_channels
from edge_ppg.io.files.tracks import Track, warn_if_rates_differ


@dataclass(frozen=True)
class Signal:
    column: Column
    rate_hz: float
    read: Callable[[], tuple[Blocks, Callable[[], float] | None]]
    """Starts a pass over the file: rows of time and value, and the progress."""


def read_signals(
    signals: Sequence[Signal], rate_hz: float | None, requested: Mapping[str, str]
) -> list[Track]:
    """One track for each signal that is a channel."""
    if TIME in requested:
        raise InputError("--channel time is for text files; this file's header gives its timing")
    channels = choose_channels([signal.column for signal in signals], range(len(signals)), requested)
    chosen = {name: signals[index] for name, index in channels.items()}
    warn_if_rates_differ(max(chosen[name].rate_hz for name in chosen if name in OPTICAL_CHANNELS), rate_hz)
    tracks = []
    for name, signal in chosen.items():
        blocks, fraction_read = signal.read()
        tracks.append(Track((name,), signal.rate_hz, blocks, fraction_read=fraction_read))
    return with_acceleration_in_g(tracks, {name: signal.column for name, signal in chosen.items()})


def little_endian_integers(data: np.ndarray, width_bytes: int) -> np.ndarray:
    """Signed integers of two to four bytes, from a flat array of bytes."""
    if width_bytes != 3:
        return data.view(f"<i{width_bytes}")
    padded = np.zeros((len(data) // 3, 4), np.uint8)
    padded[:, 1:] = data.reshape(-1, 3)
    return padded.view("<i4").ravel() >> 8
