"""A spreadsheet's rows as lines of text, since it has titles, notes and blanks like any typed table."""

import logging
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.streams import Place, Text, library_errors, refuse_if_too_large

log = logging.getLogger(__name__)

_CHUNK_ROWS = 2000
_ROWS_JUDGED = 60


def open_text(path: Place) -> Text:
    """The lines of a text file, or the rows of a workbook with tabs between their cells."""
    return _Workbook(path) if path.name.lower().endswith((".xlsx", ".xlsm")) else Text(path)


class _Workbook(Text):
    def _read_chunks(self) -> Iterator[str]:
        with self.open() as stream, library_errors(self.name, "Excel"):
            from openpyxl import load_workbook

            # The library streams the rows, but its memory still grows with their number.
            refuse_if_too_large(self.name, sum(part.file_size for part in zipfile.ZipFile(stream).infolist()))
            sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
            merits = list(map(_merit, sheets))
            sheet = sheets[merits.index(max(merits))]
            self.kind = f"sheet {sheet.title!r} of a workbook"
            if sum(is_long for is_long, _ in merits) > 1:
                log.warning(f"of the {len(sheets)} sheets in {self.name}, only {sheet.title!r} is read")
            rows = sheet.values
            while chunk := list(islice(rows, _CHUNK_ROWS)):
                yield self._within_limits("\n".join("\t".join(map(_as_text, row)) for row in chunk))


def _merit(sheet: Any) -> tuple[bool, bool]:
    """Whether it is long, and whether it names a pulse wave."""
    sheet.reset_dimensions()  # some programs state them wrongly
    rows = list(islice(sheet.values, _ROWS_JUDGED))
    words = [sheet.title, *(cell for row in rows for cell in row if isinstance(cell, str))]
    return len(rows) == _ROWS_JUDGED, any(Column(word).role in OPTICAL_CHANNELS for word in words[:500])


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return " ".join(cell.split())
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="milliseconds")
    return "" if cell is None else str(cell)
