"""Keeps TFLite's chatter off the terminal."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

_STDERR = 2
_LOCK = RLock()


@contextmanager
def quiet_stderr() -> Iterator[None]:
    """Discard what native code writes to stderr. TFLite has no setting for that; its errors still raise."""
    with _LOCK, open(os.devnull, "w") as nowhere:  # noqa: PTH123
        original = os.dup(_STDERR)
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(original, _STDERR)
            os.close(original)
