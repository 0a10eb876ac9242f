"""Which reader a file needs. Each is imported on use, to keep start-up short."""

import re
from collections.abc import Mapping

from edge_ppg.io.files.bids import with_sidecars
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.emotibit import is_emotibit, read_emotibit
from edge_ppg.io.files.layout import find_layout
from edge_ppg.io.files.rows import TextTable
from edge_ppg.io.files.streams import Bytes, Place, Text, folder_of
from edge_ppg.io.files.table import Table, read_table
from edge_ppg.io.files.tracks import Track
from edge_ppg.io.files.workbook import open_text

_SIEMENS_LINE = re.compile(r"\d \d+ \d+ \d+ .* 5003\s*")


def read_tracks(path: Place, rate_hz: float | None, columns: Mapping[str, str]) -> list[Track]:
    if _suffix(path) in ("edf", "bdf"):
        from edge_ppg.io.files.edf import read_edf

        return read_edf(path, rate_hz, columns)

    if header := _wfdb_header(path):
        from edge_ppg.io.files.wfdb import read_wfdb

        return read_wfdb(header, rate_hz, columns)

    if table := _open_arrays(path):
        return read_table(table, rate_hz, columns)
    if is_emotibit(text := open_text(path)):
        return read_emotibit(text, rate_hz, columns)
    return read_table(_open_text_table(text), rate_hz, columns)


def record_columns(path: Place) -> list[Column] | None:
    """The signals of an EDF, BDF or WFDB record, as `--channel` numbers them. None for any other file."""
    from edge_ppg.io.files.edf import edf_columns
    from edge_ppg.io.files.wfdb import wfdb_columns

    if _suffix(path) in ("edf", "bdf"):
        return edf_columns(path)
    return wfdb_columns(header) if (header := _wfdb_header(path)) else None


def _wfdb_header(path: Place) -> Place | None:
    if _suffix(path) == "hea":
        return path
    header = folder_of(path) / f"{path.stem}.hea"
    return header if path.suffix.lower() in ("", ".dat", ".mat") and Bytes(header).exists() else None


def open_table(path: Place) -> Table:
    return _open_arrays(path) or _open_text_table(open_text(path))


def _open_arrays(path: Place) -> Table | None:
    if (suffix := _suffix(path)) == "puls":
        return _open_siemens(path.name, Bytes(path).read_whole().decode("utf-8-sig", "replace"))
    if suffix not in ("mat", "npy", "npz", "parquet", "pq"):
        return None
    from edge_ppg.io.files.arrays import open_matlab, open_numpy, open_parquet

    return {"m": open_matlab, "n": open_numpy, "p": open_parquet}[suffix[0]](path)


def _open_text_table(text: Text) -> Table:
    if _SIEMENS_LINE.fullmatch(first_line := next(text.preview(), "")):
        return _open_siemens(text.name, f"{first_line}\n{text.head(100, skip_lines=1)}")
    return TextTable(text, with_sidecars(find_layout(text), text.path))


def _open_siemens(name: str, text: str) -> Table:
    from edge_ppg.io.files.siemens import open_siemens

    return open_siemens(name, text)


def _suffix(path: Place) -> str:
    return path.name.lower().removesuffix(".gz").partition(".")[2].rpartition(".")[2]
