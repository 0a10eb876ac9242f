"""What the live view and the summary share."""

import io
import sys
from collections.abc import Iterable
from typing import cast

from rich.console import Console
from rich.table import Table
from rich.text import Text


def open_console() -> Console:
    """A console that takes every string as plain text and replaces what its encoding lacks."""
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="replace")
    return Console(markup=False, emoji=False, highlight=False)


def labelled_rows(rows: Iterable[tuple[str, Text]]) -> Table:
    """Two columns. On a narrow screen the second wraps."""
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, overflow="crop")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table
