"""A row for each band of each recording in a folder, or for the reason that a file has none."""

import logging
import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.analysis.folder.workers import Crash, in_processes
from edge_ppg.analysis.overview import row
from edge_ppg.analysis.overview.doubts import kept_warnings
from edge_ppg.analysis.overview.history import gather
from edge_ppg.errors import EdgePpgError
from edge_ppg.io.files.sessions import is_own_output
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.source import SampleSource
from edge_ppg.recordings.replay import FileOptions, replay_file, replay_samples
from firmware_bridge.errors import BridgeError
from firmware_bridge.text import printable

Row = dict[str, Any]

COLUMNS = ("file", *row.COLUMNS, "warnings", "error")


def warm_up(monitoring: MonitorOptions) -> None:
    """Do once what each worker would do on first use, which takes longer than a short file does."""
    for reader in "edf", "wfdb":
        import_module(f"edge_ppg.io.files.{reader}")
    source = SampleSource(100, ("red", "ir"), iter([np.zeros((100, 2))]))
    replay = replay_samples("", source, monitoring.new_monitor(source.rate_hz, source.channels))
    row.summary_row(gather(replay.readings, replay.band_name)[0])


def folder_rows(
    folder: Path,
    paths: Sequence[Path],
    options: FileOptions,
    monitoring: MonitorOptions,
    on_done: Callable[[], object] = lambda: None,
) -> Generator[Row, None, None]:
    """In the order of `paths`, under `COLUMNS`. Close the iterator to stop the workers."""
    work = partial(_rows_of, options=options, monitoring=monitoring)
    with closing(in_processes(work, paths, on_done)) as results:
        for path, result in zip(paths, results, strict=True):
            rows = [{"error": _crash_message(result)}] if isinstance(result, Crash) else result
            if "error" in rows[0] and is_own_output(path):
                continue  # this very table, which `tee` had yet to write to when the folder was listed
            name = printable(path.relative_to(folder).as_posix())
            yield from (dict.fromkeys(COLUMNS) | {"file": name} | found for found in rows)


def _rows_of(path: Path, options: FileOptions, monitoring: MonitorOptions) -> list[Row]:
    """Runs in a process of its own."""
    logging.getLogger("edge_ppg").propagate = False  # on stderr, nothing would say which file is meant
    with kept_warnings() as warnings:
        try:
            if path.is_dir():
                os.scandir(path).close()  # listed only because this fails
            with replay_file(path, options, monitoring) as replay:
                rows = list(map(row.summary_row, gather(replay.readings, replay.band_name).values()))
        except (EdgePpgError, BridgeError) as error:
            rows = [{"error": printable(str(error))}]
        except OSError as error:
            rows = [{"error": f"cannot read it: {error.strerror or error}"}]
    return [found | {"warnings": printable("; ".join(warnings)) or None} for found in rows]


def _crash_message(crash: Crash) -> str:
    if crash.status is not None and crash.status < 0:
        return f"its process was killed by signal {-crash.status}, perhaps for want of memory"
    return "edge-ppg failed on this file; the details are on stderr"
