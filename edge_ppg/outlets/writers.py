"""Readings as JSON Lines or CSV.

A writer takes `Reading.to_dict()`, to which the caller may add keys. It flushes every line, which costs
little beside making the reading, so a reader never waits for a line or finds half of one.
"""

import csv
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# This column comes last, after any that a band adds. Its cell is JSON, since the names are anybody's text.
_BIOMARKERS = "biomarkers"


class Writer(Protocol):
    def write(self, record: Mapping[str, Any]) -> None: ...


class JsonLinesWriter:
    """One JSON object a line."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, record: Mapping[str, Any]) -> None:
        self._stream.write(json.dumps(record) + "\n")
        self._stream.flush()


class CsvWriter:
    """A header from the first record's keys, then one row a record. A withheld value is an empty cell."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._rows: csv.DictWriter[str] | None = None

    def write_header(self, names: Iterable[str]) -> "csv.DictWriter[str]":
        """Call this first only if the header should not wait for the first record."""
        self._rows = csv.DictWriter(self._stream, sorted(names, key=_BIOMARKERS.__eq__), lineterminator="\n")
        self._rows.writeheader()
        self._stream.flush()
        return self._rows

    def write(self, record: Mapping[str, Any]) -> None:
        rows = self._rows or self.write_header(record)
        cells = {name: _cell(value) for name, value in record.items()}
        if scores := record.get(_BIOMARKERS):
            cells[_BIOMARKERS] = json.dumps(scores)
        rows.writerow(cells)
        self._stream.flush()


WRITERS: dict[str, Callable[[TextIO], Writer]] = {"jsonl": JsonLinesWriter, "csv": CsvWriter}


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return (
            "; ".join(map(_cell, value))
            if value and isinstance(value[0], dict)
            else " ".join(map(str, value))
        )
    if isinstance(value, dict):
        return " ".join(f"{key}={item}" for key, item in value.items())
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # a spreadsheet would run it as a formula
    return value
