"""A real Mosquitto on a free port of loopback, and a subscriber to it."""

import getpass
import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from tests.waiting import wait_until

PROGRAM = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not PROGRAM, reason="needs Mosquitto: sudo apt install mosquitto")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Mosquitto:
    """Anyone may use `open_port`. `settings` are those of `port`."""

    def __init__(self, folder, *settings):
        self.port, self.open_port = free_port(), free_port()
        self._configuration = folder / "mosquitto.conf"
        lines = [
            f"user {getpass.getuser()}",  # as root, it would otherwise give up the right to read the folder
            "per_listener_settings true",
            f"listener {self.port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
            f"listener {self.open_port} 127.0.0.1",
            "allow_anonymous true",
        ]
        self._configuration.write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.process = subprocess.Popen([PROGRAM, "-c", self._configuration], stderr=subprocess.DEVNULL)
        wait_until(self._answers)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.open_port)):
            return True

    @contextmanager
    def subscriber(self):
        subscriber = Subscriber(self.open_port)
        try:
            wait_until(lambda: subscriber.is_ready)
            yield subscriber
        finally:
            subscriber.client.disconnect()
            subscriber.client.loop_stop()


class Subscriber:
    """Hears everything, from the retained messages on."""

    def __init__(self, port):
        self.messages, self.is_ready = [], False
        self.client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        self.client.on_connect = lambda client, *_: client.subscribe("#")
        # The retained messages come before the answer to anything that is sent after subscribing.
        self.client.on_subscribe = lambda client, *_: client.unsubscribe("nothing")
        self.client.on_unsubscribe = lambda *_: setattr(self, "is_ready", True)
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()

    def payloads(self, ending):
        return [message.payload.decode() for message in self.messages if message.topic.endswith(ending)]

    def states(self, ending="/state"):
        return [json.loads(payload) for payload in self.payloads(ending)]

    def availability(self, ending="/availability"):
        return "".join(self.payloads(ending)[-1:])
