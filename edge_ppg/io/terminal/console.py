"""Standard output as a screen."""

import io
import sys
from typing import cast

from rich.console import Console


def open_console() -> Console:
    """A console that takes every string as plain text and replaces what its encoding lacks."""
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="replace")
    return Console(markup=False, emoji=False, highlight=False)
