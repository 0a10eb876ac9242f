"""A table of a reference oximeter's values, as an app exports it or a person types it."""

import logging
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.clock import SECOND_FRACTIONS_S, ClockColumn, find_clock
from edge_ppg.io.files.columns import COUNTER, find_column
from edge_ppg.io.files.dates import match_date_time, unix_utc
from edge_ppg.io.files.layout import find_layout
from edge_ppg.io.files.rows import RowParser
from edge_ppg.io.files.streams import Text

log = logging.getLogger(__name__)

DAY_S = 86400
_SPO2_KEY = re.compile(
    r"(ref(erence)?|dev\d+|blood|oximeter)?(s[pa][o0]2|o2|oxygen|sat(uration)?)+(level|value|pct|percent(age)?|\d)?"
)
_SPO2_RANGE_PCT = (30, 100)  # oximeters write 0, 127 or 255 when they have no value
_BRIDGED_S = (5, 120)
_USUAL_RATE_HZ = 0.25
_HOUR_S = 3600


class ReferenceTable:
    """Its columns by name, and its rows in time."""

    def __init__(self, path: Path, channels: Mapping[str, str] | None = None) -> None:
        """A table that also holds the samples takes their `channels`, so that both are on one clock."""
        text = Text(path)
        self.name = text.name
        self._layout = layout = find_layout(text)
        clock = find_clock(layout, channels or {})
        is_row_number = clock and clock.counts_samples and layout.columns[clock.index].role == COUNTER
        self._clock = None if is_row_number else clock
        self.keys = [column.key for column in layout.columns]
        self._path = path

    def values(self, indices: list[int], rate_hz: float | None = None) -> np.ndarray:
        """Rows of the time in seconds on its own clock, then those columns. `rate_hz` is that of the rows."""
        clock, text = self._clock, Text(self._path)
        dates = clock.dates if clock else None
        parser = RowParser(self._layout, [clock.index, *indices] if clock else indices, dates, not clock)
        rows = np.concatenate(list(parser.blocks(text.chunks(self._layout.skip_lines))))
        if clock is None:
            if rate_hz is None:
                log.warning(f"{self.name} has no time column, so each row is taken as one second")
            return np.column_stack([np.arange(len(rows)) / (rate_hz or 1), rows])
        rows[:, 0] *= clock.unit_s or _unstated_unit_s(rows[:, 0], rate_hz, clock.counts_samples)
        rows = rows[np.isfinite(rows[:, 0])]
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def spo2_columns(self, wanted: str | None = None) -> list[int]:
        """The one that is named; or all that are called SpO2, unless some are called the reference's."""
        if wanted is not None:
            try:
                return [find_column(self._layout.columns, wanted)]
            except InputError as error:
                raise InputError(f"{self.name}: {str(error).removeprefix('--channel: ')}") from None
        named = [index for index, key in enumerate(self.keys) if _SPO2_KEY.fullmatch(key)]
        unnamed = [
            i for i, key in enumerate(self.keys) if not key and not (self._clock and i == self._clock.index)
        ]
        is_bare = len(unnamed) == 1 and len(self.keys) <= 2
        return [index for index in named if self.keys[index].startswith("ref")] or named or unnamed * is_bare

    def spo2_pct(self, wanted: str | None = None, rate_hz: float | None = None) -> np.ndarray:
        """Rows of time and SpO2, which is the median if there are several oximeters."""
        if not (indices := self.spo2_columns(wanted)):
            raise InputError(f"{self.name} has no column called SpO2; name one with --column")
        rows = self.values(indices, rate_hz)
        if not (rows[:, 1:] > 1).any():
            rows[:, 1:] *= 100
        series = median_in_range(rows, *_SPO2_RANGE_PCT)
        if np.isnan(series[:, 1]).all():
            raise InputError(f"{self.name} holds no SpO2 between 30 and 100%; name its column with --column")
        return series

    def start_s(self, first_s: float, start_utc: datetime | None) -> float:
        """The time on the table's clock at which a recording starts. `first_s` is that of the first row."""
        clock = self._clock
        if clock is None:
            return 0.0
        first_utc = clock.dates.utc(first_s) if clock.dates else unix_utc(first_s)
        if _is_spreadsheet_date(self._layout.values[:, clock.index]):
            first_utc = None  # in seconds, it would pass for a Unix time
        elif first_utc is None and not self._tells_time_of_day(clock, first_s):
            return 0.0
        if start_utc is None:
            log.warning(f"the recording has no clock, so it is taken to start with {self.name}; see --offset")
            return first_s
        if first_utc is not None:
            return first_s + (start_utc - first_utc).total_seconds()
        local = start_utc.astimezone()
        log.warning(f"{self.name} names no time zone, so its times are taken as {local:%Z}; see --offset")
        of_day_s = (local - local.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()
        return of_day_s + DAY_S * round((first_s - of_day_s) / DAY_S)

    def _tells_time_of_day(self, clock: ClockColumn, first_s: float) -> bool:
        """As opposed to a stopwatch's time."""
        if clock.dates is None:
            return False
        stamp = next(filter(None, (match_date_time(row[clock.index]) for row in self._layout.first_rows)))
        return bool(stamp["date"] or stamp["half"]) or first_s >= _HOUR_S


def _is_spreadsheet_date(stamps: np.ndarray) -> bool:
    """Days since 1900, of this century, within a day or two."""
    first, last = np.fmin.reduce(stamps), np.fmax.reduce(stamps)
    return bool(36526 < first < 73051 and last - first < 2)


def _unstated_unit_s(stamps: np.ndarray, rate_hz: float | None, counts_rows: bool) -> float:
    """Units lie 1000 apart, so only one gives anything like the rate of the rows, or an oximeter's."""
    if _is_spreadsheet_date(stamps):
        return DAY_S
    if rate_hz and counts_rows:
        return 1 / rate_hz
    step = (np.nanmax(stamps) - np.nanmin(stamps)) / len(stamps) * (rate_hz or _USUAL_RATE_HZ)
    return min(SECOND_FRACTIONS_S, key=lambda unit_s: abs(np.log(step * unit_s or 1)))


def median_in_range(rows: np.ndarray, low: float, high: float) -> np.ndarray:
    """Rows of time and several columns, as rows of time and the median of the values that are in range."""
    values = np.ma.masked_array(rows[:, 1:], ~((rows[:, 1:] >= low) & (rows[:, 1:] <= high)))
    return np.column_stack([rows[:, 0], np.ma.median(values, axis=1).filled(np.nan)])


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
