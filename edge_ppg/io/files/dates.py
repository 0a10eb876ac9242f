"""Dates and times of day written as text, as seconds."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

_DATE_TIME = re.compile(
    r"(?P<date>.*?)[ T_]*(?<![\d:])(?:(?P<hour>\d\d?):)?(?P<minute>\d\d?):(?P<second>\d\d?(?:[.,:]\d+)?)"
    r"(?P<suffix> ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)",
    re.IGNORECASE,
)
_DAYS_AND_MONTHS = ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
_DATE_FORMATS = [
    "%Y %m %d",
    "%Y%m%d",
    *(f"{day} {year}" for day in _DAYS_AND_MONTHS for year in ("%Y", "%y")),
]
_FILLER = re.compile(
    r"(?<=\d)(st|nd|rd|th)\b|\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b|\b(of|at)\b|(?<=\bsep)t\b",
    re.IGNORECASE,
)
DAY_S = 86400
SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_HOUR_S = 3600
_BASIC_ISO_TIME = re.compile(r"T(\d\d)(\d\d)(\d\d)")
_PLAIN_SECONDS = re.compile(r"\d\d(\.\d{1,12})?", re.ASCII)
MAX_STAMP_CHARS = 64
DATE_ORDERS = {"day-first": "%d %m", "month-first": "%m %d"}
_SPREADSHEET_DAYS = (36526, 73051)  # this century
_NOON = 0.5  # stands in for a missing time of day, and is at most 12 hours off


def is_unix_time(seconds: float) -> bool:
    """Whether a number of seconds falls in the years 2001 to 2096."""
    return 1e9 < seconds < 4e9


def unix_utc(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if is_unix_time(seconds) else None


def clock_change_s(midnight: datetime | None, before_s: float, after_s: float, slack_s: float) -> float:
    """How much of a jump in local time is the start or the end of summer time. Times count from `midnight`.

    This computer's zone tells, even across a pause. A file from another zone still shows spring by its
    form: one hour is skipped, on the hour, in the night of a weekend near an equinox.
    """
    step_s = after_s - before_s
    is_spring = (
        abs(step_s - _HOUR_S) < slack_s and after_s % _HOUR_S < slack_s and after_s % DAY_S < 4.5 * _HOUR_S
    )
    with suppress(OverflowError, ValueError, OSError):  # a stray stamp may be in any year
        if midnight:
            before, after = (
                midnight.replace(tzinfo=None) + timedelta(seconds=s) for s in (before_s, after_s)
            )
            change_s = round(step_s - after.replace(fold=int(step_s < 0)).timestamp() + before.timestamp())
            if change_s * step_s > 0 or (change_s and step_s > 2 * _HOUR_S):
                return change_s
            is_spring = is_spring and after.month in (3, 4, 9, 10) and after.weekday() >= 4
    return _HOUR_S if is_spring else 0


def match_date_time(cell: str) -> re.Match[str] | None:
    match = (
        _DATE_TIME.fullmatch(cell.strip(" \"'[]")) if ":" in cell and len(cell) < MAX_STAMP_CHARS else None
    )
    if match and match["date"] and not match["hour"]:
        # After a date, two fields are hours and minutes: a spreadsheet has dropped the seconds.
        match = _DATE_TIME.fullmatch(f"{match.string[: match.end('second')]}:00{match['suffix']}")
        return match if match and match["hour"] else None
    return match


class DateTimeReader:
    """Reads one column as seconds from the midnight before its first cell.

    Only elapsed time matters for that, so 01/02/2024 need not be settled as January or February.
    """

    def __init__(self, first: re.Match[str]) -> None:
        self._first_dates = possible_dates(first["date"])
        self.has_zone = bool(first["zone"])
        dates = set(self._first_dates.values())
        self.midnight = dates.pop() if len(dates) == 1 else None
        """None if the date is missing or ambiguous."""
        self._suffix_chars = len(first["suffix"])
        self._latest_minute_s = 0.0
        # Parsing once a minute is fast, and keeps the answer the same if a chunk is parsed twice.
        self._minute_s = lru_cache(maxsize=512)(self._parse_minute_s)

    def utc(self, seconds: float) -> datetime | None:
        """The instant of a value, unless the zone is unstated or the date is ambiguous."""
        return self.midnight + timedelta(seconds=seconds) if self.has_zone and self.midnight else None

    def __call__(self, cell: str) -> float:
        cut = len(cell) - self._suffix_chars
        minute, _, second = cell[:cut].rpartition(":")
        try:
            if second[2:3] in ".":  # True when empty too. It rules out a fraction after a colon.
                return self._minute_s(minute, cell[cut:]) + float(second)
        except ValueError:
            pass
        if not (match := match_date_time(cell)):
            return math.nan
        minute = match.string[: match.end("minute")]
        return self._minute_s(minute, match["suffix"]) + float(re.sub("[,:]", ".", match["second"]))

    def read_all(self, cells: np.ndarray) -> np.ndarray:
        """The same values for an array of text, several times faster if its stamps have one layout."""
        try:
            return self._read_aligned(cells)
        except ValueError:
            return np.fromiter(map(self, cells.tolist()), float, len(cells))

    def _read_aligned(self, cells: np.ndarray) -> np.ndarray:
        """Only the seconds are read in every cell, and the rest where it changes."""
        first = str(cells[0])
        cut = len(first) - self._suffix_chars
        start = first.rfind(":", 0, cut) + 1
        # One character more than the first cell has, which shows whether another is longer.
        codes = cells.astype(f"U{len(first) + 1}").view(np.uint32).reshape(len(cells), -1)
        if not (start and _PLAIN_SECONDS.fullmatch(first, start, cut)) or codes[:, -1].any():
            raise ValueError(first)
        digits = codes[:, [at for at in range(start, cut) if at != start + 2]] - np.uint32(ord("0"))
        if digits.max() > 9 or not codes[:, -2].all() or (codes[:, start + 2] != codes[0, start + 2]).any():
            raise ValueError(first)
        seconds = digits.dot(10.0 ** np.arange(digits.shape[1])[::-1]) / 10 ** (digits.shape[1] - 2)

        codes[:, start:cut] = 0
        rests = codes.view(f"S{4 * codes.shape[1]}").ravel()
        changes = np.flatnonzero(np.concatenate([[True], rests[1:] != rests[:-1]]))
        if (codes[changes, start - 1] != ord(":")).any():
            raise ValueError(first)
        minutes_s = [self._minute_s(cell[: start - 1], cell[cut:]) for cell in cells[changes].tolist()]
        return np.repeat(minutes_s, np.diff(changes, append=len(cells))) + seconds

    def _parse_minute_s(self, minute: str, suffix: str) -> float:
        match = match_date_time(f"{minute}:00{suffix}")
        if not match or match.string[: match.end("minute")] != minute.lstrip(" \"'[]"):
            raise ValueError(minute)
        hour = int(match["hour"] or 0)
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"].upper() == "PM")
        seconds = 3600 * hour + 60 * int(match["minute"]) - _zone_offset_s(match["zone"] or "")
        dates = possible_dates(match["date"])
        days = [(dates[form] - first).days for form, first in self._first_dates.items() if form in dates]
        if days:
            return seconds + DAY_S * min(days, key=lambda count: (count < 0, abs(count)))
        # With no readable date, the clock passes midnight (or the hour, in a spreadsheet's mm:ss) unseen.
        cycle_s = DAY_S if match["hour"] else _HOUR_S
        self._latest_minute_s = seconds + cycle_s * max(0, round((self._latest_minute_s - seconds) / cycle_s))
        return self._latest_minute_s


@lru_cache(maxsize=8)
def possible_dates(text: str) -> dict[str, datetime]:
    """Format -> midnight, for each format that fits."""
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", _FILLER.sub("", text)))
    dates = {}
    for form in _DATE_FORMATS if words else ():
        with suppress(ValueError):
            dates[form] = datetime.strptime(words, form).replace(tzinfo=UTC)
    return dates


def possible_days(cell: str) -> dict[str, float]:
    """A lone cell as days since 1970, under each of `DATE_ORDERS` that fits, or under "" if it needs none."""
    if re.fullmatch(r"\d+([.,]\d+)?", cell) and not (len(cell) == 8 and possible_dates(cell)):
        number = float(cell.replace(",", "."))
        if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
            return {"": number + SPREADSHEET_EPOCH.timestamp() / DAY_S + _NOON * number.is_integer()}
        unix_s = next(filter(is_unix_time, (number / per_s for per_s in (1, 1e3, 1e6, 1e9))), None)
        return {"": unix_s / DAY_S} if unix_s else {}
    of_day = _NOON
    if match := match_date_time(_BASIC_ISO_TIME.sub(r"T\1:\2:\3", cell)):
        is_time = int(match["hour"] or 0) <= 24 and int(match["minute"]) < 60
        cell, of_day = match["date"], DateTimeReader(match)(match.string) / DAY_S if is_time else math.nan
    orders = {form: order for order, form in DATE_ORDERS.items()}
    return {
        orders.get(form[:5], ""): midnight.timestamp() / DAY_S + of_day
        for form, midnight in possible_dates(cell).items()
        if math.isfinite(of_day)
    }


def _zone_offset_s(zone: str) -> int:
    if not zone.startswith(("+", "-")):
        return 0
    digits = zone[1:].replace(":", "")
    return int(f"{zone[0]}1") * (3600 * int(digits[:2]) + 60 * int(digits[2:] or 0))
