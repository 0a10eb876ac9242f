"""`edge-ppg run` for a folder, and what `edge-ppg study` shares with it."""

import logging
import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
from tqdm import tqdm

from edge_ppg.analysis.folder.cluster import dask_client, on_cluster
from edge_ppg.analysis.folder.listing import list_recordings
from edge_ppg.analysis.folder.table import Job, Row, Runner, folder_rows, summary_job, warm_up
from edge_ppg.analysis.folder.workers import in_processes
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
    options = replace(checked_options(rate_hz, columns, bands.profiles), limit_s=seconds)
    tabulate(summary_job(folder, recordings_in(folder)), options, monitoring, format_name)


def checked_options(rate_hz: float | None, columns: dict[str, str], profiles: Sequence[Path]) -> FileOptions:
    """A mistake in the options is one error, and not one for each file."""
    check_options(rate_hz, columns)
    replay_profile(profiles)
    return FileOptions(rate_hz, columns, profiles[0].absolute() if profiles else None)


def tabulate(
    job: Job,
    options: FileOptions,
    monitoring: MonitorOptions,
    format_name: str | None,
    scheduler: str | None = None,
) -> None:
    """Do the job, with a progress bar, and write its rows as they come or show them at the end."""
    if monitoring.accelerator:
        raise click.UsageError(
            "an Edge TPU serves one process, and a folder takes many; leave --accelerator out"
        )
    monitoring = replace(
        monitoring,
        without=(*monitoring.without, "forecast"),  # no table has a use for it
        bundle=monitoring.bundle and Path(monitoring.bundle).absolute(),
    )
    with ExitStack() as stack:
        run: Runner = in_processes
        if scheduler:
            run = partial(on_cluster, stack.enter_context(dask_client(scheduler, job.folder.absolute())))
        else:
            warm_up(monitoring)
        _write(job, partial(folder_rows, job, options, monitoring, run=run), format_name)


def _write(job: Job, make_rows: Callable[..., Generator[Row, None, None]], format_name: str | None) -> None:
    writer = None if wants_view(format_name) else WRITERS[format_name or "csv"](sys.stdout)
    if isinstance(writer, CsvWriter):
        writer.write_header(job.columns)  # by which a copy that `tee` makes in the folder is known
    layout = "{percentage:3.0f}% |{bar:24}| {n} of {total} files, {remaining} to go"
    is_scrolling = writer and sys.stdout.isatty()
    tqdm.monitor_interval = 0  # no thread may be running at a fork
    rows: list[Row] = []
    try:
        with (
            tqdm(total=len(job.labels), bar_format=layout, leave=False, disable=is_scrolling or None) as bar,
            closing(make_rows(bar.update)) as coming,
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


def recordings_in(folder: Path) -> list[Path]:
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
