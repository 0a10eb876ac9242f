"""What was read from a file, and from where, put to a person."""

from collections.abc import Iterator

import numpy as np

from edge_ppg.channels import AMBIENT, OPTICAL_CHANNELS
from edge_ppg.io.files.messages import some_of
from edge_ppg.io.source import SampleSource
from edge_ppg.wording import clock_time

_MOST_GAPS_KEPT = 5


def describe_source(source: SampleSource) -> Iterator[str]:
    """A line for each topic. The source is read to its end, for its length and its gaps."""
    facts = {"Companion": "none", "Ignored": "", **source.facts}
    facts["Start"] = f"{source.start_utc:%Y-%m-%d %H:%M:%S} UTC" if source.start_utc else "not known in UTC"
    if AMBIENT in facts:
        facts[AMBIENT] += f"; subtracted from the LEDs, unless --channel {AMBIENT}=none"
    last = ("Companion", "Ignored")
    first = ("File", "Format", *source.channels, "Clock", "Rate", "Start")
    topics = [*first, *(topic for topic in facts if topic not in (*first, *last)), *last]
    width = max(map(len, topics)) + 2
    yield from (f"{topic:{width}}{facts[topic] or 'nothing'}" for topic in topics)
    yield from (f"{topic:{width}}{text}" for topic, text in _extent(source).items())


def _extent(source: SampleSource) -> dict[str, str]:
    """A gap is where no optical channel has a sample."""
    optical = [name in OPTICAL_CHANNELS for name in source.channels]
    rows = lost = gaps = 0
    edges: list[int] = []
    was_lost = False
    for block in source.blocks:
        is_lost = np.isnan(block[:, optical]).all(axis=1)
        changes = np.flatnonzero(np.diff(is_lost, prepend=was_lost))
        edges += (rows + changes[: 2 * _MOST_GAPS_KEPT - len(edges)]).tolist()
        gaps, lost = gaps + int(is_lost[changes].sum()), lost + int(is_lost.sum())
        rows, was_lost = rows + len(block), bool(is_lost[-1])
    edges_s = [edge / source.rate_hz for edge in (*edges, rows)]
    named = [f"{a:.2f} to {b:.2f} s" for a, b in zip(edges_s[::2], edges_s[1::2], strict=False)]
    listed = f"{gaps:,}, of {lost / source.rate_hz:,.2f} s in all: {some_of(named, gaps)}"
    length = f"{clock_time(round(rows / source.rate_hz))}, {rows:,} samples"
    return {"Length": length, "Gaps": listed if gaps else "none"}
