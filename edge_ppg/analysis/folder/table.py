"""Rows for each recording in a folder, or for the reason that a file has none."""

import logging
import os
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_ppg.analysis.folder.workers import Crash, in_processes
from edge_ppg.analysis.overview import row
from edge_ppg.analysis.overview.doubts import kept_warnings
from edge_ppg.analysis.overview.history import gather
from edge_ppg.errors import EdgePpgError
from edge_ppg.io.files.sessions import is_own_output
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.source import SampleSource
from edge_ppg.recordings.replay import FileOptions, Replay, replay_file, replay_samples
from firmware_bridge.errors import BridgeError
from firmware_bridge.text import printable

Row = dict[str, Any]
RowMaker = Callable[[Path, Row, Replay], list[Row]]
Runner = Callable[..., Generator[Any, None, None]]

COLUMNS = ("file", *row.COLUMNS, "warnings", "error")


class Job(NamedTuple):
    """A table to be made of a folder."""

    folder: Path
    labels: Mapping[Path, Row]
    """For each recording, the cells that its rows have even if it cannot be read."""
    columns: Sequence[str]
    """With `file`, `warnings` and `error`."""
    rows_of: RowMaker
    """It gets a recording's absolute path, label and replay, in a worker."""


def summary_job(folder: Path, paths: Sequence[Path]) -> Job:
    """A row for each band."""
    return Job(folder, {path: {} for path in paths}, COLUMNS, _summaries)


def warm_up(monitoring: MonitorOptions) -> None:
    """Do once what each worker would do on first use, which takes longer than a short file does."""
    for reader in "edf", "wfdb":
        import_module(f"edge_ppg.io.files.{reader}")
    source = SampleSource(100, ("red", "ir"), iter([np.zeros((100, 2))]))
    replay = replay_samples("", source, monitoring.new_monitor(source.rate_hz, source.channels))
    row.summary_row(gather(replay.readings, replay.band_name)[0])


def folder_rows(
    job: Job,
    options: FileOptions,
    monitoring: MonitorOptions,
    on_done: Callable[[], object] = lambda: None,
    run: Runner = in_processes,
) -> Generator[Row, None, None]:
    """In the order of the job's paths, under its columns. Close the iterator to stop the workers."""
    work = partial(_rows_of, job.rows_of, options, monitoring)
    items = [(path.absolute(), label) for path, label in job.labels.items()]
    with closing(run(work, items, on_done)) as results:
        for (path, label), result in zip(job.labels.items(), results, strict=True):
            rows = [{"error": _crash_message(result)}] if isinstance(result, Crash) else result
            if "error" in rows[0] and is_own_output(path):
                continue  # this very table, which `tee` had yet to write to when the folder was listed
            name = printable(path.relative_to(job.folder).as_posix())
            yield from (dict.fromkeys(job.columns) | {"file": name} | label | found for found in rows)


def _summaries(_path: Path, _label: Row, replay: Replay) -> list[Row]:
    return list(map(row.summary_row, gather(replay.readings, replay.band_name).values()))


def _rows_of(
    rows_of: RowMaker, options: FileOptions, monitoring: MonitorOptions, item: tuple[Path, Row]
) -> list[Row]:
    """Runs in a worker."""
    path, label = item
    logging.getLogger("edge_ppg").propagate = False  # on stderr, nothing would say which file is meant
    with kept_warnings() as warnings:
        try:
            if path.is_dir():
                os.scandir(path).close()  # listed only because this fails
            with replay_file(path, options, monitoring) as replay:
                rows = rows_of(path, label, replay)
        except (EdgePpgError, BridgeError) as error:
            rows = [{"error": printable(str(error))}]
        except OSError as error:
            rows = [{"error": f"cannot read it: {error.strerror or error}"}]
    doubts = (filter(None, [*warnings, found.get("warnings")]) for found in rows)
    return [
        found | {"warnings": printable("; ".join(own)) or None}
        for found, own in zip(rows, doubts, strict=True)
    ]


def _crash_message(crash: Crash) -> str:
    if crash.status is not None and crash.status < 0:
        return f"its process was killed by signal {-crash.status}, perhaps for want of memory"
    return "edge-ppg failed on this file; the details are on stderr"
