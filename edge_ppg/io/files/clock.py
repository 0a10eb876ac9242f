"""Which of a table's columns tells the time, and in what unit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edge_ppg.io.files.blocks import nan_if_unusable, quantile
from edge_ppg.io.files.columns import COUNTER, TIME, find_column, named_channels, requested_channels
from edge_ppg.io.files.dates import DAY_S, DateTimeReader, is_unix_time, match_date_time
from edge_ppg.io.files.devices import devices_with
from edge_ppg.io.files.layout import Layout

SECOND_FRACTIONS_S = (1.0, 1e-3, 1e-6, 1e-9)
_UNITS_S = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "millisec", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "\N{GREEK SMALL LETTER MU}s", "usec", "micros", "microsec", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanos", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minutes"], 60.0),
    "days": DAY_S,
}
_ARRIVAL_WORDS = {"phone", "received", "arrival", "host", "pc", "system"}


@dataclass(frozen=True)
class ClockColumn:
    index: int
    unit_s: float | None = None
    dates: DateTimeReader | None = None
    counts_samples: bool = False
    counts_ticks: bool = False
    """Its name says that the unit is the device's own."""


def find_clock(layout: Layout, requested: Mapping[str, str], is_needed: bool = False) -> ClockColumn | None:
    """The column with the best stamps, or else a sample counter. Less is asked of one that `is_needed`."""
    columns = layout.columns
    if layout.is_rate_certain or requested.get(TIME, "").lower() == "none":
        return None
    if TIME in requested:
        return _stamp_column(layout, find_column(columns, requested[TIME]))
    taken = set(requested_channels(columns, requested).values())
    free = [index for index in range(len(columns)) if index not in taken] if len(columns) > 1 else []

    stamps = [index for index in free if columns[index].role == TIME or _date_reader(layout, index)]
    clocks = [_stamp_column(layout, index) for index in stamps or _unnamed_stamps(layout, free, is_needed)]
    clocks = [clock for clock in clocks if clock.dates or np.isfinite(layout.values[:, clock.index]).any()]
    if clocks:
        return max(clocks, key=lambda clock: _merit(layout, clock))
    for index in free:
        if (columns[index].role == COUNTER or not columns[index].key) and counts_rows(
            layout.values[:, index]
        ):
            return ClockColumn(index, counts_samples=True)
    return None


def first_stamps(layout: Layout, clock: ClockColumn | None) -> np.ndarray:
    if clock and clock.dates:
        return nan_if_unusable(np.array([clock.dates(row[clock.index]) for row in layout.first_rows]))
    return layout.values[:, clock.index] if clock else np.zeros(len(layout.first_rows))


def counts_rows(values: np.ndarray) -> bool:
    return len(values) > 1 and bool(np.mean(np.diff(values) == 1) > 0.8)


def _unnamed_stamps(layout: Layout, free: list[int], is_needed: bool) -> list[int]:
    """With no names to go by, a column that keeps rising is the time, if there is one that does not."""
    numeric = np.flatnonzero(np.isfinite(layout.values).any(axis=0)).tolist()
    rising = [index for index in numeric if _keeps_rising(layout.values[:, index])]
    if (named_channels(layout.columns, free) and not is_needed) or rising == numeric:
        return []
    unknown = [index for index in free if layout.columns[index].role in (None, "acc_x")]  # As in "x,y".
    return [index for index in rising if index in unknown and not counts_rows(layout.values[:, index])][:1]


def _keeps_rising(values: np.ndarray) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    least_rising = 0.0 if quantile(values, 0.5) > 1e9 else 0.5  # Unix stamps may be shared by a batch.
    return len(steps) > 0 and bool(np.mean(steps < 0) < 0.02 and np.mean(steps > 0) > least_rising)


def _merit(layout: Layout, clock: ClockColumn) -> tuple[bool, bool, float, bool]:
    """Best is the sensor's own stamp on every row, as a number."""
    stamps = first_stamps(layout, clock)
    rising = float(np.mean(np.diff(stamps, prepend=-np.inf) > 0))
    column = layout.columns[clock.index]
    # A column of just "ms" beside another clock may be only the fraction of its second.
    is_fraction = _UNITS_S.get(column.key) == 1e-3 and quantile(stamps, 1) < 1000
    is_sensors = rising > 0.9 and not _ARRIVAL_WORDS & set(column.words)
    return not (is_fraction or clock.counts_samples), is_sensors, round(rising, 1), not clock.dates


def _date_reader(layout: Layout, index: int) -> DateTimeReader | None:
    cells = [row[index] for row in layout.first_rows if row[index].strip("0")]
    matches = list(filter(None, map(match_date_time, cells)))
    return DateTimeReader(matches[0]) if len(matches) > len(cells) / 2 else None


def _stamp_column(layout: Layout, index: int) -> ClockColumn:
    if dates := _date_reader(layout, index):
        return ClockColumn(index, 1.0, dates)
    values = layout.values[:, index]
    stamps = values[values > 0]
    typical, step = quantile(stamps, 0.5), quantile(np.diff(stamps), 0.5)
    stated_s = [_UNITS_S[unit] for unit in layout.columns[index].units if unit in _UNITS_S]
    # An uptime in a finer unit can be as large as a Unix time, but moves far faster.
    unix_s = [unit for unit in SECOND_FRACTIONS_S if is_unix_time(typical * unit) and not step * unit > 2]
    devices = devices_with({column.key for column in layout.columns})
    is_ticks = bool({"tick", "ticks", "tics"} & set(layout.columns[index].words))
    ticks_s = [device.tick_s for device in devices if device.tick_s and is_ticks]
    unit_s = next(iter(stated_s + ticks_s + unix_s), None)
    return ClockColumn(index, unit_s, None, unit_s is None and counts_rows(values), is_ticks)
