import pytest

from edge_ppg import InputError, Reason
from edge_ppg.calibration.curve import MAXIM, Curve
from edge_ppg.calibration.stored import Calibration, open_calibration
from tests.calibration.shown import shown_pct

LINE = Curve(0.0, -25.0, 110.0)
FITTED = Calibration(LINE, (0.5, 0.9))
# Users keep these files: this text must load in every later release.
VERSION_1 = """{"format": "edge-ppg calibration", "format_version": 1,
"curve": {"quadratic": 0.0, "linear": -25.0, "constant": 110.0},
"fitted_ratios": [0.5, 0.9], "evidence": {}}"""


@pytest.mark.parametrize("curve", [MAXIM, LINE, Curve(-10.0, -12.0, 106.0)])
def test_a_curve_and_its_inverse_agree(curve):
    assert curve.ratio(curve.spo2_pct(0.8)) == pytest.approx(0.8)


def test_a_fitted_curve_is_used_a_little_beyond_its_range_and_no_further():
    assert shown_pct(FITTED, 1.04) == 84
    assert shown_pct(FITTED, 1.1) is Reason.BELOW_CALIBRATION
    assert shown_pct(FITTED, 0.25) == 100
    assert shown_pct(Calibration(LINE, (0.9, 1.3)), 0.5) is Reason.ABOVE_CALIBRATION


def test_a_published_curve_is_used_from_70_percent_up():
    maxim = open_calibration("maxim")
    assert shown_pct(maxim, MAXIM.ratio(70)) == pytest.approx(70)
    assert shown_pct(maxim, MAXIM.ratio(69.4)) is Reason.BELOW_CALIBRATION
    assert shown_pct(maxim, 0.3) == 100


@pytest.mark.parametrize("text", [VERSION_1, "\ufeff" + VERSION_1, FITTED.to_json({"bias": 0.1})])
def test_a_file_gives_back_the_calibration(tmp_path, text):
    (tmp_path / "band.json").write_text(text, encoding="utf-8")
    assert open_calibration(str(tmp_path / "band.json")) == FITTED


def test_a_file_keeps_its_kind_of_band(tmp_path):
    (tmp_path / "band.json").write_text(Calibration(LINE, (0.5, 0.9), "We-Be").to_json({}))
    assert open_calibration(tmp_path / "band.json").band_kind == "We-Be"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('version": 1', 'version": 2', "upgrade"),
        ("-25.0", "25.0", "must fall"),
        ("-25.0", "0", "must fall"),
        ("110.0", "NaN", "must fall"),
        ("[0.5, 0.9]", "null", "not a usable"),
        ('"evidence"', '"band_kind"', "must be a name"),
        ("edge-ppg", "other", "another format"),
        (VERSION_1, "[]", "not a usable"),
        (VERSION_1, "", "not a usable"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "band.json").write_text(VERSION_1.replace(old, new))
    with pytest.raises(InputError, match=message):
        open_calibration(tmp_path / "band.json")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="maxim"):
        open_calibration("masimo")
