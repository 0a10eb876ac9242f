"""What a second browser could get wrong: the streamed feed, its token, and the drawing."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

from edge_ppg.outlets.web.access import Address
from edge_ppg.outlets.web.live_page import live_page
from tests.outlets.seconds import BAND, seconds
from tests.outlets.web.test_page import HEART_RATE, PIXELS_OF, streaming
from tests.waiting import TIMEOUT_S, wait_until

FIREFOX = shutil.which("firefox-esr")


@contextmanager
def firefox(profile, link):
    """Gives the value of an expression in the page. Playwright cannot drive Debian's build; WebDriver can."""
    profile.mkdir()
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as session:

                def call(method, **params):
                    session.send(json.dumps({"id": 1, "method": method, "params": params}))
                    return json.loads(session.recv(TIMEOUT_S))["result"]

                def value_of(expression):
                    answer = call("script.evaluate", expression=expression, target=tab, awaitPromise=False)
                    return answer["result"].get("value")

                call("session.new", capabilities={})
                tab = {"context": call("browsingContext.create", type="tab")["context"]}
                call("browsingContext.navigate", url=link, wait="complete", **tab)
                yield value_of
        finally:
            process.terminate()


@pytest.mark.skipif(not FIREFOX, reason="needs Firefox: sudo apt install firefox-esr")
def test_the_link_opens_a_live_page_whose_numbers_go_when_samples_stop(state_folder, tmp_path):
    with (
        live_page(Address("127.0.0.1", 0)) as outlet,
        firefox(tmp_path / "profile", next(state_folder.iterdir()).read_text().strip()) as value_of,
    ):

        def text_of(selector):
            return value_of(f"document.querySelector('{selector}')?.textContent")

        for latest in seconds()[:44]:
            outlet.update(BAND, latest)
        with streaming(outlet, heart_rate_bpm=172):
            wait_until(lambda: text_of(f"{HEART_RATE} .number") == "172")
            assert text_of(".fit tbody th") == "green"
            wait_until(lambda: value_of(f"({PIXELS_OF})('pulse')") > 10)
        wait_until(lambda: text_of(".status") == "No data")
        assert text_of(f"{HEART_RATE} .number") == ""
