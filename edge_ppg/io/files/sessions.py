"""Which files in a folder or zip archive are recordings, and which only belong to one."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple, TypeVar

from edge_ppg.errors import InputError
from edge_ppg.io.files.messages import some_of
from edge_ppg.io.files.streams import Place, Text, files_in, folder_of, library_errors

File = TypeVar("File", bound=Place)

# A table of samples can have any name, so whatever is not known to be something else is tried.
_NOT_SIGNAL = re.compile(
    r".*\.(md|rst|pdf|html?|docx?|pptx?|png|jpe?g|gif|svg|jsonl?|toml|ya?ml|xml|ini|py|ipynb|r|m|sh|tflite|nii)"
    r"|(readme|licen[cs]e|records|annotators|sha\d+sums|md5sums)(\.txt)?|thumbs\.db|~\$.*"
    r"|.*-(journal|wal|shm)|(participants|.*_(events|scans|sessions))\.tsv"
)
_OWN_HEADERS = (
    *("file,band,start_utc,", "time_s,time_utc,heart_rate_bpm,", "time_s,heart_rate_bpm,", "time_s,e0,"),
    *("participant,condition,start_s,end_s,heart_rate_bpm,", "time_s,interval_ms,kind,"),
    *('{"time_s":', '{"file":', '{"participant":'),
)
EVENTS = re.compile(r"^events?\.(csv|xlsx)(\.gz)?$", re.IGNORECASE)
EMPATICA_TAGS = re.compile(r"^tags.*\.csv(\.gz)?$", re.IGNORECASE)
# Empatica, Polar, Galaxy and Siemens exports have a file for each sensor, named alike.
_SENSOR = re.compile(
    r"(?P<pulse>bvp|ppg|(?<![a-z])(?:pleth|pulse?)(?![a-z]))"
    r"|(?P<acceleration>acc(?:el(?:erometer|eration)?)?(?![a-z])|(?<![a-z])imu(?![a-z]))"
    r"|(?P<other>(?:gyro(?:scope)?|magn|ecg|eda|temp(?:erature)?|hr|ibi|ppi|rr|resp|ext|info|steps"
    r"|systolic_peaks|tags|marker)(?![a-z]))"
)
_STAMP = re.compile(r"(20\d\d-?\d\d-?\d\d)[ _t-]?(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)")
_MOST_STAMP_OFFSET_S = 120  # Polar Sensor Logger names each file after the second in which it was opened
_EMOTIBIT_PART = re.compile(r"(.+)_([a-z][a-z0-9%]|timesyncs|timesyncmap)\.csv")
_READ_ALONE = (".csv", ".tsv", ".txt", ".edf", ".bdf", ".hea", ".sqlite")
_MOST_HEADER_LINES = 20_000
_MOST_LEVELS_DOWN = 6


class _Name(NamedTuple):
    """What a file's name says."""

    sensor: str | None
    session: tuple[str, ...]
    """The rest of its words."""
    time_of_day_s: int

    @classmethod
    def of(cls, path: Place) -> "_Name":
        stem = re.sub(r"\.(?!puls|resp|ecg|ext)\w+$", "", _plain(path))
        matches = list(_SENSOR.finditer(stem))
        match = next(
            (m for m in reversed(matches) if m.lastgroup != "other"), matches[-1] if matches else None
        )
        # In "ppg_study_hr", it is the last word that names the sensor.
        match = matches[-1] if matches and matches[-1].end() == len(stem) else match
        rest = f"{stem[: match.start()]} {stem[match.end() :]}" if match else stem
        stamp = _STAMP.search(rest)
        time_s = 3600 * int(stamp[2]) + 60 * int(stamp[3]) + int(stamp[4]) if stamp else 0
        return cls(match and match.lastgroup, tuple(re.findall(r"[^\W_]+", _STAMP.sub(r"\1", rest))), time_s)


class _Sessions:
    """The files of one folder, by the session that their names show."""

    def __init__(self, files: Sequence[Place]) -> None:
        self._by_session: dict[tuple[str, ...], list[tuple[_Name, Place]]] = {}
        for file in files:
            if not _NOT_SIGNAL.fullmatch(_plain(file)):
                name = _Name.of(file)
                self._by_session.setdefault(name.session, []).append((name, file))

    def beside(self, path: Place, *sensors: str | None) -> Place | None:
        """The file of one of these sensors that was started closest to this one, and in its format."""
        own = _Name.of(path)
        near = [
            (offset_s, file.suffix != path.suffix, file.name, file)
            for name, file in self._by_session.get(own.session, ())
            if name.sensor in sensors and file.name != path.name
            if (offset_s := abs(name.time_of_day_s - own.time_of_day_s)) <= _MOST_STAMP_OFFSET_S
        ]
        return min(near, key=lambda found: found[:3])[-1] if near else None

    def is_companion(self, path: Place) -> bool:
        owners = {"acceleration": ("pulse", None), "other": ("pulse",)}.get(_Name.of(path).sensor or "", ())
        return self.beside(path, *owners) is not None


def is_named_for_sensor(path: Place) -> bool:
    """Whether its name says that it holds a pulse, and not whose."""
    name = _Name.of(path)
    return name.sensor == "pulse" and not name.session


def of_other_sensors(files: Sequence[File]) -> list[File]:
    """Those that are named like a pulse's file in any folder, but for another sensor: E4/ACC by Watch/PPG."""
    names = list(map(_Name.of, files))
    sessions = {name.session for name in names if name.sensor == "pulse"}
    return [
        file
        for file, name in zip(files, names, strict=True)
        if name.sensor in ("acceleration", "other") and name.session in sessions
    ]


def acceleration_file(path: Place) -> Place | None:
    """The file beside this one that is named like it, but for an accelerometer."""
    return _Sessions(_named_for_acceleration(path)).beside(path, "acceleration")


def stray_acceleration_files(path: Place) -> list[Place]:
    """Those beside this file that are named for an accelerometer, and like no other file."""
    files = _named_for_acceleration(path)
    sessions = _Sessions(files_in(folder_of(path)) if files else [])
    return [file for file in files if file.name != path.name and not sessions.is_companion(file)]


def _named_for_acceleration(path: Place) -> list[Place]:
    files = files_in(folder_of(path), re.compile("acc|imu", re.IGNORECASE))
    return [f for f in files if _Name.of(f).sensor == "acceleration" and not _NOT_SIGNAL.fullmatch(_plain(f))]


def find_recording(path: Path) -> Place:
    """The file itself, or the one recording in a folder or zip. "a.zip/b.csv" is a file in an archive."""
    place: Place = path
    for archive in (path, *path.parents):
        if archive.suffix.lower() == ".zip" and archive.is_file():
            with library_errors(archive.name, "zip"):
                place = zipfile.Path(archive).joinpath(*path.relative_to(archive).parts or [""])
    if not place.is_dir():
        return place
    found = list(islice(_recordings_under(place, _MOST_LEVELS_DOWN), 1000))
    found = [file for file in found if _Name.of(file).sensor == "pulse"] or found
    if len(found) > 1:
        names = some_of([str(file).removeprefix(str(place)).lstrip("/") for file in found])
        raise InputError(f"{path} holds several recordings: {names}; give one as {path}/NAME")
    if not found:
        raise InputError(f"{path} holds no recordings")
    if isinstance(found[0], Path) and found[0].suffix.lower() == ".zip":
        return find_recording(found[0])
    return found[0]


def file_on_disk(path: Path) -> Path:
    """The one recording in a folder, which may be a band's. Any other path stays as it is."""
    return found if path.is_dir() and isinstance(found := find_recording(path), Path) else path


def _recordings_under(folder: Place, levels: int) -> Iterator[Place]:
    yield from recordings_among(files_in(folder))
    with suppress(OSError):
        for child in folder.iterdir() if levels else ():
            if child.is_dir() and not child.name.startswith((".", "__MACOSX")):
                yield from _recordings_under(child, levels - 1)


def recordings_among(files: Sequence[File]) -> list[File]:
    """Of the files in one folder, those that are no document, earlier result or part of another."""
    by_name: dict[str, Place] = {_plain(file): file for file in files}
    parts, sessions = {*_wfdb_parts(files), *_emotibit_parts(by_name)}, _Sessions(files)
    return [
        file
        for file in files
        if not (
            file.name in parts
            or _NOT_SIGNAL.fullmatch(_plain(file))
            or ("bvp.csv" in by_name and (_plain(file) == "info.txt" or EMPATICA_TAGS.match(file.name)))
            or EVENTS.match(file.name)
            or sessions.is_companion(file)
            or is_own_output(file)
        )
    ]


def is_own_output(path: Place) -> bool:
    """Whether the file holds a table, readings or embeddings that edge-ppg wrote."""
    return "".join(_first_lines(path, 1)).startswith(_OWN_HEADERS)


def _wfdb_parts(files: Sequence[Place]) -> Iterator[str]:
    """The signal files and segments that headers name, and annotations, which share a record's name."""
    headers = [path for path in files if path.suffix.lower() == ".hea"]
    for header in headers:
        lines = [line.split() for line in _first_lines(header, _MOST_HEADER_LINES)]
        for name in [words[0] for words in lines if words and not words[0].startswith("#")][1:]:
            yield from {PurePath(name).name, f"{name}.hea"} - {header.name}
    records = {header.stem for header in headers}
    yield from (
        path.name for path in files if path.stem in records and path.suffix.lower() not in _READ_ALONE
    )


def _emotibit_parts(by_name: dict[str, Place]) -> Iterator[str]:
    """EmotiBit's parser splits a raw file into one for each tag. The raw one is best, then one colour."""
    from edge_ppg.io.files.emotibit import is_emotibit

    sets: dict[str, dict[str, Place]] = {}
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
        yield from (path.name for tag, path in parts.items() if tag != kept)


def _first_lines(path: Place, count: int) -> list[str]:
    try:
        return list(islice(Text(path).preview(), count))
    except InputError:  # whoever reads it will say so
        return []


def _plain(path: Place) -> str:
    return path.name.lower().removesuffix(".gz")
