"""`python -m benchmarks.run`: latency, start-up time and memory on this machine."""

import json
from dataclasses import asdict
from typing import TextIO

import click

from edge_ppg.cli.exits import one_line_errors
from edge_ppg.cli.threads import use_one_blas_thread

_HOUR_S = 3600


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--seconds",
    type=click.IntRange(min=10),
    metavar="N",
    default=600,
    show_default=True,
    help="How much signal to time.",
)
@click.option("--day", is_flag=True, help="Compare peak memory over 1 hour and over 24 hours of signal.")
@click.option(
    "--json", "json_file", type=click.File("w"), metavar="FILE", help="Also write the results here."
)
@one_line_errors()
def main(seconds: int, day: bool, json_file: TextIO | None) -> None:
    """Measure CPU time, start-up time and memory on simulated signal, beside NeuroKit2 if it is installed."""
    use_one_blas_thread()
    click.echo("Measuring; a day of signal takes a while..." if day else "Measuring...", err=True)
    from benchmarks.latency.report import report_lines
    from benchmarks.latency.results import measure

    results = measure(seconds, memory_lengths_s=[_HOUR_S, 24 * _HOUR_S] if day else [seconds])
    click.echo("\n".join(report_lines(results)))
    if json_file:
        print(json.dumps(asdict(results), indent=2), file=json_file)


if __name__ == "__main__":
    main()
