"""`edge-ppg train biomarker`."""

from importlib.util import find_spec
from pathlib import Path

import click

from edge_ppg.cli.file_options import file_options
from edge_ppg.cli.start import use_one_blas_thread
from edge_ppg.cli.train_encoder import say_how_to_export
from edge_ppg.errors import MissingExtraError
from edge_ppg.training.biomarker.settings import DATE_ORDERS, LOSS_NAMES, TUNING_STEPS, Settings
from edge_ppg.training.environment import prepare_tensorflow

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_OUT = click.Path(file_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("folder", metavar="COHORT", type=_FOLDER)
@click.option("--out", type=_OUT, default="runs/biomarker", help="Gets the reports and the heads.")
@click.option("--loss", type=click.Choice(LOSS_NAMES), default=Settings.loss, help="How stale labels count.")
@click.option(
    "--window-days",
    type=click.FloatRange(0, 3650, min_open=True),
    default=Settings.window_days,
    help="The longest gap between a segment and its lab result.",
)
@click.option("--fine-tune", is_flag=True, help="Train encoder, head and decay together. Far slower.")
@click.option("--steps", type=click.IntRange(1), help=f"Batches to fine-tune on.  [default: {TUNING_STEPS}]")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=Settings.seed, help="Seeds the folds.")
@click.option("--dates", type=click.Choice(DATE_ORDERS), help="How to read a date like 01/02/2025.")
@file_options
@click.option("--bundle", type=_FOLDER, metavar="DIR", help="Use this encoder instead of the built-in one.")
@click.option("--cache", type=_OUT, metavar="DIR", help="Keeps the embeddings.  [default: OUT/cache]")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Processes to use.  [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Embed on this Dask scheduler's workers.")
def biomarker(
    folder: Path,
    out: Path,
    loss: str,
    window_days: float,
    fine_tune: bool,
    steps: int | None,
    seed: int,
    dates: str | None,
    rate_hz: float | None,
    columns: dict[str, str],
    bundle: Path | None,
    cache: Path | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Find out whether the pulse predicts the lab values in COHORT, and train a head for each that it does.

    \b
    COHORT is a folder with these tables; `edge-ppg cohort simulate` writes one to try:
      recordings.csv  subject,file,start and optionally rate_hz
      labs.csv        subject,time,biomarker,value and optionally unit
      subjects.csv    subject,age,sex (optional)

    Each recording is embedded once. If the run is stopped, the same command goes on from there.
    """
    if steps and not fine_tune:
        raise click.UsageError("--steps goes with --fine-tune")
    if not find_spec("sklearn"):
        raise MissingExtraError("Training", "train")
    use_one_blas_thread()
    from edge_ppg.io.files import check_options
    from edge_ppg.training.biomarker.cohort import read_cohort

    check_options(rate_hz, columns)
    cohort = read_cohort(folder, dates, rate_hz)
    if fine_tune:
        prepare_tensorflow("Fine-tuning")
    from edge_ppg.training.biomarker.cache import Workers
    from edge_ppg.training.biomarker.recipe import PAGE, READABLE_REPORT, Sources, train
    from edge_ppg.training.biomarker.report import summary_table

    settings = Settings(loss, window_days, seed, (steps or TUNING_STEPS) if fine_tune else 0)
    report = train(
        cohort, out, settings, Sources(cache or out / "cache", bundle, columns, Workers(jobs, scheduler))
    )
    click.echo(
        f"{summary_table(report)}\n\nThe full report is {out / READABLE_REPORT}; {PAGE} has the charts"
    )
    if any(entry["deployable"] for entry in report.values()):
        say_how_to_export(out)
    else:
        click.echo("No head is deployable, so there is nothing to export.")
