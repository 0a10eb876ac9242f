"""`python -m export`."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from edge_ppg.cli.exits import one_line_errors
from edge_ppg.cli.start import show_warnings
from edge_ppg.training.environment import prepare_tensorflow
from edge_ppg.training.weights import DEFAULT_WEIGHTS
from export.folder import earlier_files
from export.onnx_import.options import export_onnx, onnx_options, onnx_settings
from export.summary import Exported, summary_table

# Each has `export(weights_folder, out) -> Exported`, and needs TensorFlow to be imported.
_TARGET_MODULES = {"pi": "export.bundling", "coral": "export.coral.target", "mobile": "export.mobile.target"}


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--target",
    type=click.Choice(list(_TARGET_MODULES)),
    default="pi",
    show_default=True,
    help="Where it will run.",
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
@onnx_options
def main(target: str, weights: Path, out: Path, **onnx_values: Any) -> None:
    """Turn float weights, or a model of your own in FILE.onnx, into a checked int8 bundle."""
    show_warnings()
    settings = onnx_settings(onnx_values)
    with one_line_errors():
        earlier_files(out)  # a folder that cannot be used should not wait for the conversion
        if settings:
            exported: Exported = export_onnx(settings, out)
        else:
            prepare_tensorflow("Exporting")
            exported = import_module(_TARGET_MODULES[target]).export(weights, out)
    click.echo("\n\n".join([summary_table(exported.models), *exported.notes]))


if __name__ == "__main__":
    main()
