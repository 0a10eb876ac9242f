import numpy as np
import pytest

from edge_ppg import InputError
from edge_ppg.calibration.curve import Curve
from edge_ppg.calibration.fitting import Paired, calibrate, fit_calibration
from edge_ppg.calibration.labelled import Labelled, window_means
from edge_ppg.calibration.lag import find_spo2_lag_s

SENSOR = Curve(-8.0, -14.0, 108.0)
TIME_S = np.arange(400)
NOISE = 0.005 * np.random.default_rng(0).standard_normal(400)


def dips_pct(depth, time_s=TIME_S):
    return 98 - depth * np.sin(np.pi * time_s / 130) ** 4


@pytest.mark.parametrize("lag_s", [-12, 0, 25])
def test_the_lag_is_found(lag_s):
    found_s = find_spo2_lag_s(SENSOR.ratio(dips_pct(12)) + NOISE, dips_pct(12, TIME_S - lag_s))
    assert found_s == pytest.approx(lag_s, abs=1)


@pytest.mark.parametrize("course_pct", [np.full(400, 97.0), 98 - TIME_S / 25])
def test_no_lag_is_claimed_where_none_shows(course_pct):
    assert find_spo2_lag_s(SENSOR.ratio(course_pct) + NOISE, np.round(course_pct)) is None


@pytest.mark.parametrize(("depth", "is_bent"), [(25, True), (10, False)])
def test_only_a_wide_range_gets_a_parabola(depth, is_bent):
    ratios = SENSOR.ratio(dips_pct(depth))
    curve = fit_calibration(ratios + NOISE, dips_pct(depth)).curve
    assert bool(curve.quadratic) == is_bent
    assert curve.spo2_pct(ratios) == pytest.approx(dips_pct(depth), abs=0.4)


@pytest.mark.parametrize(
    ("ratios", "reference_pct", "message"),
    [
        (SENSOR.ratio(dips_pct(5)), dips_pct(5), "too narrow"),
        (0.5 + NOISE, np.where(TIME_S < 5, 80, 97.0), "too narrow"),
        (1 / SENSOR.ratio(dips_pct(15)), dips_pct(15), "swapped"),
        (0.5 + NOISE, dips_pct(15), "one person and time"),
        (SENSOR.ratio(dips_pct(15))[:80], dips_pct(15)[:80], "only 80 s"),
    ],
)
def test_what_cannot_tell_a_curve_is_refused(ratios, reference_pct, message):
    with pytest.raises(InputError, match=message):
        fit_calibration(ratios, reference_pct)


def test_each_person_is_scored_by_a_curve_fitted_without_them():
    ratios = window_means(SENSOR.ratio(dips_pct(20)))
    people = [
        Labelled(name, 25, (), np.empty(0), dips_pct(20) - shift) for name, shift in (("a", 0), ("b", 3))
    ]
    _, agreement = calibrate([Paired(person, ratios, 0) for person in people])
    assert agreement.left_out == "each person"
    assert agreement.rms_error == pytest.approx(3, abs=0.1)
    assert agreement.lines[1] == pytest.approx(0, abs=0.1)


def test_two_kinds_of_band_share_no_curve():
    ratios = window_means(SENSOR.ratio(dips_pct(20)))
    bands = [Labelled("", 25, (), np.empty(0), dips_pct(20), kind) for kind in ("We-Be", None, "tau-Ring")]
    pairs = [Paired(band, ratios, 0) for band in bands]
    assert calibrate(pairs[:2])[0].band_kind == "We-Be"
    with pytest.raises(InputError, match="We-Be and tau-Ring"):
        calibrate(pairs)
