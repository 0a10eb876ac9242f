"""The second pass, against the simulator's own beats."""

from functools import cache

import numpy as np
import pytest

from edge_ppg import Monitor
from edge_ppg.hindsight import review as reviewing
from edge_ppg.hindsight.review import review
from edge_ppg.hindsight.table import Kind
from edge_ppg.hindsight.tape import Tape
from edge_ppg.io.stream import push_by_second
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.simulation.scenario import Gait

CHANNELS = ("green", "acc_x", "acc_y", "acc_z")


def taped(samples, rate_hz=100, channels=CHANNELS):
    monitor, tape = Monitor(rate_hz, channels, without=("breathing", "forecast", "hrv")), Tape()
    for reading in push_by_second(monitor, samples):
        tape.add(monitor, reading)
    return tape


@cache
def case(duration_s=90, **scenario):
    band = simulate(Scenario(duration_s=duration_s, channels=CHANNELS, **scenario), 1)
    return band, review(taped(band.samples, band.rate_hz))


def errors_ms(band, beats):
    ends_s, lengths_s = beats.intervals_s.T
    index = np.searchsorted(band.upstrokes_s, ends_s - lengths_s / 2)
    return 1000 * (lengths_s - np.diff(band.upstrokes_s)[index - 1])


@pytest.mark.parametrize(
    "scenario", [{}, {"rate_hz": 25}, {"heart_rate_bpm": 42}, {"heart_rate_bpm": 170}, {"variability": 0.12}]
)
def test_a_clean_pulse_has_every_beat_from_the_first_second(scenario):
    band, beats = case(**scenario)
    true_s = band.beats_s[(band.beats_s > 1) & (band.beats_s < 89)]
    normal_s = beats.rows["time_s"][beats.kinds == Kind.NORMAL]
    assert abs(true_s[:, None] - normal_s).min(axis=1).max() < 0.04
    assert len(beats.rows) <= len(band.beats_s)
    assert abs(errors_ms(band, beats)).mean() < 3
    assert np.allclose(np.diff(normal_s), beats.rows["interval_s"][beats.kinds == Kind.NORMAL][1:])


def test_the_stated_timing_error_follows_the_real_one():
    for noise in 0.1, 0.4:
        band, beats = case(noise_to_pulse=noise)
        real_ms = abs(errors_ms(band, beats)).mean() / np.sqrt(2)
        assert real_ms < 1000 * np.median(beats.rows["error_s"]) < 2.2 * real_ms


def test_premature_beats_are_named_and_keep_their_intervals():
    band, beats = case(ectopic_fraction=0.06)
    lengths_s = np.diff(band.beats_s)
    early_s = band.beats_s[1:][lengths_s < 0.85 * np.median(lengths_s)]
    assert len(early_s) >= 3
    assert beats.rows["time_s"][beats.kinds == Kind.PREMATURE] == pytest.approx(early_s, abs=0.05)
    assert np.isfinite(beats.rows["interval_s"]).sum() - np.isfinite(
        beats.normal_intervals_s
    ).sum() == 2 * len(early_s)
    assert np.nanstd(beats.normal_intervals_s) < 0.035


@pytest.mark.parametrize(
    "scenario", [{"pause_fraction": 0.06}, {"off_wrist_s": ((30, 50),)}, {"movements": (Gait(30, 60),)}]
)
def test_no_interval_spans_a_hole(scenario):
    band, beats = case(**scenario)
    assert len(beats.intervals_s) > 55
    assert beats.intervals_s[:, 1].max() < 1
    assert abs(errors_ms(band, beats)).max() < 60


def test_no_interval_spans_lost_samples():
    samples = case()[0].samples.copy()
    samples[4000:4030] = np.nan
    ends_s, lengths_s = review(taped(samples)).intervals_s.T
    assert not np.any((ends_s - lengths_s < 40.3) & (ends_s > 40.2))
    assert len(ends_s) > 95


def test_shapes_are_in_the_sensors_unit_and_on_their_own_beat():
    band, beats = case()
    samples = band.samples * [-1000, 1, 1, 1]
    scaled = review(taped(samples))
    assert scaled.rows["amplitude"][2:] == pytest.approx(
        1000 * beats.rows["amplitude"][2:], rel=0.01, nan_ok=True
    )
    assert np.nanmedian(beats.rows["rise_time_s"]) == pytest.approx(0.14, abs=0.04)
    weak = case(ectopic_fraction=0.06)[1]
    for name in "amplitude", "area":
        assert np.nanmedian(weak.rows[name][weak.rows["is_premature"]]) < np.nanmedian(weak.rows[name])


def test_the_seams_of_a_long_recording_do_not_show(monkeypatch):
    band, whole = case()
    monkeypatch.setattr(reviewing, "_PIECE_S", 7)
    pieced = review(taped(band.samples))
    assert pieced.rows["time_s"] == pytest.approx(whole.rows["time_s"], abs=1e-6)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(3000), np.full(3000, np.nan), np.random.default_rng(0).normal(size=3000), np.ones(100)],
)
def test_no_pulse_gives_no_interval(samples):
    assert not len(review(taped(samples, channels=("ppg",))).intervals_s)
