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
_KEEP_ALIVE_S = 10
_AT_LEAST_ONCE = 1
_WRONG_LOGIN = ("Bad user name or password", "Not authorized")
_CHECK_LOGIN = f"check {USERNAME_VARIABLE} and {PASSWORD_VARIABLE}"

# A broker keeps messages for a subscriber that has a lasting session and is away. Readings must not wait.
_PERISHABLE = Properties(PacketTypes.PUBLISH)
_PERISHABLE.MessageExpiryInterval = PATIENCE_S


class RefusedError(OSError):
    """The broker said no."""


class Connection:
    """Every method raises `OSError` when the connection has failed. One message at most is on its way."""

    def __init__(self, broker: Broker, topics: Topics) -> None:
        self.home_assistant_has_started = False
        self._broker = broker
        self._answer: ReasonCode | None = None
        self._client = client = Client(CallbackAPIVersion.VERSION2, topics.device_id, protocol=MQTTv5)
        client.connect_timeout = PATIENCE_S
        client.will_set(topics.availability, OFFLINE, _AT_LEAST_ONCE, retain=True)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)  # type: ignore[arg-type]
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.on_connect = client.on_publish = self._on_answer
        client.on_message = self._on_status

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

    def send(self, topic: str, payload: str, *, retain: bool) -> None:
        """Returns once the broker has it."""
        self._answer = None
        self._client.publish(topic, payload, _AT_LEAST_ONCE, retain, None if retain else _PERISHABLE)
        self._await_answer(f"a message to {topic}")

    def attend(self, timeout_s: float = 0.0) -> None:
        """Read what has come and keep the connection alive."""
        if self._client.loop(timeout_s):
            raise ConnectionResetError("the connection was closed")

    def close(self) -> None:
        """The broker publishes the last will, unless it has never had the connection."""
        self._client.on_connect = self._client.on_publish = self._client.on_message = None
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        if unclosed := self._client.socket():
            unclosed.close()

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

    def _on_status(self, _client: Client, _data: Any, message: Any) -> None:
        self.home_assistant_has_started |= message.payload == ONLINE.encode() and not message.retain
