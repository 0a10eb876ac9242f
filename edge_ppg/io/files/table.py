"""A table of any origin as tracks: which columns are its channels, and when its rows were sampled."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import tee
from typing import Protocol

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, OPTICAL_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files import pulses
from edge_ppg.io.files.acceleration import unnamed_axes, warn_of_missing_axes, with_acceleration_in_g
from edge_ppg.io.files.blocks import Blocks, peek, quantile
from edge_ppg.io.files.clock import counts_rows, find_clock
from edge_ppg.io.files.columns import (
    COUNTER,
    ONLY,
    RATE_OR_WAVE,
    WAVE,
    channel_facts,
    describe_column,
    find_channels,
    find_column,
    named_channels,
    not_a_wave,
    reference_columns,
    roles_of,
)
from edge_ppg.io.files.dates import DateTimeReader
from edge_ppg.io.files.interleaving import Codes, KeyColumn, find_key_column
from edge_ppg.io.files.layout import Layout
from edge_ppg.io.files.messages import some_of
from edge_ppg.io.files.stamps import Timing, find_timing
from edge_ppg.io.files.tracks import Track

log = logging.getLogger(__name__)

_INVALID_STATUS = -999  # Galaxy Watch
_BPM_CHECK_S = 6
_MOST_ROWS_LOOKED_AT = 60_000
_MOST_COLUMNS_LOOKED_AT = 24
_WRONG_STAMPS_ADVICE = "; if the time stamps are wrong, give --channel time=none --rate HZ"


class Table(Protocol):
    """Text, or arrays."""

    name: str
    layout: Layout
    is_pipe: bool
    progress: Callable[[], float] | None

    def rows(
        self,
        indices: Sequence[int],
        dates: DateTimeReader | None,
        codes: Codes | None,
        *,
        has_clock: bool,
        is_last_pass: bool,
    ) -> Blocks:
        """From the first row on. `dates` reads the first of the columns, and `codes` the last."""


def read_table(table: Table, rate_hz: float | None, requested: Mapping[str, str]) -> list[Track]:
    return _Reader(table, rate_hz, requested).pulse_tracks()


def read_axes(table: Table, requested: Mapping[str, str], fallback_hz: float | None = None) -> list[Track]:
    """The track of a table that holds acceleration. It has none if the unit cannot be told."""
    return _Reader(table, None, requested).axis_tracks(fallback_hz)


class _Reader:
    def __init__(self, table: Table, rate_hz: float | None, requested: Mapping[str, str]) -> None:
        self._table, self._rate_hz = table, rate_hz
        self._only = requested.get(ONLY)
        self._requested = {name: wanted for name, wanted in requested.items() if name != ONLY}
        self._layout = layout = table.layout
        self._columns, self._roles = layout.columns, roles_of(layout.columns)
        self._clock = find_clock(layout, self._requested, is_needed=not (rate_hz or layout.stated_rate_hz))
        self._key: KeyColumn | None = None
        self._signals = [
            index
            for index, values in enumerate(layout.values.T)
            if np.isfinite(values).any()
            and not (self._roles[index] in (None, COUNTER) and counts_rows(values))
            and not (self._clock and index == self._clock.index)
        ]

    def pulse_tracks(self) -> list[Track]:
        if not self._requested:
            self._layout.refuse_split_numbers(self._table.name)
        channels, rivals = find_channels(self._columns, self._usable(), self._requested)
        if rivals := self._without_unnamed_axes(rivals[:_MOST_COLUMNS_LOOKED_AT]):
            channels["ppg"] = rivals[0]
        for index in channels.values():
            if self._layout.first_rows[0][index].startswith("["):
                label = self._columns[index].label
                raise InputError(f"column {label!r} has a list in each cell; save one sample per row")
        optical = {name: index for name, index in channels.items() if name in OPTICAL_CHANNELS}
        self._key = key = find_key_column(self._layout, {*optical.values(), *rivals}, self._clock, self._only)
        if key and self._clock and self._clock.counts_samples and (key.channels or self._only):
            self._clock = None  # it counts the others' rows too
        if key and key.channels and self._only is None:
            return self._separated(key, next(iter(optical.values())))
        if not set(ACCELERATION_CHANNELS) & set(channels):
            warn_of_missing_axes(self._columns)

        rivals = [index for index in rivals if not key or index != key.index]
        could_be_bpm = len(rivals) < 2 and "ppg" in channels
        could_be_bpm = could_be_bpm and pulses.is_in_bpm_range(self._layout.values[:, channels["ppg"]])
        timing = self._timing(self._only, could_be_bpm)
        if MIN_RATE_HZ / 2 <= timing.rate_hz <= 2 * MAX_RATE_HZ:  # any other is about to be refused
            if rivals:
                looks_s = pulses.LOOKS_S[: 1 if self._table.is_pipe else None]
                heads = self._heads(rivals, timing.rate_hz)
                channels["ppg"] = optical["ppg"] = pulses.choose_pulse(self._columns, rivals, heads, looks_s)
            if could_be_bpm:
                self._check_for_bpm(channels["ppg"], timing.rate_hz)
            if not set(self._requested) & set(OPTICAL_CHANNELS):
                self._doubt(optical, {*channels.values(), *rivals}, timing)
        return self._tracks(channels | reference_columns(self._columns), timing)

    def axis_tracks(self, fallback_hz: float | None) -> list[Track]:
        named = named_channels(self._columns, range(len(self._columns)))
        named |= {name: find_column(self._columns, wanted) for name, wanted in self._requested.items()}
        indices = [named[axis] for axis in ACCELERATION_CHANNELS if axis in named] or self._signals
        if len(indices) != len(ACCELERATION_CHANNELS):
            raise InputError("it does not have three axes")
        self._key = find_key_column(self._layout, indices, self._clock, None)
        if not (self._layout.stated_rate_hz or (self._clock and not self._clock.counts_samples)):
            self._rate_hz = fallback_hz
        return self._tracks(dict(zip(ACCELERATION_CHANNELS, indices, strict=True)), self._timing(None))

    def _without_unnamed_axes(self, rivals: list[int]) -> list[int]:
        axes = unnamed_axes(self._layout.values, [index for index in rivals if not self._roles[index]])
        if axes and len(axes) == len(rivals):
            raise InputError(
                "the file seems to hold only acceleration; give the PPG file, or --channel ppg=COLUMN"
            )
        if axes:
            log.warning(
                f"columns {axes[0] + 1} to {axes[2] + 1} look like acceleration, which is not used; "
                "name them with --channel acc_x=COLUMN and so on"
            )
        return [index for index in rivals if index not in axes]

    def _usable(self) -> list[int]:
        """An unused colour is blank throughout, but a channel may be blank just at first."""
        named = named_channels(self._columns, range(len(self._columns)))
        blank = [index for index in named.values() if index not in self._signals]
        if blank and set(named_channels(self._columns, self._signals)) & set(OPTICAL_CHANNELS):
            rows = len(self._layout.first_rows) if self._table.is_pipe else _MOST_ROWS_LOOKED_AT
            is_filled = np.isfinite(peek(self._look(blank, None), rows)[0]).any(axis=0)
            blank = [
                index
                for index, has_values in zip(blank, is_filled, strict=False)
                if has_values or self._roles[index] in ACCELERATION_CHANNELS
            ]
        return sorted({*self._signals, *blank})

    def _timing(self, only: str | None, could_be_bpm: bool = False) -> Timing:
        stamps = self._look(self._signals[-1:], only, with_clock=True)
        if timing := find_timing(self._layout, self._clock, stamps, self._rate_hz):
            return timing
        doubt = "the values could be heart rates (bpm); if they are raw PPG, " if could_be_bpm else ""
        raise InputError(f"{self._table.name} has no time stamps and states no rate; {doubt}give --rate HZ")

    def _heads(self, indices: Sequence[int], rate_hz: float) -> pulses.Heads:
        @cache
        def head(look_s: float) -> np.ndarray:
            rows = min(round(look_s * rate_hz), _MOST_ROWS_LOOKED_AT)
            return peek(self._look(indices, self._only), rows)[0]

        return lambda index, look_s: (head(look_s)[:, indices.index(index) :][:, :1].ravel(), rate_hz)

    def _check_for_bpm(self, index: int, rate_hz: float) -> None:
        values, _ = self._heads([index], rate_hz)(index, _BPM_CHECK_S)
        if pulses.is_in_bpm_range(values) and not pulses.find_pulse(values, rate_hz):
            if self._roles[index] == RATE_OR_WAVE and "ppg" not in self._requested:
                raise not_a_wave(self._columns[index])
            if quantile(values, 0) < quantile(values, 1):  # A flat line is just no pulse.
                log.warning(
                    "the first values look like heart rates (bpm), not a pulse wave; raw PPG is needed"
                )

    def _doubt(self, optical: Mapping[str, int], judged: set[int], timing: Timing) -> None:
        """Question the columns that were chosen by their names alone."""
        if not (timing.has_stamps or self._only) and len(optical) == 1:
            (index,) = optical.values()
            pulses.refuse_alternating(self._layout.values[:, index], describe_column(self._columns, index))
        roles = (None, WAVE, RATE_OR_WAVE, *OPTICAL_CHANNELS)
        others = [index for index in self._signals if index not in judged and self._roles[index] in roles]
        if not self._table.is_pipe:  # whose readings should not wait
            others = others[:_MOST_COLUMNS_LOOKED_AT]
            heads = self._heads([*optical.values(), *others], timing.rate_hz)
            pulses.warn_of_pulse_elsewhere(self._columns, optical, others, heads)

    def _tracks(self, channels: Mapping[str, int], timing: Timing) -> list[Track]:
        blocks = self._parse(list(channels.values()), with_clock=True, is_last_pass=True)
        if key := self._key:
            blocks = key.rows_of_one(blocks) if self._only is None else key.rows_of(blocks, self._only)
        track = self._track(tuple(channels), timing, blocks, channel_facts(self._columns, channels))
        return with_acceleration_in_g([track], {name: self._columns[i] for name, i in channels.items()})

    def _separated(self, key: KeyColumn, index: int) -> list[Track]:
        """A track for each channel that the key column names."""
        if unknown := [name for name in key.codes.names if name not in key.channels.values()]:
            log.info(f"rows with {some_of(unknown)} in {key.title} name no channel, and are left out")
        timings = [self._timing(name) for name in key.channels.values()]
        streams = tee(self._parse([index], with_clock=True, is_last_pass=True), len(timings))
        tracks = []
        for (channel, name), timing, stream in zip(key.channels.items(), timings, streams, strict=True):
            where = f"{describe_column(self._columns, index)}, in the rows with {name!r} in {key.title}"
            tracks.append(self._track((channel,), timing, key.rows_of(stream, name), {channel: where}))
        tracks = [track.on_clock_of(tracks[0]) for track in tracks]
        return with_acceleration_in_g(tracks, dict.fromkeys(key.channels, self._columns[index]))

    def _track(self, names: tuple[str, ...], timing: Timing, blocks: Blocks, facts: dict[str, str]) -> Track:
        facts = {"Format": self._layout.kind, **timing.facts, **facts}
        said = " ".join(text for topic, text in facts.items() if topic != "Ignored")
        real = (at for at, c in enumerate(self._columns) if c.label or self._layout.first_rows[-1][at])
        titles = (describe_column(self._columns, index) for index in real)
        ignored = [title for title in titles if f"{title} " not in f"{said} ".replace(", ", " ")]
        facts["Ignored"] = ", ".join([*ignored, *self._layout.ignored])
        return Track(
            names,
            timing.rate_hz,
            timing.place(blocks),
            timing.start_utc,
            self._table.progress,
            _WRONG_STAMPS_ADVICE if self._clock else "",
            timing.origin_s,
            facts,
        )

    def _look(self, indices: Sequence[int], only: str | None, with_clock: bool = False) -> Blocks:
        """Rows that the last pass will give again."""
        blocks = self._parse(indices, with_clock, is_last_pass=False)
        if not self._key:
            return blocks
        return (block[:, :-1] for block in blocks) if only is None else self._key.rows_of(blocks, only)

    def _parse(self, indices: Sequence[int], with_clock: bool, is_last_pass: bool) -> Blocks:
        """Blocks of the clock column, if there is one, the columns at `indices`, and any key's codes."""
        clock, key = self._clock if with_clock else None, self._key
        front, back = [clock.index] if clock else [], [key.index] if key else []
        status = [i for i in self._signals if self._columns[i].key == "status" and is_last_pass][:1]
        values = slice(len(front), len(front) + len(indices))
        for block in self._table.rows(
            [*front, *indices, *status, *back],
            clock.dates if clock else None,
            key.codes if key else None,
            has_clock=bool(self._clock),
            is_last_pass=is_last_pass,
        ):
            if status:
                block[block[:, values.stop] == _INVALID_STATUS, values] = np.nan
            yield np.delete(block, values.stop, axis=1) if status else block
