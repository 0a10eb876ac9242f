"""`edge-ppg calibrate`."""

import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from edge_ppg.cli.exits import stoppable
from edge_ppg.cli.session_options import session_options
from edge_ppg.cli.start import use_one_blas_thread
from edge_ppg.errors import InputError, MissingExtraError
from firmware_bridge.text import printable

_IMAGE_SUFFIXES = (".png", ".svg", ".pdf")


@click.command()
@session_options(required=True)
@click.option(
    "--out", type=Path, default="calibration.json", show_default=True, metavar="FILE", help="A new file."
)
@click.option(
    "--plot", type=Path, metavar="FILE", help="Also save the plot as a new .png, .svg or .pdf file."
)
@click.option("--bundle", type=Path, metavar="DIR", help="The models that the calibration will be used with.")
@stoppable()
def calibrate(out: Path, plot: Path | None, bundle: Path | None, **session_values: Any) -> None:
    """Fit a band's SpO2 curve to a reference oximeter.

    A RECORDING is made with both devices on one person, and between them they must cover at least 8 points
    of SpO2. A file of red and infrared samples also does, with a column or a separate table of SpO2.

    \b
    Examples:
      edge-ppg run ble:We-Be --reference ble:BerryMed --record ann.sqlite
      edge-ppg calibrate ann.sqlite bo.sqlite --out we-be.json
      edge-ppg calibrate log.csv --reference oximeter.csv
    """
    use_one_blas_thread()
    from edge_ppg.calibration import bland_altman, fitting
    from edge_ppg.calibration.sessions import Sessions
    from edge_ppg.private_files import create_private

    _check_outputs(out, plot)
    sessions = Sessions(**session_values)
    pairs = fitting.pair_with_reference(sessions, bundle)
    calibration, agreement = fitting.calibrate(pairs)
    evidence = agreement.evidence() | {"lags_s": [paired.lag_s for paired in pairs]}
    with create_private(out) as file:
        file.write(calibration.to_json(evidence).encode())
    if plot:
        with create_private(plot) as file:
            file.write(bland_altman.draw_image(agreement, plot.suffix[1:].lower()))

    for path, paired in zip(sessions.paths, pairs, strict=True):
        lag = "no clear lag" if paired.lag_s is None else f"the reference trails by {paired.lag_s} s"
        click.echo(printable(f"{path}: {lag}"))
    (low_pct, high_pct), (lower, bias, upper) = evidence["reference_range_pct"], agreement.lines
    click.echo(f"\n{calibration.curve}, from {evidence['seconds']:,} s at {low_pct:.0f} to {high_pct:.0f}%\n")
    click.echo(bland_altman.draw_in_text(agreement))
    click.echo(
        f"\nLeaving out {agreement.left_out}: bias {bias:+z.1f}, RMS error {agreement.rms_error:.1f}, "
        f"95% limits {lower:+.1f} to {upper:+.1f} points"
    )
    click.echo(printable(f"To use it: edge-ppg run SOURCE --calibration {shlex.quote(str(out))}"))


def _check_outputs(out: Path, plot: Path | None) -> None:
    """A mistake should not wait for the fit."""
    if plot and plot.suffix.lower() not in _IMAGE_SUFFIXES:
        raise InputError(f"{plot}: the name must end in one of {', '.join(_IMAGE_SUFFIXES)}")
    if plot and not find_spec("matplotlib"):
        raise MissingExtraError("Saving the plot", "plot")
    for path in filter(None, (out, plot)):
        check_new_file(path)


def check_new_file(path: Path) -> None:
    """Raise now what creating it later would."""
    from edge_ppg.private_files import create_private

    create_private(path).close()
    path.unlink()
