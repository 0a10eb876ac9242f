"""`edge-ppg beats`: a row for each beat of a recording."""

import logging
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from edge_ppg.cli.exits import stoppable
from edge_ppg.cli.monitor_options import monitor_options
from edge_ppg.cli.whole_recording import WholeRecording, recording_options

if TYPE_CHECKING:
    from edge_ppg.hindsight.table import BeatTable
    from edge_ppg.io.monitor_options import MonitorOptions

log = logging.getLogger(__name__)

_FIRST_ROWS = 10


@click.command()
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["csv", "jsonl", "kubios"], case_sensitive=False),
    help="By default, the first rows on a terminal, and csv otherwise.",
)
@stoppable()
@monitor_options
@recording_options
def beats(recording: WholeRecording, format_name: str | None, monitoring: "MonitorOptions") -> None:
    """List the beats of FILE, each with its interval, kind, timing error and shape.

    FILE is any that 'edge-ppg run' reads, or demo. An interval is empty unless it can be trusted.

    \b
    Examples:
      edge-ppg beats S01/BVP.csv > beats.csv
      edge-ppg beats S01/BVP.csv --format kubios > S01.txt
    """
    from edge_ppg.analysis.overview.history import gather
    from edge_ppg.cli.outputs import progress, wants_view
    from edge_ppg.fields import OPTIONAL_OUTPUTS
    from edge_ppg.outlets.summary import why_none
    from edge_ppg.outlets.writers import WRITERS, CsvWriter
    from edge_ppg.reading import Reason

    with (
        recording.replay(replace(monitoring, without=OPTIONAL_OUTPUTS), one_band=True) as (title, replay),
        progress(replay.fraction_read, recording.options.limit_s) as advance,
    ):
        readings = (taken for taken in replay.readings if not advance(taken.reading))
        (history,) = gather(readings, replay.band_name, with_tape=True).values()
    table, heart = history.beats, history["heart_rate_bpm"]
    if not len(table.intervals_s):
        reason = table.lack(Reason.POOR_SIGNAL if heart.shown_s else heart.main_reason())
        log.warning(f"{title} has no trusted interval: {why_none(reason)}")
    if wants_view(format_name):
        _show(table)
    elif format_name == "kubios":
        _write_for_kubios(table)
    else:
        writer = WRITERS[format_name or "csv"](sys.stdout)
        if isinstance(writer, CsvWriter):
            writer.write_header(table.within(0, 0).columns())
        for record in table.records():
            writer.write(record)


def _write_for_kubios(table: "BeatTable") -> None:
    """Its text format of two columns in seconds, with zero at the first beat. The times show any holes."""
    rows = table.intervals_s
    for end_s, length_s in rows.tolist():
        click.echo(f"{end_s - rows[0, 0] + rows[0, 1]:.4f} {length_s:.4f}")


def _show(table: "BeatTable") -> None:
    from rich import box
    from rich.table import Table

    from edge_ppg.hindsight.table import BeatTable, Kind
    from edge_ppg.outlets.terminal import open_console

    names = ("time_s", "interval_ms", "kind", "timing_error_ms", "amplitude", "rise_time_s")
    view = Table(*names, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for record in BeatTable(table.rows[:_FIRST_ROWS]).records():
        view.add_row(*("-" if record[name] is None else str(record[name]) for name in names))
    counts = ", ".join(f"{(table.kinds == kind).sum():,} {kind}" for kind in Kind)
    console = open_console()
    console.print(view)
    console.print(f"\n{len(table.rows):,} beats: {counts}. {len(table.intervals_s):,} trusted intervals.")
    console.print("For every beat and column, add --format csv.", style="dim")
