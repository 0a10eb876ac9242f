"""`edge-ppg scan` and `edge-ppg pair`."""

import re
import sys
from pathlib import Path

import click

from edge_ppg.cli.band_options import LIVE_PREFIX, adapter_option, profiles_option, radio_options
from edge_ppg.cli.exits import stoppable
from firmware_bridge.text import printable


@click.command()
@click.option(
    "--seconds", type=click.FloatRange(0.1, 600), default=5, metavar="N", help="Listen for this long (5)."
)
@click.option("--all", "show_all", is_flag=True, help="List unrecognised devices too.")
@profiles_option
@adapter_option
@stoppable()
def scan(seconds: float, show_all: bool, profiles: tuple[Path, ...], adapter: str | None) -> None:
    """List the bands and reference devices nearby."""
    import asyncio

    from firmware_bridge.radio import discovery

    seen = asyncio.run(discovery.scan(radio_options(profiles, adapter=adapter, scan_s=seconds)))
    rows = [
        (
            printable(found.name) or "(no name)",
            found.device.address,
            f"{found.rssi_dbm} dBm" if found.rssi_dbm and not found.connected else "",
            f"{printable(found.protocol.name)} {found.protocol.role}" if found.protocol else "",
            "connected"
            if found.connected
            else "not paired"
            if found.lacks_pairing
            else "paired" * found.paired,
        )
        for found in seen
        if found.protocol or show_all
    ]
    if rows:
        table = [("NAME", "ADDRESS", "SIGNAL", "TYPE", "STATE"), *rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for row in table:
            click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    else:
        click.echo("No band found. Wake it, bring it closer and close any phone app that holds it.", err=True)
    if hidden := len(seen) - len(rows):
        click.echo(f"Unrecognised devices: {hidden}. --all lists them.", err=True)


@click.command()
@click.argument("device", metavar="NAME_PREFIX_OR_ADDRESS")
@click.option("--again", is_flag=True, help="Forget the present pairing first.")
@adapter_option
@stoppable()
def pair(device: str, again: bool, adapter: str | None) -> None:
    """Pair with a band, once, asking for its passkey.

    Put the band in pairing mode first. On a We-Be, hold both buttons.
    """
    import asyncio

    from firmware_bridge.radio import pairing

    options = radio_options((), adapter=adapter)
    found = asyncio.run(pairing.pair(device.removeprefix(LIVE_PREFIX), options, _ask_passkey, again=again))
    name = f"{printable(found.name)} ({found.device.address})"
    click.echo(f"{name} is paired already; --again pairs anew." if found.paired else f"Paired with {name}.")


def _ask_passkey(name: str) -> int:
    def digits(text: str) -> int:
        if not re.fullmatch("[0-9]{1,6}", text.strip()):
            raise click.BadParameter("a passkey has six digits")
        return int(text)

    prompt = f"Passkey for {printable(name)}"
    return click.prompt(prompt, value_proc=digits, hide_input=sys.stdin.isatty(), err=True)
