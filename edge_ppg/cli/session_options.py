"""The options that say how recordings and their references are read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from edge_ppg.cli.file_options import acceleration_option, parse_columns

_FILE = click.Path(exists=True, path_type=Path)


def session_options(*, required: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """They reach the command as the keyword arguments of `Sessions`."""
    options = [
        click.argument(
            "paths",
            metavar="RECORDING..." if required else "[RECORDING]...",
            nargs=-1,
            required=required,
            type=_FILE,
        ),
        click.option(
            "--reference",
            "references",
            multiple=True,
            type=_FILE,
            metavar="FILE",
            help="The oximeter's, strap's or ECG's own file; repeat for each recording, in order.",
        ),
        click.option(
            "--offset",
            "offsets_s",
            multiple=True,
            type=float,
            metavar="SECONDS",
            help="How long after its recording's start a table's first row was, in place of their clocks.",
        ),
        click.option(
            "--column",
            metavar="KIND=NAME",
            help="The reference's column, by name or number. KIND is rate, rr, ecg or spo2.",
        ),
        click.option("--band", metavar="WHICH", help="One band of a recording that has several."),
        click.option("--rate", "rate_hz", type=float, metavar="HZ", help="As for 'edge-ppg run'."),
        click.option(
            "--channel",
            "channels",
            multiple=True,
            callback=parse_columns,
            metavar="NAME=COLUMN",
            help="Likewise.",
        ),
        acceleration_option,
    ]

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate
