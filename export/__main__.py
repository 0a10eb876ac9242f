"""`python -m export`."""

from pathlib import Path

import click

from edge_ppg.cli.exits import one_line_errors
from edge_ppg.training.environment import prepare_tensorflow
from edge_ppg.training.weights import DEFAULT_WEIGHTS


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--target", type=click.Choice(["pi"]), default="pi", show_default=True, help="Where it will run."
)
@click.option(
    "--weights",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=DEFAULT_WEIGHTS,
    help="A folder that `edge-ppg train` wrote.  [default: the shipped weights]",
)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="The bundle's folder."
)
def main(target: str, weights: Path, out: Path) -> None:
    """Turn float weights into a checked int8 bundle."""
    with one_line_errors():
        prepare_tensorflow("Exporting")
        from export.bundling import export_bundle

        bundle = export_bundle(weights, out)
    for name, flatbuffer in bundle.flatbuffers.items():
        agreement = bundle.descriptions[name]["agreement_with_float"]
        click.echo(
            f"{name}: {len(flatbuffer) / 1000:.0f} kB, int8 throughout, agrees with float {agreement:.1%}"
        )
    click.echo(f"Bundle for {target} written. Use it with: edge-ppg run demo --bundle {out}")


if __name__ == "__main__":
    main()
