"""Which files in a folder are recordings, and which only belong to one."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edge_ppg.errors import InputError
from edge_ppg.io.files.emotibit import is_emotibit
from edge_ppg.io.files.streams import Text

# A table of samples can have any name, so whatever is not known to be something else is tried.
_NOT_SIGNAL = re.compile(
    r".*\.(md|rst|pdf|html?|docx?|pptx?|png|jpe?g|gif|svg|jsonl?|toml|ya?ml|xml|ini|py|ipynb|r|m|sh|tflite)"
    r"|(readme|licen[cs]e|records|annotators|sha\d+sums|md5sums)(\.txt)?|thumbs\.db|~\$.*"
    r"|.*-(journal|wal|shm)"
)
_OWN_HEADERS = (
    "file,band,start_utc,",
    "time_s,time_utc,heart_rate_bpm,",
    "time_s,heart_rate_bpm,",
    "time_s,e0,",
)
_OTHER_SENSORS = ("acc", "gyro", "magn", "ecg", "eda", "temp", "hr", "ibi", "ppi", "rr")
_EMPATICA_NOTES = re.compile(r"info\.txt|tags.*\.csv")
_EMOTIBIT_PART = re.compile(r"(.+)_([a-z][a-z0-9%]|timesyncs|timesyncmap)\.csv")
_READ_ALONE = (".csv", ".tsv", ".txt", ".edf", ".bdf", ".hea", ".sqlite")
_MOST_HEADER_LINES = 20_000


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
        parts = set(_companions(files))
        for path in files:
            is_other = path in parts or _NOT_SIGNAL.fullmatch(_plain(path)) or is_own_output(path)
            (listing.others if is_other else listing.recordings).append(path)
    return Listing(*(sorted(paths, key=_natural_order) for paths in listing))


def is_own_output(path: Path) -> bool:
    """Whether the file holds a table, readings or embeddings that edge-ppg wrote."""
    return "".join(_first_lines(path, 1)).startswith((*_OWN_HEADERS, '{"time_s":', '{"file":'))


def _companions(files: list[Path]) -> Iterator[Path]:
    by_name = {_plain(path): path for path in files}
    yield from _wfdb_parts(files)
    yield from _emotibit_parts(by_name)
    # Empatica, Polar and Galaxy exports have a file for each sensor, named alike.
    matches = (re.fullmatch(r"(.*)(?:bvp|ppg)(.*)", Path(name).stem) for name in by_name)
    siblings = {m[1] + sensor + m[2] for m in matches if m for sensor in _OTHER_SENSORS}
    for name, path in by_name.items():
        if Path(name).stem in siblings or ("bvp.csv" in by_name and _EMPATICA_NOTES.fullmatch(name)):
            yield path


def _wfdb_parts(files: list[Path]) -> Iterator[Path]:
    """The signal files and segments that headers name, and annotations, which share a record's name."""
    headers = [path for path in files if path.suffix.lower() == ".hea"]
    for header in headers:
        lines = [line.split() for line in _first_lines(header, _MOST_HEADER_LINES)]
        for name in [words[0] for words in lines if words and not words[0].startswith("#")][1:]:
            yield from {header.parent / name, header.parent / f"{name}.hea"} - {header}
    records = {header.stem for header in headers}
    yield from (path for path in files if path.stem in records and path.suffix.lower() not in _READ_ALONE)


def _emotibit_parts(by_name: dict[str, Path]) -> Iterator[Path]:
    """EmotiBit's parser splits a raw file into one for each tag. The raw one is best, then one colour."""
    sets: dict[str, dict[str, Path]] = {}
    for name, path in by_name.items():
        if (match := _EMOTIBIT_PART.fullmatch(name)) and (
            match[2].startswith("timesync") or "TypeTag" in "".join(_first_lines(path, 1))
        ):
            sets.setdefault(match[1], {})[match[2]] = path
    for stem, parts in sets.items():
        has_raw = False
        with suppress(KeyError, InputError):
            has_raw = is_emotibit(Text(by_name[f"{stem}.csv"]))
        kept = None if has_raw else next((tag for tag in ("pg", "pi", "pr") if tag in parts), None)
        yield from (path for tag, path in parts.items() if tag != kept)


def _first_lines(path: Path, count: int) -> list[str]:
    try:
        return list(islice(Text(path).preview(), count))
    except InputError:  # its row will say so
        return []


def _plain(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def _natural_order(path: Path) -> tuple[list[list[str | int]], Path]:
    pieces = (re.split("([0-9]+)", part.casefold()) for part in path.parts)
    return [[int(piece) if n % 2 else piece for n, piece in enumerate(part)] for part in pieces], path
