"""The options for the live page and MQTT."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_ppg.errors import InputError
from firmware_bridge.text import printable

if TYPE_CHECKING:
    from edge_ppg.outlets.outlet import Outlet, Outlets

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = [
    click.option("--web", is_flag=True, help="Also show the pulse and the values on a private live page."),
    click.option(
        "--web-address",
        metavar="HOST:PORT",
        help="Serve the page here instead of on 127.0.0.1:8765. 0.0.0.0 opens it to the network.",
    ),
    click.option(
        "--mqtt",
        metavar="URL",
        help="Also publish the readings to mqtt[s]://HOST[:PORT][/TOPIC], with Home Assistant discovery. "
        "Set EDGE_PPG_MQTT_USERNAME and EDGE_PPG_MQTT_PASSWORD to log in.",
    ),
    click.option("--mqtt-password-file", type=_FILE, help="Read the broker's password from this file."),
    click.option("--mqtt-ca", type=_FILE, help="Trust this authority for the broker, not the system's."),
    click.option("--mqtt-cert", type=_FILE, help="Present this certificate and key, in one PEM file."),
    click.option(
        "--mqtt-discovery",
        metavar="PREFIX",
        help="Home Assistant's discovery prefix, if it is not homeassistant; 'none' for no discovery.",
    ),
]


@dataclass(frozen=True)
class OutletOptions:
    """The values of `outlet_options`."""

    web: bool = False
    web_address: str | None = None
    mqtt: str | None = None
    mqtt_password_file: Path | None = None
    mqtt_ca: Path | None = None
    mqtt_cert: Path | None = None
    mqtt_discovery: str | None = None
    is_demo: bool = field(default=False, compare=False)
    """Nobody's readings are shown, so this machine's users need no token."""

    @property
    def are_wanted(self) -> bool:
        return self != OutletOptions()

    @contextmanager
    def opened(self) -> Iterator["Outlets"]:
        """The outlets that were asked for, which is usually none."""
        outlets: list[Outlet] = []
        with ExitStack() as stack:
            if self.mqtt is not None:
                outlets.append(stack.enter_context(self._publisher(self.mqtt)))
            elif self != OutletOptions(self.web, self.web_address):
                raise click.UsageError("the other options for MQTT need --mqtt URL")
            if self.web or self.web_address is not None:
                outlets.append(stack.enter_context(self._page()))
            yield outlets

    def _publisher(self, url: str) -> AbstractContextManager["Outlet"]:
        from edge_ppg.outlets.mqtt.broker import open_broker
        from edge_ppg.outlets.mqtt.publisher import Publisher

        with _as_usage_error():
            broker = open_broker(
                url, self.mqtt_password_file, self.mqtt_ca, self.mqtt_cert, self.mqtt_discovery
            )
        return Publisher(broker)

    def _page(self) -> AbstractContextManager["Outlet"]:
        from edge_ppg.outlets.web.access import parse_address
        from edge_ppg.outlets.web.live_page import live_page

        with _as_usage_error():
            return live_page(parse_address(self.web_address or ""), is_demo=self.is_demo)


def outlet_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as one `OutletOptions`, named `sharing`."""

    @wraps(command)
    def gathering(**values: Any) -> None:
        values["is_demo"] = values["source_names"] == ("demo",)
        sharing = OutletOptions(**{each.name: values.pop(each.name) for each in fields(OutletOptions)})
        command(sharing=sharing, **values)

    decorated: Callable[..., None] = gathering
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


@contextmanager
def _as_usage_error() -> Iterator[None]:
    """Its exit status tells a service not to start again."""
    try:
        yield
    except InputError as error:
        raise click.UsageError(printable(str(error))) from None
