"""`edge-ppg run`: a source through the monitor to an output."""

import logging
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_ppg.cli.band_options import LIVE_PREFIXES, BandOptions, run_options
from edge_ppg.cli.exits import Stopped, stoppable
from edge_ppg.cli.file_options import acceleration_option, file_options
from edge_ppg.cli.monitor_options import monitor_options
from edge_ppg.cli.outlet_options import OutletOptions, outlet_options
from edge_ppg.errors import InputError
from edge_ppg.outlets.summary import Summary
from edge_ppg.outlets.writers import WRITERS
from edge_ppg.wording import too_short

if TYPE_CHECKING:
    from edge_ppg.cli.sources import NamedSource
    from edge_ppg.io.monitor_options import MonitorOptions
    from edge_ppg.outlets.outlet import Outlets

log = logging.getLogger(__name__)


@click.command()
@click.argument("source_names", metavar="SOURCE", nargs=-1, required=True)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(WRITERS)),
    help="Write every reading in this format. A pipe or a file gets jsonl by default.",
)
@click.option("--seconds", type=click.IntRange(min=1), metavar="N", help="Stop after N seconds of signal.")
@file_options
@acceleration_option
@run_options
@outlet_options
@stoppable()
@monitor_options
def run(
    source_names: tuple[str, ...],
    format_name: str | None,
    seconds: int | None,
    rate_hz: float | None,
    columns: dict[str, str],
    acceleration: Path | None,
    monitoring: "MonitorOptions",
    sharing: OutletOptions,
    **band_values: Any,
) -> None:
    """Give one reading for each second of SOURCE.

    SOURCE is ble:NAME_PREFIX_OR_ADDRESS, serial:PORT or lsl:NAME for a band (repeat it for several), a file
    (a recording; text; EDF; WFDB; zip; Excel; Parquet; MATLAB; NumPy), - for standard input, or demo for a
    simulated band. A terminal shows a live view, or the summary of a file. A folder gives a table with a row
    for each recording in it.

    \b
    Examples:
      edge-ppg run demo
      edge-ppg run ble:We-Be --record night.sqlite
      edge-ppg run ble:We-Be --web --mqtt mqtts://homeassistant.local
      edge-ppg run serial:/dev/ttyACM0 --record first.sqlite
      edge-ppg run night.edf --format csv > night.csv
      edge-ppg run study/ > summary.csv
      edge-ppg run log.txt --rate 100 --channel green=adc0
    """
    from edge_ppg.recordings.recording import is_recording

    first, options = source_names[0], BandOptions(**band_values)
    is_live = all(name.startswith(LIVE_PREFIXES) for name in source_names)
    is_replay = not is_live and first not in ("demo", "-") and is_recording(Path(first))
    # With --acceleration, a folder is one session.
    is_folder = not (is_live or acceleration) and first not in ("demo", "-", "") and Path(first).is_dir()
    if acceleration and (is_live or is_replay):
        raise click.UsageError("--acceleration is for a file of samples; a band sends its own")
    if not is_live and len(source_names) > 1:
        raise click.UsageError("give one SOURCE; only ble:, serial: and lsl: bands can run together")
    if not is_live and options != BandOptions(options.profiles if is_replay or is_folder else ()):
        raise click.UsageError("--record and the other options for bands need a source such as ble:We-Be")
    if is_folder:
        if sharing.are_wanted:
            raise click.UsageError("--web and --mqtt show readings as they come; a folder gives a table")
        from edge_ppg.cli.run_folder import run_folder

        return run_folder(Path(first), format_name, seconds, rate_hz, columns, monitoring, options)
    if not (is_live or is_replay):
        from edge_ppg.cli.sources import open_source

        with sharing.opened() as outlets:
            paced = sys.stdout.isatty()
            source = open_source(first, rate_hz, columns, seconds, paced=paced, acceleration=acceleration)
            return _run_samples(first, source, format_name, seconds, monitoring, outlets)
    if is_replay and (columns or rate_hz is not None):
        raise click.UsageError("--rate and --channel do not apply to a band: its rate is measured")

    from edge_ppg.cli.run_bands import BandRun

    with sharing.opened() as outlets:
        bands = BandRun(format_name, seconds, monitoring, outlets)
        return (
            bands.live(source_names, options, rate_hz, columns)
            if is_live
            else bands.replay(Path(first), options)
        )


def _run_samples(
    source_name: str,
    source: "NamedSource",
    format_name: str | None,
    seconds: int | None,
    monitoring: "MonitorOptions",
    outlets: "Outlets",
) -> None:
    from edge_ppg.cli.outputs import open_output
    from edge_ppg.io.stream import stream_readings

    monitor = monitoring.new_monitor(source.samples.rate_hz, source.samples.channels, source.calibration)
    if outlets:
        from edge_ppg.cli.shared_readings import shared_readings

        readings = shared_readings(source_name, source, monitor, seconds, outlets)
    else:
        readings = stream_readings(source.samples, monitor, source.limit_s)
    summary = Summary()
    # Being stopped is how a live source ends, but it leaves a file unfinished.
    normal_ends = [Stopped] if source.is_live else []
    with suppress(*normal_ends):
        with open_output(format_name, source, monitor, summary, is_played=bool(outlets)) as show:
            for reading in readings:
                summary.add(reading)
                show(reading)
        if not summary.duration_s:
            raise InputError(too_short(source.title))
        if warning := summary.warning():
            log.warning("%s: %s", source.title, warning)
