"""The live page as an outlet."""

import errno
import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from edge_ppg.errors import InputError
from edge_ppg.outlets.fit import FitMeter
from edge_ppg.outlets.outlet import Latest, SourceState
from edge_ppg.outlets.web.access import Address, Gate
from edge_ppg.outlets.web.feed import Feed
from edge_ppg.outlets.web.links import hand_out_link, link_path
from edge_ppg.outlets.web.messages import source_line
from edge_ppg.outlets.web.server import PageServer

_FAREWELL_S = 0.5

log = logging.getLogger(__name__)


class LivePage:
    def __init__(self, address: Address, feed: Feed) -> None:
        self.address = address
        self._feed = feed
        self._meters: defaultdict[int, FitMeter] = defaultdict(FitMeter)

    def update(self, source: SourceState, latest: Latest | None = None) -> None:
        meter = self._meters[source.index]
        fits = meter.measure(latest.reading, latest.monitor, source.full_scale) if latest else []
        self._feed.add(source.index, source_line(source, latest, fits))


@contextmanager
def live_page(address: Address, *, is_demo: bool = False) -> Iterator[LivePage]:
    """Serve the page, and say where. Port 0 takes any that is free."""
    feed = Feed()
    with _listening(address, feed) as server:
        bound = address._replace(port=server.server_address[1])
        token = None if is_demo and bound.is_this_machine_only else hand_out_link(bound)
        server.gate = Gate(bound.host, token)
        if not token:
            log.info("Live page: http://%s/", bound)
        threading.Thread(target=server.serve_forever, name="web", daemon=True).start()
        try:
            yield LivePage(bound, feed)
        except Exception as error:
            if not isinstance(error, BrokenPipeError):  # which is how a reader stops the run
                feed.failure = str(error) or type(error).__name__
            raise
        finally:
            feed.end()
            server.wait_until_unwatched(_FAREWELL_S)
            server.shutdown()
            if token and not address.port:  # no later run would look for it
                link_path(bound).unlink(missing_ok=True)


def _listening(address: Address, feed: Feed) -> PageServer:
    try:
        return PageServer(address, feed)
    except OSError as error:
        advice = "; give --web-address another port" if error.errno == errno.EADDRINUSE else ""
        raise InputError(f"cannot serve the live page on {address}: {error.strerror}{advice}") from error
