"""Creates files for health data."""

import os
from pathlib import Path
from typing import BinaryIO

from edge_ppg.errors import InputError


def create_private(path: Path) -> BinaryIO:
    """Open a new file that only its owner can read. An existing file or link is refused."""
    try:
        return os.fdopen(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "wb")
    except FileExistsError:
        raise InputError(f"{path} exists, and is never overwritten; give another name") from None
