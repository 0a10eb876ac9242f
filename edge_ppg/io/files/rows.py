"""A table's text as blocks of numbers."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat

import numpy as np

from edge_ppg.io.files.blocks import Blocks, nan_if_unusable
from edge_ppg.io.files.dates import MAX_STAMP_CHARS, DateTimeReader
from edge_ppg.io.files.dialect import SUMMARY_ROW, is_missing
from edge_ppg.io.files.interleaving import Codes
from edge_ppg.io.files.labelled import labelled_as_rows
from edge_ppg.io.files.layout import Layout
from edge_ppg.io.files.streams import BLANKS, Text
from edge_ppg.io.files.tracks import BLOCK_ROWS

log = logging.getLogger(__name__)

# Fewer empty rows in a run are spacing. This many are how pandas and spreadsheets write lost samples.
_LEAST_EMPTY_ROWS_LOST = 5
_SUMMARY_ROW = re.compile(rf'^"?{SUMMARY_ROW.pattern}(?!\w).*', re.IGNORECASE | re.MULTILINE)


class TextTable:
    def __init__(self, text: Text, layout: Layout) -> None:
        self._text, self.layout = text, layout
        self.name, self.progress, self.is_pipe = text.name, text.progress, not text.size

    def rows(
        self,
        indices: Sequence[int],
        dates: DateTimeReader | None,
        codes: Codes | None,
        *,
        has_clock: bool,
        is_last_pass: bool,
    ) -> Blocks:
        parser = RowParser(self.layout, indices, dates, not has_clock, codes, is_quiet=not is_last_pass)
        yield from parser.blocks(self._text.chunks(self.layout.skip_lines, keep=not is_last_pass))


class RowParser:
    """Reads some of a table's columns. A cell that is not a number is NaN; a line of words is skipped.

    `dates` reads the first of those columns, and `codes` the last.
    """

    def __init__(
        self,
        layout: Layout,
        indices: Sequence[int],
        dates: DateTimeReader | None,
        count_empty_rows: bool,
        codes: Codes | None = None,
        is_quiet: bool = False,
    ) -> None:
        self._layout = layout
        self._dialect = layout.dialect
        self._indices = list(indices)
        self._dates = dates
        self._count_empty_rows = count_empty_rows
        self._empty_rows = 0
        self._codes = codes
        self._has_warned = is_quiet

    def blocks(self, chunks: Iterable[str]) -> Blocks:
        for chunk in chunks:
            for text in self._as_rows(chunk):
                if not text.strip(BLANKS):
                    self._empty_rows += text.count("\n") + 1
                    continue
                block = self._parse_at_once(text)
                blocks = self._parse_by_line(text) if block is None else [*self._lost_rows(), block]
                yield from map(nan_if_unusable, blocks)

    def _as_rows(self, chunk: str) -> Iterator[str]:
        if self._layout.is_labelled:
            if rows := labelled_as_rows(chunk, [column.label for column in self._layout.columns]):
                yield rows
        elif self._layout.is_one_line:
            cells = self._dialect.split(chunk.strip("[] \n\t,;"))
            for first in range(0, len(cells), BLOCK_ROWS):
                yield "\n".join(f'"{cell}"' for cell in cells[first : first + BLOCK_ROWS])
        else:
            if stamp_end := self._layout.stamp_end:
                chunk = chunk.replace(stamp_end, self._dialect.separator or " ").replace('"', "")
            yield _SUMMARY_ROW.sub("", chunk) if _SUMMARY_ROW.search(chunk[-1000:]) else chunk

    def _parse_at_once(self, text: str) -> np.ndarray | None:
        """The block from numpy's parser, which is many times faster. None unless all is regular."""
        separator = self._dialect.separator
        if self._dialect.decimal_mark == ",":
            if separator == "," or ("." in text and not self._dates):
                return None
            text = text.replace(",", ".")
        if len(self._layout.columns) == len(self._indices) == 1 and "," not in text:
            with suppress(ValueError):  # As one long row, a column needs no string for each line.
                return np.loadtxt([text.replace("\n", ",")], delimiter=",", comments=None, ndmin=2).T
        if (block := self._load(text)) is not None or not separator:
            return block
        filled = f"\n{text}\n".replace(f"\n{separator}", f"\nnan{separator}")
        filled = filled.replace(f"{separator}\n", f"{separator}nan\n")
        for _ in range(2):  # Neighbouring blanks overlap.
            filled = filled.replace(separator * 2, f"{separator}nan{separator}")
        block = self._load(filled[1:-1])
        # A row of blanks may be a lost sample, or only spacing.
        return None if block is None or np.isnan(block).all(axis=1).any() else block

    def _load(self, text: str) -> np.ndarray | None:
        lines = text.split("\n")
        with_dates = [("stamp", f"U{MAX_STAMP_CHARS}"), ("values", float, (len(self._indices) - 1,))]
        try:
            block: np.ndarray = np.loadtxt(
                lines,
                dtype=np.dtype(with_dates if self._dates else float),
                delimiter=self._dialect.separator,
                usecols=self._indices,
                converters=None if self._codes is None else {self._indices[-1]: self._codes.__getitem__},
                comments=None,
                quotechar='"',
                ndmin=2,
            )
        except ValueError:
            return None
        if self._dates:
            block = np.column_stack([self._dates.read_all(block["stamp"][:, 0]), block["values"][:, 0]])
        # numpy skips blank lines, as it should in a double-spaced file, but not in a run of them.
        if len(block) == len(lines) or (
            len(block) == len(lines) - lines.count("")
            and "\n" * _LEAST_EMPTY_ROWS_LOST not in text
            and lines[0]
            and lines[-1]
        ):
            return block
        return None

    def _parse_by_line(self, text: str) -> Blocks:
        readers: list[tuple[int, Callable[[str], float]]] = [
            (at, self._dialect.number) for at in self._indices
        ]
        numbers = slice(None if self._codes is None else -1)
        if self._dates:
            readers[0] = self._indices[0], self._dates
        if self._codes is not None:
            readers[-1] = self._indices[-1], self._codes.__getitem__
        rows: list[list[float]] = []
        for line in text.split("\n"):
            cells = self._dialect.split(line)
            if not any(cells) and line != '""':
                self._empty_rows += 1
                continue
            row = [read(cells[index]) if index < len(cells) else math.nan for index, read in readers]
            if all(map(math.isnan, row[numbers])) and not self._is_lost_sample(cells):
                continue
            if not self._has_warned:
                self._warn_of_words(cells, row)
            if self._empty_rows and (lost := self._lost_rows()):
                yield from [np.array(rows), *lost] if rows else lost
                rows = []
            rows.append(row)
        if rows:
            yield np.array(rows)

    def _is_lost_sample(self, cells: list[str]) -> bool:
        """Whether a row with no usable value is still a row of data, and not a header, note or footer."""
        values = sum(map(self._dialect.is_value, cells))
        return (
            values + sum(map(is_missing, cells)) == len(cells) or 2 * values >= len(self._layout.columns) > 2
        )

    def _warn_of_words(self, cells: list[str], row: list[float]) -> None:
        for index, value in zip(self._indices, row, strict=True):
            if math.isnan(value) and len(cells) > max(self._indices) and not is_missing(cells[index]):
                log.warning(
                    f"{cells[index][:40]!r} in column {index + 1} is not a number; such cells are lost"
                )
                self._has_warned = True
                return

    def _lost_rows(self) -> list[np.ndarray]:
        count, self._empty_rows = self._empty_rows, 0
        if not self._count_empty_rows or count < _LEAST_EMPTY_ROWS_LOST:
            return []
        whole_blocks, rest = divmod(count, BLOCK_ROWS)
        full = np.full((BLOCK_ROWS, len(self._indices)), np.nan)
        return [*repeat(full, whole_blocks), *([full[:rest]] if rest else [])]
