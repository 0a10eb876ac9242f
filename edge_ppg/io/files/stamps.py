"""When a table's rows were sampled, going by its stamps, its counter or its rate."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks, fill_forward, peek, quantile
from edge_ppg.io.files.cadence import Cadence, measure_cadence, with_unevenness
from edge_ppg.io.files.clock import SECOND_FRACTIONS_S, ClockColumn
from edge_ppg.io.files.columns import describe_column
from edge_ppg.io.files.dates import DAY_S, SPREADSHEET_EPOCH, clock_change_s, unix_utc
from edge_ppg.io.files.layout import PREVIEW_ROWS, Layout
from edge_ppg.io.files.timeline import place_rows
from edge_ppg.io.files.tracks import MAX_PAUSE_S, rates_differ, timed, warn_if_rates_differ

log = logging.getLogger(__name__)

_UNIT_NAMES = dict(zip((*SECOND_FRACTIONS_S, DAY_S), ("seconds", "ms", "us", "ns", "days"), strict=True))
_MEASURE_S, _UNEVEN_MEASURE_S = 6, 90
_MEASURE_BATCHES, _JITTERS_MEASURED = 12, 250
_MAX_MEASURE_ROWS = 30_000
_LEAST_CLOCK_CHANGE_S = 60


@dataclass(frozen=True)
class Timing:
    rate_hz: float
    place: Callable[[Blocks], Blocks]
    """From rows that start with the clock column, if there is one, to rows that start with seconds."""
    facts: dict[str, str]
    origin_s: float | None = None
    """The first row's time on the file's own clock, if it has one."""
    start_utc: datetime | None = None
    has_stamps: bool = False


def find_timing(
    layout: Layout, clock: ClockColumn | None, stamps: Blocks, given_hz: float | None
) -> Timing | None:
    """None if nothing gives the rate. `stamps` are the clock column's, of which a few seconds are read."""
    stated_hz, start_s = layout.stated_rate_hz, layout.start_unix_s
    title = describe_column(layout.columns, clock.index) if clock else ""
    if clock and not clock.counts_samples:
        return _by_stamps(stamps, clock, title, given_hz, stated_hz)
    if stated_hz and layout.is_rate_certain:
        warn_if_rates_differ(stated_hz, given_hz)
        given_hz = None
    # A rate found in free text may be some other sensor's, so the user has the last word.
    elif stated_hz and given_hz and rates_differ(stated_hz, given_hz):
        log.warning(f"the file states {stated_hz:g} Hz; using --rate {given_hz:g} instead")
    if not (rate_hz := given_hz or stated_hz):
        return None
    facts = {
        "Clock": f"{title} counts the samples" if clock else "a start time" if start_s else "none",
        "Rate": f"{rate_hz:g} Hz, " + ("as given" if given_hz else "as the file states"),
    }
    place = partial(_by_counter if clock else _by_position, rate_hz=rate_hz)
    return Timing(rate_hz, place, facts, start_s, unix_utc(start_s or 0))


def _by_position(blocks: Blocks, rate_hz: float, first_column: int = 0) -> Blocks:
    done = 0
    for block in blocks:
        yield timed(block[:, first_column:], done, rate_hz)
        done += len(block)


def _by_counter(blocks: Blocks, rate_hz: float) -> Blocks:
    """The sample numbers in column 0 show where samples were lost."""
    return place_rows(_counted_seconds(blocks, rate_hz), Cadence(1 / rate_hz, 1 / rate_hz))


def _counted_seconds(blocks: Blocks, rate_hz: float) -> Blocks:
    previous, wrapped = math.nan, 0.0
    for block in blocks:
        counts = fill_forward(block[:, 0], previous)
        steps = np.diff(counts, prepend=previous)
        # Counters as short as four bits wrap round to their start.
        wraps = wrapped + np.cumsum(np.where((steps < 0) & (counts < 16), 1 - steps, 0))
        previous, wrapped = counts[-1], wraps[-1]
        yield np.column_stack([(block[:, 0] + wraps) / rate_hz, block[:, 1:]])


def _by_stamps(
    blocks: Blocks, clock: ClockColumn, title: str, given_hz: float | None, stated_hz: float | None
) -> Timing:
    declared_hz = given_hz or stated_hz
    rows = PREVIEW_ROWS
    while True:
        head, blocks = peek(blocks, rows)
        stamps = head[:, 0]
        # Some loggers write 0 on every row that has no stamp of its own.
        highest = np.fmax.accumulate(stamps)
        zero_is_blank = bool((highest[-1:] > 1e9).any() or ((stamps == 0) & (highest > 0)).any())
        stamps = np.where(zero_is_blank & (stamps == 0), np.nan, stamps)
        cadence = measure_cadence(stamps)
        unit_s = clock.unit_s or _likeliest_unit_s(cadence, declared_hz)
        cadence = cadence and with_unevenness(stamps, cadence, unit_s)
        if len(head) < rows or rows > _MAX_MEASURE_ROWS or (cadence and _is_enough(stamps, cadence, unit_s)):
            break
        rows += rows // 4

    if cadence is None:
        if measure_cadence(-stamps):
            raise InputError("the time stamps run backwards; sort the rows with the oldest first")
        if declared_hz is None:
            raise InputError("the time stamps are too few or do not advance; give --rate HZ")
        log.warning(f"the time stamps do not advance, so they are ignored and the rate is {declared_hz:g} Hz")
        facts = {"Clock": f"none, as {title} does not advance", "Rate": f"{declared_hz:g} Hz, as declared"}
        return Timing(declared_hz, partial(_by_position, rate_hz=declared_hz, first_column=1), facts)

    unit = "written times" if clock.dates else _UNIT_NAMES.get(unit_s, f"units of {unit_s:g} s")
    if not clock.unit_s:
        trusted_hz = declared_hz if clock.counts_ticks else given_hz
        unit_s, unit = _settled_unit(cadence, unit_s, clock, title, trusted_hz, declared_hz)
    rate_hz = _rounded_rate_hz(1 / (cadence.period * unit_s))
    warn_if_rates_differ(rate_hz, declared_hz)
    in_seconds = replace(
        cadence.scaled(unit_s), period=1 / rate_hz, batch=max(cadence.batch * unit_s, 1 / rate_hz)
    )
    first_row = _first_sound_row(stamps * unit_s, in_seconds.batch)
    first, dates = stamps[first_row], clock.dates
    origin_s = first * unit_s - first_row / rate_hz
    start_utc = dates.utc(origin_s) if dates else unix_utc(origin_s) if unit_s <= 1 else None
    is_local = not dates.has_zone if dates else unit_s == DAY_S
    midnight = dates.midnight if dates else SPREADSHEET_EPOCH if is_local else None

    def place(blocks: Blocks) -> Blocks:
        blocks = _in_seconds(blocks, first_row, first, unit_s, zero_is_blank)
        if is_local:
            blocks = _without_clock_changes(blocks, first * unit_s, midnight, in_seconds.batch)
        return place_rows(blocks, in_seconds)

    facts = {"Clock": f"{title} in {unit}", "Rate": f"{rate_hz:g} Hz, from the first stamps"}
    return Timing(
        rate_hz, place, facts, origin_s + (midnight.timestamp() if midnight else 0), start_utc, True
    )


def _settled_unit(
    cadence: Cadence,
    likely_s: float,
    clock: ClockColumn,
    title: str,
    trusted_hz: float | None,
    declared_hz: float | None,
) -> tuple[float, str]:
    """The unit of stamps that state none, and words for it. A trusted rate outweighs the likely unit."""
    likely, likely_hz = _UNIT_NAMES[likely_s], 1 / (cadence.period * likely_s)
    if trusted_hz and rates_differ(likely_hz, trusted_hz):
        if not clock.counts_ticks:
            log.warning(
                f"{title} states no unit; in {likely} it would give {likely_hz:.4g} Hz, "
                f"but --rate {trusted_hz:g} is used"
            )
        unit_s = 1 / (cadence.period * trusted_hz)
        return unit_s, f"ticks of {unit_s:.4g} s, which fit the declared rate"
    if not declared_hz and clock.counts_ticks:
        raise InputError(f"{title} counts ticks of an unknown length; give --rate HZ")
    if not declared_hz and 0.4 < cadence.period < 1.6:
        raise InputError(
            f"the time stamps rise by {cadence.period:.2g} and have no unit: if they are milliseconds, give "
            f"--rate {1000 / cadence.period:.0f}; if seconds, these are heart rates (bpm), not PPG"
        )
    if not declared_hz and likely_s < 1:
        log.info(f"{title} states no unit and is taken as {likely} ({likely_hz:.4g} Hz); --rate overrules")
    return likely_s, f"{likely}, as guessed from the steps"


def _is_enough(stamps: np.ndarray, cadence: Cadence, unit_s: float) -> bool:
    """Whether the rows last long enough, both by their count, which leaves out pauses, and by the clock."""
    duration = min(len(stamps) * cadence.period, np.nansum(np.abs(np.diff(fill_forward(stamps, np.nan)))))
    may_lose_rows = cadence.least_doubt < 2 * cadence.period or (
        cadence.jitter and cadence.batch * unit_s > 0.9
    )
    uneven_s = _UNEVEN_MEASURE_S if may_lose_rows else _JITTERS_MEASURED * cadence.jitter * unit_s
    least_s = np.clip(uneven_s, _MEASURE_S, _UNEVEN_MEASURE_S)
    return duration >= max(least_s / unit_s, _MEASURE_BATCHES * cadence.batch)


def _likeliest_unit_s(cadence: Cadence | None, declared_hz: float | None) -> float:
    """Units lie 1000 apart and usable rates little over 100, so at most one unit gives a usable rate."""
    units_s = np.array(list(_UNIT_NAMES))
    misfits = np.abs(np.log(cadence.period * units_s * (declared_hz or 100))) if cadence else 0
    return float(units_s[np.argmin(misfits)])


def _rounded_rate_hz(rate_hz: float) -> float:
    return float(round(rate_hz) if abs(round(rate_hz) / rate_hz - 1) < 3e-4 else f"{rate_hz:.6g}")


def _first_sound_row(stamps_s: np.ndarray, batch_s: float) -> int:
    """The first row whose stamp is no stray, nor from before the clock was set."""
    rows = np.flatnonzero(np.abs(stamps_s - quantile(stamps_s, 0.5)) < MAX_PAUSE_S)
    is_followed = np.abs(np.diff(stamps_s[rows])) < 2 * batch_s + 1
    return int(rows[np.argmax(is_followed) if is_followed.any() else 0])


def _in_seconds(blocks: Blocks, first_row: int, first: float, unit_s: float, zero_is_blank: bool) -> Blocks:
    for block in blocks:
        stamps = block[:, 0]
        if zero_is_blank:
            stamps[stamps == 0] = np.nan
        stamps[:first_row] = np.nan
        first_row = max(0, first_row - len(block))
        block[:, 0] = (stamps - first) * unit_s
        yield block


def _without_clock_changes(
    blocks: Blocks, first_s: float, midnight: datetime | None, batch_s: float
) -> Blocks:
    """Local stamps, with the hour of summer time taken out again. `first_s` counts from `midnight`."""
    previous_s, changed_s = 0.0, 0.0
    for block in blocks:
        local_s = np.concatenate([[previous_s], fill_forward(block[:, 0], previous_s)])
        block[:, 0] -= changed_s
        for row in np.flatnonzero(np.abs(np.diff(local_s)) > _LEAST_CLOCK_CHANGE_S):
            before_s, after_s = first_s + local_s[row : row + 2]
            if change_s := clock_change_s(midnight, before_s, after_s, 1 + 2 * batch_s):
                log.info(f"the clocks changed {local_s[row] - changed_s:.0f} s into the file")
                block[row:, 0] -= change_s
                changed_s += change_s
        previous_s = local_s[-1]
        yield block
