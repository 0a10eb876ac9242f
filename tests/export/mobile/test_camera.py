"""The camera page in Chromium. The fake camera plays in real time."""

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.phone_camera import (
    FRAME_SHAPE,
    RATE_HZ,
    camera_page,
    fingertip,
    readings_until,
    strap_bpm,
    write_video,
)
from tests.outlets.web.viewers import CHROMIUM

pytestmark = [pytest.mark.install, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]


@pytest.fixture(scope="module")
def driver():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """Furniture in warm light, through a camera that sways at a heart's rate."""
    view = np.random.default_rng(0).uniform(60, 220, (6, 8, 3)).repeat(10, 0).repeat(10, 1) * (1, 0.8, 0.6)
    assert view.shape[:2] == FRAME_SHAPE
    sway = np.sin(2 * np.pi * 1.2 * np.arange(5 * RATE_HZ) / RATE_HZ)
    frames = (np.roll(view, round(3 * each), 1) * (1 + 0.01 * each) for each in sway)
    return write_video(tmp_path_factory.mktemp("video") / "room.y4m", frames)


def test_a_fingertip_gives_the_straps_rate_and_a_room_gives_none(driver, camera, room, data_dir, tmp_path):
    subject = data_dir / "open/welltory/data/subject_13"
    finger = write_video(tmp_path / "finger.y4m", fingertip(subject)[: 40 * RATE_HZ])
    with camera_page(driver, camera, room) as in_room, camera_page(driver, camera, finger) as page:
        shown = [each for each in readings_until(page, 20) if each["heart_rate_bpm"]]
        assert len(shown) >= 5 and sum(len(each["beats_s"]) for each in shown) >= 5
        assert (
            np.mean([abs(each["heart_rate_bpm"] - strap_bpm(subject, each["time_s"])) for each in shown]) <= 2
        )
        page.evaluate("document.querySelector('video').pause()")
        expect(page.get_by_role("status")).to_contain_text("stalled", timeout=30_000)
        expect(page.locator("#heart_rate_bpm")).to_have_text("\N{EN DASH}")

        assert in_room.evaluate("document.querySelector('video').currentTime") > 10
        assert not in_room.evaluate("readings")
        expect(in_room.get_by_role("status")).to_contain_text("Cover the back camera")


def test_it_says_how_to_allow_the_camera(driver, camera, room):
    with camera_page(driver, camera, room, is_allowed=False) as page:
        expect(page.get_by_role("status")).to_contain_text("Allow it in this site's settings")
