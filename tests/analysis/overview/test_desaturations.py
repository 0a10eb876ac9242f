import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.nights import Dip, night
from edge_ppg import analyse
from edge_ppg.analysis.overview.desaturations import find_desaturations
from edge_ppg.simulation import simulate
from tests.analysis.overview.histories import dips


def found_in(*pieces):
    """Each piece is a list of values, or (value, seconds)."""
    return find_desaturations(
        np.concatenate([np.full(p[1], p[0]) if type(p) is tuple else p for p in pieces])
    )[0]


def test_a_dip_runs_from_its_last_second_near_the_baseline_to_its_recovery():
    (dip,) = found_in((96.1, 60), (93.1, 20), (96.1, 60))
    assert (dip.start_s, dip.nadir_s, dip.end_s) == (59, 60, 80)
    assert dip.falls_by(3)
    assert not dip.falls_by(4)


@pytest.mark.parametrize(
    "pieces",
    [
        [(96, 60), (93.1, 30), (96, 60)],
        [(96, 60), (85, 7), (96, 60)],
        [(96, 60), (100, 2), (96, 60)],
        [np.linspace(97, 90, 900)],
        [(97, 100), (np.nan, 6), (90, 100)],
        [(96, 20), (88, 20), (96, 15)],
    ],
    ids=["shallow", "brief", "stray high", "drift", "a step across a gap", "under a minute"],
)
def test_these_are_not_dips(pieces):
    assert found_in(*pieces) == []


def test_dips_that_follow_at_once_each_count_though_the_recovery_is_partial():
    assert len(found_in(dips(20, 5))) == 20
    assert len(found_in((96, 60), (85, 20), (90, 20), (85, 20), (96, 20))) == 2


def test_one_long_descent_is_one_dip():
    (dip,) = found_in((98, 60), np.linspace(98, 70, 600), (70, 400))
    assert dip.nadir_pct == 70


def test_a_gap_does_not_join_two_dips():
    first, second = found_in((96, 60), (92, 15), (np.nan, 30), (96, 20), (88, 15), (96, 60))
    assert (first.end_s, first.nadir_pct, second.start_s, second.nadir_pct) == (74, 92, 124, 88)


def test_a_gap_does_not_split_a_dip():
    falling = np.linspace(92, 80, 40)
    (dip,) = found_in((96, 60), (92, 15), (np.nan, 20), falling, (96, 60))
    assert dip.end_s == 74


def test_short_holes_lose_no_dip_and_are_not_scored():
    values = dips(10, 6)
    values[::4] = np.nan
    found, is_scored = find_desaturations(values)
    assert (len(found), is_scored.sum()) == (10, 450)


@settings(max_examples=150)
@given(
    st.lists(st.integers(0, 20), min_size=3, max_size=10),
    st.lists(st.tuples(st.integers(0, 600), st.integers(1, 150)), max_size=8),
)
def test_whatever_is_lost_each_dip_found_is_a_true_one_and_no_deeper(depths_pct, gaps):
    values = np.concatenate([dips(1, depth) for depth in depths_pct])
    for start, length in gaps:
        values[start : start + length] = np.nan
    found = find_desaturations(values)[0]
    minutes = [dip.nadir_s // 60 for dip in found]
    assert len(set(minutes)) == len(minutes)
    for dip, minute in zip(found, minutes, strict=True):
        assert dip.end_s - dip.start_s < 60
        assert not dip.falls_by(depths_pct[minute] + 0.01)


def test_known_dips_are_found_in_simulated_light():
    depths_pct = [1.5, 3.7, 6, 12, 6, 2]
    band = simulate(night(560, [Dip(40 + 80 * n, 30, depth) for n, depth in enumerate(depths_pct)]))
    band.samples[round(355 * band.rate_hz) : round(405 * band.rate_hz)] = np.nan  # hides the second 6
    options = {"calibration": "maxim", "without": ["forecast", "breathing"]}
    row = analyse(band.samples, band.rate_hz, band.channels, **options).summary()
    assert (row["desaturations_3"], row["desaturations_4"]) == (3, 2)
    assert row["under_90_s"] == pytest.approx(20, abs=5)
    assert row["spo2_lowest_pct"] == pytest.approx(85, abs=1.2)
