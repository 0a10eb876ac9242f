"""The recording format, and its reader.

A recording is one SQLite file of raw events. Users keep them, so a later format must raise `VERSION` and
go on reading this one.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from edge_ppg.errors import InputError
from firmware_bridge.events import Event, Identity, Kind, Role, Target

APPLICATION_ID = int.from_bytes(b"ePPG")
VERSION = 1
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


def is_recording(path: Path) -> bool:
    """Whether the file is an SQLite database. A pipe is not looked into, as that would consume it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


class Recording:
    """A context manager for a recording as it was when opened. It may still be being written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read_to_id = 0
        path.stat()
        if not is_recording(path):
            raise InputError(f"{path} is not a recording; 'edge-ppg run --record FILE' makes one")
        with self._one_line_errors():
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
        """In order. Each page is a query of its own, so a recorder is never locked out for long."""
        self._read_to_id = latest_us = 0
        query = "SELECT id, time_us, stream, data FROM log WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"
        devices = range(len(self.targets))
        while self._read_to_id < self.event_count:
            page = []
            with self._one_line_errors():
                rows = self._database.execute(
                    query, (self._read_to_id, self.event_count, _PAGE_EVENTS)
                ).fetchall()
                for number, time_us, stream, data in rows:
                    event = Event(time_us, *self._streams[stream], data)
                    if time_us < latest_us or type(data) is not bytes or event.device not in devices:
                        raise ValueError(f"event {number} is impossible")
                    if event.kind is Kind.CONNECTED:
                        Identity.from_json(data)
                    elif event.kind is Kind.CLOCK:
                        int(data)
                    latest_us = time_us
                    page.append(event)
                self._read_to_id = rows[-1][0]
            yield from page

    def fraction_read(self) -> float:
        return self._read_to_id / max(1, self.event_count)

    def _read_header(self) -> None:
        query = self._database.execute
        if query("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise InputError(f"{self.path} is an SQLite database, but not an edge-ppg recording")
        if (version := query("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise InputError(f"{self.path} is in recording format {version}; upgrade edge-ppg to open it")
        self.event_count = query("SELECT max(id) FROM log").fetchone()[0] or 0
        self.targets = [
            Target(name, Role(role)) for name, role in query("SELECT selector, role FROM devices ORDER BY id")
        ]
        self._streams = {
            number: (device, Kind(kind), characteristic)
            for number, device, kind, characteristic in query(
                "SELECT id, device, kind, characteristic FROM streams"
            )
        }

    @contextmanager
    def _one_line_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except sqlite3.OperationalError as error:
            raise InputError(
                f"cannot read {self.path} ({error}); try a copy in a folder of your own"
            ) from error
        except (sqlite3.Error, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{self.path} is damaged ({error}); sqlite3's .recover may rescue it") from error
