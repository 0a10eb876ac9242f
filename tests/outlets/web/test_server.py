import socket
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from edge_ppg.errors import InputError
from edge_ppg.outlets.web.live_page import live_page
from edge_ppg.outlets.web.server import MOST_UNANSWERED, MOST_VIEWERS
from tests.outlets.seconds import BAND, second
from tests.outlets.web.viewers import requested, source_lines, status_of
from tests.waiting import TIMEOUT_S, wait_until


def test_only_the_pages_files_are_served_and_nothing_is_cached(outlet):
    with requested(outlet.address, "/?from=bookmark") as response:
        assert b"<canvas" in response.read()
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Referrer-Policy"] == "no-referrer"
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert {status_of(outlet.address, path) for path in ["/../server.py", "/%2e%2e/feed.py", "/x"]} == {404}
    assert status_of(outlet.address, method="POST") == 501


def test_a_new_viewer_gets_the_last_five_minutes_of_each_source_and_then_what_follows(outlet):
    outlet.update(replace(BAND, index=1, title="Quiet"))
    for time_s in range(1, 1001):
        outlet.update(BAND, second(time_s=time_s))
    with requested(outlet.address) as response:
        lines = source_lines(response)
        assert next(lines)["source"]["title"] == "Quiet"
        assert [next(lines)["second"]["time_s"] for _ in range(300)] == list(range(701, 1001))
        outlet.update(BAND, second(time_s=1001))
        assert next(lines)["second"]["time_s"] == 1001


def test_a_viewer_that_stops_reading_holds_up_nobody_and_nothing_is_kept_for_it(outlet):
    bulky = replace(BAND, note="x" * 20_000)
    with requested(outlet.address) as stalled, requested(outlet.address) as healthy:
        lines = source_lines(healthy)
        for time_s in range(1, 1201):  # 24 MB, far more than the sockets hold
            outlet.update(bulky, second(time_s=time_s))
            assert next(lines)["second"]["time_s"] == time_s
        received = 0
        with suppress(OSError, ValueError):  # on a slow machine, it has been dropped by now
            for line in source_lines(stalled):
                received += 1
                if line["second"]["time_s"] == 1200:
                    break
        assert received < 1000


def test_viewers_are_limited_and_one_that_vanishes_frees_its_place(outlet):
    with ExitStack() as viewers:
        with requested(outlet.address):
            for _ in range(MOST_VIEWERS - 1):
                assert viewers.enter_context(requested(outlet.address)).status == 200
            assert status_of(outlet.address) == 503
        wait_until(lambda: outlet.update(BAND) or status_of(outlet.address) == 200)


def test_connections_that_say_nothing_are_limited_and_keep_nobody_out(outlet):
    with ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection(outlet.address, TIMEOUT_S))
            for _ in range(MOST_UNANSWERED + 5)
        ]
        assert status_of(outlet.address) == 200
        assert silent[0].recv(1) == b""


def test_a_port_in_use_says_what_to_do(outlet):
    with pytest.raises(InputError, match="give --web-address another port"), live_page(outlet.address):
        pass
