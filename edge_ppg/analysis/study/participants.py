"""Whose a recording is, by its path."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from edge_ppg.io.files.sessions import is_named_for_sensor


def participants_of(paths: Sequence[PurePath]) -> list[str]:
    """The fewest folder and file names that tell the paths apart, without those that all of them share."""
    parts = [[*path.parent.parts, _stem(path)] for path in paths]
    if len(paths) == 1:
        return [_stem(telling_path(paths[0]).parts[0])]
    while all(len(own) > 1 and own[0] == parts[0][0] for own in parts):
        parts = [own[1:] for own in parts]
    while all(len(own) > 1 and own[-1] == parts[0][-1] for own in parts):
        parts = [own[:-1] for own in parts]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        if len({*(names := ["/".join(own[:depth]) for own in parts])}) == len(paths):
            return names
    return ["/".join(own) for own in parts]  # one recording in two formats


def names_for(path: PurePath, *others: str) -> list[str]:
    """Those by which a table of events may mean this recording."""
    return list(dict.fromkeys(filter(None, [*others, *path.parent.parts, _stem(path), path.name])))


def telling_path(path: PurePath) -> PurePath:
    """The file's name, after its folder if it names only a sensor: S01/BVP.csv, P02/Watch/PPG.csv."""
    if not is_named_for_sensor(Path(path.name)):
        return PurePath(path.name)
    folders = [part for part in path.parent.parts[-2:] if part != path.anchor]
    is_numbered = [
        bool(re.search(r"\d", folder)) and not re.fullmatch("e4|h10", folder.lower()) for folder in folders
    ]
    return PurePath(*folders[0 if is_numbered == [True, False] else -1 :], path.name)


def _stem(path: PurePath | str) -> str:
    return re.sub(r"(\.[a-z]\w{1,6})?(\.gz)?$", "", PurePath(path).name, flags=re.IGNORECASE, count=1)
