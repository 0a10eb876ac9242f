"""Publishes one source, on a thread and a connection of its own: a connection has only one last will."""

import json
import logging
import secrets
import ssl
import threading
import time
from collections import deque
from contextlib import closing
from typing import NamedTuple

from edge_ppg.outlets.mqtt.broker import Broker
from edge_ppg.outlets.mqtt.connection import ONLINE_FOR_S, Connection
from edge_ppg.outlets.mqtt.discovery import Sensor, announcement, sensors_in
from edge_ppg.outlets.mqtt.topics import OFFLINE, ONLINE, Topics
from edge_ppg.outlets.outlet import Latest, SourceState

CURRENT_FOR_S = 3
"""An older reading is dropped."""
SILENT_AFTER_S = 5
_MOST_WAITING = 4  # a band's readings can come a few at once
_IDLE_S = 1.5
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 10.0

log = logging.getLogger(__name__)


class _Update(NamedTuple):
    at_s: float
    source: SourceState
    latest: Latest | None


class Sender(threading.Thread):
    """Keeps trying for as long as the run lasts."""

    def __init__(self, broker: Broker, topics: Topics) -> None:
        super().__init__(name="mqtt", daemon=True)
        self._broker = broker
        self._topics = topics
        self._waiting: deque[_Update] = deque(maxlen=_MOST_WAITING)
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._run_id = secrets.token_hex(4)
        self._problem: str | None = None
        self._pause_s = _FIRST_PAUSE_S

    def offer(self, source: SourceState, latest: Latest | None) -> None:
        self._waiting.append(_Update(time.monotonic(), source, latest))
        self._woken.set()

    def stop(self) -> None:
        """Send what is waiting, if connected, and then end."""
        self._stopping.set()
        self._woken.set()

    def run(self) -> None:
        while True:
            try:
                with closing(Connection(self._broker, self._topics, self._run_id)) as connection:
                    connection.open()
                    self._publish(_Session(connection, self._broker, self._topics))
            except OSError as error:
                self._report(_in_words(error))
            if self._stopping.wait(self._pause_s):
                return
            self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)

    def _publish(self, session: "_Session") -> None:
        while True:
            self._woken.clear()
            is_last_round = self._stopping.is_set()
            while self._waiting:
                if session.take(self._waiting.popleft()):
                    self._report(None)
            if is_last_round:
                return
            session.idle()
            self._woken.wait(_IDLE_S)

    def _report(self, problem: str | None) -> None:
        """Each change is logged once, however long an outage lasts."""
        if problem is None and self._problem != "":
            log.info("MQTT: publishing to %s at %s", self._topics.state, self._broker)
            self._pause_s = _FIRST_PAUSE_S
        elif problem and problem != self._problem:
            log.warning("MQTT broker %s: %s. Readings are not published meanwhile", self._broker, problem)
        self._problem = problem or ""


class _Session:
    """What the broker has been told over one connection."""

    def __init__(self, connection: Connection, broker: Broker, topics: Topics) -> None:
        self._connection = connection
        self._prefix = broker.discovery_prefix
        self._topics = topics
        self._announced: set[Sensor] = set()
        self._availability = ""
        self._last_reading_s = self._renewed_s = time.monotonic()

    def take(self, update: _Update) -> bool:
        """Return whether a reading went out."""
        if update.source.is_away:
            self._set_availability(OFFLINE)
        if update.latest is None:
            return False
        self._announce(update.source.title, update.latest)
        if time.monotonic() - update.at_s > CURRENT_FOR_S:
            return False
        line = update.latest.reading.to_dict() | dict(update.latest.context)
        self._connection.send(self._topics.state, json.dumps(line), retain=False)
        self._last_reading_s = update.at_s
        # Only now, or Home Assistant would show the value from before the break until the next one came.
        if not update.source.is_away:
            self._set_availability(ONLINE)
        return True

    def idle(self) -> None:
        self._connection.attend()
        if time.monotonic() - self._last_reading_s > SILENT_AFTER_S:
            self._set_availability(OFFLINE)

    def _announce(self, title: str, latest: Latest) -> None:
        if self._connection.home_assistant_has_started:
            self._connection.home_assistant_has_started = False
            self._announced.clear()
        for sensor in sensors_in(latest):
            if self._prefix and sensor not in self._announced:
                self._connection.send(*announcement(self._prefix, self._topics, title, sensor), retain=True)
                self._announced.add(sensor)

    def _set_availability(self, availability: str) -> None:
        is_due = availability == ONLINE and time.monotonic() - self._renewed_s > ONLINE_FOR_S / 3
        if availability != self._availability or is_due:
            self._connection.send_availability(availability)
            self._availability, self._renewed_s = availability, time.monotonic()


def _in_words(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); check the host name and --mqtt-ca"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}); check the port"
    return error.strerror or str(error)
