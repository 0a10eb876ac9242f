"""`python -m export`."""

from pathlib import Path
from typing import Any

import click

from edge_ppg.cli.exits import one_line_errors
from edge_ppg.cli.start import show_warnings
from edge_ppg.fields import OPTIONAL_OUTPUTS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.environment import prepare_tensorflow
from edge_ppg.training.weights import DEFAULT_WEIGHTS
from export.folder import earlier_files
from export.mobile import target as mobile
from export.onnx_import.options import export_onnx, onnx_options, onnx_settings
from export.summary import Exported, summary_table

_TARGETS = ("pi", "coral", "mobile")


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--target",
    type=click.Choice(_TARGETS),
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
@click.option(
    "--channels",
    metavar="NAME,...",
    help="Mobile: the sensor's columns, which go with its --rate.  [default: a camera's, ppg at 30 Hz]",
)
@click.option(
    "--calibration", metavar="NAME_OR_FILE", help="Mobile: the sensor's SpO2 curve, as for `edge-ppg run`."
)
@click.option(
    "--without",
    multiple=True,
    type=click.Choice(OPTIONAL_OUTPUTS, case_sensitive=False),
    help="Mobile: leave an output out; repeat for each.",
)
@onnx_options
def main(target: str, weights: Path, out: Path, **values: Any) -> None:
    """Turn float weights, or a model of your own in FILE.onnx, into a checked int8 bundle."""
    show_warnings()
    own = ("channels", "calibration", "without", *["rate_hz"] * (target == "mobile"))
    sensor = {name: value for name in own if (value := values.pop(name)) not in (None, ())}
    if sensor and target != "mobile":
        raise click.UsageError(f"--{next(iter(sensor))} goes with --target mobile")
    if "channels" in sensor:
        if "rate_hz" not in sensor:
            raise click.UsageError("--channels needs the sensor's --rate")
        sensor["channels"] = tuple(name.strip() for name in sensor["channels"].split(","))
    settings = onnx_settings(values)
    with one_line_errors():
        earlier_files(out)  # a folder that cannot be used should not wait for the conversion
        exported = export_onnx(settings, out) if settings else _export(target, weights, sensor, out)
    table = [summary_table(exported.models)] if exported.models else []
    click.echo("\n\n".join([*table, *exported.notes]))


def _export(target: str, weights: Path, sensor: dict[str, Any], out: Path) -> Exported:
    """Converting weights needs TensorFlow. The shipped ones have been converted already."""
    if target == "mobile" and weights == DEFAULT_WEIGHTS:
        bundle = Bundle.load()
    else:
        prepare_tensorflow("Exporting")
        from export import bundling
        from export.coral import target as coral

        if target != "mobile":
            return (coral if target == "coral" else bundling).export(weights, out)
        bundle = bundling.build_bundle(weights)
    return mobile.export(bundle, mobile.Sensor(**sensor), out)


if __name__ == "__main__":
    main()
