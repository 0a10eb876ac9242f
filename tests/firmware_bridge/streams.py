"""Virtual devices' events through a `DeviceStream`, at accelerated time."""

from functools import cache

import numpy as np

from edge_ppg.simulation import Scenario
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualWeBe
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.events import Kind
from firmware_bridge.protocols.catalogue import built_in_protocols
from firmware_bridge.stream import DeviceStream

PROTOCOLS = {protocol.name: protocol for protocol in built_in_protocols()}
BURSTY = Air(stalls_per_s=0.5)


@cache
def wearer():
    return Wearer(Scenario(duration_s=130, heart_rate_bpm=72, noise_to_pulse=0.005))


def events_of(device_type=VirtualWeBe, connected_s=((1, 60),), air=Air(), clock_error=0.0, **options):  # noqa: B008
    return list(simulated_events(device_type(wearer(), clock_error), connected_s, air, **options))


def packet_indices(events):
    return [index for index, event in enumerate(events) if event.kind is Kind.PACKET]


def without_packets(events, *numbers):
    lost = {packet_indices(events)[number] for number in numbers}
    return [event for index, event in enumerate(events) if index not in lost]


def run_stream(events, protocol=None):
    """The stream as it ends, and all its rows."""
    stream = DeviceStream(protocol)
    blocks = [block for event in events for block in stream.feed(event)] + list(stream.finish())
    return stream, np.concatenate(blocks) if blocks else np.empty((0, 1))


def row_times_s(stream, rows):
    grid = stream.sampler.grid
    return grid.origin_s + np.arange(len(rows)) / grid.rate_hz


def gaps_s(stream, rows):
    """The start and length of each stretch of lost rows, apart from the one that ends the last connection."""
    lost = np.concatenate([[False], np.isnan(rows[:, 0]), [True]])
    edges = np.flatnonzero(np.diff(lost))[:-1].reshape(-1, 2)
    grid = stream.sampler.grid
    return [(grid.origin_s + start / grid.rate_hz, (end - start) / grid.rate_hz) for start, end in edges]


def lag_s(stream, rows, start_s, end_s, channel="green"):
    """By how much the rows of that span lag the wearer's true signal."""
    times_s = row_times_s(stream, rows)
    column = rows[:, stream.protocol.channels.index(channel)]
    chosen = (times_s >= start_s) & (times_s < end_s) & ~np.isnan(column)
    lags_s = np.arange(-0.3, 0.3, 0.002)
    errors = [
        np.std(wearer().samples(times_s[chosen] - lag, (channel,))[:, 0] - column[chosen]) for lag in lags_s
    ]
    return lags_s[np.argmin(errors)]
