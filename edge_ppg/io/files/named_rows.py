"""A short table whose cells are words, dates and results, where nothing may be guessed or lost."""

import csv
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edge_ppg.errors import InputError
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.dates import DATE_ORDERS, possible_days
from edge_ppg.io.files.dialect import SEPARATORS, SUMMARY_ROW, Dialect, possible_numbers
from edge_ppg.io.files.messages import refuse, some_of
from edge_ppg.io.files.workbook import open_text

log = logging.getLogger(__name__)

_MOST_TITLE_LINES = 200


@dataclass(frozen=True)
class Row:
    """Its cells by column. A column that the table lacks is blank."""

    place: str
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def quoted(self, column: str) -> str:
        """For a message."""
        return f"{self[column][:60]!r} ({self.place})"


def read_rows(path: Path, required: Mapping[str, str], optional: Mapping[str, str]) -> list[Row]:
    """The rows under the header. Each column is given with a pattern for other names that it may have."""
    lines = [line for chunk in open_text(path).chunks() for line in chunk.split("\n")]
    header_line, separator, header, indices = _find_header(path, lines, required, optional)
    rows, overfull, notes = [], [], []
    for number, cells in _split(path, lines, header_line, separator):
        filled = [index for index, cell in enumerate(cells) if cell]
        place = f"{path.name} line {number}"
        if not filled or cells == header or not "".join(cells).strip("-=: "):
            continue
        if len(filled) == 1 or cells[0].startswith("# ") or SUMMARY_ROW.fullmatch(cells[0]):
            notes.append(f"{cells[filled[0]][:40]!r} ({place})")
        elif filled[-1] >= len(header):
            overfull.append(place)
        else:
            rows.append(Row(place, {name: cells[at] for name, at in indices.items() if at < len(cells)}))
    refuse("more cells than the header has", overfull, "put quotes around a cell that holds the separator")
    if notes:
        log.warning(f"taken as notes and passed over: {some_of(notes)}")
    if not rows:
        raise InputError(f"{path.name} has no rows under its header")
    return rows


def read_quantities(rows: Sequence[Row], column: str, fix: str) -> list[tuple[float, str]]:
    """Each cell's number and the unit after it, if any. `fix` is the advice for a cell that is no number."""
    found = [possible_numbers(row[column]) for row in rows]
    wrong = [row.quoted(column) for row, (values, _) in zip(rows, found, strict=True) if not values]
    refuse(f"the {column} is not a plain number", wrong, fix)
    # A column in which every value has three decimals after a point was written by a program.
    has_points = all(len(values) > 1 and values["."] < values[","] for values, _ in found)
    values = _settled(
        [values for values, _ in found],
        "." if has_points else None,
        f"cannot tell whether the mark is a decimal point or groups thousands in the {column}",
        [row.quoted(column) for row in rows],
        "write it without grouping, or with one more decimal",
    )
    return [(value, unit) for value, (_, unit) in zip(values, found, strict=True)]


def read_days(rows: Sequence[Row], column: str, order: str | None = None) -> list[float]:
    """Days since 1970. A time without a zone counts as UTC. `order` is one of `DATE_ORDERS`."""
    found, cells = [possible_days(row[column]) for row in rows], [row.quoted(column) for row in rows]
    wrong = [cell for cell, days in zip(cells, found, strict=True) if not days]
    refuse(f"the {column} is not a date", wrong, "write it like 2025-01-31 08:30")
    problem = f"cannot tell the day from the month in the {column}, which is ambiguous"
    fix = f"write the year first, or give --dates {' or --dates '.join(DATE_ORDERS)}"
    return _settled(found, order, problem, cells, fix)


def _settled(
    found: Sequence[dict[str, float]], convention: str | None, problem: str, cells: Sequence[str], fix: str
) -> list[float]:
    """Each cell's value, from those that it has under each convention, or under "" if it needs none.

    1,250 and 01/02/2024 are read by the given convention, or else as the column's other cells show.
    """
    shown = {convention} if convention else {next(iter(ways)) for ways in found if len(ways) == 1} - {""}
    if len(shown) == 1:
        found = [{way: value for way, value in ways.items() if way in ("", *shown)} for ways in found]
    refuse(
        problem, [cell for cell, ways in zip(cells, found, strict=True) if len({*ways.values()}) != 1], fix
    )
    return [next(iter(ways.values())) for ways in found]


def _find_header(
    path: Path, lines: Sequence[str], required: Mapping[str, str], optional: Mapping[str, str]
) -> tuple[int, str | None, list[str], dict[str, int]]:
    """Its line number, its separator, its cells and where each column is."""
    lacking = list(required)
    for number, line in enumerate(islice(lines, _MOST_TITLE_LINES), 1):
        for separator in (*SEPARATORS, ",", None):
            cells = Dialect(separator).split(line)
            keys = [Column(cell).key for cell in cells]
            found = {
                name: [at for at, key in enumerate(keys) if key == Column(name).key]
                or [at for at, key in enumerate(keys) if re.fullmatch(others, key)]
                for name, others in {**required, **optional}.items()
            }
            missing = [name for name in required if not found[name]]
            is_prose = separator is None and sum(map(len, found.values())) < len(cells) - 1
            if not missing and sum(map(bool, found.values())) > 1 and not is_prose:
                twice = [name for name, places in found.items() if len(places) > 1]
                refuse(f"{path.name} has several columns for", twice, "keep one")
                return number, separator, cells, {name: at[0] for name, at in found.items() if at}
            lacking = min(lacking, missing or list(optional), key=len)
    raise InputError(
        f"{path.name} has no column called {' or '.join(lacking)}; save it as CSV (UTF-8) with the header "
        f"{','.join([*required, *optional])}"
    )


def _split(
    path: Path, lines: Sequence[str], skipped: int, separator: str | None
) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells. A quoted cell may span lines."""
    if separator is None:
        yield from enumerate(map(Dialect(None).split, lines[skipped:]), skipped + 1)
        return
    rest = (f"{line}\n" for line in lines[skipped:])
    reader, number = csv.reader(rest, delimiter=separator, skipinitialspace=True), skipped + 1
    try:
        for cells in reader:
            if (
                reader.line_num + skipped > number
                and "".join(lines[number - 1 : reader.line_num + skipped]).count('"') % 2
            ):
                raise csv.Error("a quote is never closed")
            yield number, [" ".join(cell.split()) if "\n" in cell else cell.strip() for cell in cells]
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path.name} line {number}: {error}") from error
