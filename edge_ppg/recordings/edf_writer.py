"""Writes EDF+ or BDF+ as a stream, so that a night needs no more memory than a minute."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from typing import BinaryIO, NamedTuple

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.edf import LOST_NOTE, UTC_NOTE

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_EARLIEST_UTC, _LATEST_UTC = datetime(1985, 1, 1, tzinfo=UTC), datetime(2085, 1, 1, tzinfo=UTC)
_TIME_KEEPING_BYTES = 24
_NUMBER_WIDTH = 8


class Signal(NamedTuple):
    label: str
    unit: str
    lowest: float
    highest: float


def write_edf(
    file: BinaryIO,
    signals: Sequence[Signal],
    rate_hz: float,
    rows: int,
    start_utc: datetime | None,
    blocks: Iterable[np.ndarray],
    *,
    bdf: bool,
) -> None:
    """Write `rows` rows with a column per signal. The last data record is filled up with lost samples."""
    record_rows, record_s = Fraction(rate_hz).limit_denominator(100).as_integer_ratio()
    sample_bytes = 3 if bdf else 2
    top = 2 ** (8 * sample_bytes - 1) - 1
    family = "BDF" if bdf else "EDF"
    start = start_utc if start_utc and _EARLIEST_UTC <= start_utc < _LATEST_UTC else _EARLIEST_UTC
    day = f"{start.day:02}-{_MONTHS[start.month - 1]}-{start.year}"
    recording = f"Startdate {day} X X {UTC_NOTE}" if start is start_utc else "Startdate X X X edge-ppg"
    ranges = [_physical_range(signal) for signal in signals]

    file.write(b"\xffBIOSEMI" if bdf else _fields((8, "0")))
    file.write(
        _fields(
            *((80, "X X X X"), (80, recording)),
            *((8, f"{start:%d.%m.%y}"), (8, f"{start:%H.%M.%S}"), (8, 256 * (len(signals) + 2))),
            *((44, f"{family}+C"), (8, math.ceil(rows / record_rows)), (8, record_s), (4, len(signals) + 1)),
        )
    )
    descriptions = [
        (signal.label, "", signal.unit, low, high, -top - 1, top, LOST_NOTE, record_rows, "")
        for signal, (low, high) in zip(signals, ranges, strict=True)
    ]
    descriptions.append(
        (
            f"{family} Annotations",
            "",
            "",
            "-1",
            "1",
            -top - 1,
            top,
            "",
            _TIME_KEEPING_BYTES // sample_bytes,
            "",
        )
    )
    for width, values in zip(
        (16, 80, 8, 8, 8, 8, 8, 80, 8, 32), zip(*descriptions, strict=True), strict=True
    ):
        file.write(_fields(*((width, value) for value in values)))

    low, high = np.array(ranges, float).T
    for number, record in enumerate(_records(blocks, record_rows, len(signals))):
        codes = np.clip(np.rint((record - low) / (high - low) * (2 * top + 1)) - top - 1, -top, top)
        codes[np.isnan(codes)] = -top - 1
        file.write(codes.T.astype("<i4", order="C").view(np.uint8).reshape(-1, 4)[:, :sample_bytes].tobytes())
        file.write(
            f"+{number * record_s}.{start.microsecond:06}\x14\x14".encode().ljust(_TIME_KEEPING_BYTES, b"\0")
        )


def _fields(*fields: tuple[int, object]) -> bytes:
    return "".join(str(value).ljust(width) for width, value in fields).encode("ascii")


def _physical_range(signal: Signal) -> tuple[str, str]:
    """Limits that fit the header's eight characters, with room below the lowest value for the lost code."""
    low, high = (0.0, 1.0) if math.isnan(signal.lowest) else (signal.lowest, signal.highest)
    margin = (high - low) / 1000 or 1.0
    return _outer_limit(low - margin, -1, signal.label), _outer_limit(high + margin, 1, signal.label)


def _outer_limit(value: float, outwards: int, label: str) -> str:
    for decimals in range(_NUMBER_WIDTH - 2, -1, -1):
        text = f"{value + outwards * 10**-decimals:.{decimals}f}"
        if len(text) <= _NUMBER_WIDTH:
            return text
    raise InputError(f"{label} reaches {value:.3g}, too large for an EDF header; convert to .csv instead")


def _records(blocks: Iterable[np.ndarray], rows: int, columns: int) -> Iterator[np.ndarray]:
    rest = np.empty((0, columns))
    for block in blocks:
        joined = np.concatenate([rest, block])
        whole, rest = np.split(joined, [len(joined) // rows * rows])
        yield from whole.reshape(-1, rows, columns)
    if len(rest):
        yield np.pad(rest, ((0, rows - len(rest)), (0, 0)), constant_values=np.nan)
