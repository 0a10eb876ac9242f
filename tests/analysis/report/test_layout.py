"""The report in Chromium, on paper and on a phone."""

import re
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest

from tests.analysis.overview.histories import dips
from tests.analysis.report.test_page import page_of
from tests.outlets.web.viewers import CHROMIUM, chromium

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: sudo apt install chromium")


@pytest.fixture(scope="module")
def page():
    html = page_of(np.r_[dips(60, 4), dips(70, 12)])
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 320, "height": 640})
        page.set_content(html)
        yield page


def test_on_a_phone_the_hours_fit_and_their_headings_stand_apart(page):
    boxes = [heading.bounding_box() for heading in page.locator(".periods th span").all()]
    assert len(boxes) == 8
    assert min(right["x"] - left["x"] - left["width"] for left, right in pairwise(boxes)) > 5
    assert page.locator(".periods").bounding_box()["width"] < 320


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext: sudo apt install poppler-utils")
@pytest.mark.parametrize("paper", ["Letter", "A4"])
def test_each_chart_is_printed_with_its_time_axis_wherever_the_page_ends(page, paper):
    page.evaluate("""() => document.querySelectorAll("figure:has(time)").forEach((figure, number) => {
      figure.querySelector("b").textContent = `top${number}`;
      figure.querySelector("time").textContent = `axis${number}`;
    })""")
    for lowered_px in range(0, 170, 12):  # a chart's height, in steps of less than its axis
        page.evaluate(f"document.querySelector('header').style.paddingTop = '{lowered_px}px'")
        text = subprocess.check_output(["pdftotext", "-", "-"], input=page.pdf(format=paper)).decode()
        assert "axis3" in text
        for sheet in text.split("\f"):
            assert set(re.findall(r"top(\d+)", sheet)) == set(re.findall(r"axis(\d+)", sheet))
