"""The recordings in a folder and all its subfolders."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from edge_ppg.errors import InputError
from edge_ppg.io.files.messages import some_of
from edge_ppg.io.files.sessions import of_other_sensors, recordings_among


class Listing(NamedTuple):
    recordings: list[Path]
    """In the order of their paths, with numbers by value. A folder that cannot be listed is among them."""
    others: list[Path]
    """Documents, earlier results, other sensors' files, and files that belong to one of the recordings."""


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
    strays = set(of_other_sensors(listing.recordings))
    listing = Listing([path for path in listing.recordings if path not in strays], [*listing.others, *strays])
    return Listing(*(sorted(paths, key=_natural_order) for paths in listing))


def matching(folder: Path, paths: Sequence[Path], patterns: Sequence[str]) -> list[Path]:
    """Those that a pattern names, or that lie in a subfolder that it names. All, if there is no pattern."""

    def fits(path: Path, pattern: str) -> bool:
        inside = f"/{path.relative_to(folder).as_posix()}/".casefold()
        return any(fnmatchcase(inside, f"*/{pattern.strip('/').casefold()}{end}/*") for end in ("", ".gz"))

    for pattern in patterns:
        if not any(fits(path, pattern) for path in paths):
            names = some_of([str(path.relative_to(folder)) for path in paths])
            raise InputError(f"--include {pattern} matches none of the recordings: {names}")
    return [path for path in paths if not patterns or any(fits(path, pattern) for pattern in patterns)]


def _natural_order(path: Path) -> tuple[list[list[str | int]], Path]:
    pieces = (re.split("([0-9]+)", part.casefold()) for part in path.parts)
    return [[int(piece) if n % 2 else piece for n, piece in enumerate(part)] for part in pieces], path
