"""What EDF and WFDB have in common: named signals, each at its own rate, stored as integers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, MAX_RATE_HZ, OPTICAL_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files.acceleration import warn_of_missing_axes, with_acceleration_in_g
from edge_ppg.io.files.blocks import Blocks, peek
from edge_ppg.io.files.columns import (
    ONLY,
    TIME,
    Column,
    channel_facts,
    describe_column,
    find_channels,
    reference_columns,
)
from edge_ppg.io.files.pulses import choose_pulse
from edge_ppg.io.files.tracks import Track, warn_if_rates_differ


@dataclass(frozen=True)
class Signal:
    column: Column
    rate_hz: float
    read: Callable[[], tuple[Blocks, Callable[[], float] | None]]
    """Starts a pass over the file: rows of time and value, and the progress."""


def read_signals(
    signals: Sequence[Signal], kind: str, rate_hz: float | None, requested: Mapping[str, str]
) -> list[Track]:
    """One track for each signal that is a channel. `kind` names the format."""
    if of_tables := requested.keys() & {TIME, ONLY}:
        raise InputError(f"--channel {min(of_tables)} is for text files; this file's header gives its timing")

    def head(index: int, look_s: float) -> tuple[np.ndarray, float]:
        signal = signals[index]
        return peek(signal.read()[0], round(look_s * min(signal.rate_hz, MAX_RATE_HZ)))[0][
            :, -1
        ], signal.rate_hz

    columns = [signal.column for signal in signals]
    channels, rivals = find_channels(columns, range(len(signals)), requested)
    if rivals:
        channels["ppg"] = choose_pulse(columns, rivals, head)
    if not set(ACCELERATION_CHANNELS) & set(channels):
        warn_of_missing_axes(columns)
    channels |= reference_columns(columns)
    chosen = {name: signals[index] for name, index in channels.items()}
    ignored = (describe_column(columns, at) for at in range(len(columns)) if at not in channels.values())
    facts = {"Format": kind, "Clock": "the header's", "Ignored": ", ".join(ignored)}
    warn_if_rates_differ(max(chosen[name].rate_hz for name in chosen if name in OPTICAL_CHANNELS), rate_hz)
    tracks = []
    for name, signal in chosen.items():
        blocks, fraction_read = signal.read()
        own = {
            "Rate": f"{signal.rate_hz:g} Hz, from the header",
            **channel_facts(columns, {name: channels[name]}),
        }
        tracks.append(Track((name,), signal.rate_hz, blocks, fraction_read=fraction_read, facts=facts | own))
    return with_acceleration_in_g(tracks, {name: signal.column for name, signal in chosen.items()})


def little_endian_integers(data: np.ndarray, width_bytes: int) -> np.ndarray:
    """Signed integers of two to four bytes, from a flat array of bytes."""
    if width_bytes != 3:
        return data.view(f"<i{width_bytes}")
    padded = np.zeros((len(data) // 3, 4), np.uint8)
    padded[:, 1:] = data.reshape(-1, 3)
    return padded.view("<i4").ravel() >> 8
