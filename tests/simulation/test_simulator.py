import numpy as np
import pytest
from scipy.signal import find_peaks

from edge_ppg.simulation import Gait, Gestures, Scenario, simulate

QUIET = {"wander_to_pulse": 0, "noise_to_pulse": 0}


def column(simulation, name):
    return simulation.samples[:, simulation.channels.index(name)]


def strongest_per_min(values, rate_hz):
    spectrum = np.abs(np.fft.rfft(values - values.mean()))
    return 60 * np.fft.rfftfreq(len(values), 1 / rate_hz)[spectrum.argmax()]


def test_a_seed_decides_the_samples():
    scenario = Scenario(duration_s=10, movements=[Gait(0, 5), Gestures(5, 10)])
    assert np.array_equal(simulate(scenario, 1).samples, simulate(scenario, 1).samples)
    assert not np.array_equal(simulate(scenario, 1).samples, simulate(scenario, 2).samples)


@pytest.mark.parametrize("rate_bpm", [40, 70, 180])
def test_true_beats_are_the_dips_in_the_light(rate_bpm):
    simulation = simulate(Scenario(rate_hz=500, heart_rate_bpm=rate_bpm, **QUIET))
    green = column(simulation, "green")
    dips_s = find_peaks(-green, prominence=0.5 * np.ptp(green))[0] / 500
    assert len(dips_s) == pytest.approx(rate_bpm, abs=2)
    assert np.abs(dips_s[:, None] - simulation.beats_s).min(axis=1).max() < 0.005


def test_the_true_rate_follows_its_course():
    simulation = simulate(Scenario(heart_rate_bpm=[(20, 60), (40, 120)], variability=0))
    np.testing.assert_allclose(simulation.heart_rate_bpm(np.array([15, 34, 55])), [60, 90, 120], atol=1)


@pytest.mark.parametrize("spo2_pct", [75, 88, 98])
def test_red_over_infrared_gives_the_saturation_on_the_published_curve(spo2_pct):
    simulation = simulate(Scenario(spo2_pct=spo2_pct, **QUIET))
    ratio = np.log(column(simulation, "red")).std() / np.log(column(simulation, "ir")).std()
    assert 1.5958422 * ratio**2 - 34.6596622 * ratio + 112.6898759 == pytest.approx(spo2_pct, abs=0.1)


def test_breathing_modulates_the_rate():
    simulation = simulate(Scenario(duration_s=300, breaths_per_min=12, variability=0.05))
    intervals_s = np.interp(np.arange(0, 300, 0.25), simulation.beats_s[1:], np.diff(simulation.beats_s))
    assert strongest_per_min(np.diff(intervals_s), 4) == pytest.approx(12, abs=1)


def test_an_ectopic_beat_comes_early_and_a_pause_follows():
    intervals_s = np.diff(simulate(Scenario(heart_rate_bpm=60, variability=0, ectopic_fraction=0.2)).beats_s)
    early = np.flatnonzero(intervals_s[:-1] < 0.85)
    assert len(early) > 3
    np.testing.assert_allclose(intervals_s[early] + intervals_s[early + 1], 2, atol=0.03)


def test_a_gait_shows_in_the_acceleration_and_in_the_light():
    gait = Gait(0, 60, strides_per_min=80, artefact_to_pulse=5, irregularity=0.05)
    simulation = simulate(Scenario(heart_rate_bpm=115, movements=[gait]))
    for name in ("acc_x", "green"):
        assert round(strongest_per_min(column(simulation, name), 100) / 80, 1) in (1, 2, 3, 4)


def test_off_the_wrist_the_light_drops():
    simulation = simulate(Scenario(off_wrist_s=[(20, 40)]))
    green = column(simulation, "green")
    assert simulation.on_wrist.mean() == pytest.approx(2 / 3, abs=0.01)
    assert green[2100:3900].max() < 0.1 * green[:1900].min()
