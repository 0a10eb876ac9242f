"""Writes a recording from a thread of its own, so that a slow or full disk holds up nothing else."""

import errno
import logging
import os
import sqlite3
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Self

from edge_ppg.errors import InputError
from edge_ppg.private_files import create_private
from edge_ppg.recordings.recording import APPLICATION_ID, SCHEMA, VERSION
from firmware_bridge.events import Event, Kind, Target
from firmware_bridge.text import printable

_COMMIT_INTERVAL_S = 1.0
_EVENTS_PER_COMMIT = 1000
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MAX_BACKLOG = 20_000  # events kept while the disk refuses them: half an hour of one band
# With a rollback journal, unlike a write-ahead log, the file alone holds every committed second, so it can be
# copied after a crash. Keeping the journal between commits saves the disk two directory updates a second.
_SETTINGS = "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; PRAGMA cache_size = 32"

_log = logging.getLogger(__name__)


class Recorder:
    """A context manager that records what `add` is given. `path` is a new file, or a folder for one."""

    def __init__(self, path: Path, targets: Sequence[Target]) -> None:
        self.path = _name_in(path) if path.is_dir() else path
        self._targets = targets
        self._database: sqlite3.Connection | None = None
        try:
            self._database = self._create()
        except OSError as error:
            if error.errno not in _NO_ROOM:  # a full disk is reported with the first packets, and retried
                raise
        self._backlog: deque[Event] = deque()
        self._streams: dict[tuple[int, Kind, str], int] = {}
        self._has_packets = False
        self._failing = False
        self._dropped = 0
        self._work = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, name="recorder", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Write the rest. A file that never got a packet is removed, so that its name can be used again."""
        self._closing.set()
        self._work.set()
        self._thread.join()
        self._write_backlog()
        if lost := self._dropped + len(self._backlog):
            _log.warning(f"{self.path} lacks its last {lost} events, which could not be written")
        if self._database:
            with closing(self._database), suppress(sqlite3.Error):
                self._database.execute("PRAGMA journal_mode = DELETE")  # removes the journal
            if not self._has_packets:
                self.path.unlink(missing_ok=True)

    def add(self, event: Event) -> None:
        """Never blocks. Call it from one thread only."""
        if event.kind is Kind.PACKET:
            self._has_packets = True
        # Once full, wait for real room: taking every other packet would help nobody.
        if len(self._backlog) >= (_MAX_BACKLOG // 2 if self._dropped else _MAX_BACKLOG):
            if event.kind.is_frequent:
                self._dropped += 1
                return
        elif self._dropped:
            notice = f"{self._dropped} events before this could not be written to the disk"
            self._backlog.append(Event(event.time_us, event.device, Kind.PROBLEM, "", notice.encode()))
            self._dropped = 0
        self._backlog.append(event)
        if not self._work.is_set():
            self._work.set()

    def _keep_writing(self) -> None:
        while self._work.wait() and not self._closing.wait(_COMMIT_INTERVAL_S):
            self._work.clear()
            self._write_backlog()
            if self._backlog or self._closing.is_set():
                self._work.set()

    def _write_backlog(self) -> None:
        """Commit what had come by now. Events leave the backlog only once they are on the disk."""
        waiting, dropped = len(self._backlog), self._dropped
        while size := min(waiting, _EVENTS_PER_COMMIT):
            try:
                self._commit([self._backlog[index] for index in range(size)])
            except (sqlite3.Error, OSError, InputError) as error:
                if not self._failing:
                    _log.warning(f"cannot write {self.path}: {error}; readings go on, and writing is retried")
                self._failing = True
                return
            for _ in range(size):
                self._backlog.popleft()
            waiting -= size
        if self._failing:
            _log.warning(f"recording to {self.path} again; {dropped or 'no'} events were lost")
        self._failing = False

    def _create(self) -> sqlite3.Connection:
        file = create_private(self.path)
        try:
            with file:
                file.write(_empty_recording(self._targets))
        except OSError:
            self.path.unlink()
            raise
        database = sqlite3.connect(self.path.absolute(), check_same_thread=False)
        database.executescript(_SETTINGS)
        return database

    def _commit(self, events: list[Event]) -> None:
        self._database = self._database or self._create()
        streams = dict(self._streams)
        rows = [
            (time_us, streams.setdefault((device, kind, characteristic), len(streams)), data)
            for time_us, device, kind, characteristic, data in events
        ]
        new_streams = [(number, *key) for key, number in streams.items() if key not in self._streams]
        with self._database:
            self._database.executemany("INSERT INTO streams VALUES (?, ?, ?, ?)", new_streams)
            self._database.executemany("INSERT INTO log (time_us, stream, data) VALUES (?, ?, ?)", rows)
        self._streams = streams


def _name_in(folder: Path) -> Path:
    stamp = f"{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"
    # A Pi with no clock can start at the same time twice.
    names = (folder / f"{stamp}{f'-{attempt}' if attempt > 1 else ''}.sqlite" for attempt in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _empty_recording(targets: Sequence[Target]) -> bytes:
    """Built in memory and written in one piece, so that no kill can leave half a header."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};")
        database.executescript(SCHEMA)
        rows = [(number, printable(target.selector), target.role) for number, target in enumerate(targets)]
        with database:
            database.executemany("INSERT INTO devices VALUES (?, ?, ?)", rows)
        return database.serialize()
