"""What the lines above a table's data say: column names, units, sample rate and start time."""

import json
import re
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from edge_ppg.io.files.columns import OTHER, Column, roles_of
from edge_ppg.io.files.dates import DateTimeReader, is_unix_time, match_date_time
from edge_ppg.io.files.dialect import Dialect

_MOST_LINES_SEARCHED = 200
_STATED_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\bfs)[ _(\[]*(?:hz)?\W{0,6}(\d+(?:\.\d+)?) ?(khz)?",
    re.IGNORECASE,
)
_STATED_INTERVAL = re.compile(r"(\d+(?:\.\d+)?) (m?)sec/sample")  # AcqKnowledge
_UNIT = re.compile(
    r"[mun\u00b5\u03bck]?(s|v|g|ohms?|hz)|no.?units?|bpm|volts?|sec|counts?|a\.?u\.?|-|%", re.I
)
_EMPATICA_RATES_HZ = (1, 4, 32, 64)


class Start(NamedTuple):
    """What the first `rows` of numbers say, where they are no samples."""

    rows: int = 0
    unix_s: float | None = None
    rate_hz: float | None = None
    is_empatica: bool = False


def find_header(
    lines: Sequence[str], dialect: Dialect, numeric: Sequence[int], width: int, keys: Collection[str]
) -> tuple[int, list[Column]]:
    """The header's line number and columns, or no columns. `numeric` are the columns that hold numbers.

    The header is the line with the most known names, or else the last line of words that is wide enough.
    A line made half of `keys`, which are words that recur in the rows, is a damaged row.
    """
    if columns := _opensignals_columns(lines) or _acqknowledge_columns(lines, dialect, width):
        return len(lines) - 1, columns
    bare = [line.lstrip("#% ").rstrip(" ") for line in lines[-_MOST_LINES_SEARCHED:]]
    rows = [dialect.split(line) for line in bare]
    if width == 1:
        # Above a lone column, a longer line is a title, whose words say nothing of the column.
        rows = [[line.strip('"') if len(Column(line).words) < 3 else ""] for line in bare]

    def merit(index: int) -> tuple[int, bool, int]:
        row = rows[index]
        if (
            sum(map(bool, row)) <= (len(numeric) - 1) / 2
            or any(map(dialect.is_value, row[1:]))
            or 2 * sum(cell in keys for cell in row) >= len(row)
        ):
            return 0, False, index
        is_units = 2 * sum(bool(_UNIT.fullmatch(cell.strip("[]()"))) for cell in row) >= sum(map(bool, row))
        if is_units and index and len(rows[index - 1]) == len(row) > 1 and merit(index - 1)[0]:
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


def _acqknowledge_columns(lines: Sequence[str], dialect: Dialect, width: int) -> list[Column]:
    """Biopac lists each channel's name and unit on lines of their own, and heads the columns CH1, CH2..."""
    listed = [line.strip('" ,;\t') for line in lines]
    at = next((at for at, cell in enumerate(listed) if re.fullmatch(r"\d{1,3} channels?", cell)), None)
    if at is None or not _STATED_INTERVAL.search(" ".join(listed)):
        return []
    count, listed = int(listed[at].split()[0]), listed[at + 1 :]
    names, units = listed[: 2 * count : 2], listed[1 : 2 * count : 2]
    header = next((row for row in map(dialect.split, listed[2 * count :]) if any(row)), [])
    if len(units) < count or len(header) < count:
        return list(map(Column, names, units)) if width - 1 <= len(units) <= width else []
    # The stated interval is exact, whereas a time column in minutes is rounded.
    front = [Column(label, alias="label") for label in header[:-count]]
    return front + list(map(Column, header[-count:], units, names))


def is_row_of_counts(lines_above: Sequence[str], row: Sequence[str]) -> bool:
    """Whether it is the row in which AcqKnowledge gives each channel's number of samples."""
    is_counts = all(cell.isdecimal() for cell in row if cell) and len({*row} - {""}) == 1
    return is_counts and any("sec/sample" in line for line in lines_above[:20])


def find_stated_rate_hz(lines: Sequence[str], dialect: Dialect) -> float | None:
    """A rate given as in "Sampling rate: 100 Hz", unless several sensors have different ones."""
    rates_hz = {
        float(number) * (1000 if kilo else 1)
        for line in lines
        for number, kilo in _STATED_RATE.findall(line.replace(dialect.decimal_mark, "."))
    }
    intervals = _STATED_INTERVAL.findall(" ".join(lines[:20]).replace(dialect.decimal_mark, "."))
    rates_hz |= {(1000 if milli else 1) / float(number) for number, milli in intervals if float(number)}
    return rates_hz.pop() if len(rates_hz) == 1 and 0 not in rates_hz else None


def find_start(rows: Sequence[list[str]], dialect: Dialect) -> Start:
    """A start time above the samples. Empatica's E4 writes its rate under it, and other loggers do not."""
    if len(rows) < 3:
        return Start()
    last_cells = [next(filter(None, reversed(row))) for row in rows]
    start_s, second, *samples = map(dialect.number, last_cells)
    start_s = start_s / 1000 if is_unix_time(start_s / 1000) else start_s
    if date := match_date_time(f"{last_cells[0]}Z"):  # Later exports spell out the time, in UTC.
        reader = DateTimeReader(date)
        start = reader.utc(reader(date.string))
        start_s = start.timestamp() if start else start_s
    if not (is_unix_time(start_s) and abs(second) < 1e8):
        return Start()
    # The E4 writes its rate with six decimals, and once for each axis. Its pulse is centred on 0.
    has_rate_form = last_cells[1].endswith(".000000") and not last_cells[2].endswith(".000000")
    has_rate_form = has_rate_form or (rows[1].count(last_cells[1]) == 3 and second > 0)
    is_bvp = second == 64 and any(value <= 0 or value % 1 for value in samples)
    is_empatica = is_bvp or (has_rate_form and second in _EMPATICA_RATES_HZ)
    largest_step = max((abs(after - before) for before, after in pairwise(samples)), default=0)
    if is_empatica or (0 < second < 1e4 and (has_rate_form or abs(second - samples[0]) > 3 * largest_step)):
        return Start(2, start_s, second, is_empatica)
    return Start(1, start_s)
