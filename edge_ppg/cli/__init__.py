"""The `edge-ppg` command.

Commands import numpy and everything heavier inside their functions, so that each pays only for what it uses.
"""

from typing import Any

import click

from edge_ppg.cli.beats import beats
from edge_ppg.cli.calibrate import calibrate
from edge_ppg.cli.cohort import cohort
from edge_ppg.cli.embed import embed
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.cli.radio import pair, scan
from edge_ppg.cli.recordings import convert, inspect
from edge_ppg.cli.report import report
from edge_ppg.cli.run import run
from edge_ppg.cli.start import show_warnings
from edge_ppg.cli.study import study
from edge_ppg.cli.train import train
from edge_ppg.cli.validate import validate
from edge_ppg.cli.virtual_band import virtual_band


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with one_line_errors():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[
        run,
        report,
        beats,
        study,
        embed,
        scan,
        pair,
        inspect,
        convert,
        virtual_band,
        calibrate,
        validate,
        cohort,
        train,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="edge-ppg", message="%(package)s %(version)s")
def main() -> None:
    """Heart rate, beats, HRV, breathing rate and SpO2 from raw PPG, once a second.

    To see it work without a sensor: edge-ppg run demo
    """
    show_warnings()
