"""Bands that send rows of numbers and have no profile: lines of text on a port, and LSL streams."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from firmware_bridge.protocols.base import BadPacketError, BandProtocol, Decoded, Decoder, Fault, Frame

TEXT, LSL = "Serial text", "LSL"

_NUMBER = r"(?<![\w.])([+-]?+(?:\d++\.?+\d*+(?:e[+-]?\d++)?+|nan))"
_SPACE = r"[ \t]*+"
_LONGEST_LINE = 1000
_LEAST_SHARE = 0.75  # of the lines with numbers, that must be alike


@dataclass
class TableBand(BandProtocol):
    """A text packet is any piece of the stream. An LSL packet is whole rows of little-endian doubles."""

    name: str
    rate_hz: float
    width: int
    columns: dict[str, tuple[int, float]]
    """For each channel, its column and the factor that gives its unit."""
    marks: list[str] | None = None
    """For text, what stands before each number of a line."""

    def __post_init__(self) -> None:
        self.notify_uuids = (self.name,)
        self.channels = tuple(self.columns)
        self._indices = [index for index, _ in self.columns.values()]
        self._scales = np.array([scale for _, scale in self.columns.values()], float)
        if not (self.rate_hz > 0 and all(index in range(self.width) for index in self._indices)):
            raise ValueError("its rate or its columns are impossible")
        if self.marks is not None and len(self.marks) != self.width:
            raise ValueError("its lines and its columns disagree")

    def description(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("rate_hz", "width", "columns", "marks")}

    def unpack(self, records: bytes) -> np.ndarray:
        values = np.frombuffer(records, "<f8").reshape(-1, self.width)[:, self._indices] * self._scales
        return np.where(np.isfinite(values), values, np.nan)

    def new_decoder(self) -> Decoder:
        return row_decoder(self.width, self.marks)


def row_decoder(width: int, marks: Sequence[str] | None) -> Decoder:
    """Its frames hold every column, as doubles."""

    def decode_doubles(_: str, packet: bytes, arrival_s: float) -> Decoded:
        count, rest = divmod(len(packet), 8 * width)
        if rest or not count:
            raise BadPacketError(Fault.TRUNCATED)
        return (Frame(arrival_s, count, packet),)

    if marks is None:
        return decode_doubles
    cells = "".join(f"{_SPACE}{re.escape(mark)}{_SPACE}{_NUMBER}" for mark in marks)
    line_pattern = re.compile(rf"^{cells}[^\d\n]*+$", re.MULTILINE | re.ASCII)
    begun: str | None = None  # None within a line whose start was missed: its first number may lack digits

    def decode_lines(_: str, packet: bytes, arrival_s: float) -> Decoded:
        nonlocal begun
        text = packet.decode("latin-1")
        if begun is None:
            _, line_end, text = text.partition("\n")
            if not line_end:
                return ()
        lines, line_end, begun = ((begun or "") + text).rpartition("\n")
        if len(begun) > _LONGEST_LINE:
            begun = None
        rows = line_pattern.findall(lines)
        others = lines.count("\n") + len(line_end) - len(rows)
        frames = [Frame(arrival_s, len(rows), np.array(rows, "<f8").tobytes())] if rows else []
        return [*frames, *[Fault.UNKNOWN] * others]

    return decode_lines


class Lines(NamedTuple):
    marks: list[str]
    labels: list[str]
    """From the marks, as in "red=1, ir=2", or else from a header. Empty for a column without one."""


def find_lines(stream: bytes) -> Lines | None:
    """The form that most lines with numbers have, if there is one."""
    lines = [line.strip() for line in stream.decode("latin-1").split("\n")[:-1] if len(line) < _LONGEST_LINE]
    forms = [tuple(mark.strip() for mark in re.split(_NUMBER, line, flags=re.ASCII)[:-1:2]) for line in lines]
    recent = Counter(form for form in forms[len(forms) // 2 :] if form)  # after any greeting
    if not recent:
        return None
    [(marks, count)] = recent.most_common(1)
    if count < _LEAST_SHARE * recent.total() or not "".join(marks).isascii():
        return None
    labels = [["", *re.findall(r"[A-Za-z_][\w ]*(?:\(\w+\))?", mark)][-1].strip() for mark in marks]
    if not any(labels):
        above = (line for line, form in zip(lines, forms[: forms.index(marks)], strict=False) if not form)
        headers = [re.split(r" *[,;\t] *" if re.search("[,;\t]", line) else " +", line) for line in above]
        # A lone word is as likely to be a greeting.
        labels = [labels, *(cells for cells in headers if len(cells) == len(marks) > 1)][-1]
    return Lines(list(marks), labels)
