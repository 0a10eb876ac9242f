import re
import signal
import stat

import pytest

from edge_ppg.simulation.virtual.devices import VirtualBerryMed, VirtualPolar
from firmware_bridge.events import Role, Target
from tests.analysis.report.test_page import words_of
from tests.cli.command import TIMEOUT_S, edge_ppg, started
from tests.firmware_bridge.streams import events_of
from tests.outlets.web.viewers import CHROMIUM, chromium
from tests.recordings.made_up import merged, record
from tests.waiting import wait_until


def test_a_file_gives_a_private_page_with_its_warnings_and_waveforms(recording, tmp_path):
    out = tmp_path / "report.html"
    result = edge_ppg("report", recording, "--rate", 100, "--out", out)
    assert (result.returncode, result.stdout) == (0, "")
    words = words_of(out.read_text())
    assert "40 s from Mon 1 Jan 2024" in words
    assert "Heart rate 75 bpm" in words
    assert "timing gives 50 Hz" in words
    assert str(tmp_path) not in words
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    beats = re.findall(r"M\d+ (\d+)h", "".join(re.findall(r'd="([^"]*)" class="beats"', out.read_text())))
    assert len(beats) > 15
    assert max(map(int, beats)) < 120  # on the crests, of a height of 300


def test_only_an_earlier_report_is_replaced_and_only_when_named(recording, tmp_path):
    before, out = recording.read_bytes(), tmp_path / "report.html"
    assert "is not a report" in edge_ppg("report", recording, "--out", recording).stderr
    assert edge_ppg("report", recording, "--seconds", 1, "--out", out).returncode == 0
    assert edge_ppg("report", tmp_path / "missing.csv", "--out", out).returncode == 1
    assert "1 s from" in words_of(out.read_text())
    assert edge_ppg("report", recording, "--seconds", 2, "--out", out).returncode == 0
    assert "2 s from" in words_of(out.read_text())
    assert recording.read_bytes() == before
    assert sorted(tmp_path.iterdir()) == [recording, out]


def test_being_stopped_leaves_no_file(tmp_path):
    with started("report", "-", "--rate", 50, "--out", tmp_path / "report.html") as process:
        wait_until(lambda: list(tmp_path.iterdir()))
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_S) == 130
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def bands_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bands")
    events = merged(
        events_of(connected_s=[(1, 30), (40, 70)]),
        events_of(VirtualPolar, [(5, 40)], index=1),
        events_of(VirtualBerryMed, [(1, 70)], index=3),
    )
    targets = [Target("We-Be"), Target("Polar"), Target("Absent"), Target("BerryMed", Role.REFERENCE)]
    path = record(folder / "all.sqlite", events, targets)
    assert edge_ppg("report", path, "--calibration", "maxim", "--out", folder / "all.html").returncode == 0
    return folder / "all.html"


def test_an_uncalibrated_band_is_reported_with_its_oximeter_and_so_is_its_converted_file(tmp_path):
    events = merged(events_of(connected_s=[(1, 30)]), events_of(VirtualBerryMed, [(1, 30)], index=1))
    path = record(tmp_path / "a.sqlite", events, [Target("We-Be"), Target("BerryMed", Role.REFERENCE)])
    assert edge_ppg("convert", path, tmp_path / "b.csv").returncode == 0
    for source, name in (path, "BerryMed"), (tmp_path / "b.csv", "the reference device"):
        assert edge_ppg("report", source, "--out", tmp_path / "a.html").returncode == 0
        page = (tmp_path / "a.html").read_text()
        assert re.search(f"SpO2, by {name} 9[678] % mostly", words_of(page))
        assert f'"SpO2, by {name} over time"' in page


def test_a_recording_gives_each_band_its_part(bands_page):
    notices, we_be, polar = map(words_of, bands_page.read_text().split("<article>"))
    assert "Absent sent less than a second" in notices
    for expected in "We-Be 5a1e", "SpO2 97 %", "gap samples were lost", "SpO2, by BerryMed":
        assert expected in we_be
    assert polar.startswith("Polar Sense")
    assert "Lowest SpO2, by BerryMed" in polar


@pytest.mark.skipif(not CHROMIUM, reason="needs Debian's chromium")
def test_in_a_browser_it_fits_a_phone_and_asks_for_nothing(bands_page):
    pytest.importorskip("playwright.sync_api")
    with chromium() as browser:
        page = browser.new_page()
        page.set_viewport_size({"width": 340, "height": 700})
        seen = []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))  # a bad path or style lands here
        page.goto(bands_page.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert page.locator(".line.heart").first.bounding_box()["width"] > 200
    assert seen == [bands_page.as_uri()]
