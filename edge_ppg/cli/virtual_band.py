"""`edge-ppg virtual-band`: the whole path from a band, without hardware."""

import os
import signal
import subprocess
import sys
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

import click

from edge_ppg.cli.exits import Stopped, stoppable
from edge_ppg.cli.start import use_one_blas_thread


@click.command("virtual-band", context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.option("--unpaired", is_flag=True, help="Make the We-Be need pairing. Its passkey is 123456.")
@click.option(
    "--loss",
    "loss_pct",
    type=click.FloatRange(0, 100),
    default=0,
    metavar="PCT",
    help="Lose this share of packets.",
)
@click.option(
    "--drop-after",
    "drop_after_s",
    type=click.FloatRange(1),
    metavar="S",
    help="Drop each connection after S seconds.",
)
@click.option(
    "--mtu", type=click.IntRange(23, 517), default=517, metavar="N", help="Cut packets to this MTU."
)
@click.option(
    "--desaturate", is_flag=True, help="Let SpO2 dip to 84% every two minutes, to try calibrate and report."
)
@click.option(
    "--profile",
    "profiles",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="Also offer a band that sends what this profile describes.",
)
@click.option(
    "--port",
    type=Path,
    metavar="PATH",
    help="Make a serial port here, with the first profile's band or the reference firmware.",
)
@stoppable()
def virtual_band(
    command: tuple[str, ...],
    unpaired: bool,
    loss_pct: float,
    drop_after_s: float | None,
    mtu: int,
    desaturate: bool,
    profiles: tuple[Path, ...],
    port: Path | None,
) -> None:
    """Offer simulated bands and oximeters on a private D-Bus.

    With a COMMAND, run it beside them. Without one, print the variable that lets another terminal see them,
    and wait for Ctrl-C.

    \b
    Examples:
      edge-ppg virtual-band edge-ppg scan
      edge-ppg virtual-band --loss 1 edge-ppg run ble:We-Be
      edge-ppg virtual-band --port board edge-ppg run serial:board
    """
    use_one_blas_thread()
    from firmware_bridge.radio.problems import require_bluez

    require_bluez()
    from edge_ppg.io.bands.profiles import open_profile
    from edge_ppg.simulation.virtual.devices import DEVICE_TYPES
    from edge_ppg.simulation.virtual.peripheral import Peripheral
    from edge_ppg.simulation.virtual.profile_band import VirtualProfileBand, reference_firmware
    from edge_ppg.simulation.virtual.rig import ADDRESS_VARIABLE, virtual_port, virtual_rig
    from edge_ppg.simulation.virtual.wearer import AT_REST, DESATURATING, Wearer

    wearer = Wearer(DESATURATING if desaturate else AT_REST)
    bands = [*map(open_profile, profiles), reference_firmware()]
    if port and not bands[0].is_stream:
        raise click.UsageError("--port needs a profile with 'stream = true'")
    played = [VirtualProfileBand(wearer, band, number) for number, band in enumerate(bands)]
    on_radio = [*(make(wearer) for make in DEVICE_TYPES), *(one for one in played if one.band.service_uuid)]
    faulty = partial(Peripheral, paired=not unpaired, mtu=mtu, loss=loss_pct / 100, drop_after_s=drop_after_s)
    with (
        virtual_rig(list(map(faulty, on_radio))) as rig,
        virtual_port(port, faulty(played[0])) if port else nullcontext(),
    ):
        click.echo("The devices on this bus are simulated, and so is their signal.", err=True)
        if command:
            sys.exit(_run(command, os.environ | {ADDRESS_VARIABLE: rig.bus_address}))
        click.echo(f"export {ADDRESS_VARIABLE}={rig.bus_address}")
        with suppress(Stopped):
            signal.pause()


def _run(command: tuple[str, ...], environment: dict[str, str]) -> int:
    # So that `.venv/bin/edge-ppg virtual-band edge-ppg ...` works with the environment not activated.
    environment["PATH"] = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    child = subprocess.Popen(command, env=environment)
    # The child needs the bus until it has disconnected. A terminal sends it Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    return status if status >= 0 else 128 - status
