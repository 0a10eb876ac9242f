"""`edge-ppg train spo2`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from edge_ppg.cli.calibrate import check_new_file
from edge_ppg.cli.session_options import session_options
from edge_ppg.cli.train_encoder import echo_table, say_how_to_export
from edge_ppg.training.environment import prepare_tensorflow
from edge_ppg.training.spo2.settings import (
    CALIBRATION_NAME,
    FINE_TUNING_STEPS,
    MASKS,
    PARTS,
    PREDICTORS,
    Settings,
)

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="runs/spo2", help="Gets the weights."
)
@click.option("--data", type=_FOLDER, help="The folder that holds open/, for real pulses and artefacts.")
@click.option("--openoximetry", type=_FOLDER, help="Train on your copy of that repository instead.")
@click.option("--seed", type=click.IntRange(0, 2**29), default=Settings.seed, help="Seeds pairs and weights.")
@click.option("--pairs", type=click.IntRange(1), default=Settings.pairs, help="Red/IR pairs of 24 s to make.")
@click.option(
    "--steps",
    type=click.IntRange(1),
    help=f"Batches, over all four stages.  [default: {Settings.steps}; {FINE_TUNING_STEPS} to fine-tune]",
)
@click.option(
    "--predictor",
    type=click.Choice(PREDICTORS),
    default=Settings.predictor,
    help="What the predictor reads. The paper's reads the waveform, and always starts afresh.",
)
@click.option(
    "--mask",
    type=click.Choice(MASKS),
    default=Settings.mask,
    help="What is reconstructed: spoiled seconds only, or always the worst 3 s, as in the paper.",
)
@click.option(
    "--only",
    type=click.Choice(PARTS),
    help="Train the predictor with its reconstructor, or the judge, and keep the other as it is shipped.",
)
@click.option("--ablations", is_flag=True, help="Also train without each loss, and the predictor alone.")
@click.option("--sweep", is_flag=True, help="Score masks of every length from 0 to 5 s.")
@session_options(required=False)
def spo2(
    out: Path,
    data: Path | None,
    openoximetry: Path | None,
    seed: int,
    pairs: int,
    steps: int | None,
    predictor: str,
    mask: str,
    only: str | None,
    ablations: bool,
    sweep: bool,
    **session_values: Any,
) -> None:
    """Train the SpO2 predictor and reconstructor in four stages, and score each stage on held-out data.

    With RECORDINGs, as for 'edge-ppg calibrate', it fine-tunes the shipped weights and leaves out each person
    in turn. Otherwise it starts afresh on red/IR pairs with an imposed ratio, which are wholly simulated
    unless --data is given, and then fits the judge that decides what is shown.
    If it is stopped, the same command goes on from there.
    """
    paths = session_values["paths"]
    if sum(map(bool, (paths, data, openoximetry))) > 1:
        raise click.UsageError("give only one of RECORDING, --data and --openoximetry")
    if only == "judge" and (paths or openoximetry or (predictor, mask) != (PREDICTORS[0], MASKS[0])):
        raise click.UsageError("--only judge fits it to the shipped predictor and mask, on imposed ratios")
    calibration = out / CALIBRATION_NAME if paths or openoximetry else None
    if calibration and out.exists():
        check_new_file(calibration)
    prepare_tensorflow("Training")
    from edge_ppg.calibration.fitting import pair_with_reference
    from edge_ppg.calibration.sessions import Sessions
    from edge_ppg.training.spo2 import recipe
    from edge_ppg.training.spo2.openoximetry import read_openoximetry

    settings = Settings(seed, pairs, Settings.steps, ablations, sweep, predictor, mask, only)
    is_fine_tuned = paths and settings.has_shipped_predictor
    settings = replace(settings, steps=steps or (FINE_TUNING_STEPS if is_fine_tuned else Settings.steps))
    if paths:
        rows = recipe.fine_tune(
            out, settings, [p.recording for p in pair_with_reference(Sessions(**session_values))]
        )
    elif openoximetry:
        rows = recipe.train_on_repository(out, settings, read_openoximetry(openoximetry))
    else:
        rows = recipe.train_semi_synthetic(out, settings, data)

    origin = "Measured" if calibration else "Semi-synthetic" if data else "Simulated"
    if rows:
        click.echo(f"{origin} data not trained on; float networks; errors in points, with nothing withheld\n")
        echo_table(rows)
    if calibration:
        click.echo(f"\nThese weights go with: --calibration {shlex.quote(str(calibration))}")
    click.echo()
    say_how_to_export(out)
