"""The recording format, and its reader.

A recording is one SQLite file of raw events. Users keep them, so a later format must raise `VERSION` and
go on reading this one.
"""

import logging
import sqlite3
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Self

from edge_ppg.errors import InputError
from edge_ppg.recordings.salvage import Row, Salvage
from edge_ppg.wording import clock_time
from firmware_bridge.events import Event, Identity, Kind, Role, Target
from firmware_bridge.protocols.catalogue import built_in_protocols

APPLICATION_ID = int.from_bytes(b"ePPG")
VERSION = 2  # 1 had no calibration, and only Bluetooth
SCHEMA = """
CREATE TABLE devices (id INTEGER PRIMARY KEY, selector TEXT NOT NULL, role TEXT NOT NULL);
CREATE TABLE streams (
    id INTEGER PRIMARY KEY, device INTEGER NOT NULL, kind TEXT NOT NULL, characteristic TEXT NOT NULL
);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, time_us INTEGER NOT NULL, stream INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE VIEW events AS
    SELECT log.id, time_us, device, kind, characteristic, data FROM log JOIN streams ON streams.id = stream;
"""
_SQLITE_MAGIC = b"SQLite format 3\0"
_PAGE_EVENTS = 2000
_DEVICE_TYPES, _STREAM_TYPES, _LOG_TYPES = (str, str), (int, str, str), (int, int, bytes)
_LONGEST_LAST_PAUSE_US = 86_400 * 10**6
_NAMED_HOLES = 3
_NO_ACCESS = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_READONLY")

log = logging.getLogger(__name__)


def is_recording(path: Path) -> bool:
    """Whether the file is an SQLite database. A pipe is not looked into, as that would consume it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


class Recording:
    """A context manager for a recording as it was when opened. It may still be being written.

    A damaged one gives every event that can be read, and a warning of what is missing.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read_to_id = 0
        self._salvage: Salvage | None = None
        self._has_warned = False
        path.stat()
        if not is_recording(path):
            raise InputError(f"{path} is not a recording; 'edge-ppg run --record FILE' makes one")
        # Not read-only: after a power cut, SQLite must be able to undo a half-written second.
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)
        try:
            self._read_header()
        except BaseException:
            self._database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def events(self) -> Iterator[Event]:
        """In order."""
        self._read_to_id = latest_us = 0
        holes: list[tuple[int, int, int]] = []  # how many events, between which times
        links = _Links()
        skipped = 0
        for (number, time_us, stream, data), following in pairwise(chain(self._rows(), [()])):
            event = self._event(time_us, stream, data)
            # A time that is too late would otherwise pass, and every event after it would seem too early.
            next_us = following[1] if following else latest_us + _LONGEST_LAST_PAUSE_US
            if not event or time_us < latest_us or (type(next_us) is int and latest_us <= next_us < time_us):
                skipped += 1
                continue
            # Where SQLite finds no fault, ids that are missing were deleted on purpose.
            if lost := max(skipped, number - self._read_to_id - 1 if self._salvage else 0):
                holes.append((lost, latest_us, time_us))
            if event.kind is not Kind.PACKET:
                links.note(event)
            elif holes:
                yield from links.restore(event)
            self._read_to_id, latest_us, skipped = number, time_us, 0
            yield event
        self._warn_of_damage(holes, latest_us, is_cut=skipped > 0 or self._read_to_id < self.event_count)

    def fraction_read(self) -> float:
        return min(1, self._read_to_id / max(1, self.event_count))

    def _rows(self) -> Iterator[Row]:
        """Each page is a query of its own, so a recorder is never locked out for long."""
        query = "SELECT id, time_us, stream, data FROM log WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"
        last_id = 0
        while last_id < self.event_count and not self._salvage:
            rows = self._query(query, last_id, self.event_count, _PAGE_EVENTS)
            if rows and (rows[-1][0] == last_id + len(rows) or self._is_sound):
                last_id = rows[-1][0]
                yield from rows
            else:
                self._salvage = Salvage(self.path)
        if self._salvage:
            yield from self._salvage.rows(*_LOG_TYPES, after_id=last_id)

    @cached_property
    def _is_sound(self) -> bool:
        """Reads the whole file, so it is asked only where ids are missing."""
        return self._query("PRAGMA quick_check(1)") == [("ok",)]

    def _event(self, time_us: int, stream: int, data: bytes) -> Event | None:
        try:
            event = Event(time_us, *self._streams[stream], data)
            if event.kind is Kind.CONNECTED:
                Identity.from_json(data)
            elif event.kind is Kind.CLOCK:
                int(data)
        except (LookupError, TypeError, ValueError):
            return None
        return event if type(time_us) is int and type(data) is bytes else None

    def _warn_of_damage(self, holes: list[tuple[int, int, int]], end_us: int, *, is_cut: bool) -> None:
        missing = [
            f"{count:,} event{'s' * (count > 1)} from {_clock(start_us)} to {_clock(stop_us)}"
            for count, start_us, stop_us in holes[:_NAMED_HOLES]
        ]
        if others := holes[_NAMED_HOLES:]:
            missing.append(f"{sum(hole[0] for hole in others):,} in {len(others):,} other places")
        if cut_bytes := self._salvage.missing_bytes if self._salvage else 0:
            missing.append(f"{cut_bytes:,} bytes at its end")
        elif is_cut:
            missing.append("its end")
        if (missing or self._salvage) and not self._has_warned:
            lacks = "; ".join(missing) or "nothing up to there"
            log.warning(f"{self.path} is damaged: it can be read to {_clock(end_us)}, and lacks {lacks}")
            self._has_warned = True

    def _read_header(self) -> None:
        last = self._query("SELECT max(id) FROM log")  # first, as a recorder may be adding streams
        devices = self._query("SELECT id, selector, role FROM devices ORDER BY id")
        streams = self._query("SELECT id, device, kind, characteristic FROM streams")
        pages = Salvage(self.path)  # after SQLite has had its chance to undo a half-written second
        if pages.application_id != APPLICATION_ID:
            raise InputError(f"{self.path} is an SQLite database, but not an edge-ppg recording")
        if pages.version > VERSION:
            raise InputError(
                f"{self.path} is in recording format {pages.version}; upgrade edge-ppg to open it"
            )
        if devices and streams is not None and last and not pages.ends_within_a_page:
            self.event_count = last[0][0] or 0
        else:
            self._salvage = pages
            devices, streams = list(pages.rows(*_DEVICE_TYPES)), list(pages.rows(*_STREAM_TYPES))
            self.event_count = pages.last_id(*_LOG_TYPES)
        self.targets = [Target(name, Role(role)) for _, name, role in devices if role in tuple(Role)]
        self._streams = {
            number: (device, Kind(kind), characteristic)
            for number, device, kind, characteristic in streams
            if kind in tuple(Kind) and device in range(len(self.targets))
        }
        if len(self.targets) < max(1, len(devices)) or (self.event_count and not self._streams):
            raise InputError(f"{self.path} is damaged at its start, which says whose packets it holds")

    def _query(self, query: str, *values: int) -> list[Row] | None:
        """None where the file is damaged."""
        try:
            return self._database.execute(query, values).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_NO_ACCESS):
                raise InputError(
                    f"cannot read {self.path} ({error}); try a copy in a folder of your own"
                ) from error
            return None


class _Links:
    """Stands in for a lost `CONNECTED`, without which no packet after it could be decoded."""

    def __init__(self) -> None:
        self._identities: dict[int, bytes] = {}
        self._connected: set[int] = set()

    def note(self, event: Event) -> None:
        if event.kind is Kind.CONNECTED:
            self._identities[event.device] = event.data
            self._connected.add(event.device)
        elif event.kind is Kind.DISCONNECTED:
            self._connected.discard(event.device)

    def restore(self, packet: Event) -> Iterator[Event]:
        if packet.device not in self._connected:
            names = (
                known.name for known in built_in_protocols() if packet.characteristic in known.notify_uuids
            )
            guesses = (Identity(name, "", name).to_json() for name in names)
            if identity := self._identities.get(packet.device) or next(guesses, None):
                self.note(event := Event(packet.time_us, packet.device, Kind.CONNECTED, "", identity))
                yield event


def _clock(time_us: int) -> str:
    return clock_time(round(time_us / 1e6))
