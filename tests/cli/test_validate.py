import json
from dataclasses import replace

import numpy as np
import pytest

from edge_ppg.simulation import Gait, Scenario, simulate
from tests.calibration.test_pairing import table
from tests.cli.command import edge_ppg
from tests.cli.test_calibrate import DIPS, LAG_S, record_both
from tests.outlets.web.viewers import CHROMIUM, chromium

WALK = Scenario(
    240,
    25,
    ("green", "acc_x", "acc_y", "acc_z"),
    heart_rate_bpm=[(0, 68), (150, 68), (180, 105), (240, 110)],
    movements=[Gait(160, 240, artefact_to_pulse=1)],
)
SECONDS = np.arange(8, 238)
MARKUP = "<img src=x>"


def write_band(path, scenario=WALK, seed=0):
    band = simulate(scenario, seed)
    path.parent.mkdir(exist_ok=True)
    time_s = np.arange(len(band.samples)) / band.rate_hz
    path.write_text(table(",".join(["time_s", *band.channels]), time_s, *band.samples.T))
    return band


def scores_of(*arguments):
    result = edge_ppg("validate", *arguments, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr


@pytest.fixture(scope="module")
def two_people(tmp_path_factory):
    """Ann's strap gives intervals. The other's is late, and reads 3 bpm low."""
    folder = tmp_path_factory.mktemp("study")
    ann, other = write_band(folder / "ann/band.csv"), write_band(folder / MARKUP / "band.csv", seed=1)
    (folder / "rr.txt").write_text(table("", 1000 * np.diff(ann.beats_s)))
    (folder / "hr.csv").write_text(table("time_s,hr", SECONDS + 17, other.heart_rate_bpm(SECONDS) - 3))
    references = ["--reference", folder / "rr.txt", "--reference", folder / "hr.csv"]
    bands = [folder / "ann/band.csv", folder / MARKUP / "band.csv"]
    return scores_of(*bands, *references, "--out", folder / "page.html")[0], folder


def test_a_planted_lag_and_bias_are_recovered_for_each_person(two_people):
    rate = two_people[0]["heart_rate_bpm"]
    ann, other = rate["people"]["ann"], rate["people"][MARKUP]
    assert (ann["lag_s"], other["lag_s"]) == pytest.approx((0, 17), abs=2)
    assert (ann["bias"], other["bias"], rate["bias"]) == pytest.approx((0, 3, 1.5), abs=0.3)
    assert other["mae"] == pytest.approx(3, abs=0.4)
    assert other["limits"][0] < 3 < other["limits"][1]
    assert rate["count"] == ann["count"] + other["count"]
    assert (ann["rest"]["count"], ann["movement"]["count"]) == pytest.approx((153, 78), abs=6)


def test_intervals_and_rmssd_are_scored_where_the_reference_has_beats(two_people):
    scores, _ = two_people
    assert list(scores) == ["heart_rate_bpm", "interval_ms", "rmssd_ms"]
    assert list(scores["interval_ms"]["people"]) == ["ann"]
    for at_rest in scores["interval_ms"]["rest"], scores["rmssd_ms"]["rest"]:
        assert at_rest["mae"] < 6
        assert at_rest["shown_pct"] > 90


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: sudo apt install chromium")
def test_the_page_plots_each_field_fits_a_phone_and_keeps_names_as_text(two_people):
    scores, folder = two_people
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 640})
        page.set_content((folder / "page.html").read_text())
        assert page.locator("figure.scatter:has(path.dots):has(path.guide)").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not page.locator("img").count()
        row = page.locator("tr", has_text=MARKUP).inner_text()
        assert f"{scores['heart_rate_bpm']['people'][MARKUP]['bias']:+.2f}" in row


def test_withheld_seconds_count_and_a_lag_that_does_not_show_is_said(tmp_path):
    steady = Scenario(100, 25, ("green",), heart_rate_bpm=70, variability=0, off_wrist_s=[(50, 100)])
    write_band(tmp_path / "band.csv", steady)
    (tmp_path / "hr.csv").write_text(table("time_s,hr", [*range(101)], [70] * 70 + [90] * 31))
    arguments = tmp_path / "band.csv", "--reference", tmp_path / "hr.csv"
    scores, warnings = scores_of(*arguments)
    rate = scores["heart_rate_bpm"]
    assert (rate["lag_s"], rate["rest"], "no clear lag" in warnings) == (None, None, True)
    assert rate["mae"] > 5 > rate["mae_shown"]
    assert rate["shown_pct"] == pytest.approx(46, abs=8)
    result = edge_ppg("validate", *arguments, "--lag", 0)
    assert (f"{rate['mae']:.2f}" in result.stdout, result.stderr) == (True, "")


def test_a_recording_is_scored_against_its_oximeter_once_it_has_a_curve(tmp_path):
    late_and_low = replace(DIPS, spo2_pct=[(time_s + LAG_S, pct - 2) for time_s, pct in DIPS.spo2_pct])
    path = record_both(tmp_path / "ann.sqlite", DIPS, late_and_low, 199)
    scores, _ = scores_of(path, "--calibration", "maxim")
    assert scores["spo2_pct"]["lag_s"] == pytest.approx(LAG_S, abs=2)
    assert scores["spo2_pct"]["bias"] == pytest.approx(2, abs=0.7)
    assert scores["heart_rate_bpm"]["lag_s"] == pytest.approx(0, abs=2)
    scores, warnings = scores_of(path)
    assert (scores["spo2_pct"]["mae"], "--calibration" in warnings) == (None, True)


def test_a_refusal_leaves_no_page(tmp_path):
    write_band(tmp_path / "band.csv", replace(WALK, duration_s=10, movements=()))
    result = edge_ppg("validate", tmp_path / "band.csv", "--out", tmp_path / "page.html")
    assert (result.returncode, "give --reference" in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["band.csv"]
