"""The recordings in a folder and all its subfolders."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from edge_ppg.io.files.sessions import recordings_among


class Listing(NamedTuple):
    recordings: list[Path]
    """In the order of their paths, with numbers by value. A folder that cannot be listed is among them."""
    others: list[Path]
    """Documents, earlier results, and files that belong to one of the recordings."""


def list_recordings(folder: Path) -> Listing:
    """With its subfolders. Hidden files are passed over, and a folder that links lead to counts once."""
    listing, seen = Listing([], []), set()

    def unlisted(error: OSError) -> None:
        listing.recordings.append(Path(error.filename))

    for parent, subfolders, names in os.walk(folder, onerror=unlisted, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        paths = [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        # Opening a pipe would wait for ever. A broken link is kept, to be reported.
        files = [path for path in paths if os.path.isfile(path) or not os.path.exists(path)]  # noqa: PTH110, PTH113
        recordings = set(recordings_among(files))
        for path in files:
            (listing.recordings if path in recordings else listing.others).append(path)
    return Listing(*(sorted(paths, key=_natural_order) for paths in listing))


def _natural_order(path: Path) -> tuple[list[list[str | int]], Path]:
    pieces = (re.split("([0-9]+)", part.casefold()) for part in path.parts)
    return [[int(piece) if n % 2 else piece for n, piece in enumerate(part)] for part in pieces], path
