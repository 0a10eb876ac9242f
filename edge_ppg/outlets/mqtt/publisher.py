"""MQTT as an outlet."""

import time
from typing import Self

from edge_ppg.outlets.mqtt.broker import Broker
from edge_ppg.outlets.mqtt.sender import Sender
from edge_ppg.outlets.mqtt.topics import Topics
from edge_ppg.outlets.outlet import Latest, SourceState

_FAREWELL_S = 2.0


class Publisher:
    """A context manager. Each source is connected as soon as it is known which one it is."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._senders: dict[str, Sender] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        deadline_s = time.monotonic() + _FAREWELL_S
        for sender in self._senders.values():
            sender.stop()
        for sender in self._senders.values():
            sender.join(max(0.0, deadline_s - time.monotonic()))

    def update(self, source: SourceState, latest: Latest | None = None) -> None:
        if not source.key:
            return
        if source.key not in self._senders:
            sender = Sender(self._broker, Topics(self._broker.base_topic, source.key))
            sender.start()
            self._senders[source.key] = sender
        self._senders[source.key].offer(source, latest)
