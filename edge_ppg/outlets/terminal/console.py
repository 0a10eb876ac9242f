"""What the live view and the summary share."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from rich.console import Console
from rich.table import Table
from rich.text import Text

from edge_ppg.wording import biomarker_score
from firmware_bridge.text import printable

_MOST_NAME_CHARS = 24


def open_console() -> Console:
    """A console that takes every string as plain text and replaces what its encoding lacks."""
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="replace")
    return Console(markup=False, emoji=False, highlight=False)


def labelled_rows(rows: Iterable[tuple[str, Text]]) -> Table:
    """Two columns. On a narrow screen the second wraps."""
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, overflow="crop")
    table.add_column(overflow="fold")
    for label, value in rows:
        table.add_row(Text(label), value)
    return table


def biomarker_rows(scores: Mapping[str, float]) -> Iterator[tuple[str, Text]]:
    """A row for each. A long name is cut in the middle, since names tend to differ at an end."""
    for name, score in scores.items():
        label, half = printable(name), _MOST_NAME_CHARS // 2 - 1
        if len(label) > _MOST_NAME_CHARS:
            label = f"{label[:half]}..{label[-half:]}"
        yield f"{label} score", Text(biomarker_score(score), "bold")
