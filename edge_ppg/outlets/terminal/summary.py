"""The summary that ends a run on a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from edge_ppg.fields import HEART_RATE
from edge_ppg.io.source import SampleSource
from edge_ppg.outlets.summary import Summary, is_enough
from edge_ppg.outlets.terminal.console import biomarker_rows, labelled_rows
from edge_ppg.wording import clock_time
from firmware_bridge.text import printable


def summary_view(title: str, source: SampleSource, summary: Summary) -> Group:
    """What was read, each quantity's typical value, and how much was withheld and why."""
    extent = f"{clock_time(summary.duration_s)} of {', '.join(source.channels)} at {source.rate_hz:.4g} Hz"
    if source.start_utc:
        extent += f", from {source.start_utc:%Y-%m-%d %H:%M:%S %Z}"
    parts: list[RenderableType] = [
        Text(printable(title), "bold"),
        Text(extent),
        Text(),
        labelled_rows(_typical_values(summary)),
    ]
    if summary.biomarkers:
        parts += [Text("\nThe last biomarker scores"), labelled_rows(biomarker_rows(summary.biomarkers))]
    if reasons := summary.tallies[HEART_RATE].withheld_s.most_common():
        rows = (
            (f"  {clock_time(seconds)}", Text(reason.explanation, "yellow")) for reason, seconds in reasons
        )
        parts += [Text("\nHeart rate was withheld for"), labelled_rows(rows)]
    return Group(*parts, Text("\nFor every reading, add --format csv or --format jsonl.", "dim"))


def _typical_values(summary: Summary) -> Iterator[tuple[str, Text]]:
    for quantity, tally in summary.tallies.items():
        if not (tally.shown_s or tally.withheld_s):
            continue
        if not is_enough(shown_s := tally.shown_s.total(), summary.duration_s):
            amount = f"only {shown_s} s" if shown_s else "none"
            yield quantity.label, Text(f"{amount}: {tally.main_reason().explanation}", "yellow")
            continue
        low, median, high = (tally.percentile(percent) for percent in (5, 50, 95))
        spread = f" median, mostly {quantity.digits(low)} to {quantity.digits(high)}"
        if tally.withheld_s:
            spread += f"; shown {100 * shown_s // summary.duration_s}% of the time"
        yield quantity.label, Text.assemble((quantity.with_unit(median), "bold"), spread)
    yield "Beats", Text(f"{summary.beat_count:,}", "bold")
