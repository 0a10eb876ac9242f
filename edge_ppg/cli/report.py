"""`edge-ppg report`: a recording as one page."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_ppg.cli.exits import stoppable
from edge_ppg.cli.monitor_options import monitor_options
from edge_ppg.cli.whole_recording import WholeRecording, events_option, recording_options

if TYPE_CHECKING:
    from datetime import datetime

    from edge_ppg.analysis.overview.history import History
    from edge_ppg.analysis.study.conditions import Protocol
    from edge_ppg.analysis.study.events import Condition
    from edge_ppg.io.monitor_options import MonitorOptions

log = logging.getLogger(__name__)


@click.command()
@click.option(
    "--out", type=Path, metavar="PAGE", help="Where to write it. By default, FILE's name with .html."
)
@events_option
@stoppable()
@monitor_options
@recording_options
def report(
    recording: WholeRecording, out: Path | None, events: Path | None, monitoring: "MonitorOptions"
) -> None:
    """Make one web page of FILE: trends, conditions, HRV, desaturations, coverage and sample waveforms.

    FILE is any that 'edge-ppg run' reads, or demo. The page needs no network, and prints.

    \b
    Examples:
      edge-ppg report demo
      edge-ppg report night.sqlite --calibration we-be.json --out report.html
    """
    from edge_ppg.analysis.overview.doubts import kept_warnings
    from edge_ppg.analysis.report.output import new_report
    from edge_ppg.analysis.report.page import Report
    from edge_ppg.analysis.study.conditions import Protocol
    from edge_ppg.analysis.study.events import read_events
    from edge_ppg.cli.outputs import progress
    from edge_ppg.outlets.summary import why_none

    monitoring = replace(monitoring, without=(*monitoring.without, "forecast"))  # the page has no use for it
    page_path = out or Path(f"{Path(recording.title.replace('/', '-').removesuffix('.gz')).stem}.html")
    with ExitStack() as stack:
        notices = stack.enter_context(kept_warnings())
        protocol = Protocol(read_events(events) if events else None)
        page = stack.enter_context(new_report(page_path, may_replace=out is not None))
        title, replay = stack.enter_context(recording.replay(monitoring))
        with progress(replay.fraction_read, recording.options.limit_s) as advance:
            made = Report(replay, advance)
        conditions = {}
        for device, history in made.histories.items():
            if not (heart := history["heart_rate_bpm"]).shown_s:
                log.warning(f"{history.band or title} has no heart rate: {why_none(heart.main_reason())}")
            conditions[device] = _conditions(recording, protocol, history, replay.start_local)
        bundle_name = Path(monitoring.bundle).resolve().name if monitoring.bundle else None
        page.write(made.html(title, notices, bundle_name, conditions))
    log.info(f"Wrote {page_path}")


def _conditions(
    recording: WholeRecording, protocol: "Protocol", history: "History", start_local: "datetime | None"
) -> list["Condition"]:
    """Markers that nobody asked for must not cost the page."""
    from edge_ppg.analysis.study.participants import names_for, telling_path
    from edge_ppg.errors import InputError

    if recording.path is None and protocol.events is None:
        return []
    path = (recording.path or Path(recording.name)).absolute()
    root = path.parents[max(len(telling_path(path).parts) - 2, 0)]
    names = names_for(Path(*path.parts[1:][-3:]), history.band)
    try:
        return protocol.conditions(history, start_local, path, root, names)
    except InputError as error:
        if protocol.events is not None:
            raise
        log.warning(f"the markers beside it are not used: {error}")
        return []
