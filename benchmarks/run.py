"""`python -m benchmarks.run`: latency, energy, start-up time and memory on this machine."""

from pathlib import Path
from typing import Any

import click

from benchmarks.energy.boards import BOARDS
from benchmarks.results.files import compare_results
from benchmarks.results.output import json_option, publish
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.cli.start import use_one_blas_thread

USUAL_PARTS = ("monitor", "stages", "models", "bands", "process", "energy", "precision")
SLOW_PARTS = ("day", "live")


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--seconds",
    type=click.IntRange(min=10),
    metavar="N",
    help="How much signal to time.  [default: what fits the minute, up to 1200]",
)
@click.option("--bundle", type=Path, metavar="DIR", help="Time these models instead of the built-in ones.")
@click.option(
    "--only",
    type=click.Choice(USUAL_PARTS + SLOW_PARTS),
    multiple=True,
    help="Measure this part alone; repeat for several.",
)
@click.option(
    "--day", is_flag=True, help="Also time a long file, and compare its memory with its first hour's."
)
@click.option(
    "--hours", type=click.FloatRange(0.01, 168), default=24, show_default=True, help="That file's length."
)
@click.option("--live", is_flag=True, help="Also watch the whole live process. Needs dbus-daemon.")
@click.option(
    "--live-seconds",
    "live_s",
    type=click.IntRange(min=1),
    default=45,
    show_default=True,
    help="For how long.",
)
@click.option(
    "--board", type=click.Choice(list(BOARDS)), help="With no power sensor, estimate energy for this Pi."
)
@json_option
@click.option(
    "--plots",
    "plots_folder",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="DIR",
    help="Also draw them, as SVG files in this folder.",
)
@click.option(
    "--compare",
    nargs=2,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="BEFORE AFTER",
    help="Measure nothing, and compare two files from --json.",
)
@one_line_errors()
def main(
    only: tuple[str, ...],
    day: bool,
    live: bool,
    json_path: Path | None,
    plots_folder: Path | None,
    compare: tuple[Path, Path] | None,
    **settings: Any,
) -> None:
    """Measure what the monitor costs here, on simulated signal, and print Markdown tables.

    It needs no data, and takes about a minute, or 150 s more with a power sensor. With the peers extra,
    NeuroKit2, HeartPy and BrainFlow are timed too, and with the train extra, the float models.
    """
    if compare:
        if json_path or plots_folder:
            raise click.UsageError("--compare only prints; leave out --json and --plots")
        return click.echo("\n".join(table.markdown() for table in compare_results(*compare)))
    use_one_blas_thread()
    from benchmarks.plan import Plan

    parts = tuple(dict.fromkeys([*(only or USUAL_PARTS), *["day"] * day, *["live"] * live]))
    publish(Plan(parts, **settings).tables(), json_path, plots_folder)


if __name__ == "__main__":
    main()
