"""Which broker to publish to, and how to log in. No message here repeats the URL, which may hold a secret."""

import logging
import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from edge_ppg.errors import InputError

USERNAME_VARIABLE = "EDGE_PPG_MQTT_USERNAME"
PASSWORD_VARIABLE = "EDGE_PPG_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_THIS_MACHINE = ("127.0.0.1", "::1", "localhost")
_LONGEST_TOPIC = 200
_LONGEST_PASSWORD = 65535  # bytes, by the protocol
_FORM = "--mqtt takes mqtt://HOST[:PORT][/TOPIC], or mqtts://... for TLS"
_NO_PASSWORD_HERE = (
    f"keep the password out of --mqtt, where other users can see it: set {PASSWORD_VARIABLE}, "
    "or give --mqtt-password-file"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    base_topic: str = "edge-ppg"
    discovery_prefix: str | None = "homeassistant"
    username: str | None = field(default=None, repr=False)
    password: bytes | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def open_broker(
    url: str,
    password_file: Path | None = None,
    authority: Path | None = None,
    certificate: Path | None = None,
    discovery_prefix: str | None = None,
) -> Broker:
    """From the options and the environment. Nothing is connected yet."""
    before_host, has_user, _ = url.split("://", 1)[-1].rpartition("@")
    if has_user and ":" in before_host:
        raise InputError(_NO_PASSWORD_HERE)
    try:
        parts = urlsplit(url)
        port, host = parts.port or _PORTS[parts.scheme], (parts.hostname or "").encode("idna").decode()
    except (ValueError, KeyError):
        raise InputError(_FORM) from None
    if parts.scheme not in _PORTS or not host or "?" in url or "#" in url:
        raise InputError(_FORM)
    is_secure = parts.scheme == "mqtts"
    if (authority or certificate) and not is_secure:
        raise InputError("--mqtt-ca and --mqtt-cert are for TLS, which needs mqtts://")

    username = unquote(parts.username or "") or os.environ.get(USERNAME_VARIABLE) or None
    password = _password(password_file)
    if password and not username:
        raise InputError(f"the MQTT password needs a user: set {USERNAME_VARIABLE}")
    prefix = _topic(discovery_prefix or "homeassistant", "--mqtt-discovery")
    broker = Broker(
        host,
        port,
        _topic(unquote(parts.path).strip("/") or Broker.base_topic, "the topic of --mqtt"),
        None if prefix.lower() == "none" else prefix,
        username,
        password,
        _tls(authority, certificate) if is_secure else None,
    )
    if not is_secure and host not in _THIS_MACHINE:
        log.warning("mqtt:// sends the readings and any password unencrypted; mqtts:// uses TLS")
    return broker


def _password(path: Path | None) -> bytes | None:
    if path is None:
        return os.fsencode(os.environ.get(PASSWORD_VARIABLE, "")) or None
    with path.open("rb") as file:
        password = file.readline(_LONGEST_PASSWORD).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
    if not password:
        raise InputError(f"{path} has no password on its first line")
    return password


def _topic(text: str, what: str) -> str:
    topic = text.strip("/")
    if not (0 < len(topic) <= _LONGEST_TOPIC and topic.isprintable()) or set(topic) & set("+#$~"):
        raise InputError(f"{what} must be plain text of up to {_LONGEST_TOPIC} characters, without + # $ ~")
    return topic


def _tls(authority: Path | None, certificate: Path | None) -> ssl.SSLContext:
    """The broker's certificate and its name are always checked."""
    try:
        context = ssl.create_default_context(cafile=authority)
    except ssl.SSLError:
        raise InputError(f"--mqtt-ca: {authority} is not a certificate in PEM form") from None
    if certificate:
        try:
            context.load_cert_chain(certificate, password="")
        except ssl.SSLError:
            raise InputError(
                f"--mqtt-cert: {certificate} must hold a certificate and its unencrypted key, in PEM form"
            ) from None
    return context
