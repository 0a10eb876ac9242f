"""The options that describe a file of samples."""

from collections.abc import Callable
from pathlib import Path

import click

from edge_ppg.channels import SENSOR_CHANNELS


def parse_columns(_ctx: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        name, _, column = pair.partition("=")
        if not name or not column:
            raise click.BadParameter(f"{pair!r} is not NAME=COLUMN, such as green=adc0")
        if name in columns:
            raise click.BadParameter(f"{name} is given twice")
        columns[name] = column
    return columns


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--rate` and `--channel`."""
    rate = click.option(
        "--rate", "rate_hz", type=float, metavar="HZ", help="Sample rate, if the file does not give it."
    )
    channel = click.option(
        "--channel",
        "columns",
        multiple=True,
        callback=parse_columns,
        metavar="NAME=COLUMN",
        help="Read a channel from the column with this name or number; repeat for each. "
        f"Names: {', '.join(SENSOR_CHANNELS)}, time. "
        "only=VALUE keeps the rows of one wearer or LED.",
    )
    return rate(channel(command))


acceleration_option = click.option(
    "--acceleration",
    type=Path,
    metavar="FILE",
    help="Take acceleration from this table, which is on the same clock.",
)
