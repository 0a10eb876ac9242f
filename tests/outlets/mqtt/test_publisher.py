import gc
import logging
import signal
import subprocess
import tracemalloc
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
import trustme

from edge_ppg.outlets.mqtt import connection, sender
from edge_ppg.outlets.mqtt.broker import PASSWORD_VARIABLE, open_broker
from edge_ppg.outlets.mqtt.publisher import Publisher
from tests.outlets.mqtt.mosquitto import Mosquitto, free_port, needs_mosquitto
from tests.outlets.seconds import AWAY, BAND, second
from tests.waiting import wait_until

pytestmark = needs_mosquitto

ROOT = "edge-ppg/C0DE00005A1E"
PASSWORD = "s3cret: ü@/#"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


def publisher_to(port, scheme="mqtt://", **options):
    return Publisher(open_broker(f"{scheme}127.0.0.1:{port}", **options))


def feed_until(publisher, condition, source=BAND, times_s=None):
    times_s = times_s or count(1)
    wait_until(lambda: publisher.update(source, second(time_s=next(times_s))) or condition())


def test_readings_are_published_as_lines_and_only_discovery_and_availability_are_retained(broker):
    latest = second(context={"battery_pct": 87})
    with broker.subscriber() as heard, publisher_to(broker.port) as publisher:
        wait_until(lambda: publisher.update(BAND, latest) or heard.availability() == "online")
        assert heard.states()[0] == latest.reading.to_dict() | {"battery_pct": 87}
        topics = [message.topic for message in heard.messages]
        assert topics.index(f"{ROOT}/state") == 9 < topics.index(f"{ROOT}/availability")
        assert 0 < heard.messages[9].properties.MessageExpiryInterval <= 5
    with broker.subscriber() as later:
        wait_until(lambda: later.availability() == "offline")
        assert (later.states(), len(later.payloads("/config"))) == ([], 9)


def test_each_band_is_offline_while_it_is_away_or_silent(broker, monkeypatch):
    other = replace(BAND, index=1, key="other")
    with broker.subscriber() as heard, publisher_to(broker.port) as publisher:
        for source in (BAND, other):
            topic = f"{source.key}/availability"
            feed_until(publisher, lambda topic=topic: heard.availability(topic) == "online", source)
        publisher.update(AWAY)
        feed_until(publisher, lambda: heard.availability(f"{ROOT}/availability") == "offline", other)
        assert heard.availability("other/availability") == "online"
        monkeypatch.setattr(sender, "SILENT_AFTER_S", 0.1)
        wait_until(lambda: heard.availability("other/availability") == "offline")


def test_discovery_is_repeated_when_home_assistant_starts(broker):
    with broker.subscriber() as heard, publisher_to(broker.port, discovery_prefix="ha") as publisher:
        feed_until(publisher, heard.states)
        heard.client.publish("ha/status", "online")
        feed_until(publisher, lambda: len(heard.payloads("/config")) == 2 * 8)


def test_after_a_restart_of_the_broker_only_current_readings_follow(tmp_path, caplog):
    broker, times_s = Mosquitto(tmp_path), count(1)
    with publisher_to(broker.port) as publisher:
        feed_until(publisher, lambda: "refused" in caplog.text, times_s=times_s)  # not yet started
        descriptors = []
        for _ in range(2):
            for _ in range(500):
                publisher.update(BAND, second(time_s=next(times_s)))
            restarted_s = next(times_s)
            with broker, broker.subscriber() as heard:
                feed_until(publisher, lambda: heard.states() and heard.availability(), times_s=times_s)
                assert heard.availability() == "online"
                assert heard.states()[0]["time_s"] >= restarted_s - 4
                assert len(heard.payloads("/config")) == 8
                gc.collect()
                descriptors.append(len(list(Path("/proc/self/fd").iterdir())))
                caplog.clear()
            feed_until(publisher, lambda: "refused" in caplog.text, times_s=times_s)
    assert descriptors[1] <= descriptors[0]


def test_a_run_that_ends_while_the_broker_is_down_is_not_left_online(tmp_path, monkeypatch):
    for module in connection, sender:
        monkeypatch.setattr(module, "ONLINE_FOR_S", 3)
    saving = ("persistence true", f"persistence_location {tmp_path}/", "allow_anonymous true")
    broker, store = Mosquitto(tmp_path, *saving), tmp_path / "mosquitto.db"

    def retained():
        with broker.subscriber() as later:
            return later.availability(), len(later.payloads("/config"))

    with publisher_to(broker.port) as publisher, broker, broker.subscriber() as heard:
        feed_until(publisher, lambda: heard.payloads("/availability").count("online") > 1)  # it is renewed
        broker.process.send_signal(signal.SIGUSR1)  # saves, before a power cut
        wait_until(lambda: store.exists() and b"online" in store.read_bytes())
    with broker:
        wait_until(lambda: retained() == ("", 8))


def test_a_second_run_of_a_source_says_so_and_waits_for_the_first_to_end(broker, caplog):
    def feed_both_until(condition):
        feed_until(first, lambda: later.update(BAND, second(time_s=-1)) or condition())

    with broker.subscriber() as heard, publisher_to(broker.port) as later:
        with publisher_to(broker.port) as first:
            feed_until(first, heard.availability)
            feed_both_until(lambda: f"another run is publishing to {ROOT}" in caplog.text)
            count_before = len(heard.states())
            feed_both_until(lambda: len(heard.states()) > count_before + 5)
            assert min(state["time_s"] for state in heard.states()) > 0
            assert "offline" not in heard.payloads("/availability")
        wait_until(lambda: later.update(BAND, second(time_s=-1)) or heard.states()[-1]["time_s"] == -1)


def test_a_frozen_broker_neither_blocks_nor_grows_memory_nor_gets_a_backlog(broker, caplog, monkeypatch):
    times_s = count(1)
    with broker.subscriber() as heard, publisher_to(broker.port) as publisher:
        feed_until(publisher, heard.availability, times_s=times_s)
        monkeypatch.setattr(connection, "PATIENCE_S", 1)
        broker.process.send_signal(signal.SIGSTOP)
        frozen_s = next(times_s)
        tracemalloc.start()
        for _ in range(5000):
            publisher.update(BAND, second(time_s=next(times_s)))
        grown_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        feed_until(publisher, lambda: "no answer" in caplog.text, times_s=times_s)
        thawed_s = next(times_s)
        broker.process.send_signal(signal.SIGCONT)
        feed_until(publisher, lambda: heard.states()[-1]["time_s"] > thawed_s, times_s=times_s)
    assert grown_bytes < 200_000
    assert sum(frozen_s < state["time_s"] < thawed_s - 4 for state in heard.states()) <= 1


def test_a_reading_that_waited_too_long_is_dropped(broker, monkeypatch):
    monkeypatch.setattr(sender, "CURRENT_FOR_S", -1)
    with broker.subscriber() as heard:
        with publisher_to(broker.port) as publisher:
            feed_until(publisher, lambda: len(heard.payloads("/config")) == 8)
        wait_until(heard.availability)
        assert (heard.states(), heard.availability()) == ([], "offline")


@pytest.fixture
def guarded_broker(tmp_path, monkeypatch):
    """It wants TLS, a client's certificate and a password, and allows only edge-ppg's own topics."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name, file_name in (("127.0.0.1", "server.pem"), ("pi.example", "client.pem")):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(tmp_path / file_name)
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "pi", PASSWORD], check=True)
    (tmp_path / "rights").write_text("user pi\ntopic edge-ppg/#\ntopic homeassistant/#\n")
    files = {"cafile": "ca.pem", "certfile": "server.pem", "keyfile": "server.pem"}
    files |= {"password_file": "users", "acl_file": "rights"}
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    settings = [f"{setting} {tmp_path / name}" for setting, name in files.items()]
    with Mosquitto(tmp_path, "require_certificate true", *settings) as broker:
        yield broker


def test_it_logs_in_over_tls(guarded_broker, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    files = {"authority": tmp_path / "ca.pem", "certificate": tmp_path / "client.pem"}
    with (
        guarded_broker.subscriber() as heard,
        publisher_to(guarded_broker.port, "mqtts://pi@", **files) as publisher,
    ):
        feed_until(publisher, heard.states)
    assert "MQTT: publishing" in caplog.text
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize(
    ("url", "changes", "said"),
    [
        ("mqtts://pi@127.0.0.1:{}", {"authority": None}, "its certificate is not trusted"),
        ("mqtts://pi@localhost:{}", {}, "not valid for 'localhost'"),
        (
            "mqtts://nobody@127.0.0.1:{}",
            {},
            f"not authorized; check EDGE_PPG_MQTT_USERNAME and {PASSWORD_VARIABLE}",
        ),
        ("mqtts://pi@127.0.0.1:{}/forbidden", {}, "refused a message to forbidden/"),
        ("mqtt://pi@127.0.0.1:{}", {"authority": None, "certificate": None}, "whether it needs mqtts://"),
    ],
)
def test_a_refusal_is_explained_and_nothing_gets_through(
    guarded_broker, tmp_path, caplog, url, changes, said
):
    files = {"authority": tmp_path / "ca.pem", "certificate": tmp_path / "client.pem"} | changes
    with (
        guarded_broker.subscriber() as heard,
        Publisher(open_broker(url.format(guarded_broker.port), **files)) as publisher,
    ):
        feed_until(publisher, lambda: said in caplog.text)
    assert not heard.states()
    assert PASSWORD not in caplog.text


def test_an_outage_is_logged_once(caplog, monkeypatch):
    attempts = []
    monkeypatch.setattr(sender, "_FIRST_PAUSE_S", 0.001)
    monkeypatch.setattr(
        sender, "Connection", lambda *given: attempts.append(1) or connection.Connection(*given)
    )
    with publisher_to(free_port()) as publisher:
        feed_until(publisher, lambda: len(attempts) > 5)
    assert len(caplog.records) == 1
