"""A table of a reference device's values, as an app exports it or a person types it."""

import logging
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.clock import SECOND_FRACTIONS_S, find_clock
from edge_ppg.io.files.columns import COUNTER, find_column
from edge_ppg.io.files.dates import DAY_S, SPREADSHEET_EPOCH, is_unix_time, match_date_time, possible_dates
from edge_ppg.io.files.formats import open_table
from edge_ppg.io.files.sessions import find_recording

log = logging.getLogger(__name__)

SPO2, RATE, INTERVALS, ECG = KINDS = "spo2", "rate", "rr", "ecg"
"""What a column can hold, as `--column` names it."""
RATE_RANGE_BPM = (25, 250)
SPO2_RANGE_PCT = (30, 100)  # oximeters write 0, 127 or 255 when they have no value

_DEVICE = r"(ref(erence)?|dev\d+|blood|oximeter|polar|strap|ecg)?"
_KEYS = {
    SPO2: r"(s[pa][o0]2|o2|oxygen|sat(uration)?)+(level|value|pct|percent(age)?|\d)?",
    RATE: r"(hr|heart(rate)?|pulse?(rate)?|pr|bpm)+(value|ecg|\d)?",
    INTERVALS: r"(rri?|ibi|nn|intervals?|duration)+(ms|msec|s|sec)?",
    ECG: r"e[ck]g(raw|lead)?(\d|i+)?([mu]v)?|(ml|lead)?ii",
}
_BRIDGED_S = (5, 120)
_USUAL_RATE_HZ = 0.25
_HOUR_S = 3600
_ZONE_STEP_S = 900  # clocks change only at a quarter of an hour


class ReferenceTable:
    """Its columns by name, and its rows in time."""

    def __init__(
        self, path: Path, channels: Mapping[str, str] | None = None, start_utc: datetime | None = None
    ) -> None:
        """A table that also holds the samples takes their `channels`, so that both are on one clock.

        If the table tells the time of day, its rows are given in seconds from `start_utc`.
        """
        self._table = open_table(find_recording(path))
        self.name = self._table.name
        self._layout = layout = self._table.layout
        clock = find_clock(layout, channels or {})
        is_row_number = clock and clock.counts_samples and layout.columns[clock.index].role == COUNTER
        self._clock = None if is_row_number else clock
        self.keys = [column.key for column in layout.columns]
        self.has_stamps = bool(self._clock)
        self.tells_time_of_day = False
        """As opposed to a stopwatch's time. Known once values have been read."""
        self._start_utc = start_utc

    def columns(self, kind: str, wanted: str | None = None) -> list[int]:
        """The one that is named; or else those whose names say `kind`."""
        if wanted is not None:
            try:
                return [find_column(self._layout.columns, wanted)]
            except InputError as error:
                raise InputError(f"{self.name}: {str(error).removeprefix('--channel: ')}") from None
        return columns_called(kind, self.keys)

    def bare_column(self) -> list[int]:
        """The only column of values, if it has no name."""
        unnamed = [
            i for i, key in enumerate(self.keys) if not key and not (self._clock and i == self._clock.index)
        ]
        return unnamed if len(unnamed) == 1 and len(self.keys) <= 2 else []

    def values(
        self, indices: list[int], rate_hz: float | None = None, *, are_beats: bool = False
    ) -> np.ndarray:
        """Rows of the time in seconds, then those columns. `rate_hz` is that of the rows."""
        clock, layout = self._clock, self._layout
        dates = clock.dates if clock else None
        wanted = [clock.index, *indices] if clock else indices
        blocks = self._table.rows(wanted, dates, None, has_clock=bool(clock), is_last_pass=True)
        rows = np.concatenate([np.empty((0, len(wanted))), *blocks])
        if clock is None:
            if not (rate_hz := rate_hz or layout.stated_rate_hz) and not are_beats:
                log.warning(f"{self.name} has no time column, so each row is taken as one second")
            rows = np.column_stack([(layout.start_unix_s or 0) + np.arange(len(rows)) / (rate_hz or 1), rows])
        rows = rows[np.isfinite(rows[:, 0])]
        if not len(rows):
            raise InputError(f"{self.name} has no row with a time")
        if np.sign(np.diff(rows[:, 0])).sum() < 0:
            rows = rows[::-1]
        rows[:, 0] = self._placed_s(rows[:, 0], rate_hz)
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def spo2_pct(self, wanted: str | None = None, rate_hz: float | None = None) -> np.ndarray:
        """Rows of time and SpO2, which is the median if there are several oximeters."""
        if not (indices := self.columns(SPO2, wanted) or self.bare_column()):
            raise InputError(f"{self.name} has no column called SpO2; name one with --column")
        series = spo2_in_range(self.values(indices, rate_hz))
        if np.isnan(series[:, 1]).all():
            raise InputError(f"{self.name} holds no SpO2 between 30 and 100%; name its column with --column")
        return series

    def _placed_s(self, stamps: np.ndarray, rate_hz: float | None) -> np.ndarray:
        clock, start_utc = self._clock, self._start_utc
        if clock and clock.dates:
            cells = (row[clock.index] for row in self._layout.first_rows)
            first = next(filter(None, map(match_date_time, cells)))
            self.tells_time_of_day = bool(first["date"] or first["half"] or stamps[0] >= _HOUR_S)
            midnights, is_utc = set(possible_dates(first["date"]).values()), bool(first["zone"])
        elif clock and clock.unit_s in (None, DAY_S) and _is_spreadsheet_date(stamps):
            self.tells_time_of_day, days = True, int(stamps[0])
            midnights, is_utc = {SPREADSHEET_EPOCH + timedelta(days=days)}, False
            stamps = (stamps - days) * DAY_S
        else:
            if clock:
                stamps = stamps * (clock.unit_s or _unstated_unit_s(stamps, rate_hz, clock.counts_samples))
            self.tells_time_of_day = is_unix_time(stamps[0])
            return stamps - start_utc.timestamp() if start_utc and self.tells_time_of_day else stamps
        if start_utc and self.tells_time_of_day:
            return self._by_date_s(stamps, midnights, start_utc, is_utc)
        return stamps

    def _by_date_s(
        self, stamps_s: np.ndarray, midnights: set[datetime], start_utc: datetime, is_utc: bool
    ) -> np.ndarray:
        """`stamps_s` count from one of `midnights`: 01/02/2024 can be either of two days."""
        start = start_utc.astimezone(UTC if is_utc else None)
        if not is_utc:
            log.warning(f"{self.name} names no time zone, so its times are taken as {start:%Z}; see --offset")
        start = start.replace(tzinfo=UTC)  # as the dates are, whatever their zone

        def distance_s(midnight: datetime) -> float:
            return float(np.abs(stamps_s - (start - midnight).total_seconds()).min())

        midnight = min(sorted(midnights), key=distance_s, default=None)
        # An oximeter's date is often never set. A table of one day has only one row for each time of day.
        if midnight is None or (distance_s(midnight) > DAY_S / 2 and np.ptp(stamps_s) < DAY_S):
            if midnight:
                log.warning(f"{self.name} is not dated {start:%Y-%m-%d}, so only its time of day counts")
            today = start.replace(hour=0, minute=0, second=0, microsecond=0)
            midnight = today + timedelta(days=round(((start - today).total_seconds() - stamps_s[0]) / DAY_S))
        unix_s = midnight.timestamp() + stamps_s if is_utc else _local_as_unix_s(midnight, stamps_s)
        return unix_s - start_utc.timestamp()


def columns_called(kind: str, keys: Sequence[str]) -> list[int]:
    """All of that kind, unless some are called the reference's."""
    named = [index for index, key in enumerate(keys) if re.fullmatch(f"{_DEVICE}({_KEYS[kind]})", key)]
    return [index for index in named if keys[index].startswith("ref")] or named


def _local_as_unix_s(midnight: datetime, stamps_s: np.ndarray) -> np.ndarray:
    """In this machine's zone. When its clocks go back, the stamps pass through an hour twice."""
    has_gone_back = np.diff(stamps_s, prepend=0) < -_ZONE_STEP_S
    is_again = stamps_s < np.maximum.accumulate(np.where(has_gone_back, stamps_s, -np.inf)) + _HOUR_S
    keys, places = np.unique(2 * (stamps_s // _ZONE_STEP_S) + is_again, return_inverse=True)
    steps = (midnight.replace(tzinfo=None) + timedelta(seconds=key // 2 * _ZONE_STEP_S) for key in keys)
    try:
        starts_s = [
            step.replace(fold=int(key % 2)).timestamp() for step, key in zip(steps, keys, strict=True)
        ]
    except (OverflowError, ValueError):
        raise InputError("the reference has a date that no calendar has") from None
    return np.array(starts_s)[places] + stamps_s % _ZONE_STEP_S


def _is_spreadsheet_date(stamps: np.ndarray) -> bool:
    """Days since 1900, of this century. Seconds of that size would move faster."""
    return bool(36526 < stamps[0] < 73051 and (np.ptp(stamps) < 2 or np.median(np.diff(stamps)) < 8e-4))


def _unstated_unit_s(stamps: np.ndarray, rate_hz: float | None, counts_rows: bool) -> float:
    """Units lie 1000 apart, so only one gives anything like the rate of the rows, or an oximeter's."""
    if rate_hz and counts_rows:
        return 1 / rate_hz
    steps = np.abs(np.diff(stamps))
    usual = steps[steps <= 100 * np.median(steps[steps > 0])] if steps.any() else [0]  # not a day's pause
    step = np.mean(usual) * (rate_hz or _USUAL_RATE_HZ)
    return min(SECOND_FRACTIONS_S, key=lambda unit_s: abs(np.log(step * unit_s or 1)))


def median_in_range(rows: np.ndarray, low: float, high: float) -> np.ndarray:
    """Rows of time and several columns, as rows of time and the median of the values that are in range."""
    values = np.ma.masked_array(rows[:, 1:], ~((rows[:, 1:] >= low) & (rows[:, 1:] <= high)))
    return np.column_stack([rows[:, 0], np.ma.median(values, axis=1).filled(np.nan)])


def spo2_in_range(rows: np.ndarray) -> np.ndarray:
    """Likewise, from percentages or fractions."""
    scale = 1 if (rows[:, 1:] > 1).any() else 100
    return median_in_range(np.column_stack([rows[:, 0], scale * rows[:, 1:]]), *SPO2_RANGE_PCT)


def each_second(series: np.ndarray, start_s: float, count: int) -> np.ndarray:
    """A series of times and values at the middle of `count` seconds. NaN in an unusually long pause."""
    time_s, values = series[np.isfinite(series[:, 1])].T
    if len(time_s) < 2:
        return np.full(count, np.nan)
    wanted_s = start_s + np.arange(count) + 0.5
    pauses_s = np.diff(time_s)
    longest_s = np.clip(3 * np.median(pauses_s), *_BRIDGED_S)
    is_bridged = pauses_s.take(np.searchsorted(time_s, wanted_s) - 1, mode="clip") <= longest_s
    return np.where(is_bridged, np.interp(wanted_s, time_s, values, np.nan, np.nan), np.nan)
