"""The live page as an outlet."""

import errno
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from edge_ppg.errors import InputError
from edge_ppg.outlets.outlet import Latest, SourceState
from edge_ppg.outlets.web.access import Address, Gate
from edge_ppg.outlets.web.feed import Feed
from edge_ppg.outlets.web.links import hand_out_link
from edge_ppg.outlets.web.messages import source_line
from edge_ppg.outlets.web.server import PageServer

_FAREWELL_S = 0.5


class LivePage:
    def __init__(self, address: Address, feed: Feed) -> None:
        self.address = address
        self._feed = feed

    def update(self, source: SourceState, latest: Latest | None = None) -> None:
        self._feed.add(source.index, source_line(source, latest))


@contextmanager
def live_page(address: Address) -> Iterator[LivePage]:
    """Serve the page, and say where. Port 0 takes any that is free."""
    feed = Feed()
    with _listening(address, feed) as server:
        address = address._replace(port=server.server_address[1])
        server.gate = Gate(address.host, hand_out_link(address))
        threading.Thread(target=server.serve_forever, name="web", daemon=True).start()
        try:
            yield LivePage(address, feed)
        finally:
            feed.end()
            server.wait_until_unwatched(_FAREWELL_S)
            server.shutdown()


def _listening(address: Address, feed: Feed) -> PageServer:
    try:
        return PageServer(address, feed)
    except OSError as error:
        advice = "; give --web-address another port" if error.errno == errno.EADDRINUSE else ""
        raise InputError(f"cannot serve the live page on {address}: {error.strerror}{advice}") from error
