"""Writes a report whole or not at all, and never over anything but a report."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from edge_ppg.analysis.report.page import OPENING
from edge_ppg.errors import InputError


@contextmanager
def new_report(path: Path, *, may_replace: bool) -> Iterator[TextIO]:
    """A file that only its owner can read. Enter first, so that a bad path fails before the work is done."""
    _check(path, may_replace)
    try:
        descriptor, draft = tempfile.mkstemp(".part", ".edge-ppg-", path.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            yield file
        _check(path, may_replace)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _check(path: Path, may_replace: bool) -> None:
    if not os.path.lexists(path):
        return
    if not _is_report(path):
        raise InputError(f"{path} exists and is not a report, so it is kept; give --out another name")
    if not may_replace:
        raise InputError(f"{path} exists; give --out {path} to replace it, or another name")


def _is_report(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(OPENING)) == OPENING.encode()
