"""`python -m benchmarks.encoder`."""

from importlib import import_module
from pathlib import Path

import click

from edge_ppg.cli.exits import one_line_errors
from edge_ppg.cli.start import use_one_blas_thread
from edge_ppg.errors import InputError
from edge_ppg.training.environment import prepare_tensorflow

TABLES = ("audit", "precision", "cost", "warm_up", "transfer", "tuning", "ablation")
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("tables", nargs=-1, type=click.Choice(TABLES), required=True)
@click.option(
    "--data", type=_FOLDER, envvar="EDGE_PPG_DATA", show_envvar=True, required=True, help="The data sets."
)
@click.option("--weights", type=_FOLDER, help="Float weights in place of the shipped ones. Needs --bundle.")
@click.option("--bundle", type=_FOLDER, help="The bundle exported from those weights.")
def main(tables: tuple[str, ...], data: Path, weights: Path | None, bundle: Path | None) -> None:
    """Check the encoder on public recordings, and print Markdown tables. The audit fails on a leak."""
    if (weights is None) != (bundle is None):
        raise click.UsageError("give both --weights and --bundle, or neither")
    use_one_blas_thread()
    with one_line_errors():
        if not (data / "open").is_dir() or not (data / "evaluation-only").is_dir():
            raise InputError(f"{data} must hold the folders open/ and evaluation-only/; see docs/accuracy.md")
        prepare_tensorflow("Checking the encoder")
        from benchmarks.encoder.subject import Subject
        from benchmarks.results.table import markdown

        subject = Subject(weights, bundle)
        for name in tables:
            make_table = getattr(import_module(f"benchmarks.encoder.{name}"), name)
            click.echo(f"\n## {name}\n\n{make_table.__doc__}\n")
            rows = list(make_table(data, subject))
            click.echo(markdown(rows))
            if any(row.get("verdict") == "LEAK" for row in rows):
                raise click.ClickException("the future reaches the encoder's output")


if __name__ == "__main__":
    main()
