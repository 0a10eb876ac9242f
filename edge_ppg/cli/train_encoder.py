"""`edge-ppg train encoder` and `edge-ppg train breathing`."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from edge_ppg.cli.file_options import file_options
from edge_ppg.training.breathing.settings import Settings as BreathingSettings
from edge_ppg.training.encoder.settings import OBJECTIVES, Settings
from edge_ppg.training.environment import prepare_tensorflow

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_OUT = click.Path(file_okay=False, path_type=Path)
_SEED = click.IntRange(0, 2**31 - 1)


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=_FOLDER, required=False)
@click.option("--data", type=_FOLDER, envvar="EDGE_PPG_DATA", show_envvar=True, help="The public data sets.")
@click.option("--out", type=_OUT, default="runs/encoder", help="Folder for the weights.")
@file_options
@click.option("--seed", type=_SEED, default=Settings.seed, help="Seeds the simulation, batches and weights.")
@click.option("--steps", type=click.IntRange(1), default=Settings.steps, help="Batches to train on.")
@click.option(
    "--simulated",
    type=click.IntRange(0),
    default=Settings.simulated,
    help="Simulated people to add, each with six minutes of signal.",
)
@click.option(
    "--objective",
    "objectives",
    type=click.Choice(OBJECTIVES),
    multiple=True,
    default=Settings.objectives,
    help="What the encoder learns from; repeat for each.",
)
@click.option("--width", type=click.IntRange(16, 512), default=Settings.width, help="Of the encoder's state.")
@click.option(
    "--type-bias/--no-type-bias",
    "has_type_bias",
    default=Settings.has_type_bias,
    help="Bias attention by whether each of two seconds holds a sound beat.",
)
@click.option(
    "--linear-fits/--no-linear-fits",
    "has_linear_fits",
    default=Settings.has_linear_fits,
    help="Give the forecast head the running ridge fits.",
)
@click.option(
    "--average/--no-average",
    "averages_weights",
    default=Settings.averages_weights,
    help="Keep a moving average of the weights in place of the last ones.",
)
@click.option("--distribute", is_flag=True, help="Be one of the workers that TF_CONFIG lists.")
def encoder(
    folder: Path | None,
    data: Path | None,
    out: Path,
    rate_hz: float | None,
    columns: dict[str, str],
    distribute: bool,
    **settings: Any,
) -> None:
    """Train the encoder and its forecasts on FOLDER, or else on the public data.

    FOLDER holds recordings in any format that `edge-ppg run` reads, with a subfolder for each person who has
    several. An hour of signal takes 10 MB of disk until the run ends. If the run is stopped, the same
    command goes on from there.
    """
    from edge_ppg.training.corpus import own_corpus
    from edge_ppg.training.encoder.recordings import public_corpus

    if folder is not None:
        recordings = own_corpus(folder, rate_hz, columns)
    elif rate_hz is not None or columns:
        raise click.UsageError("--rate and --channel describe the files in FOLDER")
    elif data is not None:
        recordings = public_corpus(data)
    else:
        raise click.UsageError("name a FOLDER of recordings, or the public data sets with --data")
    prepare_tensorflow("Training")
    from edge_ppg.training.encoder.descent import join_workers
    from edge_ppg.training.encoder.recipe import train

    scores = train(out, Settings(**settings), recordings, join_workers() if distribute else None)
    report_training("Forecast skill on people not trained on", scores, out)


@click.command(context_settings={"show_default": True})
@click.option(
    "--data",
    type=_FOLDER,
    envvar="EDGE_PPG_DATA",
    show_envvar=True,
    help="The public data sets, for BIDMC. Without it, simulation alone is used.",
)
@click.option("--out", type=_OUT, default="runs/breathing", help="Folder for the weights.")
@click.option("--seed", type=_SEED, default=BreathingSettings.seed, help="Seeds the data and weights.")
@click.option(
    "--episodes",
    type=click.IntRange(10),
    default=BreathingSettings.episodes,
    help="Simulated short recordings.",
)
@click.option("--steps", type=click.IntRange(1), default=BreathingSettings.steps, help="Batches to train on.")
def breathing(data: Path | None, out: Path, seed: int, episodes: int, steps: int) -> None:
    """Train the breathing-rate network. If it is stopped, the same command goes on from there."""
    prepare_tensorflow("Training")
    from edge_ppg.training.breathing.recipe import train

    report_training(
        "On people not trained on", train(out, BreathingSettings(seed, episodes, steps), data), out
    )


def report_training(title: str, scores: Mapping[str, float], out: Path) -> None:
    """Print a run's scores and the command that makes a bundle of its weights."""
    listed = ", ".join(f"{name} {value}" for name, value in scores.items())
    click.echo(f"{title}: {listed or 'not measured, since none could be held out'}")
    say_how_to_export(out)


def echo_table(rows: Sequence[Mapping[str, str]]) -> None:
    """Print rows in aligned columns, under their keys."""
    widths = [max(len(name), *(len(row[name]) for row in rows)) for name in rows[0]]
    for cells in (list(rows[0]), *(list(row.values()) for row in rows)):
        click.echo("  ".join(map(str.ljust, cells, widths)).rstrip())


def say_how_to_export(out: Path) -> None:
    """Print the command that makes a bundle of the weights in `out`."""
    weights, bundle = shlex.quote(str(out)), shlex.quote(str(out / "bundle"))
    click.echo(f"To make a bundle: python -m export --target pi --weights {weights} --out {bundle}")
