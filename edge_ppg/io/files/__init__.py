"""Recordings on disk or on standard input, as evenly spaced samples in constant memory."""

import os
from collections.abc import Mapping
from pathlib import Path

from edge_ppg.channels import CHANNELS, check_layout
from edge_ppg.errors import InputError
from edge_ppg.io.files.columns import TIME
from edge_ppg.io.files.streams import Text
from edge_ppg.io.files.tracks import Track, merge_tracks
from edge_ppg.io.source import SampleSource

__all__ = ["check_options", "open_file"]


def open_file(
    path: str | Path,
    rate_hz: float | None = None,
    columns: Mapping[str, str] | None = None,
    acceleration: str | Path | None = None,
) -> SampleSource:
    """Open delimited text, EmotiBit packets, EDF, BDF or WFDB. The path "-" is standard input.

    `rate_hz` is needed only if the file has no time stamps and states no rate. `columns` maps a channel,
    or "time", to a column's name or its number from 1; `{"time": "none"}` ignores the stamps.

    Raises `InputError`, here or while the blocks are read. Doubts that do not stop the reading are
    logged as warnings.
    """
    columns = columns or {}
    check_options(rate_hz, columns)
    if acceleration:
        raise InputError("--acceleration is not read yet")
    return merge_tracks(_read_tracks(Path(path), rate_hz, columns))


def check_options(rate_hz: float | None, columns: Mapping[str, str]) -> None:
    """Raise `InputError` for options that no file could satisfy."""
    for name in columns:
        if name not in (*CHANNELS, TIME):
            raise InputError(f"--channel: unknown name {name!r}; choose from {', '.join(CHANNELS)}, {TIME}")
    if rate_hz is not None:
        check_layout(rate_hz, ["ppg"])


def _read_tracks(path: Path, rate_hz: float | None, columns: Mapping[str, str]) -> list[Track]:
    # Each reader is imported on use, to keep start-up short.
    name = path.name.lower().removesuffix(".gz")
    if name.endswith((".edf", ".bdf")):
        from edge_ppg.io.files.edf import read_edf

        return read_edf(path, rate_hz, columns)

    header = path if name.endswith(".hea") else path.parent / f"{path.stem}.hea"
    if header == path or (path.suffix.lower() in ("", ".dat", ".mat") and os.access(header, os.F_OK)):
        from edge_ppg.io.files.wfdb import read_wfdb

        return read_wfdb(header, rate_hz, columns)

    from edge_ppg.io.files.emotibit import is_emotibit, read_emotibit
    from edge_ppg.io.files.table import read_table

    text = Text(path)
    return (read_emotibit if is_emotibit(text) else read_table)(text, rate_hz, columns)
