"""`edge-ppg study`: a row for each participant and condition."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_ppg.cli.exits import stoppable
from edge_ppg.cli.file_options import file_options
from edge_ppg.cli.monitor_options import monitor_options
from edge_ppg.cli.whole_recording import events_option

if TYPE_CHECKING:
    from edge_ppg.io.monitor_options import MonitorOptions

log = logging.getLogger(__name__)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@events_option
@click.option(
    "--window",
    "window_s",
    type=click.IntRange(min=10),
    metavar="SECONDS",
    help="A row for each stretch of this length: of every recording, or of every condition in --events.",
)
@click.option(
    "--include",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Only the files or subfolders that match, such as 'S0*' or BVP.csv; repeat for more.",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["csv", "jsonl"], case_sensitive=False),
    help="By default, the main columns on a terminal, and csv otherwise.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@file_options
@click.option("--profile", type=Path, metavar="FILE", help="Decode recorded bands anew with this profile.")
@stoppable()
@monitor_options
def study(
    folder: Path,
    events: Path | None,
    window_s: int | None,
    patterns: tuple[str, ...],
    format_name: str | None,
    scheduler: str | None,
    rate_hz: float | None,
    columns: dict[str, str],
    profile: Path | None,
    monitoring: "MonitorOptions",
) -> None:
    """Heart rate, HRV, breathing, SpO2 and pulse shape for each participant and condition in FOLDER.

    Conditions come from --events or --window, or else from Empatica tags, an Event.csv or EDF+ annotations.

    \b
    Examples:
      edge-ppg study study/ > results.csv
      edge-ppg study study/ --events events.csv --include 'S0*' > results.csv
    """
    from edge_ppg.analysis.folder.listing import matching
    from edge_ppg.analysis.study.conditions import Protocol
    from edge_ppg.analysis.study.events import read_events
    from edge_ppg.analysis.study.table import study_job
    from edge_ppg.cli.run_folder import checked_options, recordings_in, tabulate

    options = checked_options(rate_hz, columns, [profile] if profile else [])
    protocol = Protocol(read_events(events) if events else None, window_s)
    paths = [path for path in recordings_in(folder) if not (events and path.resolve() == events.resolve())]
    monitoring = replace(monitoring, without=(*monitoring.without, "biomarkers", "hrv"))  # of the readings
    job = study_job(folder, paths, matching(folder, paths, patterns), protocol)
    tabulate(job, options, monitoring, format_name, scheduler)
