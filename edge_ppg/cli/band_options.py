"""The options for bands, which several commands share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from firmware_bridge.events import LSL_PREFIX, SERIAL_PREFIX

if TYPE_CHECKING:
    from firmware_bridge.protocols.base import BandProtocol
    from firmware_bridge.radio.options import RadioOptions

LIVE_PREFIX = "ble:"
LIVE_PREFIXES = (LIVE_PREFIX, SERIAL_PREFIX, LSL_PREFIX)

profiles_option = click.option(
    "--profile",
    "profiles",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="A profile that describes a band of your own. With a recording, it replaces the one used then.",
)
adapter_option = click.option("--adapter", metavar="hciN", help="Use this Bluetooth adapter.")


def _parse_leds(_ctx: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, int]:
    leds = {}
    for pair in pairs:
        if not (match := re.fullmatch("([^=]+)=([0-9]{1,3})", pair)):
            raise click.BadParameter(f"{pair!r} is not LED=LEVEL, such as green=40")
        leds[match[1]] = int(match[2])
    return leds


@dataclass(frozen=True)
class BandOptions:
    """The values of `run_options`."""

    profiles: tuple[Path, ...] = ()
    record: Path | None = None
    reference: str | None = None
    leds: dict[str, int] = field(default_factory=dict)
    wait: bool = False
    adapter: str | None = None
    acquire_notify: bool = False
    baud: int | None = None


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `edge-ppg run` that concern bands."""
    options = [
        click.option(
            "--record",
            type=Path,
            metavar="FILE",
            help="Keep the raw packets in this new file, or in a new file in this folder.",
        ),
        click.option("--reference", metavar="DEVICE", help="Also connect to this oximeter or chest strap."),
        click.option(
            "--led",
            "leds",
            multiple=True,
            callback=_parse_leds,
            metavar="LED=LEVEL",
            help="Set an LED's drive; repeat for each.",
        ),
        click.option("--wait", is_flag=True, help="Keep trying if a device cannot be reached at the start."),
        click.option(
            "--baud", type=click.IntRange(1), metavar="N", help="The speed of a serial port (115200)."
        ),
        profiles_option,
        adapter_option,
        click.option("--acquire-notify", is_flag=True, help="Try this if many packets come twice."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def radio_options(profiles: Sequence[Path], **others: Any) -> "RadioOptions":
    from edge_ppg.io.bands.profiles import open_profile
    from firmware_bridge.radio.options import RadioOptions

    return RadioOptions([open_profile(path) for path in profiles], **others)


def replay_profile(profiles: Sequence[Path]) -> "BandProtocol | None":
    from edge_ppg.io.bands.profiles import open_profile

    if len(profiles) > 1:
        raise click.UsageError("a recording takes one --profile")
    return open_profile(profiles[0]) if profiles else None
