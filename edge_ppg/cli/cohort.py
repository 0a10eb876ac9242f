"""`edge-ppg cohort`: folders for `edge-ppg train biomarker`."""

import shlex
from pathlib import Path

import click

from edge_ppg.cli.start import use_one_blas_thread
from edge_ppg.training.biomarker.settings import PUBLIC_SETS, SimulatedSize

_NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group(context_settings={"show_default": True})
def cohort() -> None:
    """Write a cohort folder for 'edge-ppg train biomarker'."""


@cohort.command()
@click.argument("folder", type=_NEW_FOLDER)
@click.option(
    "--people", type=click.IntRange(1), default=SimulatedSize.people, help="Each has one blood draw."
)
@click.option(
    "--recordings", type=click.IntRange(1), default=SimulatedSize.recordings, help="For each person."
)
@click.option(
    "--seconds", type=click.IntRange(15, 3600), default=SimulatedSize.recording_s, help="Of each recording."
)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="Seeds people and signals.")
def simulate(folder: Path, people: int, recordings: int, seconds: int, seed: int) -> None:
    """Simulate people whose biomarkers go stale at known rates, which FOLDER/truth.json lists."""
    use_one_blas_thread()
    from edge_ppg.training.biomarker.simulated import write_simulated_cohort

    write_simulated_cohort(folder, SimulatedSize(people, recordings, seconds), seed)
    _say_what_is_next(folder)


@cohort.command()
@click.argument("name", type=click.Choice(PUBLIC_SETS))
@click.argument("folder", type=_NEW_FOLDER)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="EDGE_PPG_DATA",
    show_envvar=True,
    required=True,
    help="The folder that holds open/.",
)
def convert(name: str, folder: Path, data: Path) -> None:
    """Lay out a public set with blood values as a cohort in FOLDER."""
    from edge_ppg.training.biomarker import public

    public.convert(name, data, folder)
    _say_what_is_next(folder)


def _say_what_is_next(folder: Path) -> None:
    click.echo(f"Cohort written. Next: edge-ppg train biomarker {shlex.quote(str(folder))}")
