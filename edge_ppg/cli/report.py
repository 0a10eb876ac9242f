"""`edge-ppg report`: a recording as one page."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_ppg.cli.band_options import LIVE_PREFIXES
from edge_ppg.cli.exits import stoppable
from edge_ppg.cli.file_options import acceleration_option, file_options
from edge_ppg.cli.monitor_options import monitor_options

if TYPE_CHECKING:
    from edge_ppg.io.monitor_options import MonitorOptions
    from edge_ppg.recordings.replay import FileOptions, Replay

log = logging.getLogger(__name__)


@click.command()
@click.argument("source_name", metavar="FILE")
@click.option(
    "--out", type=Path, metavar="PAGE", help="Where to write it. By default, FILE's name with .html."
)
@click.option("--seconds", type=click.IntRange(min=1), metavar="N", help="Stop after N seconds of signal.")
@file_options
@acceleration_option
@click.option("--band", metavar="WHICH", help="Only the recorded band with this number, name or address.")
@click.option("--profile", type=Path, metavar="FILE", help="Decode a recorded band anew with this profile.")
@stoppable()
@monitor_options
def report(
    source_name: str,
    out: Path | None,
    seconds: int | None,
    rate_hz: float | None,
    columns: dict[str, str],
    acceleration: Path | None,
    band: str | None,
    profile: Path | None,
    monitoring: "MonitorOptions",
) -> None:
    """Make one web page of FILE: trends, coverage, HRV, desaturations and sample waveforms.

    FILE is any that 'edge-ppg run' reads, or demo. The page needs no network, and prints.

    \b
    Examples:
      edge-ppg report demo
      edge-ppg report night.sqlite --calibration we-be.json --out report.html
    """
    from edge_ppg.analysis.overview.doubts import kept_warnings
    from edge_ppg.analysis.report.output import new_report
    from edge_ppg.analysis.report.page import Report
    from edge_ppg.cli.outputs import progress
    from edge_ppg.io.files.sessions import file_on_disk
    from edge_ppg.outlets.summary import why_none
    from edge_ppg.recordings.replay import FileOptions, replay_file

    options = FileOptions(rate_hz, columns, profile, band, seconds, acceleration)
    _check_usage(source_name, options)
    monitoring = replace(monitoring, without=(*monitoring.without, "forecast"))  # the page has no use for it
    title = "standard input" if source_name == "-" else Path(source_name).absolute().name
    page_path = out or Path(f"{Path(title.removesuffix('.gz')).stem}.html")
    with ExitStack() as stack:
        notices = stack.enter_context(kept_warnings())
        page = stack.enter_context(new_report(page_path, may_replace=out is not None))
        if source_name == "demo":
            title, replay = _demo(options, monitoring)
        else:
            replay = stack.enter_context(replay_file(file_on_disk(Path(source_name)), options, monitoring))
        with progress(replay.fraction_read, seconds) as advance:
            made = Report(replay, advance)
        for history in made.histories.values():
            if not (heart := history["heart_rate_bpm"]).shown_s:
                log.warning(f"{history.band or title} has no heart rate: {why_none(heart.main_reason())}")
        page.write(
            made.html(title, notices, Path(monitoring.bundle).resolve().name if monitoring.bundle else None)
        )
    log.info(f"Wrote {page_path}")


def _check_usage(source_name: str, options: "FileOptions") -> None:
    from edge_ppg.io.files.sessions import file_on_disk
    from edge_ppg.recordings.recording import is_recording

    if source_name.startswith(LIVE_PREFIXES):
        raise click.UsageError(
            f"a report is of a recording; 'edge-ppg run {source_name} --record FILE' makes one"
        )
    has_bands = source_name != "demo" and is_recording(file_on_disk(Path(source_name)))
    if has_bands and (options.columns or options.acceleration or options.rate_hz is not None):
        raise click.UsageError(
            "--acceleration, --rate and --channel do not apply to a band: its rate is measured"
        )
    if not has_bands and (options.band is not None or options.profile):
        raise click.UsageError("--band and --profile apply only to a recording made with --record")


def _demo(options: "FileOptions", monitoring: "MonitorOptions") -> tuple[str, "Replay"]:
    from edge_ppg.cli.sources import open_source
    from edge_ppg.recordings.replay import replay_samples

    demo = open_source(
        "demo",
        options.rate_hz,
        dict(options.columns),
        options.limit_s,
        paced=False,
        acceleration=options.acceleration,
    )
    monitor = monitoring.new_monitor(demo.samples.rate_hz, demo.samples.channels, demo.calibration)
    return demo.title, replay_samples(demo.title, demo.samples, monitor, demo.limit_s)
