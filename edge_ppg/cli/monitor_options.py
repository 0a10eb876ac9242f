"""The options of every command that runs the monitor."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from edge_ppg.cli.start import use_one_blas_thread
from edge_ppg.fields import OPTIONAL_OUTPUTS


def monitor_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one `MonitorOptions`, named `monitoring`."""

    @click.option("--bundle", type=Path, metavar="DIR", help="Use these models instead of the built-in ones.")
    @click.option(
        "--calibration",
        metavar="NAME_OR_FILE",
        help="The sensor's SpO2 curve: a file from 'edge-ppg calibrate', or the published curve 'maxim'.",
    )
    @click.option(
        "--without",
        multiple=True,
        type=click.Choice(OPTIONAL_OUTPUTS, case_sensitive=False),
        help="Switch an output off to save energy; repeat for each.",
    )
    @click.option(
        "--accelerator",
        type=click.Choice(["coral"], case_sensitive=False),
        help="Run the models on an Edge TPU. Needs a --bundle that was compiled for it.",
    )
    @wraps(command)
    def gathering(
        bundle: Path | None,
        calibration: str | None,
        without: tuple[str],
        accelerator: str | None,
        **others: Any,
    ) -> None:
        use_one_blas_thread()
        from edge_ppg.io.monitor_options import MonitorOptions

        command(monitoring=MonitorOptions(bundle, calibration, without, accelerator), **others)

    return gathering
