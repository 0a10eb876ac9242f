"""`edge-ppg embed`: the encoder's embedding of each second."""

import sys
from pathlib import Path

import click

from edge_ppg.cli.exits import stoppable
from edge_ppg.cli.file_options import acceleration_option, file_options
from edge_ppg.cli.start import use_one_blas_thread
from edge_ppg.errors import InputError


@click.command()
@click.argument("source_name", metavar="SOURCE")
@click.option("--seconds", type=click.IntRange(min=1), metavar="N", help="Stop after N seconds of signal.")
@file_options
@acceleration_option
@click.option("--bundle", type=Path, metavar="DIR", help="Use this encoder instead of the built-in one.")
@stoppable()
def embed(
    source_name: str,
    seconds: int | None,
    rate_hz: float | None,
    columns: dict[str, str],
    acceleration: Path | None,
    bundle: Path | None,
) -> None:
    """Write the embedding of each second of SOURCE as CSV, for a model of your own.

    SOURCE is a file, - for standard input, or demo. A second that is lost or flat has empty cells.

    \b
    Example:
      edge-ppg embed night.edf > night-embeddings.csv
    """
    use_one_blas_thread()
    from functools import cache

    from edge_ppg.cli.sources import open_source
    from edge_ppg.embedder import Embedder

    source = open_source(source_name, rate_hz, columns, seconds, paced=False, acceleration=acceleration)
    embedder = Embedder(source.samples.rate_hz, source.samples.channels, bundle)
    if source.notice:
        click.echo(source.notice, err=True)
    cell = cache("{:.4g}".format)  # an int8 output has only 256 values
    click.echo(",".join(["time_s", *(f"e{index}" for index in range(embedder.width))]))
    time_s = 0
    for block in source.samples.blocks:
        for row in embedder.push(block).tolist():
            time_s += 1
            cells = map(cell, row) if row[0] == row[0] else [""] * len(row)
            sys.stdout.write(f"{time_s},{','.join(cells)}\n")
            if time_s == source.limit_s:
                return
        sys.stdout.flush()
    if not time_s:
        raise InputError(f"{source.title} is too short: the first embedding needs one second of signal")
