"""The summary that ends a run on a terminal."""

from rich.console import Group
from rich.table import Table
from rich.text import Text

from edge_ppg.io.source import SampleSource
from edge_ppg.io.summary import Summary, Tally
from edge_ppg.io.wording import QUANTITIES, Quantity, clock_time, printable


def summary_view(title: str, source: SampleSource, summary: Summary) -> Group:
    """What was read, each quantity's typical value, and how much was withheld and why."""
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for quantity in QUANTITIES:
        table.add_row(quantity.label, _describe(quantity, summary.tallies[quantity], summary.duration_s))
    table.add_row("Beats", Text(f"{summary.beat_count:,}", "bold"))
    start = f" from {source.start_utc:%Y-%m-%d %H:%M:%S %Z}" if source.start_utc else ""
    return Group(
        Text(printable(title), "bold"),
        f"{clock_time(summary.duration_s)}{start} of {', '.join(source.channels)} at {source.rate_hz:.4g} Hz",
        "",
        table,
        "",
        Text("For every reading, add --format csv or --format jsonl.", "dim"),
    )


def _describe(quantity: Quantity, tally: Tally, duration_s: int) -> Text:
    lines = []
    if tally.shown_s:
        low, median, high = (tally.percentile(percent) for percent in (5, 50, 95))
        spread = f" median, mostly {quantity.digits(low)} to {quantity.digits(high)}"
        if tally.withheld_s:
            spread += f"; shown {100 * tally.shown_s.total() // duration_s}% of the time"
        lines.append(Text.assemble((quantity.with_unit(median), "bold"), spread))
    for reason, seconds in tally.withheld_s.most_common():
        lines.append(Text(f"{clock_time(seconds)} withheld: {reason.explanation}", "yellow"))
    return Text("\n").join(lines)
