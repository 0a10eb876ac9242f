"""Recordings on disk or on standard input, as evenly spaced samples."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from edge_ppg.channels import ACCELERATION_CHANNELS, SENSOR_CHANNELS, check_layout
from edge_ppg.errors import InputError
from edge_ppg.io.files.columns import ONLY, TIME
from edge_ppg.io.files.companion import with_given_acceleration, with_sibling_acceleration
from edge_ppg.io.files.formats import open_table, read_tracks
from edge_ppg.io.files.sessions import find_recording
from edge_ppg.io.files.streams import STANDARD_INPUT
from edge_ppg.io.files.table import Table
from edge_ppg.io.files.tracks import Track, merge_tracks
from edge_ppg.io.source import SampleSource

__all__ = ["check_options", "open_file"]


def open_file(
    path: str | Path,
    rate_hz: float | None = None,
    columns: Mapping[str, str] | None = None,
    acceleration: str | Path | None = None,
) -> SampleSource:
    """Open a file in any format of docs/files.md, or a folder or zip of one session. "-" is standard input.

    `rate_hz` is needed only if the file has no time stamps and states no rate. `columns` maps a channel,
    or "time", to a column's name or its number from 1; `{"time": "none"}` ignores the stamps, and
    `{"ambient": "none"}` the ambient light.
    `acceleration` is a table of it on the same clock.

    Raises `InputError`, here or while the blocks are read. Doubts that do not stop the reading are
    logged as warnings.
    """
    columns = columns or {}
    check_options(rate_hz, columns)
    file = STANDARD_INPUT if Path(path) == STANDARD_INPUT else find_recording(Path(path))
    if acceleration is None:
        source = merge_tracks(with_sibling_acceleration(read_tracks(file, rate_hz, columns), file))
    else:
        axes = open_table(find_recording(Path(acceleration)))
        source = with_axes(partial(read_tracks, file), axes, rate_hz, columns)
    return replace(source, facts={"File": str(file), **source.facts})


def with_axes(
    read: Callable[[float | None, Mapping[str, str]], list[Track]],
    axes: Table,
    rate_hz: float | None,
    columns: Mapping[str, str],
) -> SampleSource:
    """The pulse that `read` gives, with a table of acceleration, in which any requested axes are."""
    of_axes = {name: wanted for name, wanted in columns.items() if name in ACCELERATION_CHANNELS}
    tracks = read(rate_hz, {name: wanted for name, wanted in columns.items() if name not in of_axes})
    return merge_tracks(with_given_acceleration(tracks, axes, rate_hz, of_axes))


def check_options(rate_hz: float | None, columns: Mapping[str, str]) -> None:
    """Raise `InputError` for options that no file could satisfy."""
    for name in columns:
        if name not in (names := (*SENSOR_CHANNELS, TIME, ONLY)):
            raise InputError(f"--channel: unknown name {name!r}; choose from {', '.join(names)}")
    if rate_hz is not None:
        check_layout(rate_hz, ["ppg"])
