"""HRV of made-up beats, against analytic values and NeuroKit2."""

import numpy as np
import pytest

from benchmarks.accuracy.definitions import (
    TOLERANCES,
    beats_at,
    clean_beats_s,
    expected_figures,
    modulated_beats_s,
)
from edge_ppg.analysis.hrv.figures import KEYS, Variability
from edge_ppg.hindsight.table import BeatTable

WAVES = ((0.1, 40), (0.25, 20))  # 800 and 200 ms²


def figures(beats, start_s=0, end_s=300):
    return Variability(beats, start_s, end_s).figures()


def with_holes(beats, is_lost):
    rows = beats.rows.copy()
    rows["interval_s"][is_lost] = np.nan
    return BeatTable(rows)


@pytest.mark.parametrize("seed", range(2))
def test_each_figure_agrees_with_neurokit(seed):
    pytest.importorskip("neurokit2")
    beats_s = clean_beats_s(seed)
    ours = figures(beats_at(beats_s), 0, beats_s[-1] + 0.1)
    for name, expected in expected_figures(beats_s).items():
        assert ours[name] == pytest.approx(expected, rel=TOLERANCES[name]), name


@pytest.mark.parametrize("duration_s", [120, 300, 3000])
def test_a_sine_has_half_its_squared_amplitude_in_its_band(duration_s):
    ours = figures(beats_at(modulated_beats_s(WAVES, duration_s)), 0, duration_s)
    assert [ours["lf_ms2"], ours["hf_ms2"], ours["lf_hf"]] == pytest.approx([800, 200, 4], rel=0.05)
    assert ours["sdnn_ms"] == pytest.approx(np.sqrt(1000), rel=0.02)


def test_holes_neither_count_as_changes_nor_smear_slow_waves_into_hf():
    beats = beats_at(modulated_beats_s((*WAVES, (0.01, 100)), 300))
    time_s = beats.rows["time_s"]
    whole, holed = figures(beats), figures(with_holes(beats, (time_s % 47 < 10) | (time_s % 13 < 1)))
    assert holed["coverage_pct"] < 75
    assert holed["rmssd_ms"] == pytest.approx(whole["rmssd_ms"], rel=0.05)
    assert [holed["lf_ms2"], holed["hf_ms2"]] == pytest.approx([800, 200], rel=0.2)


def test_timing_noise_is_taken_off():
    true_s = clean_beats_s(0, 3000)
    noisy = beats_at(true_s + np.random.default_rng(1).normal(0, 0.01, len(true_s)))
    true, raw = figures(beats_at(true_s), 0, 3000), figures(noisy, 0, 3000)
    noisy.rows["error_s"] = 0.01 * np.sqrt(2 / np.pi)
    corrected = figures(noisy, 0, 3000)
    for name in "rmssd_ms", "sdnn_ms", "sd1_ms", "hf_ms2", "dfa_alpha1", "pnn50_pct":
        assert abs(corrected[name] - true[name]) < abs(raw[name] - true[name]) / 2, name
    assert corrected["withheld"] == {"sample_entropy": "poor_signal"}


@pytest.mark.parametrize(
    ("end_s", "lacking"),
    [
        (20, set(KEYS[:-1])),
        (40, {"hf_ms2", "lf_ms2", "lf_hf", "sample_entropy", "dfa_alpha1"}),
        (100, {"lf_ms2", "lf_hf", "sample_entropy", "dfa_alpha1"}),
        (120, set()),
    ],
)
def test_a_span_gives_only_what_it_is_long_enough_for(end_s, lacking):
    ours = figures(beats_at(clean_beats_s(0)), 0, end_s)
    assert ours["withheld"] == dict.fromkeys(lacking, "too_short")
    assert {name for name in KEYS if ours[name] is None} == lacking


def test_little_coverage_gives_fewer_figures_and_then_none():
    beats = beats_at(clean_beats_s(0))
    time_s = beats.rows["time_s"]
    at_one_end = figures(with_holes(beats, time_s < 200))
    assert {"mean_nn_ms", "sdnn_ms", "lf_ms2", "hf_ms2"} <= set(at_one_end["withheld"])
    assert at_one_end["rmssd_ms"]
    for is_lost in time_s < 270, np.arange(len(time_s)) % 2 == 0, time_s >= 0:
        assert figures(with_holes(beats, is_lost))["withheld"] == dict.fromkeys(KEYS[:-1], "poor_signal")


def test_nothing_from_outside_the_span_counts():
    beats = beats_at(np.cumsum(np.r_[np.full(100, 0.5), np.full(200, 1.0)]))
    ours = figures(beats, 50.2, 200)
    assert (ours["mean_nn_ms"], ours["sdnn_ms"], ours["rmssd_ms"], ours["lf_ms2"]) == (1000, 0, 0, 0)


def test_an_irregular_rhythm_has_no_figures():
    beats = beats_at(np.cumsum(np.random.default_rng(0).uniform(0.5, 1.1, 400)))
    assert figures(beats)["withheld"] == dict.fromkeys(KEYS[:-1], "irregular")
