"""`python -m benchmarks.biomarker`."""

import tempfile
from importlib import import_module
from pathlib import Path

import click

from edge_ppg.cli.exits import one_line_errors
from edge_ppg.cli.start import use_one_blas_thread

TABLES = ("grid", "joint", "shuffle", "real", "guard", "wear", "scale")


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.argument("tables", nargs=-1, type=click.Choice(TABLES), required=True)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="EDGE_PPG_DATA",
    show_envvar=True,
    help="The data sets, for real and guard.",
)
@click.option(
    "--work", type=click.Path(file_okay=False, path_type=Path), help="Keep cohorts here for the next run."
)
@click.option("--first-seed", type=click.IntRange(0), default=5, help="Seeds 0 to 4 chose the default loss.")
@click.option("--seeds", type=click.IntRange(1), default=5, help="Simulated cohorts.")
@click.option("--people", type=click.IntRange(40), default=450, help="In each, as many as in the paper.")
@click.option(
    "--shuffles", type=click.IntRange(1), default=100, help="Runs with shuffled labels, for each size."
)
@click.option("--hours", type=click.IntRange(1), default=1000, help="Of signal, for scale.")
@click.option("--jobs", type=click.IntRange(1), default=2, help="Processes that embed.")
def main(
    tables: tuple[str, ...],
    data: Path | None,
    work: Path | None,
    first_seed: int,
    seeds: int,
    people: int,
    shuffles: int,
    hours: int,
    jobs: int,
) -> None:
    """Print Markdown tables."""
    if {"real", "guard"} & set(tables) and data is None:
        raise click.UsageError("real and guard need --data")
    use_one_blas_thread()
    from benchmarks.biomarker.bench import Bench
    from benchmarks.results.table import markdown

    with one_line_errors(), tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            work or Path(scratch), data, range(first_seed, first_seed + seeds), people, shuffles, hours, jobs
        )
        for name in tables:
            for title, rows in getattr(import_module(f"benchmarks.biomarker.{name}"), name)(bench):
                click.echo(f"\n## {title}\n\n{markdown(rows)}")


if __name__ == "__main__":
    main()
