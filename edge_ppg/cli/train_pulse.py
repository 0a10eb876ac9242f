"""`edge-ppg train heart-rate`, `beats` and `judge`: the three networks of the pulse stage."""

from pathlib import Path
from typing import Any

import click

from edge_ppg.cli.session_options import session_options
from edge_ppg.cli.train_encoder import echo_table, report_training, say_how_to_export
from edge_ppg.training.beats.settings import JudgeSettings
from edge_ppg.training.beats.settings import Settings as BeatSettings
from edge_ppg.training.environment import prepare_tensorflow
from edge_ppg.training.heart_rate.settings import TUNING_EPISODES, TUNING_STEPS, Settings
from firmware_bridge.text import printable

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_OUT = click.Path(file_okay=False, path_type=Path)
_COUNT = click.IntRange(1)
_seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 2), default=0, help="Seeds the data and weights."
)
_data_option = click.option(
    "--data",
    type=_FOLDER,
    envvar="EDGE_PPG_DATA",
    show_envvar=True,
    help="The public data sets. Without them, simulation alone is used.",
)


@click.command("heart-rate", context_settings={"show_default": True})
@click.option(
    "--wrists", type=_FOLDER, metavar="DATA", help="Go on from the shipped network, on the public wrist sets."
)
@click.option("--out", type=_OUT, default="runs/heart-rate", help="Folder for the weights.")
@_seed_option
@click.option(
    "--episodes",
    type=_COUNT,
    help="Simulated two-minute recordings. Each takes 0.36 MB of disk until the run ends.  "
    f"[default: {Settings.episodes}; {TUNING_EPISODES} to fine-tune]",
)
@click.option(
    "--steps", type=_COUNT, help=f"Batches.  [default: {Settings.steps}; {TUNING_STEPS} to fine-tune]"
)
@session_options(required=False)
def heart_rate(
    wrists: Path | None, out: Path, seed: int, episodes: int | None, steps: int | None, **session_values: Any
) -> None:
    """Tune heart rate and beats to your sensor, or train the spectral network afresh.

    With RECORDINGs of two or more people, as for 'edge-ppg validate', it fine-tunes the shipped beat and
    spectral networks, and scores each person left out, before and after. Without any, it trains the spectral
    network on simulation, and if it is stopped, the same command goes on from there.
    """
    if wrists and session_values["paths"]:
        raise click.UsageError("--wrists does not go with RECORDINGs")
    prepare_tensorflow("Training")
    if not session_values["paths"]:
        from edge_ppg.training.heart_rate.recipe import train

        scores = train(out, Settings(seed, episodes or Settings.episodes, steps or Settings.steps), wrists)
        return report_training("On simulated episodes not trained on", scores, out)

    from edge_ppg.calibration.pairing import read_pairs
    from edge_ppg.calibration.sessions import Sessions
    from edge_ppg.training.tuning.recipe import tune

    settings = Settings(seed, episodes or TUNING_EPISODES, steps or TUNING_STEPS)
    outcome = tune(out, settings, read_pairs(Sessions(**session_values)))
    click.echo("Each person left out; float networks; the error counts withheld seconds too\n")
    echo_table([{name: printable(cell) for name, cell in row.items()} for row in outcome.rows()])
    click.echo(f"\n{outcome.verdict}\n")
    if outcome.has_helped:
        say_how_to_export(out)


@click.command(context_settings={"show_default": True})
@_data_option
@click.option("--out", type=_OUT, default="runs/beats", help="Folder for the weights.")
@_seed_option
@click.option("--episodes", type=_COUNT, default=BeatSettings.episodes, help="Clips of 50 s to train on.")
@click.option("--steps", type=_COUNT, default=BeatSettings.steps, help="Batches to train on.")
@click.option(
    "--hold-out",
    multiple=True,
    default=BeatSettings.held_out,
    metavar="PERSON",
    help="Of the wrist sets; repeat.",
)
@click.option(
    "--first-phase", type=_FOLDER, help="An earlier run's folder: repeat only the short second phase."
)
def beats(
    data: Path | None,
    out: Path,
    seed: int,
    episodes: int,
    steps: int,
    hold_out: tuple[str, ...],
    first_phase: Path | None,
) -> None:
    """Train the beat network. If it is stopped, the same command goes on from there."""
    prepare_tensorflow("Training")
    from edge_ppg.training.beats.recipe import train

    train(out, BeatSettings(seed, episodes, steps, hold_out), data, first_phase)
    say_how_to_export(out)


@click.command(context_settings={"show_default": True})
@_data_option
@click.option(
    "--bundle", type=_FOLDER, help="Its networks are the ones to judge.  [default: the shipped one]"
)
@click.option("--out", type=_OUT, default="runs/beats", help="Folder for the weights.")
@_seed_option
@click.option("--clips", type=_COUNT, default=JudgeSettings.clips, help="Clips of 90 s to train on.")
def judge(data: Path | None, bundle: Path | None, out: Path, seed: int, clips: int) -> None:
    """Train the judge, which says when the beats or the spectrum give a rate that can be shown."""
    prepare_tensorflow("Training")
    from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
    from edge_ppg.training.beats.judge import train

    train(out, JudgeSettings(seed, clips), data, Bundle.load(bundle or DEFAULT_BUNDLE))
    say_how_to_export(out)
