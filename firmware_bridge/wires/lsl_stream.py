"""A stream of the Lab Streaming Layer. Its time stamps are kept, as a last column, but its rows are timed by
their arrival like any band's: many outlets stamp a burst with the time at which they got it."""

import numpy as np
import pylsl

from firmware_bridge.errors import LinkError
from firmware_bridge.protocols.base import BandProtocol
from firmware_bridge.protocols.tables import LSL, TableBand
from firmware_bridge.wires.wire import WAIT_S, Heard, Wire, WireOptions, table_band

_SEARCH_S = 1.0
_OPEN_TIMEOUT_S = 5.0
_PULSE_TYPES = ("ppg", "bvp", "pleth", "pulse")


class LslStream(Wire):
    """`address` is that of the stream which worked before, so that a link never moves to another wearer."""

    characteristic = "lsl"

    def __init__(self, name: str, address: str | None, options: WireOptions) -> None:
        found = _find(name, address)
        self.name, self.address = found.name(), _address(found)
        self._options = options
        self._rate_hz = found.nominal_srate()
        # Its own recovery would hide a drop, and hand over what follows as if it joined on.
        self._inlet = pylsl.StreamInlet(found, recover=False)
        try:
            self._labels = _labels(self._inlet.info(_OPEN_TIMEOUT_S))
            self._inlet.open_stream(_OPEN_TIMEOUT_S)
        except RuntimeError as error:
            raise LinkError("the stream does not answer; check the firewall of its machine") from error

    def read(self, *, wait: bool) -> bytes:
        try:
            rows, stamps_s = self._inlet.pull_chunk(WAIT_S, 1) if wait else self._inlet.pull_chunk()
        except RuntimeError as error:
            raise LinkError("the stream ended") from error
        return np.column_stack([rows, stamps_s]).astype("<f8").tobytes() if stamps_s else b""

    def recognise(self, heard: Heard) -> BandProtocol | None:
        return table_band(LSL, heard, [*self._labels, "timestamp"], self._options, None, self._rate_hz)

    def start(self, protocol: BandProtocol | None) -> None:
        if isinstance(protocol, TableBand) and protocol.width != len(self._labels) + 1:
            raise LinkError("it came back with other channels, which need a new run")

    def close(self) -> None:
        del self._inlet  # its destructor is the only call that frees its sockets


def _find(name: str, address: str | None) -> pylsl.StreamInfo:
    streams = [info for info in pylsl.resolve_streams(_SEARCH_S) if info.channel_format() != pylsl.cf_string]
    wanted = name.casefold()
    if address:
        matches = [info for info in streams if _address(info) == address][:1]
    else:
        matches = [
            info
            for info in streams
            if info.name().casefold().startswith(wanted) or info.source_id().casefold() == wanted
        ]
        matches = [info for info in matches if info.name().casefold() == wanted] or matches
        # One device may send its EEG, acceleration and PPG under one name.
        matches = [info for info in matches if info.type().casefold() in _PULSE_TYPES] or matches
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(sorted(f"{i.name()} ({i.type()}, {i.source_id()})" for i in matches or streams))
    if matches:
        raise LinkError(f"several streams match; give the name or the source id of one of {listed}")
    raise LinkError("not found" if address else f"not found; start its outlet (found: {listed or 'none'})")


def _address(info: pylsl.StreamInfo) -> str:
    return "-".join([info.name(), info.type(), info.source_id() or info.hostname()])


def _labels(info: pylsl.StreamInfo) -> list[str]:
    """pylsl's own call prints to standard output if some are missing."""
    labels, channel = [], info.desc().child("channels").child("channel")
    for _ in range(info.channel_count()):
        unit = channel.child_value("unit")
        labels.append(channel.child_value("label") + (f" ({unit})" if unit else ""))
        channel = channel.next_sibling()
    return labels
