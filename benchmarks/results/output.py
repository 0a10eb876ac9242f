"""Sends a benchmark's tables to the terminal and to files."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks.results.files import write_results
from benchmarks.results.plots import write_plots
from benchmarks.results.table import Table
from edge_ppg.errors import MissingExtraError

json_option = click.option(
    "--json",
    "json_path",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
    metavar="FILE",
    help="Also write the results here.",
)


def publish(tables: Iterable[Table], json_path: Path | None, plots_folder: Path | None = None) -> list[Table]:
    """Print each table as it comes. What was measured is saved even if a later part fails or is stopped."""
    from benchmarks.latency.machine import describe_machine

    if plots_folder and not find_spec("matplotlib"):  # before a minute of measuring
        raise MissingExtraError("--plots", "plot")
    for folder in filter(None, (json_path and json_path.parent, plots_folder)):
        folder.mkdir(parents=True, exist_ok=True)
    machine, measured = describe_machine(), []
    click.echo("; ".join(machine.values()) + "\n")
    click.echo("Measuring...\n", err=True)
    try:
        for table in tables:
            measured.append(table)
            click.echo(table.markdown())
    finally:
        if json_path and measured:
            write_results(json_path, machine, measured)
        for path in write_plots(plots_folder, machine["hardware"], measured) if plots_folder else ():
            click.echo(f"Drew {path}", err=True)
    return measured
