import pytest

from edge_ppg.errors import InputError
from edge_ppg.outlets.mqtt.broker import PASSWORD_VARIABLE, USERNAME_VARIABLE, Broker, open_broker


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    for name in (USERNAME_VARIABLE, PASSWORD_VARIABLE):
        monkeypatch.delenv(name, raising=False)


def test_a_url_gives_the_host_port_user_and_topic():
    assert open_broker("mqtt://localhost") == Broker("localhost", 1883, "edge-ppg", "homeassistant")
    broker = open_broker("MQTTS://a%40b@[::1]/lab/bed%201/", discovery_prefix="None")
    assert (str(broker), broker.username, broker.base_topic) == ("[::1]:8883", "a@b", "lab/bed 1")
    assert broker.tls.check_hostname
    assert broker.discovery_prefix is None


@pytest.mark.parametrize("password", ["hunter2", "hun/ter2", "hunter2#", "1/hunter2", "hun@ter2", "[hunter2"])
@pytest.mark.parametrize("scheme", ["mqtt://", ""])
def test_a_password_in_the_url_is_refused_and_not_repeated(scheme, password):
    with pytest.raises(InputError, match="keep the password out") as refusal:
        open_broker(f"{scheme}pi:{password}@localhost")
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost",
        "http://localhost",
        "ws://localhost:80",
        "mqtt://",
        "mqtt://a:b",
        "mqtt://a..b",
        "mqtt://a?p=1",
    ],
)
def test_a_wrong_url_is_told_the_form(url):
    with pytest.raises(InputError, match=r"takes mqtt://HOST"):
        open_broker(url)


@pytest.mark.parametrize("topic", ["a/+", "%23", "$SYS", "a%00", "a" * 300])
def test_a_topic_must_be_plain(topic):
    with pytest.raises(InputError, match="must be plain text"):
        open_broker(f"mqtt://localhost/{topic}")


@pytest.mark.parametrize("saved", [b"pass word", b"pass word\n", b"\xef\xbb\xbfpass word\r\n\r\n"])
def test_a_password_file_wins_over_the_environment_however_it_was_saved(tmp_path, monkeypatch, saved):
    monkeypatch.setenv(USERNAME_VARIABLE, "pi")
    monkeypatch.setenv(PASSWORD_VARIABLE, "other")
    (tmp_path / "password").write_bytes(saved)
    broker = open_broker("mqtt://localhost", tmp_path / "password")
    assert (broker.username, broker.password) == ("pi", b"pass word")
    assert "pass word" not in repr(broker)


def test_settings_that_would_be_ignored_or_cannot_work_are_refused(tmp_path):
    (text := tmp_path / "text").write_text("not a certificate")
    for url, files, said in [
        ("mqtt://localhost", {"authority": text}, "needs mqtts://"),
        ("mqtts://localhost", {"authority": text}, "not a certificate in PEM"),
        ("mqtts://localhost", {"certificate": text}, "its unencrypted key"),
        ("mqtts://localhost", {"password_file": text}, "needs a user"),
    ]:
        with pytest.raises(InputError, match=said):
            open_broker(url, **files)


def test_leaving_the_machine_unencrypted_is_pointed_out(caplog):
    open_broker("mqtt://localhost")
    open_broker("mqtts://broker.example")
    assert not caplog.text
    open_broker("mqtt://broker.example")
    assert "unencrypted" in caplog.text
