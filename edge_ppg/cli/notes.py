"""Shows what the library logs."""

import logging
import sys

from firmware_bridge.text import printable


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because the live view and the progress bar stand in for stderr.
        sys.stderr.write(f"{record.levelname.capitalize()}: {printable(record.getMessage())}\n")


def show_warnings() -> None:
    """Write each logged warning as one line on stderr."""
    logging.basicConfig(handlers=[_OneLine()])
