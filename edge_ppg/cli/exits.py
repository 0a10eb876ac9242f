"""How a command ends when it fails or is stopped: without a traceback."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import click

from edge_ppg.errors import EdgePpgError
from firmware_bridge.errors import BridgeError
from firmware_bridge.text import printable


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM arrived."""

    def __init__(self, signal_number: int) -> None:
        self.exit_status = 128 + signal_number


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Turn the errors that a user can act on into one line on stderr and exit status 1."""
    try:
        yield
    except (EdgePpgError, BridgeError) as error:
        raise click.ClickException(printable(str(error))) from error
    except OSError as error:
        cause = error.strerror or str(error)
        message = f"{error.filename}: {cause}" if error.filename else cause
        raise click.ClickException(printable(message)) from error


@contextmanager
def stoppable() -> Iterator[None]:
    """Unwind on Ctrl-C or SIGTERM and exit with 128 + the signal; end quietly when the reader leaves."""
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    try:
        yield
    except Stopped as stop:
        sys.exit(stop.exit_status)
    except BrokenPipeError:
        pass
    finally:
        # Outputs flush as they go, so anything still buffered met a full disk or a closed or stalled pipe.
        # Python would try it again at exit, and hang or print a second error.
        discard_output()


def discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _stop(signal_number: int, frame: FrameType | None) -> None:
    # Some compiled modules swallow any exception while they load, so the signal is sent again after that.
    if any(caller.f_code.co_name == "_find_and_load" for caller, _ in traceback.walk_stack(frame)):
        threading.Timer(0.05, os.kill, (os.getpid(), signal_number)).start()
    else:
        raise Stopped(signal_number)
