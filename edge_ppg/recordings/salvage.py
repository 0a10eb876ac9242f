"""Reads the rows of a damaged recording straight from its pages.

SQLite reaches a page only through those above it, so one bad page can hide minutes of whole ones. Its own
`.recover` is not in Python's module, and many builds of its shell lack it. The layout is that of
https://www.sqlite.org/fileformat.html, as far as a recording uses it.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

Row = tuple[Any, ...]

_TABLE_LEAF = b"\x0d"
_LEAF_HEADER_BYTES = 8
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_LONGEST_ROW_BYTES = 1 << 22
_UNREADABLE = (ValueError, LookupError, struct.error)


class Salvage:
    """A table is known by the types of its columns, since the pages that name it may be the lost ones."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            header = file.read(100).ljust(100, b"\0")
        (page_bytes,) = struct.unpack_from(">H", header, 16)
        self._page_bytes = page_bytes if page_bytes >= 512 and page_bytes.bit_count() == 1 else 4096
        stated_pages, self.version, self.application_id = struct.unpack_from(">I28xI4xI", header, 28)
        self._file_bytes = path.stat().st_size
        self.missing_bytes = max(0, stated_pages * self._page_bytes - self._file_bytes)
        self.ends_within_a_page = self._file_bytes % self._page_bytes > 0
        """SQLite would fill that page with zeros, and see nothing wrong."""

    def rows(self, *types: type, after_id: int = -1) -> Iterator[Row]:
        """In order, each with its id first."""
        for _, number in sorted(self._leaves.get(types, ())):
            for row in self._rows_of(number):
                if tuple(map(type, row[1:])) == types and row[0] > after_id:
                    yield row

    def last_id(self, *types: type) -> int:
        """Nearly: it is the first on the last page."""
        return max(self._leaves.get(types, [(0, 0)]))[0]

    @cached_property
    def _leaves(self) -> dict[tuple[type, ...], list[tuple[int, int]]]:
        """For each table, the first id and the number of each of its pages."""
        leaves: dict[tuple[type, ...], list[tuple[int, int]]] = {}
        for number in range(2, -(-self._file_bytes // self._page_bytes) + 1):
            if first := next(self._rows_of(number), None):
                leaves.setdefault(tuple(map(type, first[1:])), []).append((first[0], number))
        return leaves

    def _page(self, number: int) -> bytes:
        with suppress(OSError), self._path.open("rb") as file:  # a worn card fails a sector at a time
            file.seek((number - 1) * self._page_bytes)
            return file.read(self._page_bytes)
        return b""

    def _rows_of(self, number: int) -> Iterator[Row]:
        page = self._page(number)
        if page.startswith(_TABLE_LEAF):
            for cell in range(min(int.from_bytes(page[3:5]), len(page) // 2)):
                with suppress(*_UNREADABLE):
                    yield self._row(page, struct.unpack_from(">H", page, _LEAF_HEADER_BYTES + 2 * cell)[0])

    def _row(self, page: bytes, at: int) -> Row:
        size, at = _varint(page, at)
        row_id, at = _varint(page, at)
        here = size
        if size > (most := self._page_bytes - 35):  # the rest is on a chain of other pages
            least = (self._page_bytes - 12) * 32 // 255 - 23
            here = least + (size - least) % (self._page_bytes - 4)
            here = here if here <= most else least
        payload, link = page[at : at + here], page[at + here : at + here + 4]
        while len(payload) < size < _LONGEST_ROW_BYTES and here < size and int.from_bytes(link):
            overflow = self._page(int.from_bytes(link))
            payload, link = (
                payload + overflow[4 : 4 + size - len(payload)],
                overflow[:4] * (len(overflow) > 4),
            )
        stored_id, *values = _values(payload)
        if stored_id is not None:
            raise ValueError("not a row of a recording")
        return (row_id, *values)


def _values(payload: bytes) -> list[Any]:
    header_end, at = _varint(payload, 0)
    values: list[Any] = []
    start = header_end
    while at < header_end:
        kind, at = _varint(payload, at)
        size = (kind - 12) // 2 if kind >= 12 else _INTEGER_BYTES.get(kind, 0)
        data, start = payload[start : start + size], start + size
        if kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        else:
            values.append(int.from_bytes(data, signed=True) if size else _CONSTANTS[kind])
    if start != len(payload):
        raise ValueError("the row is not whole")
    return values


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for at in range(start, start + 8):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    raise ValueError("no number of a recording is that long")
