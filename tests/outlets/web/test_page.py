"""The page in Chromium."""

import signal
import threading
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from playwright.sync_api import expect

from edge_ppg.errors import InputError
from edge_ppg.outlets.outlet import LinkState, SourceState
from edge_ppg.outlets.web.access import Address
from edge_ppg.outlets.web.live_page import live_page
from edge_ppg.outlets.web.server import MOST_IN_ONE_BROWSER
from edge_ppg.reading import Reason
from tests.cli.command import ENVIRONMENT, started
from tests.outlets.mqtt.mosquitto import free_port
from tests.outlets.seconds import AWAY, BAND, frozen, second, seconds
from tests.outlets.web.viewers import CHROMIUM, chromium, link_in
from tests.waiting import TIMEOUT_S, wait_until

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: sudo apt install chromium")

ANY_PORT = Address("127.0.0.1", 0)
HEART_RATE = '[data-key="heart_rate_bpm"]'
# How many of the canvas's pixels have one of the style sheet's colours.
PIXELS_OF = """name => {
  const canvas = document.querySelector("canvas");
  const colour = getComputedStyle(canvas).getPropertyValue(`--${name}`).match(/\\w\\w/g);
  const bytes = new Uint8Array([...colour, "ff"].map(pair => parseInt(pair, 16)));
  const wanted = new Uint32Array(bytes.buffer)[0];
  const image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const pixels = new Uint32Array(image.data.buffer);
  return pixels.filter(pixel => pixel === wanted).length;
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * TIMEOUT_S)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A small phone. It does not scroll the waveform, which would cost far more CPU than the tests."""
    page = browser.new_page(viewport={"width": 320, "height": 640}, reduced_motion="reduce")
    errors = []
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert not errors


@contextmanager
def streaming(outlet, source=BAND, make=second, **changes):
    """The same reading over and over, so that it is current however slow the machine is."""
    stop = threading.Event()

    def feed():
        for time_s in count(60):
            outlet.update(source, make(time_s=time_s, **changes))
            if stop.wait(0.3):
                return

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def absent_second(time_s):
    latest = second(time_s=540 + time_s, heart_rate_bpm=None, withheld={"heart_rate_bpm": Reason.GAP})
    return replace(latest, monitor=frozen(latest.monitor, raw=latest.monitor.pulse_detail().raw * np.nan))


def expect_no_numbers(page, status):
    expect(page.locator(".status")).to_have_text(status)
    expect(page.locator(".number:visible")).to_have_count(0)


def test_it_draws_the_pulse_and_shows_values_reasons_and_the_link(page, outlet):
    for latest in seconds()[:56]:
        outlet.update(BAND, latest)
    last = seconds()[56]
    withheld = {"spo2_pct": Reason.UNCALIBRATED}
    reading = replace(last.reading, heart_rate_bpm=71.6, spo2_pct=None, withheld=withheld)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with streaming(outlet, make=lambda time_s: replace(last, reading=reading)):
        page.goto(f"http://{outlet.address}/")
        expect(page.locator(f"{HEART_RATE} .shown")).to_have_text("72 bpm")
        expect(page.locator('[data-key="spo2_pct"] .reason')).to_contain_text("--calibration")
        expect(page.locator(".facts")).to_have_text("0:57 Connected Battery 87% 0.3% of recent samples lost")
        assert page.locator(f"{HEART_RATE} path").get_attribute("d").count("L") > 40
        for mark in ("pulse", "beat", "forecast", "rebuilt"):
            wait_until(lambda mark=mark: page.evaluate(PIXELS_OF, mark) > 10)
    assert all(url.startswith(f"http://{outlet.address}/") for url in requests)


def test_numbers_go_when_the_band_goes_when_samples_stall_and_when_the_run_ends(page):
    with live_page(ANY_PORT, is_demo=True) as outlet:
        outlet.update(replace(BAND, note="We-Be: not found", link=LinkState(False)))
        page.goto(f"http://{outlet.address}/")
        expect_no_numbers(page, "Waiting")
        expect(page.locator(".note")).to_have_text("We-Be: not found")
        with streaming(outlet):
            expect(page.locator(".number:visible")).to_have_count(8)
        outlet.update(AWAY)
        expect_no_numbers(page, "Band gone")
        with streaming(outlet, make=absent_second):  # the time away is caught up with once it is back
            expect(page.locator(".clock")).to_contain_text("10:")
            expect_no_numbers(page, "Waiting")
        with streaming(outlet):
            expect(page.locator(".status")).to_have_text("Live")
        expect_no_numbers(page, "No data")
        expect(page.locator(".curtain")).to_contain_text("No samples for")
    expect_no_numbers(page, "Stopped")

    with (
        live_page(outlet.address, is_demo=True) as again,
        streaming(again, SourceState(0, "a.csv", is_replay=True)),
    ):
        expect(page.locator(".status")).to_have_text("Replay")


def test_numbers_go_when_the_command_hangs_or_is_killed(page):
    with started("run", "demo", "--web-address", "0") as process:
        page.goto(process.stderr.readline().split()[-1])
        expect(page.locator(".status")).to_have_text("Live")
        process.send_signal(signal.SIGSTOP)
        expect_no_numbers(page, "No connection")
        process.send_signal(signal.SIGCONT)
        expect(page.locator(".status")).to_have_text("Live")
        expect(page.locator("#notice")).to_be_hidden()
        process.kill()
        expect_no_numbers(page, "No connection")
        expect(page.locator("#notice")).to_be_visible()


@contextmanager
def watched_run(page, state_folder, source):
    environment = ENVIRONMENT | {"STATE_DIRECTORY": str(state_folder)}
    with started("run", source, "--rate", 50, "--web-address", "0", env=environment) as process:
        page.goto(link_in(process.stderr.readline()))
        yield process


def test_a_pipe_is_waited_for_and_its_end_is_named(page, state_folder):
    with watched_run(page, state_folder, "-") as process:
        expect_no_numbers(page, "Waiting")
        expect(page.locator(".curtain")).to_have_text("Waiting for samples")
        process.communicate("1\n2\n" * 100, TIMEOUT_S)
        expect_no_numbers(page, "Ended")
        expect(page.locator(".curtain")).to_have_text("The end of the input")
    assert not list(state_folder.iterdir())


def test_a_replay_that_is_stopped_says_so_and_keeps_its_mark(page, state_folder, tmp_path):
    (tmp_path / "long.csv").write_text("1\n2\n" * 10_000)
    with watched_run(page, state_folder, tmp_path / "long.csv") as process:
        expect(page.locator(".status")).to_have_text("Replay")
        process.send_signal(signal.SIGINT)
        expect_no_numbers(page, "Replay \N{MIDDLE DOT} Stopped")


def test_a_run_that_fails_gives_the_cause(page):
    with pytest.raises(InputError), live_page(ANY_PORT, is_demo=True) as outlet:
        page.goto(f"http://{outlet.address}/")
        expect_no_numbers(page, "Waiting")
        raise InputError("<b>.csv.gz is cut short")
    expect_no_numbers(page, "Failed")
    expect(page.locator(".curtain")).to_have_text("<b>.csv.gz is cut short")


def test_the_trace_does_not_run_through_a_message(page, outlet):
    for latest in seconds()[50:]:
        outlet.update(BAND, latest)
    with streaming(outlet, heart_rate_bpm=None, withheld={"heart_rate_bpm": Reason.GAP}):
        page.goto(f"http://{outlet.address}/")
        expect(page.locator(".curtain")).to_have_text("Samples were lost")
        expect(page.locator(".curtain")).to_have_css("background-color", "rgb(255, 255, 255)")
        assert page.locator(".curtain").bounding_box()["height"] < 60


def test_each_led_is_shown_with_what_to_change(page, outlet):
    highest = second().monitor.pulse_detail().raw.max()
    with streaming(outlet, replace(BAND, full_scale=highest)):
        page.goto(f"http://{outlet.address}/")
        expect(page.locator(".fit tbody th")).to_have_text(["green", "red", "ir"])
        expect(page.locator(".fit .size").first).to_contain_text("%")
        expect(page.locator(".fit tbody", has_text="Too bright").locator(".headroom")).to_contain_text(["0%"])
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    outlet.update(AWAY)
    expect(page.locator(".fit")).to_be_hidden()


def test_a_seventh_window_loads_and_takes_the_place_of_one_that_closes(browser, outlet):
    with browser.new_context() as context:
        pages = [context.new_page() for _ in range(7)]
        for number, page in enumerate(pages):
            page.goto(f"http://{outlet.address}/")
            said = "Waiting" if number < MOST_IN_ONE_BROWSER else "Too many pages are open"
            expect(page.locator("body")).to_contain_text(said)
        for page in pages[:2]:
            page.close()
        expect(pages[-1].locator(".status")).to_have_text("Waiting")


def test_a_link_outlasts_a_restart_and_once_revoked_clears_the_page(page, state_folder):
    address = Address("127.0.0.1", free_port())
    for title in "First run", "Second run":
        with live_page(address) as outlet, streaming(outlet, replace(BAND, title=title)):
            if page.url == "about:blank":
                page.goto(next(state_folder.iterdir()).read_text())
            expect(page.locator("h1")).to_have_text(title)
    next(state_folder.iterdir()).unlink()
    with live_page(address):
        expect(page.locator("#notice")).to_contain_text("This link is no longer valid")
        assert page.locator(".source").count() == 0


def test_a_reading_that_was_held_up_on_its_way_is_not_shown_as_current(page, outlet):
    with streaming(outlet):
        page.goto(f"http://{outlet.address}/")
        expect(page.locator(".status")).to_have_text("Live")
        page.evaluate("() => { const now = Date.now; Date.now = () => now() + 8000 }")
        expect_no_numbers(page, "No data")


def test_names_stay_text_and_several_bands_fit_a_phone(page, outlet):
    name = "<img src=x onerror=alert(1)></h1>" + "W" * 60
    irregular = {"heart_rate_bpm": 60, "forecast": None, "withheld": {"forecast": Reason.IRREGULAR}}
    other = replace(BAND, index=1, title=name, note=name)
    with streaming(outlet, **irregular), streaming(outlet, other, biomarkers={name: 0.75}):
        page.goto(f"http://{outlet.address}/")
        expect(page.locator("h1")).to_have_text([BAND.title, name])
        expect(page.locator(f"{HEART_RATE} .number")).to_have_text(
            ["60", f"{second().reading.heart_rate_bpm:.0f}"]
        )
        expect(page.locator(".value", has_text=name).locator(".number")).to_have_text("0.75")
        expect(page.locator(".unforecast")).to_have_text(["No forecast: the beats are too irregular", ""])
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_link_opens_the_page_and_its_token_travels_only_in_a_header(page, guarded):
    outlet, link = guarded
    bare, _, token = link.partition("#")
    requests = []
    page.on("request", lambda request: requests.append(request))
    with streaming(outlet):
        page.goto(bare)
        expect(page.locator("#notice")).to_contain_text("needs the whole link")
        assert page.locator(".source").count() == 0
        page.goto(link)
        expect(page.locator(".status")).to_have_text("Live")
    assert not [request for request in requests if token in request.url + request.headers.get("referer", "")]
