import numpy as np
import pytest
from edge_ppg.estimators.leap_guard import LeapGuard

from edge_ppg import Monitor
from edge_ppg.simulation import Scenario, simulate


def following(bpm, seconds):
    guard = LeapGuard()
    assert all(guard.allows(time_s, bpm, is_counted=False) for time_s in range(seconds))
    return guard


def test_a_leap_from_an_established_rate_is_refused_for_a_while():
    guard = following(70, 30)
    allowed = [guard.allows(time_s, 165, is_counted=False) for time_s in range(30, 220)]
    assert allowed == [False] * 180 + [True] * 10


def test_a_leap_is_accepted_from_a_brief_rate_or_with_counted_beats_or_after_forgetting():
    assert following(70, 5).allows(5, 165, is_counted=False)
    assert following(70, 30).allows(30, 165, is_counted=True)
    guard = following(70, 30)
    guard.forget()
    assert guard.allows(30, 165, is_counted=False)


@pytest.mark.parametrize(("before_bpm", "after_bpm"), [(70, 170), (150, 60)])
def test_a_real_sudden_change_of_rhythm_is_followed(before_bpm, after_bpm):
    band = simulate(
        Scenario(duration_s=70, channels=("green",), heart_rate_bpm=[(40, before_bpm), (41, after_bpm)])
    )
    readings = Monitor(band.rate_hz, band.channels).push(band.samples)
    np.testing.assert_allclose([reading.heart_rate_bpm for reading in readings[65:]], after_bpm, rtol=0.05)
