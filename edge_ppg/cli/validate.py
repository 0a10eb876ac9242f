"""`edge-ppg validate`."""

import json
import logging
import math
import textwrap
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_ppg.cli.exits import stoppable
from edge_ppg.cli.monitor_options import monitor_options
from edge_ppg.cli.session_options import session_options

if TYPE_CHECKING:
    from edge_ppg.io.monitor_options import MonitorOptions

log = logging.getLogger(__name__)


@click.command()
@session_options(required=True)
@click.option(
    "--lag", "lag_s", type=float, metavar="SECONDS", help="How far the reference trails, if that is known."
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    help="How to print the scores.",
)
@click.option("--out", type=Path, metavar="PAGE", help="Also write a web page, with Bland-Altman plots.")
@stoppable()
@monitor_options
def validate(
    lag_s: float | None,
    format_name: str,
    out: Path | None,
    monitoring: "MonitorOptions",
    **session_values: Any,
) -> None:
    """Measure how well a band agrees with a chest strap, an ECG or an oximeter.

    A RECORDING is one made with --reference, or any file of samples with the reference's own file. The lag
    between their clocks is found from the pulse.

    \b
    Examples:
      edge-ppg validate ann.sqlite bo.sqlite --out agreement.html
      edge-ppg validate log.csv --reference strap.csv --format json
    """
    from edge_ppg.analysis.overview.doubts import kept_warnings
    from edge_ppg.analysis.report.output import new_report
    from edge_ppg.analysis.validation.page import validation_page
    from edge_ppg.analysis.validation.scores import Validation
    from edge_ppg.analysis.validation.tables import LEGEND, as_text
    from edge_ppg.calibration.pairing import read_pairs
    from edge_ppg.calibration.sessions import Sessions

    if lag_s is not None and not math.isfinite(lag_s):
        raise click.UsageError("--lag must be a number of seconds")
    sessions = Sessions(**session_values)
    with ExitStack() as stack:
        notices = stack.enter_context(kept_warnings())
        page = stack.enter_context(new_report(out, may_replace=True)) if out else None
        validation = Validation(read_pairs(sessions, monitoring, lag_s))
        if page:
            bundle_name = Path(monitoring.bundle).resolve().name if monitoring.bundle else None
            page.write(validation_page(validation, notices, bundle_name))
    if format_name == "json":
        click.echo(json.dumps(validation.to_dict(), indent=1, allow_nan=False))
    else:
        click.echo(f"{as_text(validation)}\n{textwrap.fill(LEGEND, 80)}")
    if out:
        log.info(f"Wrote {out}")
