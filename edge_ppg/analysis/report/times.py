"""How the report words moments, lengths of time and shares."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from edge_ppg.wording import clock_time

_HOUR_S, _DAY_S = 3600, 86_400
_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, *(h * _HOUR_S for h in (1, 2, 3, 6, 12, 24)))
_LEAST_CLOCK_S = 600  # in a shorter recording, the time of day hardly moves


@dataclass(frozen=True)
class Timeline:
    """Seconds into a recording as this machine's time of day, or as they are where that is of no use."""

    start_utc: datetime | None
    duration_s: int

    @property
    def has_clock(self) -> bool:
        return self.start_utc is not None and self.duration_s >= _LEAST_CLOCK_S

    def local(self, time_s: float) -> datetime:
        assert self.start_utc
        return (self.start_utc + timedelta(seconds=time_s)).astimezone()

    def label(self, time_s: int, *, exact: bool = False) -> str:
        if not self.has_clock:
            return clock_time(time_s)
        day = "%a " if self.duration_s > _DAY_S else ""
        moment = self.local(time_s + 0.5)
        on_the_wall = moment.replace(tzinfo=None)
        comes_twice = on_the_wall.timestamp() != on_the_wall.replace(fold=1).timestamp()
        return f"{moment:{day}%H:%M{':%S' if exact else ''}{' %Z' if comes_twice else ''}}"

    def reading_label(self, index: int) -> str:
        """When the reading at this index of a series was given."""
        return self.label(index + 1, exact=True)

    def clock_change(self) -> str | None:
        """In words, if the clocks were changed during the recording."""
        if not self.has_clock:
            return None
        start, end = self.local(0.5), self.local(self.duration_s)
        shift_s = round((end.replace(tzinfo=UTC) - start.replace(tzinfo=UTC) - (end - start)).total_seconds())
        way, effect = ("back", "come twice") if shift_s < 0 else ("forward", "are left out")
        change = f"The clocks went {way} {span(abs(shift_s))}, from {start:%Z} to {end:%Z}"
        return f"{change}, so some times of day {effect}." if shift_s else None

    def round_times(self, start_s: int, stop_s: int, most: int, least_step_s: int = 1) -> range:
        """Up to about `most` evenly spaced seconds whose labels are round."""
        wanted_s = max((stop_s - start_s) / most, least_step_s, 60 if self.has_clock else 1)
        step_s = next((s for s in _STEPS_S if s >= wanted_s), math.ceil(wanted_s / _DAY_S) * _DAY_S)
        zero_s = 0
        if self.has_clock:
            zero = self.local(0.5)
            zero_s = zero.hour * _HOUR_S + zero.minute * 60 + zero.second
        return range(start_s + -(zero_s + start_s) % step_s, stop_s + 1, step_s)

    def describe(self) -> str:
        if not self.start_utc:
            return span(self.duration_s)
        start = self.local(0.5)
        zone = f"UTC{start.isoformat()[-6:]}".removesuffix("+00:00")
        return f"{span(self.duration_s)} from {start:%a} {start.day} {start:%b %Y, %H:%M} {zone}"


def span(duration_s: int) -> str:
    """Such as 45 s, 3 min 5 s or 7 h 59 min. A line never breaks inside it."""
    minutes, seconds = divmod(duration_s, 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min")] if hours else [(minutes, "min"), (seconds, "s")]
    words = " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"
    return words.replace(" ", "\N{NO-BREAK SPACE}")


def share(part: int, whole: int) -> str:
    """A percentage that is 0 or 100 only if that is exact."""
    percent = 100 * part / whole
    if part in (0, whole) or 9.95 <= percent < 99.5:
        return f"{percent:.0f}%"
    return "<0.1%" if percent < 0.05 else f"{min(percent, 99.9):.1f}%"
