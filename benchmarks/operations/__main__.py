"""`python -m benchmarks.operations`."""

from itertools import chain
from pathlib import Path

import click

from benchmarks.results.output import json_option, publish
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.cli.start import use_one_blas_thread

_HOURS = click.FloatRange(0.5, 168)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("words", nargs=-1)
@click.option(
    "--file-hours", type=_HOURS, default=6, show_default=True, help="The longest file that is read."
)
@click.option("--hours", type=_HOURS, default=4, show_default=True, help="The longest input of a command.")
@json_option
@one_line_errors()
def main(words: tuple[str, ...], file_hours: float, hours: float, json_path: Path | None) -> None:
    """Time each file format and command on short and long input, and print Markdown tables.

    WORDS keep only the rows or tables that have one of them in their name, such as: files convert export
    """
    use_one_blas_thread()
    from benchmarks.operations.growth import command_tables, export_tables, file_tables

    tables = chain(file_tables(file_hours, words), command_tables(hours, words), export_tables(words))
    if not publish(tables, json_path):
        raise click.UsageError(f"no row or table has {' or '.join(words)} in its name")


if __name__ == "__main__":
    main()
