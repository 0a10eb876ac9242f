"""A table of events, and where its conditions lie in a recording."""

import logging
import math
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from edge_ppg.errors import InputError
from edge_ppg.io.files.clock import SECOND_FRACTIONS_S
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.dates import DAY_S, DateTimeReader, is_unix_time, match_date_time, possible_days
from edge_ppg.io.files.messages import refuse
from edge_ppg.io.files.named_rows import Row, read_quantities, read_rows
from edge_ppg.io.files.streams import Text
from edge_ppg.io.files.workbook import open_text

log = logging.getLogger(__name__)

_UNITS_S = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "min": 60, "minutes": 60, "h": 3600, "hours": 3600}
_SECONDS = f"(time)?({'|'.join(_UNITS_S)})?"
_COLUMNS = {
    "condition": "event|label|task|phase|block|name",
    "start": f"(start|onset|begin|from){_SECONDS}",
    "end": f"(end|stop|offset|to){_SECONDS}",
}
_WHO = {"participant": "(participant|subject|person)?(id)?(?<=.)"}
_MOST_TITLE_LINES = 200
_GALAXY_COLUMNS = {name: name for name in ("timestamp", "session", "status")}


class Condition(NamedTuple):
    """Times are seconds from the first sample."""

    name: str
    start_s: float
    end_s: float


class Clock(NamedTuple):
    """What a recording knows of its time. `start` has no zone if the file names none."""

    start: datetime | None
    duration_s: int


class Event(NamedTuple):
    participant: str
    """Blank for everybody."""
    condition: str
    start: float | str
    """A number of seconds, from the start or from 1970, or else a clock time as it was written."""
    end: float | str


def read_events(path: Path) -> list[Event]:
    """With a row for each condition, or, like GalaxyPPG's, for each ENTER and EXIT."""
    text = open_text(path)
    if text.head(1).strip() == ",".join(_GALAXY_COLUMNS):
        return list(_paired(read_rows(path, _GALAXY_COLUMNS, {})))
    rows = read_rows(path, _COLUMNS, _WHO)
    refuse("a condition has no name", [row.place for row in rows if not row["condition"]], "give it one")
    events = [
        Event(row["participant"], row["condition"], start, end)
        for row, start, end in zip(
            rows, *(_times(rows, c, _unit_of(c, text)) for c in ("start", "end")), strict=True
        )
    ]
    backward = [
        row.place
        for row, (*_, start, end) in zip(rows, events, strict=True)
        if isinstance(start, float) and isinstance(end, float) and end <= start
    ]
    refuse("a condition does not end after its start", backward, "give its end, not its length")
    return events


def is_of(event: Event, names: Collection[str]) -> bool:
    """Whether it applies to a recording that goes by these names."""
    return not event.participant or event.participant.casefold() in map(str.casefold, names)


def conditions_of(events: Sequence[Event], clock: Clock) -> list[Condition]:
    """In the events' order. Some may lie outside the recording."""
    conditions = []
    for event in events:
        start_s = _placed_s(event.start, clock, clock.duration_s / 2)
        end_s = _placed_s(event.end, clock, start_s + DAY_S / 2 + 1)  # which can be past midnight
        if end_s <= start_s:
            raise InputError(f"{event.condition} does not end after its start")
        conditions.append(Condition(event.condition, start_s, end_s))
    return conditions


def _paired(rows: Sequence[Row]) -> Iterator[Event]:
    entered: dict[str, float | str] = {}
    for row, time in zip(rows, _times(rows, "timestamp"), strict=True):
        if row["status"] == "ENTER":
            entered[row["session"]] = time
        elif row["session"] in entered:
            yield Event("", row["session"], entered.pop(row["session"]), time)
    for name in entered:
        log.warning(f"{name} is entered and never left, so it has no row")


def _unit_of(column: str, text: Text) -> str:
    """As its heading states it: "start (min)" or "start_ms"."""
    for heading in map(Column, re.split("[,;\t|\n]", text.head(_MOST_TITLE_LINES))):
        if re.fullmatch(_COLUMNS[column], heading.key):
            return next((unit for unit in heading.units if unit in _UNITS_S), "s")
    return "s"


def _times(rows: Sequence[Row], column: str, usual_unit: str = "s") -> list[float | str]:
    fix = "write seconds from the start, or a time like 2025-01-31 08:30:00"
    numbered = [row for row in rows if not _is_clock_time(row[column])]
    quantities = dict(
        zip((row.place for row in numbered), read_quantities(numbered, column, fix), strict=True)
    )
    wrong = [row.quoted(column) for row in numbered if quantities[row.place][1] not in ("", *_UNITS_S)]
    refuse(f"the {column} is not a time", wrong, fix)

    def seconds(value: float, unit: str) -> float:
        return next(
            filter(is_unix_time, (value * s for s in SECOND_FRACTIONS_S)),
            value * _UNITS_S[unit or usual_unit],
        )

    return [seconds(*quantities[row.place]) if row.place in quantities else row[column] for row in rows]


def _is_clock_time(cell: str) -> bool:
    match = match_date_time(cell)
    return bool(match and (not match["date"] or possible_days(cell)))


def _placed_s(time: float | str, clock: Clock, near_s: float) -> float:
    """A time of day comes every day, and 01/02/2025 is either of two. The nearest to `near_s` is meant."""
    if not isinstance(time, str) and not is_unix_time(time):
        return time
    if clock.start is None:
        raise InputError(
            "its events have clock times, but it has no clock; give them as seconds from its start"
        )
    if not isinstance(time, str):
        return _since(clock.start, datetime.fromtimestamp(time, UTC))
    match = match_date_time(time)
    assert match
    if match["date"]:
        choices_s = [days * DAY_S for days in possible_days(time).values()]
    else:
        if not match["hour"]:  # two fields are hours and minutes
            match = match_date_time(f"{match.string[: match.end('second')]}:00{match['suffix']}") or match
        if int(match["hour"] or 24) > 23 or int(match["minute"]) > 59:
            raise InputError(f"{time[:60]!r} is not a time of day; write seconds from the start")
        today = math.floor((clock.start.replace(tzinfo=UTC).timestamp() + near_s) / DAY_S)
        choices_s = [day * DAY_S + DateTimeReader(match)(match.string) for day in range(today - 2, today + 3)]
    if not all(map(is_unix_time, choices_s)):
        raise InputError(f"{time[:60]!r} is not a time of this century")
    moments = (
        datetime(1970, 1, 1, tzinfo=UTC if match["zone"] else None) + timedelta(seconds=s) for s in choices_s
    )
    return min((_since(clock.start, moment) for moment in moments), key=lambda time_s: abs(time_s - near_s))


def _since(start: datetime, moment: datetime) -> float:
    """Two clocks without a zone are taken to share one."""
    if bool(start.tzinfo) != bool(moment.tzinfo):
        which = "the events name" if start.tzinfo else "the recording names"
        log.warning(f"{which} no time zone, so this machine's {start.astimezone():%Z} is assumed; see TZ")
        start, moment = start.astimezone(), moment.astimezone()
    return round((moment - start).total_seconds(), 3)
