"""Sets a process up to run a command: its threads, and how it shows what the library logs."""

import logging
import os
import sys
from contextlib import suppress

from firmware_bridge.text import printable


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because the live view and the progress bar stand in for stderr.
        level = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        with suppress(OSError):  # a full disk or a closed pipe must not end a recording
            sys.stderr.write(f"{level}{printable(record.getMessage())}\n")


def show_warnings() -> None:
    """Write each logged warning, and news of the bands, as one line on stderr."""
    logging.basicConfig(handlers=[_OneLine()])
    logging.getLogger("edge_ppg").setLevel(logging.INFO)
    for library in ("bleak", "dbus_fast"):  # the links report the same in words that say what to do
        logging.getLogger(library).setLevel(logging.CRITICAL)


def use_one_blas_thread() -> None:
    """Call before numpy is imported. The matrices are so small that more threads only burn power."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
