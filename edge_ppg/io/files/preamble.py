"""What the lines above a table's data say: column names, units, sample rate and start time."""

import json
import re
from collections.abc import Sequence
from itertools import zip_longest

from edge_ppg.io.files.columns import OTHER, Column, roles_of
from edge_ppg.io.files.dates import DateTimeReader, is_unix_time, match_date_time
from edge_ppg.io.files.dialect import Dialect

_MOST_LINES_SEARCHED = 200
_STATED_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\bfs)[ _(\[]*(?:hz)?\W{0,6}(\d+(?:\.\d+)?) ?(khz)?",
    re.IGNORECASE,
)


def find_header(
    lines: Sequence[str], dialect: Dialect, numeric: Sequence[int], width: int
) -> tuple[int, list[Column]]:
    """The header's line number and columns, or no columns. `numeric` are the columns that hold numbers.

    The header is the line with the most known names, or else the last line of words that is wide enough.
    """
    if columns := _opensignals_columns(lines):
        return len(lines) - 1, columns
    bare = [line.lstrip("#% ").rstrip(" ") for line in lines[-_MOST_LINES_SEARCHED:]]
    rows = [dialect.split(line) for line in bare]
    if width == 1:
        # Above a lone column, a longer line is a title, whose words say nothing of the column.
        rows = [[line.strip('"') if len(Column(line).words) < 3 else ""] for line in bare]

    def merit(index: int) -> tuple[int, bool, int]:
        row = rows[index]
        if sum(map(bool, row)) <= (len(numeric) - 1) / 2 or any(map(dialect.is_value, row[1:])):
            return 0, False, index
        known = sum(role not in (None, OTHER) for role in roles_of(list(map(Column, row))))
        return known, len(row) > numeric[-1] and bool(row[numeric[-1]].strip("-")), index

    known, is_wide, best = max(map(merit, range(len(rows))), default=(0, False, 0))
    if not known and not is_wide:
        return len(lines) - 1, []
    labels = [rows[best][0] or "index", *rows[best][1:]]  # pandas leaves its index unnamed.
    units = rows[best + 1][: len(labels)] if best + 1 < len(rows) else []
    return len(lines) - len(rows) + best, [Column(*pair) for pair in zip_longest(labels, units, fillvalue="")]


def _opensignals_columns(lines: Sequence[str]) -> list[Column]:
    """Columns from the JSON comment of an OpenSignals file, with each channel named after its sensor."""
    try:
        devices = json.loads(next(line for line in lines if line.startswith("# {"))[1:]).values()
        columns = []
        for device in sorted(devices, key=lambda device: device.get("position", 0)):
            sensors = dict(zip(device["column"][::-1], device["sensor"][::-1], strict=False))
            columns += [Column(name, alias=sensors.get(name, "")) for name in device["column"]]
    except (StopIteration, ValueError, LookupError, TypeError, AttributeError):
        return []
    return columns


def find_stated_rate_hz(lines: Sequence[str], dialect: Dialect) -> float | None:
    """A rate given as in "Sampling rate: 100 Hz", unless several sensors have different ones."""
    rates_hz = {
        float(number) * (1000 if kilo else 1)
        for line in lines
        for number, kilo in _STATED_RATE.findall(line.replace(dialect.decimal_mark, "."))
    }
    return rates_hz.pop() if len(rates_hz) == 1 and 0 not in rates_hz else None


def find_empatica_timing(rows: Sequence[list[str]], dialect: Dialect) -> tuple[float, float] | None:
    """The start in Unix seconds and the rate, which Empatica's E4 writes as its first two rows."""
    if len(rows) < 3:
        return None
    last_cells = [next(filter(None, reversed(row))) for row in rows[:2]]
    start_s, rate_hz = map(dialect.number, last_cells)
    if date := match_date_time(f"{last_cells[0]}Z"):  # Later exports spell out the time, in UTC.
        reader = DateTimeReader(date)
        start = reader.utc(reader(date.string))
        start_s = start.timestamp() if start else start_s
    return (start_s, rate_hz) if is_unix_time(start_s) and 0 < rate_hz < 1e4 else None
