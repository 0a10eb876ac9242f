"""Acceleration from a file of its own, on the clock of the pulse."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files.acceleration import without_axes
from edge_ppg.io.files.formats import open_table
from edge_ppg.io.files.messages import some_of
from edge_ppg.io.files.sessions import acceleration_file, stray_acceleration_files
from edge_ppg.io.files.streams import STANDARD_INPUT, Place
from edge_ppg.io.files.table import Table, read_axes
from edge_ppg.io.files.tracks import MAX_PAUSE_S, Track

log = logging.getLogger(__name__)

_MOST_SIBLING_OFFSET_S = 3600


def with_sibling_acceleration(tracks: list[Track], path: Place) -> list[Track]:
    """Add the file that is named like this one. One that is left out gets a warning."""
    if path == STANDARD_INPUT or any(set(track.channels) & set(ACCELERATION_CHANNELS) for track in tracks):
        return tracks
    if (sibling := acceleration_file(path)) is None:
        if strays := [file.name for file in stray_acceleration_files(path)]:
            log.warning(f"{some_of(strays)} is not used, as it is named otherwise; give --acceleration FILE")
        return tracks
    try:
        table = open_table(sibling)
        axes = read_axes(table, {})
        if not all(_share_a_clock(track, tracks[0], _MOST_SIBLING_OFFSET_S) for track in axes):
            raise InputError("it is not on the same clock")
    except InputError as error:
        cause = str(error).partition("; ")[0]
        log.warning(f"{sibling.name} is not used: {cause}; to insist, give --acceleration FILE")
        return tracks
    return tracks + [_joined(track, tracks[0], table.name) for track in axes]


def with_given_acceleration(
    tracks: Sequence[Track], table: Table, rate_hz: float | None, requested: Mapping[str, str]
) -> list[Track]:
    """The table's axes take the place of any others. `rate_hz` is the pulse's, and a last resort."""
    pulse = tracks[0]
    try:
        axes = read_axes(table, requested, rate_hz)
        if not axes:
            raise InputError("its unit cannot be told")
        if pulse.origin_s is None or axes[0].origin_s is None:
            log.warning(f"{table.name} shares no clock with the pulse, so they are taken to start together")
        elif not _share_a_clock(axes[0], pulse, MAX_PAUSE_S):
            raise InputError("it is not on the same clock as the pulse; write both times in one way")
    except InputError as error:
        raise InputError(f"--acceleration {table.name}: {error}") from error
    return [*without_axes(tracks), _joined(axes[0], pulse, table.name)]


def _share_a_clock(one: Track, other: Track, most_offset_s: float) -> bool:
    """Local time and UTC can be any number of hours apart."""
    if one.origin_s is None or other.origin_s is None or bool(one.start_utc) != bool(other.start_utc):
        return False
    return abs(one.origin_s - other.origin_s) <= most_offset_s


def _joined(axes: Track, pulse: Track, name: str) -> Track:
    facts = {axis: f"{axes.facts[axis]}, in {name}" for axis in axes.channels}
    facts["Companion"] = f"{name}: {axes.facts['Rate']}; clock: {axes.facts['Clock']}"
    return replace(axes.on_clock_of(pulse), facts=facts)
