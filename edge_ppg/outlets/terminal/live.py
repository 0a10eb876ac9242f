"""The live view: the pulse, the latest values, and why any is withheld."""

import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.live import Live
from rich.text import Text

from edge_ppg.fields import HEART_RATE, Quantity, quantities_in
from edge_ppg.monitor import Monitor
from edge_ppg.outlets.fit import FitMeter, LedFit
from edge_ppg.outlets.terminal.console import biomarker_rows, labelled_rows
from edge_ppg.outlets.terminal.trace import draw_trace
from edge_ppg.reading import Reading, Reason
from edge_ppg.wording import clock_time
from firmware_bridge.text import printable

_FRAMES_PER_S = 4
_STALE_AFTER_S = 3
_MAX_COLUMNS = 120
_MAX_TRACE_ROWS = 8
_BLANK_ROWS = 4  # around the trace, and below the view so that the screen never scrolls
_TRACE_S = 8  # the length of `Monitor.pulse_trace`
_TRACE_COLUMNS_PER_S = 10  # any fewer, and a fast pulse is a blur


@dataclass(frozen=True)
class _Latest:
    reading: Reading
    trace: np.ndarray
    caption: str
    arrival_s: float
    fits: Sequence[LedFit]


class SourcePanel:
    """One source's part of the screen. `take` only stores: drawing happens on the view's own thread."""

    def __init__(self, title: str, panels_on_screen: int = 1) -> None:
        self.title = title
        self._panels_on_screen = panels_on_screen
        self._latest: _Latest | None = None
        self._meter = FitMeter()

    def take(
        self, reading: Reading, monitor: Monitor, caption: str = "", full_scale: float | None = None
    ) -> None:
        fits = self._meter.measure(reading, monitor, full_scale)
        self._latest = _Latest(reading, monitor.pulse_trace(), printable(caption), time.monotonic(), fits)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        latest = self._latest
        heading = Text.assemble((printable(self.title), "bold"))
        if latest is None:
            yield heading.append("  waiting for samples", "yellow")
            return
        heading.append(f"  {clock_time(latest.reading.time_s)}  ")
        age_s = time.monotonic() - latest.arrival_s
        if age_s > _STALE_AFTER_S:  # a frozen number would pass for a current one
            yield heading.append(f"no samples for {age_s:.0f} s", "yellow")
            return
        heading.append(latest.caption, "cyan")
        rows = (options.height or console.height) // self._panels_on_screen
        # Where room is short, the LEDs that need no change give way first.
        for fits in latest.fits, [fit for fit in latest.fits if fit.advice], ():
            values = labelled_rows([*_rows(latest.reading), *map(_fit_row, fits)])
            text_rows = len(console.render_lines(Group(heading, values), options.update(height=None)))
            if (trace_rows := min(_MAX_TRACE_ROWS, rows - text_rows - _BLANK_ROWS)) > 0:
                break
        yield heading
        if trace_rows > 0:
            yield _pulse(latest, age_s, min(options.max_width, _MAX_COLUMNS), trace_rows, options.ascii_only)
        yield values


def live_view(console: Console, *panels: SourcePanel) -> Live:
    """A context in which the panels are redrawn in place. Leaving it clears them and restores the cursor."""
    return Live(
        Group(*panels, Text()),  # the cursor rests on an empty line, where an echoed ^C cannot wrap
        console=console,
        refresh_per_second=_FRAMES_PER_S,
        transient=True,
        vertical_overflow="crop",
        redirect_stderr=sys.stderr.isatty(),  # warnings go above the view, unless they are meant for a file
    )


def _pulse(latest: _Latest, age_s: float, columns: int, rows: int, ascii_only: bool) -> Text:
    trace = latest.trace
    if latest.reading.withheld.get(HEART_RATE.field) is Reason.NO_PULSE:
        trace = np.zeros_like(trace)  # stretched to full height, noise looks like a pulse
    # The newest second slides in while the next is being collected.
    per_s = len(trace) / _TRACE_S
    end = len(trace) - round(per_s * max(0, 1 - age_s))
    length = round(per_s * min(_TRACE_S - 1, columns / _TRACE_COLUMNS_PER_S))
    lines = draw_trace(trace[end - length : end], columns, rows, ascii_only=ascii_only)
    return Text("\n".join(["", *lines, ""]), "dim" if latest.reading.heart_rate_bpm is None else "green")


def _rows(reading: Reading) -> Iterator[tuple[str, Text]]:
    for quantity in quantities_in(reading):
        value = _value(reading, quantity)
        if quantity is HEART_RATE and reading.forecast:
            value.append(f"  next interval {1000 * reading.forecast[0].interval_s:.0f} ms", "not bold dim")
        yield quantity.label, value
    if reading.biomarkers is not None:
        yield from biomarker_rows(reading.biomarkers)
    elif (reason := reading.withheld["biomarkers"]) is not Reason.SWITCHED_OFF:
        yield "Biomarkers", Text(reason.explanation, "yellow")


def _fit_row(fit: LedFit) -> tuple[str, Text]:
    name, *figures, advice = fit.cells()
    labelled = zip(("level", "headroom", "pulse"), figures, strict=True)
    known = ", ".join(f"{label} {figure}" for label, figure in labelled if figure)
    return f"LED {name}", Text.assemble(known, (advice and f"  {advice}", "yellow"))


def _value(reading: Reading, quantity: Quantity) -> Text:
    value = getattr(reading, quantity.field)
    if value is None:
        return Text(reading.withheld[quantity.field].explanation, "yellow")
    return Text(quantity.with_unit(value), "bold")
