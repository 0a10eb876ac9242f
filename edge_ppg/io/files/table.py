"""Delimited text: one row per sample, with or without a header and time stamps."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, OPTICAL_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files.acceleration import with_acceleration_in_g
from edge_ppg.io.files.blocks import Blocks, peek
from edge_ppg.io.files.bpm_series import is_in_bpm_range, repeats_like_a_pulse
from edge_ppg.io.files.clock import (
    ClockColumn,
    TimedRows,
    counts_rows,
    find_clock,
    time_by_rate,
    time_by_stamps,
    unix_utc,
)
from edge_ppg.io.files.columns import RATE_OR_WAVE, Column, choose_channels, named_channels, not_a_wave
from edge_ppg.io.files.layout import Layout, find_layout
from edge_ppg.io.files.rows import RowParser
from edge_ppg.io.files.streams import Text
from edge_ppg.io.files.tracks import Track, warn_if_rates_differ

log = logging.getLogger(__name__)

_INVALID_STATUS = -999  # Galaxy Watch
_BPM_CHECK_S = 6
_MAX_SIBLING_OFFSET_S = 3600


def read_table(text: Text, rate_hz: float | None, requested: Mapping[str, str]) -> list[Track]:
    table = _Table(text, requested)
    channels = table.choose_channels(requested)
    guessed = None if set(requested) & set(OPTICAL_CHANNELS) else table.guessed_pulse(channels)
    rows = table.timed_rows(channels, rate_hz, guessed)
    if guessed:
        rows = _checked_for_bpm(rows, guessed)
    tracks = table.tracks(channels, rows)
    if set(channels) & set(ACCELERATION_CHANNELS) or rows.origin_s is None:
        return tracks
    return tracks + _sibling_acceleration(text.path, rows.origin_s)


class _Table:
    def __init__(self, text: Text, requested: Mapping[str, str]) -> None:
        self._text = text
        self.layout = layout = find_layout(text)
        self._values = np.array([[layout.dialect.number(cell) for cell in row] for row in layout.first_rows])
        self._values[np.isinf(self._values)] = np.nan
        self._clock = find_clock(layout, self._values, requested)
        self.usable = [
            index
            for index, column in enumerate(self._values.T)
            if np.isfinite(column).any()
            and (layout.columns[index].role or not counts_rows(column))
            and not (self._clock and index == self._clock.index)
        ]

    def choose_channels(self, requested: Mapping[str, str]) -> dict[str, int]:
        columns = self.layout.columns
        named = named_channels(columns, range(len(columns)))
        for name, index in named.items():
            if name in OPTICAL_CHANNELS and self.layout.first_rows[0][index].count(",") > 4:
                raise InputError(
                    f"column {columns[index].label!r} has a list in each cell; save one sample per row"
                )
        # A pulse column may be blank at first, but an unused colour is blank throughout.
        has_pulse = set(named_channels(columns, self.usable)) & set(OPTICAL_CHANNELS)
        usable = self.usable if has_pulse else sorted({*self.usable, *named.values()})
        return choose_channels(columns, usable, requested)

    def guessed_pulse(self, channels: Mapping[str, int]) -> Column | None:
        """The pulse column, if its name does not vouch for it and its first values could be rates."""
        index = channels.get("ppg")
        if index is None or self.layout.columns[index].role == "ppg":
            return None
        return self.layout.columns[index] if is_in_bpm_range(self._values[:, index]) else None

    def timed_rows(
        self, channels: Mapping[str, int], rate_hz: float | None, guessed: Column | None
    ) -> TimedRows:
        layout, clock = self.layout, self._clock
        has_stamps = clock is not None and not clock.counts_samples
        blocks = _parse(self._text, layout, clock, list(channels.values()))
        if clock and has_stamps:
            return time_by_stamps(blocks, clock, rate_hz or layout.stated_rate_hz)
        if layout.start_unix_s and layout.stated_rate_hz:
            warn_if_rates_differ(layout.stated_rate_hz, rate_hz)
            rate_hz = layout.stated_rate_hz
        elif rate_hz and layout.stated_rate_hz not in (None, rate_hz):
            log.warning(f"the file states {layout.stated_rate_hz:g} Hz; using --rate {rate_hz:g} instead")
        rate_hz = rate_hz or layout.stated_rate_hz
        if rate_hz is None:
            if guessed and guessed.role == RATE_OR_WAVE:
                doubt = f"column {guessed.label!r} looks like heart rates (bpm); if it is raw PPG, give"
            elif guessed:
                doubt = (
                    "the values could be heart rates (bpm), which are of no use; if they are raw PPG, give"
                )
            else:
                doubt = "give"
            raise InputError(f"{self._text.name} has no time stamps and states no rate; {doubt} --rate HZ")
        start_s = layout.start_unix_s
        return TimedRows(rate_hz, time_by_rate(blocks, clock, rate_hz), start_s, unix_utc(start_s))

    def tracks(self, channels: Mapping[str, int], rows: TimedRows) -> list[Track]:
        progress = self._text.fraction_read if self._text.size else None
        track = Track(tuple(channels), rows.rate_hz, rows.blocks, rows.start_utc, progress)
        return with_acceleration_in_g([track], {name: self.layout.columns[i] for name, i in channels.items()})


def _parse(text: Text, layout: Layout, clock: ClockColumn | None, indices: list[int]) -> Blocks:
    """Blocks of the clock column, if there is one, and then the columns at `indices`."""
    front = [clock.index] if clock else []
    status = [index for index, column in enumerate(layout.columns) if column.key == "status"][:1]
    status = [index for index in status if layout.dialect.is_value(layout.first_rows[-1][index])]
    converters = {clock.index: clock.dates} if clock and clock.dates else {}
    parser = RowParser(layout, [*front, *indices, *status], converters, count_empty_rows=clock is None)
    for block in parser.blocks(text.chunks(layout.skip_lines)):
        if status:
            block[block[:, -1] == _INVALID_STATUS, len(front) :] = np.nan
        yield block[:, : len(front) + len(indices)]


def _checked_for_bpm(rows: TimedRows, column: Column) -> TimedRows:
    head, blocks = peek(rows.blocks, round(_BPM_CHECK_S * rows.rate_hz) + 1)
    values = head[:, 1]
    if rows.rate_hz >= 10 and is_in_bpm_range(values) and not repeats_like_a_pulse(values, rows.rate_hz):
        if column.role == RATE_OR_WAVE:
            raise not_a_wave(column)
        log.warning("the values look like heart rates (bpm), not a pulse wave; only raw PPG gives readings")
    return replace(rows, blocks=blocks)


def _sibling_acceleration(path: Path, origin_s: float) -> list[Track]:
    """Empatica and Polar put acceleration in a file of its own, with ACC for BVP or PPG in the name."""
    name, found = re.subn(r"(?i)(bvp|ppg)(?!.*(bvp|ppg))", "acc", path.name)
    siblings = (
        [file for file in path.parent.glob("*[Aa][Cc][Cc]*") if file.name.lower() == name.lower()]
        if found
        else []
    )
    if not siblings:
        return []
    try:
        table = _Table(Text(min(siblings)), {})
        channels = named_channels(table.layout.columns, table.usable)
        indices = [channels[axis] for axis in ACCELERATION_CHANNELS if axis in channels] or table.usable
        if len(indices) != len(ACCELERATION_CHANNELS):
            raise InputError("it does not have three axes")
        channels = dict(zip(ACCELERATION_CHANNELS, indices, strict=True))
        rows = table.timed_rows(channels, None, None)
        if rows.origin_s is None or abs(rows.origin_s - origin_s) > _MAX_SIBLING_OFFSET_S:
            raise InputError("it is not on the same clock")
    except InputError as error:
        log.warning(f"{min(siblings).name} is not used: {error}")
        return []
    shift = np.array([rows.origin_s - origin_s, 0, 0, 0])
    return table.tracks(channels, replace(rows, blocks=(block + shift for block in rows.blocks)))
