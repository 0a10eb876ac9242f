"""Chooses where the readings of `edge-ppg run` go."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stderr
from pathlib import Path
from typing import TypeVar

import click

from edge_ppg.cli.exits import discard_output
from edge_ppg.cli.sources import NamedSource
from edge_ppg.monitor import Monitor
from edge_ppg.outlets.summary import Summary
from edge_ppg.outlets.writers import WRITERS
from edge_ppg.reading import Reading
from edge_ppg.wording import clock_time

Show = Callable[[Reading], None]
T = TypeVar("T")

_PROGRESS_DELAY_S = 0.5  # a short file is done before a bar could be read

log = logging.getLogger(__name__)


def open_output(
    format_name: str | None,
    source: NamedSource,
    monitor: Monitor,
    summary: Summary,
    *,
    is_played: bool = False,
) -> AbstractContextManager[Show]:
    """A view for a person on a terminal that can redraw; otherwise, or on request, a line per reading.

    A file that `is_played` in real time gets the live view.
    """
    if wants_view(format_name):
        return _view(source, monitor, summary, is_live=source.is_live or is_played)
    return _lines(format_name or "jsonl", source)


def wants_view(format_name: str | None) -> bool:
    return format_name is None and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def outlasting_output(show: Callable[[T], None], recording: Path) -> Iterator[Callable[[T], None]]:
    """Keeps a run that records going when its standard output fails. The failure is raised at the end."""
    failure: OSError | None = None

    def show_while_possible(taken: T) -> None:
        nonlocal failure
        if not failure:
            try:
                show(taken)
            except OSError as error:
                failure = error
                discard_output()
                log.warning(f"cannot write the readings ({error.strerror}); recording to {recording} goes on")

    try:
        yield show_while_possible
    finally:
        if failure and not isinstance(failure, BrokenPipeError):
            raise OSError(
                failure.errno, f"{failure.strerror}; the recording has the readings", "standard output"
            )


@contextmanager
def _lines(format_name: str, source: NamedSource) -> Iterator[Show]:
    if source.notice:
        click.echo(source.notice, err=True)
    writer = WRITERS[format_name](sys.stdout)
    # Lines that scroll past on the terminal are progress enough, and would tear a bar.
    with progress(source.samples.fraction_read, source.limit_s, wanted=not sys.stdout.isatty()) as advance:

        def show(reading: Reading) -> None:
            writer.write(reading.to_dict())
            advance(reading)

        yield show


@contextmanager
def _view(source: NamedSource, monitor: Monitor, summary: Summary, *, is_live: bool) -> Iterator[Show]:
    from edge_ppg.outlets.terminal import SourcePanel, live_view, open_console, summary_view

    console = open_console()
    try:
        if is_live:
            panel = SourcePanel(source.title)
            with live_view(console, panel):
                yield lambda reading: panel.take(reading, monitor, source.caption_at(reading.time_s))
        else:
            with progress(source.samples.fraction_read, source.limit_s) as advance:
                yield advance
    finally:
        if summary.duration_s:
            console.print(summary_view(source.title, source.samples, summary))


@contextmanager
def progress(
    fraction_read: Callable[[], float] | None, limit_s: int | None, *, wanted: bool = True
) -> Iterator[Show]:
    """A bar on stderr, if that is a terminal and the source has an end."""
    if not wanted or fraction_read is None or not sys.stderr.isatty():
        yield lambda _reading: None
        return

    from tqdm import tqdm
    from tqdm.contrib import DummyTqdmFile

    layout = "{percentage:3.0f}% |{bar:24}| {desc} of signal, {remaining} to go"
    bar = tqdm(total=1, bar_format=layout, delay=_PROGRESS_DELAY_S, leave=False, miniters=0)
    with bar, redirect_stderr(DummyTqdmFile(sys.stderr)):  # warnings go above the bar, not through it

        def advance(reading: Reading) -> None:
            fraction = max(fraction_read(), reading.time_s / limit_s if limit_s else 0)
            bar.set_description_str(clock_time(reading.time_s), refresh=False)
            bar.update(min(fraction, 1) - bar.n)

        yield advance
