"""What a serial port and an LSL stream have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from firmware_bridge.protocols.base import BandProtocol, Frame
from firmware_bridge.protocols.tables import TableBand, row_decoder

DEFAULT_BAUD = 115_200
WAIT_S = 0.25
"""The longest that a read may block."""
_MEASURING_S = 2.0

Heard = Sequence[tuple[float, bytes]]
"""Packets with their arrival times."""
ChooseColumns = Callable[[Sequence[str], np.ndarray, float], dict[str, tuple[int, float]]]
"""From the labels, the first rows and the rate of a table, to its `TableBand.columns`."""


@dataclass(frozen=True)
class WireOptions:
    """`rate_hz` is a table's nominal rate, which is otherwise the one that it states or is found to have."""

    choose_columns: ChooseColumns
    rate_hz: float | None = None
    baud: int = DEFAULT_BAUD


class Wire(ABC):
    """An open port or stream. One that cannot be opened, or is lost, raises `LinkError`."""

    name: str
    address: str
    characteristic: str

    @abstractmethod
    def read(self, *, wait: bool) -> bytes:
        """All that has come. With `wait`, block for up to `WAIT_S` if that is nothing."""

    @abstractmethod
    def recognise(self, heard: Heard) -> BandProtocol | None:
        """None until enough has been heard."""

    @abstractmethod
    def close(self) -> None: ...

    def why_unknown(self, heard: Heard) -> str:
        return "too few samples came to tell what they are"

    @abstractmethod
    def start(self, protocol: BandProtocol | None) -> None:
        """Make the band send. None is one that has not been recognised yet."""

    def stop(self, protocol: BandProtocol) -> None:  # noqa: B027 - a stream takes no commands
        """Let it rest."""


def table_band(
    name: str,
    heard: Heard,
    labels: Sequence[str],
    options: WireOptions,
    marks: list[str] | None = None,
    stated_rate_hz: float = 0.0,
) -> TableBand | None:
    """None until rows have come for long enough to tell their rate."""
    decode = row_decoder(len(labels), marks)
    frames = [item for time_s, data in heard for item in decode("", data, time_s) if isinstance(item, Frame)]
    if not frames or (span_s := frames[-1].arrival_s - frames[0].arrival_s) < _MEASURING_S:
        return None
    found_hz = max(1, round(sum(frame.sample_count for frame in frames[1:]) / span_s))
    rate_hz = float(options.rate_hz or stated_rate_hz or found_hz)
    rows = np.frombuffer(b"".join(frame.records for frame in frames), "<f8").reshape(-1, len(labels))
    return TableBand(name, rate_hz, len(labels), options.choose_columns(labels, rows, rate_hz), marks)
