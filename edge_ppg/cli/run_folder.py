"""`edge-ppg run` for a folder: one row for each recording."""

import logging
import os
import sys
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import click
from tqdm import tqdm

from edge_ppg.analysis.folder.listing import list_recordings
from edge_ppg.analysis.folder.table import COLUMNS, Row, folder_rows, warm_up
from edge_ppg.cli.band_options import BandOptions, replay_profile
from edge_ppg.cli.outputs import wants_view
from edge_ppg.errors import InputError
from edge_ppg.io.files import check_options
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.outlets.writers import WRITERS, CsvWriter
from edge_ppg.recordings.replay import FileOptions

log = logging.getLogger(__name__)

_MOST_NAMED = 4


def run_folder(
    folder: Path,
    format_name: str | None,
    seconds: int | None,
    rate_hz: float | None,
    columns: dict[str, str],
    monitoring: MonitorOptions,
    bands: BandOptions,
) -> None:
    if monitoring.accelerator:
        raise click.UsageError(
            "an Edge TPU serves one process, and a folder takes many; leave --accelerator out"
        )
    # A mistake in the options is one error, and not one for each file.
    check_options(rate_hz, columns)
    replay_profile(bands.profiles)
    monitoring = replace(monitoring, without=(*monitoring.without, "forecast"))  # the table has no use for it
    options = FileOptions(rate_hz, columns, next(iter(bands.profiles), None), limit_s=seconds)
    warm_up(monitoring)

    writer = None if wants_view(format_name) else WRITERS[format_name or "csv"](sys.stdout)
    paths = _recordings_in(folder)
    if isinstance(writer, CsvWriter):
        writer.write_header(COLUMNS)  # by which a copy that `tee` makes in the folder is known
    layout = "{percentage:3.0f}% |{bar:24}| {n} of {total} files, {remaining} to go"
    is_scrolling = writer and sys.stdout.isatty()
    tqdm.monitor_interval = 0  # no thread may be running at a fork
    rows: list[Row] = []
    try:
        with (
            tqdm(total=len(paths), bar_format=layout, leave=False, disable=is_scrolling or None) as bar,
            closing(folder_rows(folder, paths, options, monitoring, bar.update)) as coming,
        ):
            for row in coming:
                rows.append(row)
                if writer:
                    writer.write(row)
    finally:
        if rows and not writer:
            from edge_ppg.analysis.folder.view import folder_view
            from edge_ppg.outlets.terminal import open_console

            open_console().print(folder_view(rows))
    if failed := sum(bool(row["error"]) for row in rows):
        total = len({row["file"] for row in rows})
        raise click.ClickException(f"{failed} of {total} files could not be read; the table says why")


def _recordings_in(folder: Path) -> list[Path]:
    recordings, others = (
        [path for path in paths if not _is_our_output(path)] for paths in list_recordings(folder)
    )
    if others:
        names = ", ".join(str(path.relative_to(folder)) for path in others[:_MOST_NAMED])
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        log.info(f"Not recordings of their own: {names}{more}")
    if not recordings:
        raise InputError(f"{folder} holds no recordings")
    return recordings


def _is_our_output(path: Path) -> bool:
    """Whether the shell has redirected stdout or stderr to this file."""
    with suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(s.fileno())) for s in (sys.stdout, sys.stderr))
    return False
