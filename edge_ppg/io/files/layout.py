"""Where a table's data begin, and what the lines above them say."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from edge_ppg.errors import InputError
from edge_ppg.io.files.columns import OTHER, Column, roles_of
from edge_ppg.io.files.dates import DateTimeReader, is_unix_time, match_date_time
from edge_ppg.io.files.dialect import LABELLED_NUMBER, Dialect, find_dialect, is_missing
from edge_ppg.io.files.streams import Text

PREVIEW_ROWS = 200
MAX_PREVIEW_LINES = 20_000
_MAX_PREVIEW_CHARS = 2_000_000
_LEAST_SAMPLES_IN_A_LINE = 50
_STATED_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\bfs)[ _(\[]*(?:hz)?\W{0,6}(\d+(?:\.\d+)?) ?(khz)?", re.I
)
_HAS_NUMBER_CELL = re.compile(r"""(?:^|[\s,;|=:\["])[-+\u2212]?[.,]?\d[\d.eE+-]*(?:$|[\s,;|\]"])""")


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    columns: list[Column]
    first_rows: list[list[str]]
    """The cells of the first data rows, padded to one per column."""
    skip_lines: int = 0
    stated_rate_hz: float | None = None
    start_unix_s: float | None = None
    is_one_line: bool = False
    """The samples of one channel stand side by side."""
    is_labelled: bool = False
    """Each number has its name in front."""


def find_layout(text: Text) -> Layout:
    lines, numbered = _preview(text)
    # The later half is clear of any title, settings and header.
    rows = [lines[index] for index in numbered[len(numbered) // 2 :]]
    if labels := _labels(rows):
        cells = [[value for _, value in LABELLED_NUMBER.findall(row)] for row in rows]
        return Layout(Dialect(","), list(map(Column, labels)), cells, is_labelled=True)
    above = lines[: numbered[0]]
    header = next(
        (line for line in reversed(above) if re.match(r"\W*[^\W\d]", line) and line[0] != "#"), None
    )
    dialect = find_dialect(rows, None if header is None else "," in header)
    if len(numbered) == 1 and len(samples := dialect.split(rows[0].strip("[] "))) >= _LEAST_SAMPLES_IN_A_LINE:
        first_rows = [[cell] for cell in samples[:PREVIEW_ROWS]]
        return Layout(
            dialect, [Column("")], first_rows, numbered[0], _stated_rate_hz(above), is_one_line=True
        )
    return _table_layout(text.name, lines, dialect, [dialect.split(row) for row in rows])


def _preview(text: Text) -> tuple[list[str], list[int]]:
    """The first lines, and the indices of those that hold a number."""
    lines: list[str] = []
    numbered: list[int] = []
    chars = 0
    for line in text.preview():
        if len(lines) < 4 and ("\0" in line or line.count("\N{REPLACEMENT CHARACTER}") > 8):
            raise InputError(
                f"{text.name} is not UTF-8 text; save it as CSV (UTF-8), or give an .edf, .bdf or .hea file"
            )
        if _HAS_NUMBER_CELL.search(line) and not line.startswith("#"):
            numbered.append(len(lines))
        lines.append(line)
        chars += len(line)
        if len(numbered) == PREVIEW_ROWS or len(lines) == MAX_PREVIEW_LINES or chars > _MAX_PREVIEW_CHARS:
            break
    if not chars:
        raise InputError(f"{text.name} is empty")
    if not numbered:
        raise _no_rows(text.name, lines)
    return lines, numbered


def _no_rows(name: str, lines: Sequence[str]) -> InputError:
    if "".join(lines[:5]).lstrip().startswith(("{", "[", "<")):
        return InputError(f"{name} looks like JSON or XML; save it as CSV with one sample per row")
    where = f" in its first {len(lines):,} lines" if len(lines) >= PREVIEW_ROWS else ""
    return InputError(f"{name} has no rows of samples{where}")


def _labels(rows: Sequence[str]) -> list[str]:
    """The names, if most rows are nothing but the same labelled numbers."""
    names = [
        [name for name, _ in LABELLED_NUMBER.findall(row)]
        for row in rows
        if not LABELLED_NUMBER.sub("", row).strip(" ,;\t")
    ]
    return max(names, key=names.count) if len(names) > len(rows) / 2 else []


def _table_layout(name: str, lines: list[str], dialect: Dialect, late_rows: list[list[str]]) -> Layout:
    width = sorted(map(len, late_rows))[len(late_rows) // 2]
    numeric = [
        index
        for index in range(width)
        if sum(index < len(row) and dialect.is_value(row[index]) for row in late_rows[-30:])
        > len(late_rows[-30:]) / 2
    ]
    if not numeric:
        raise _no_rows(name, lines)
    table = [dialect.split(line) for line in lines]

    def is_data(row: list[str]) -> bool:
        cells = [row[index] for index in numeric if index < len(row)]
        return len(cells) > len(numeric) / 2 and all(dialect.is_value(c) or is_missing(c) for c in cells)

    filled = [index for index, row in enumerate(table) if any(row)]
    start = next(
        (row for n, row in enumerate(filled) if all(is_data(table[i]) for i in filled[n : n + 3])), None
    )
    if start is None:
        raise _no_rows(name, lines)

    columns = _opensignals_columns(lines[:start])
    if not columns and (found := _find_header(lines[:start], dialect, numeric, width)):
        header_line, columns = found
        # Damaged rows just under the header are still samples.
        start = next(
            (
                i
                for i in range(header_line + 1, start)
                if sum(map(dialect.is_value, table[i])) > len(numeric) / 2
            ),
            start,
        )
    if not columns and _is_numbering(table[start]):
        start += 1
    columns += [Column("")] * (width - len(columns))

    data = [index for index in filled if index >= start]
    rate_hz, start_unix_s = _stated_rate_hz(lines[:start]), None
    if stated := _empatica_start_and_rate([table[index] for index in data[:3]], dialect):
        start_unix_s, rate_hz = stated
        start, data = data[2], data[2:]
    first_rows = [(table[index] + [""] * len(columns))[: len(columns)] for index in data]
    return Layout(dialect, columns, first_rows, start, rate_hz, start_unix_s)


def _find_header(
    lines: Sequence[str], dialect: Dialect, numeric: Sequence[int], width: int
) -> tuple[int, list[Column]] | None:
    """The line with the most known names, or else the last that has a word over the last numbers."""
    rows = [
        [bare.strip('"')] if width == 1 else dialect.split(bare)
        for bare in (line.lstrip("#% ").rstrip(" ") for line in lines[-PREVIEW_ROWS:])
    ]

    def merit(index: int) -> tuple[int, bool, int]:
        row = rows[index]
        if sum(map(bool, row)) <= (len(numeric) - 1) / 2 or any(map(dialect.is_value, row[1:])):
            return 0, False, index
        known = sum(role not in (None, OTHER) for role in roles_of(list(map(Column, row))))
        return known, len(row) > numeric[-1] and bool(row[numeric[-1]]), index

    known, is_complete, best = max(map(merit, range(len(rows))), default=(0, False, 0))
    if not known and not is_complete:
        return None
    labels = rows[best]
    labels[0] = labels[0] or "index"  # As pandas and spreadsheets leave it.
    units = rows[best + 1] if best + 1 < len(rows) else []
    columns = [Column(label, unit) for label, unit in zip(labels, units + [""] * len(labels), strict=False)]
    return len(lines) - len(rows) + best, columns


def _is_numbering(row: list[str]) -> bool:
    """Whether a row is "1,2,3", or the ",0,1" that pandas writes above unnamed columns."""
    names = row[1:] if row[0] == "" else row
    is_sequence = any(names == [str(first + n) for n in range(len(names))] for first in (0, 1))
    return is_sequence and len(row) > 1


def _stated_rate_hz(lines: Sequence[str]) -> float | None:
    match = _STATED_RATE.search("\n".join(lines))
    return float(match[1]) * (1000 if match[2] else 1) or None if match else None


def _opensignals_columns(lines: Sequence[str]) -> list[Column]:
    """Columns from the JSON comment of an OpenSignals file, with each channel named after its sensor."""
    try:
        devices = json.loads(next(line for line in lines if line.startswith("# {"))[1:]).values()
        columns = []
        for device in sorted(devices, key=lambda device: device.get("position", 0)):
            sensors = dict(zip(device["column"][::-1], device["sensor"][::-1], strict=False))
            columns += [Column(f"{name} {sensors.get(name, '')}".strip()) for name in device["column"]]
    except (StopIteration, ValueError, LookupError, TypeError, AttributeError):
        return []
    return columns


def _empatica_start_and_rate(rows: list[list[str]], dialect: Dialect) -> tuple[float, float] | None:
    """Empatica's E4 writes the start time in the first row and the rate in the second."""
    if len(rows) < 3 or any(len(set(filter(None, row))) != 1 for row in rows[:2]):
        return None
    start_s, rate_hz = dialect.number(rows[0][0]), dialect.number(rows[1][0])
    if date := match_date_time(rows[0][0]):
        reader = DateTimeReader(match_date_time(date.string + "Z") or date)
        start = reader.utc(reader(date.string + "Z"))
        start_s = start.timestamp() if start else start_s
    return (start_s, rate_hz) if is_unix_time(start_s) and 0 < rate_hz < 1e4 else None
