"""The accuracy goals, on real recordings."""

import numpy as np
import pytest

from benchmarks.accuracy import belief, hard_cases, peers, records, tables
from benchmarks.accuracy.scoring import score_rates


def mean_score(group):
    rates_bpm = (
        (r, np.array([reading.heart_rate_bpm for reading in r.readings(None)], float)) for r in group
    )
    return np.mean([score_rates(bpm, r.window_end_s, r.reference_bpm) for r, bpm in rates_bpm], axis=0)


def percent(cell):
    return float(cell.rstrip("%"))


def test_each_output_of_beliefppg_stands_from_the_end_of_its_window():
    record = records.Record("made up", 10, ("ppg",), np.zeros(235))
    np.testing.assert_array_equal(
        belief.each_second(np.array([60, 70]), record)[18:], [np.nan, 60, 60, 70, 70]
    )


def test_ieee_spc(data_dir):
    treadmill = list(records.ieee_spc(data_dir, treadmill=True))
    error_bpm, shown, _ = mean_score([*treadmill, *records.ieee_spc(data_dir, treadmill=False)])
    assert error_bpm <= 1.8
    assert shown >= 0.9
    assert mean_score(treadmill)[0] <= 0.9


def test_bami(data_dir):
    error_bpm, shown, _ = mean_score(records.bami(data_dir))
    assert error_bpm <= 1.5
    assert shown >= 0.9


def test_real_wrists_seldom_show_a_wrong_rate(data_dir):
    """Most of the exercise drowns the pulse, and GalaxyPPG's P04 runs with no accelerometer."""
    galaxy, _, exercise, *_, without_axes, _ = hard_cases.wrists(data_dir, None)
    wrong = [percent(row["shown and over 10 bpm off"]) for row in (galaxy, exercise, without_axes)]
    assert np.all(np.less_equal(wrong, [0.6, 2, 2]))
    assert percent(galaxy["shown"]) > 68


def test_galaxy_is_no_worse_than_the_watch(data_dir):
    people = list(records.galaxy(data_dir))
    error_bpm, shown, _ = mean_score(people)
    assert error_bpm <= np.mean(
        [score_rates(p.device_bpm, p.window_end_s, p.reference_bpm)[0] for p in people]
    )
    assert shown >= 0.8


@pytest.mark.skipif(not (peers.HAS_NEUROKIT and peers.HAS_SLEEPECG), reason="needs the peers extra")
def test_bidmc_beats_are_as_good_as_neurokit_offline(data_dir):
    ours, theirs = tables.beats(data_dir, None)
    assert percent(ours["F1"]) >= percent(theirs["F1"])
    assert float(ours["interval error, ms"]) <= float(theirs["interval error, ms"])


@pytest.mark.skipif(not peers.HAS_SLEEPECG, reason="needs the peers extra")
def test_a_steady_finger_pulse_is_not_taken_for_a_harmonic(data_dir):
    _, shown, far_off = mean_score(map(records.with_rate_reference, records.bidmc(data_dir)))
    assert shown > 0.94
    assert far_off < 0.03


def test_irregular_rhythms_are_neither_smoothed_nor_called_noise(data_dir, monkeypatch):
    monkeypatch.setattr(tables, "_LIU_SEGMENTS_PER_PATIENT", 3)
    rows = {row["rhythm"]: row for row in tables.rhythms(data_dir, None)}
    assert float(rows["sinus"]["irregularity"]) < 30
    for rhythm in ("premature ventricular", "premature atrial", "atrial fibrillation"):
        assert float(rows[rhythm]["irregularity"]) > 120
        assert percent(rows[rhythm]["called no pulse"]) < 5
