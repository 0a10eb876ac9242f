"""One connection to the broker, worked by the thread that opened it.

A new connection has a new client. A client that reconnects sends again whatever was not acknowledged, which
would put readings from before an outage among the current ones.
"""

import time
from typing import Any

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edge_ppg.outlets.mqtt.broker import PASSWORD_VARIABLE, USERNAME_VARIABLE, Broker
from edge_ppg.outlets.mqtt.topics import OFFLINE, ONLINE, Topics

PATIENCE_S = 5
ONLINE_FOR_S = 15
"""The broker drops a retained `online` after this long. One that was down has published no last will."""
_KEEP_ALIVE_S = 10
_AT_LEAST_ONCE = 1
_WRONG_LOGIN = ("Bad user name or password", "Not authorized")
_CHECK_LOGIN = f"check {USERNAME_VARIABLE} and {PASSWORD_VARIABLE}"


class RefusedError(OSError):
    """The broker said no."""


class TakenError(OSError):
    """Another run is publishing to the same topics."""


class Connection:
    """Every method raises `OSError` when the connection has failed. One message at most is on its way."""

    def __init__(self, broker: Broker, topics: Topics, run_id: str) -> None:
        """A run that connects again displaces its own dead connection, and never another run's."""
        self.home_assistant_has_started = False
        self._broker = broker
        self._topics = topics
        self._run_id = run_id
        self._is_online = self._is_taken = False
        self._answer: ReasonCode | None = None
        client_id = f"{topics.device_id}_{run_id}"
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        client.connect_timeout = PATIENCE_S
        client.will_set(topics.availability, OFFLINE, _AT_LEAST_ONCE, retain=True)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)  # type: ignore[arg-type]
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.on_connect = client.on_publish = self._on_answer
        client.on_unsubscribe = self._on_caught_up
        client.on_message = self._on_message

    def open(self) -> None:
        self._client.connect(self._broker.host, self._broker.port, _KEEP_ALIVE_S, clean_start=True)
        try:
            self._await_answer("the connection")
        except RefusedError as error:
            is_login = self._answer in _WRONG_LOGIN
            raise RefusedError(f"{error}; {_CHECK_LOGIN}" if is_login else str(error)) from None
        except ConnectionResetError:
            need = "--mqtt-cert" if self._broker.tls else "mqtts://"
            raise RefusedError(
                f"it hung up without an answer; check the port, and whether it needs {need}"
            ) from None
        if self._broker.discovery_prefix:
            self._client.subscribe(f"{self._broker.discovery_prefix}/status")
        self._client.subscribe(self._topics.availability)
        # Any retained `online` comes before the answer to whatever is sent next.
        self._answer = None
        self._client.unsubscribe(self._topics.state)
        self._await_answer("a subscription")

    def send(self, topic: str, payload: str, *, retain: bool) -> None:
        """Returns once the broker has it."""
        # A broker keeps messages for a lasting session whose subscriber is away. Readings must not wait.
        self._publish(topic, payload, retain, None if retain else _expiring(PATIENCE_S))

    def send_availability(self, availability: str) -> None:
        """`online` must be sent again within `ONLINE_FOR_S`."""
        self._is_online = availability == ONLINE
        signed = _expiring(ONLINE_FOR_S)
        signed.UserProperty = ("run", self._run_id)
        self._publish(self._topics.availability, availability, True, signed if self._is_online else None)

    def attend(self, timeout_s: float = 0.0) -> None:
        """Read what has come and keep the connection alive."""
        if self._client.loop(timeout_s):
            raise ConnectionResetError("the connection was closed")
        if self._is_taken:
            raise TakenError(f"another run is publishing to {self._topics.root}; give --mqtt another /TOPIC")

    def close(self) -> None:
        """The broker publishes the last will, unless it never had the connection or another run is online."""
        self._client.on_connect = self._client.on_publish = self._client.on_message = None
        self._client.on_unsubscribe = None
        how = "Normal disconnection" if self._is_taken else "Disconnect with will message"
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, how))
        if unclosed := self._client.socket():
            unclosed.close()

    def _publish(self, topic: str, payload: str, retain: bool, properties: Properties | None) -> None:
        self._answer = None
        self._client.publish(topic, payload, _AT_LEAST_ONCE, retain, properties)
        self._await_answer(f"a message to {topic}")

    def _await_answer(self, what: str) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        try:
            while self._answer is None:
                if (left_s := deadline_s - time.monotonic()) <= 0:
                    raise TimeoutError(f"no answer in {PATIENCE_S} s")
                self.attend(left_s)
        finally:  # a refusal also closes the connection, and says more
            if self._answer is not None and self._answer.is_failure:
                raise RefusedError(f"it refused {what}: {str(self._answer).lower()}")

    def _on_answer(self, _client: Client, _data: Any, _about: Any, reason: ReasonCode, _more: Any) -> None:
        self._answer = reason

    def _on_caught_up(self, *_: Any) -> None:
        """A user who may only publish is refused here, and can still work."""
        self._answer = ReasonCode(PacketTypes.UNSUBACK, "Success")

    def _on_message(self, _client: Client, _data: Any, message: Any) -> None:
        if message.payload != ONLINE.encode():
            return
        if message.topic != self._topics.availability:
            self.home_assistant_has_started |= not message.retain
        elif (run_id := dict(getattr(message.properties, "UserProperty", ())).get("run")) is not None:
            # Of two that came online at the same moment, just one gives way.
            self._is_taken |= run_id < self._run_id if self._is_online else run_id != self._run_id


def _expiring(after_s: int) -> Properties:
    properties = Properties(PacketTypes.PUBLISH)
    properties.MessageExpiryInterval = after_s
    return properties
