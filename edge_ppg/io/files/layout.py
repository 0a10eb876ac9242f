"""Where a table's data begin and how its rows are arranged, judged from the first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge_ppg.channels import SENSOR_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import nan_if_unusable
from edge_ppg.io.files.columns import COUNTER, Column, named_channels
from edge_ppg.io.files.devices import devices_with
from edge_ppg.io.files.dialect import LABELLED_NUMBER, LINE_STAMP, Dialect, find_dialect, is_missing
from edge_ppg.io.files.labelled import ONE_PER_LINE, STAMP_LABEL, labelled_cells, one_per_line
from edge_ppg.io.files.preamble import find_header, find_start, find_stated_rate_hz, is_row_of_counts
from edge_ppg.io.files.streams import Text

PREVIEW_ROWS = 200
MAX_PREVIEW_LINES = 20_000
MAX_COLUMNS = 1000
_MAX_PREVIEW_CHARS = 200_000
_LEAST_SAMPLES_IN_ONE_LINE = 50
_MOST_JUNK_LINES = 50
_HAS_NUMBER_CELL = re.compile(r"""(?:^|[\s,;|=:(\["])[-+\u2212]?[.,]?\d[\d.eE+-]*(?:$|[\s,;|)\]"])""")


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    columns: list[Column]
    first_rows: list[list[str]]
    """The cells of the first data rows, one per column."""
    skip_lines: int = 0
    stated_rate_hz: float | None = None
    start_unix_s: float | None = None
    is_rate_certain: bool = False
    """It stands where a known device writes it, so it outweighs the user's."""
    kind: str = "delimited text"
    ignored: tuple[str, ...] = ()
    """What the file holds besides these columns."""
    stamp_end: str = ""
    """What parts a serial monitor's stamp from the rest of its line."""
    is_one_line: bool = False
    """The samples of one channel stand side by side."""
    is_labelled: bool = False
    """Each number has its name in front."""

    @cached_property
    def values(self) -> np.ndarray:
        """`first_rows` as numbers."""
        return nan_if_unusable(np.array([list(map(self.dialect.number, row)) for row in self.first_rows]))

    def refuse_split_numbers(self, name: str) -> None:
        """A decimal comma between comma separators leaves whole numbers, and more of them than names."""
        named = sum(bool(column.label) for column in self.columns)
        rows = [list(filter(None, row)) for row in self.first_rows]
        spare = max(map(len, rows)) - named
        cells = [cell for row in rows for cell in row[1:]]
        if self.dialect.separator != "," or spare < (1 if named else 3) or any("." in cell for cell in cells):
            return
        if spare >= named > 1 or any(re.fullmatch(r"0\d+", cell) for cell in cells):
            raise InputError(
                f"{name} seems to have its numbers split by decimal commas; "
                "save it with semicolons, or name the columns with --channel"
            )


def find_layout(text: Text) -> Layout:
    layout = _find_layout(text)
    makers = [device.name for device in devices_with({column.key for column in layout.columns})]
    return replace(layout, kind=", ".join(dict.fromkeys(filter(None, [text.kind or layout.kind, *makers]))))


def _find_layout(text: Text) -> Layout:
    lines, numbered = _preview(text)
    # The first few lines with numbers may be a title or settings.
    late = numbered[min(10, len(numbered) // 2) :]
    above, rows = lines[: numbered[0]], [lines[index] for index in late]
    if labelled := _labelled_layout(rows, above):
        return labelled
    stamp = LINE_STAMP.search(rows[len(rows) // 2])
    header = next(filter(str.strip, reversed(above)), "")
    dialect = find_dialect(
        [LINE_STAMP.sub("", row).replace('"', "") if stamp else row for row in rows],
        LINE_STAMP.sub("", header),
    )
    if stamp:
        dialect = replace(dialect, separator=dialect.separator or " ")
        lines = [line.replace(stamp[2], dialect.separator or "", 1).replace('"', "") for line in lines]
        layout = _table_layout(text.name, lines, dialect, [dialect.split(lines[at]) for at in late[-30:]])
        return replace(layout, stamp_end=stamp[2], kind="a serial monitor's log")
    samples = dialect.split(rows[0].strip("[] "))
    if len(numbered) == 1 and len(samples) >= _LEAST_SAMPLES_IN_ONE_LINE:
        first_rows = [[cell] for cell in samples[:PREVIEW_ROWS]]
        rate_hz = find_stated_rate_hz(above, dialect)
        return Layout(
            dialect, [Column("")], first_rows, len(above), rate_hz, kind="one line", is_one_line=True
        )
    if len(samples) > MAX_COLUMNS:
        raise InputError(f"{text.name} has over {MAX_COLUMNS} columns; save it with one sample per row")
    return _table_layout(text.name, lines, dialect, [dialect.split(row) for row in rows[-30:]])


def _preview(text: Text) -> tuple[list[str], list[int]]:
    """The first lines, and the indices of those that hold a number."""
    lines: list[str] = []
    numbered: list[int] = []
    chars = junk_lines = 0
    for line in text.preview():
        # A serial port that is opened at another speed, or in mid-character, starts with junk.
        if line.count("\0") + line.count("\N{REPLACEMENT CHARACTER}") > len(line) / 4:
            junk_lines, chars, line = junk_lines + 1, chars + len(line), ""
            if junk_lines > _MOST_JUNK_LINES:
                break
        if _HAS_NUMBER_CELL.search(line) and not line.startswith("#"):
            numbered.append(len(lines))
        lines.append(line)
        chars += len(line)
        is_enough = len(numbered) == PREVIEW_ROWS or (chars > _MAX_PREVIEW_CHARS and len(numbered) != 1)
        if is_enough or len(lines) == MAX_PREVIEW_LINES or chars > 10 * _MAX_PREVIEW_CHARS:
            break
    if junk_lines > len(numbered):
        raise InputError(
            f"{text.name} is not UTF-8 text; save it as CSV (UTF-8), or give it its format's ending"
        )
    if not chars and len(lines) < MAX_PREVIEW_LINES:
        raise InputError(f"{text.name} is empty")
    if re.match(r'\s*(\[\s*)?(\{\s*("|$)|<[?\w])', "".join(lines[:5])):
        raise InputError(f"{text.name} looks like JSON or XML; save it as CSV with one sample per row")
    if not numbered:
        raise _no_rows(text.name, lines)
    return lines, numbered


def _no_rows(name: str, lines: Sequence[str]) -> InputError:
    where = f" in its first {len(lines):,} lines" if len(lines) >= PREVIEW_ROWS else ""
    return InputError(f"{name} has no rows of samples{where}")


def _labelled_layout(rows: Sequence[str], above: Sequence[str]) -> Layout | None:
    """The layout of rows such as "red=1, ir=2", if most have no number but in such pairs."""
    unstamped = (LINE_STAMP.sub("", row) for row in rows)
    found = [
        labelled_cells(row)
        for row, rest in zip(rows, unstamped, strict=True)
        if LABELLED_NUMBER.search(rest) and not re.search(r"\d", LABELLED_NUMBER.sub("", rest))
    ]
    if len(found) <= len(rows) / 2:
        return None
    names = [list(pairs) for pairs in found]
    labels = max(names, key=names.count)
    first_rows = [[pairs.get(label, "") for label in labels] for pairs in found]
    every = list(map(Column, sorted({label for pairs in found for label in pairs})))
    if (
        sum(Column(label).role in SENSOR_CHANNELS for label in labels)
        < len(named_channels(every, range(len(every))))
        > 1
    ):
        labels = [STAMP_LABEL] * (STAMP_LABEL in labels) + ONE_PER_LINE
        first_rows = [row for pairs in found for row in one_per_line(pairs) if len(row) == len(labels)]
    dialect = Dialect(",")
    rate_hz = find_stated_rate_hz(above, dialect)
    columns = list(map(Column, labels))
    return Layout(dialect, columns, first_rows, len(above), rate_hz, kind="labelled values", is_labelled=True)


def _table_layout(name: str, lines: list[str], dialect: Dialect, late_rows: list[list[str]]) -> Layout:
    """`late_rows` are surely data, and show what a row of data is like."""
    width = sorted(map(len, late_rows))[len(late_rows) // 2]
    numeric = [
        index
        for index in range(width)
        if sum(index < len(row) and dialect.is_value(row[index]) for row in late_rows) > len(late_rows) / 2
    ]
    rows = {number: cells for number, line in enumerate(lines) if any(cells := dialect.split(line))}

    def is_data(number: int) -> bool:
        cells = [rows[number][index] for index in numeric if index < len(rows[number])]
        cells = [cell for cell in cells if cell.strip("-")]
        return bool(cells) and all(dialect.is_value(cell) or is_missing(cell) for cell in cells)

    numbers = list(rows)
    start = next((first for n, first in enumerate(numbers) if all(map(is_data, numbers[n : n + 3]))), None)
    if start is None:
        raise _no_rows(name, lines)
    words = Counter(cell for row in late_rows for cell in row if cell.isalpha() and not is_missing(cell))
    keys = [word for word, count in words.items() if count > len(late_rows) / 4]
    header_line, columns = find_header(lines[:start], dialect, numeric, width, keys)
    # A damaged row just under the header is still a row of samples.
    damaged = (
        n
        for n in numbers
        if header_line < n < start
        and 2 * sum(dialect.is_value(cell) or cell in keys for cell in rows[n]) > len(numeric)
    )
    start = next(damaged, start)
    if not columns and _is_column_numbers(rows[start]):
        start += 1
    is_numbered = [rows.get(start + n, [""])[0] for n in range(3)] == ["1", "2", "3"]
    if is_numbered and len(columns) == numeric[-1] > 0 and columns[0].role != COUNTER:
        columns.insert(0, Column("index"))  # R writes no header cell above its row numbers.
    columns += [Column("")] * (width - len(columns))

    data = [number for number in numbers if number >= start]
    if is_row_of_counts(lines[:start], rows[data[0]] if data else []):
        data = data[1:]
    begun = find_start([rows[number] for number in data[:30]], dialect)
    data = data[begun.rows :]
    rate_hz = begun.rate_hz or find_stated_rate_hz(lines[:start], dialect)
    if not data:
        raise _no_rows(name, lines)
    first_rows = [(rows[number] + [""] * len(columns))[: len(columns)] for number in data]
    kind = "Empatica E4" if begun.is_empatica else Layout.kind
    return Layout(dialect, columns, first_rows, data[0], rate_hz, begun.unix_s, begun.is_empatica, kind)


def _is_column_numbers(row: list[str]) -> bool:
    """Whether a row is "1,2,3", or the ",0,1" that pandas writes above unnamed columns."""
    names = row[1:] if row[0] == "" else row
    return len(row) > 1 and any(names == [str(first + n) for n in range(len(names))] for first in (0, 1))
