import numpy as np
import pytest
from edge_ppg.estimators import pulse
from edge_ppg.estimators.heart_rate import RateTracker

from edge_ppg import Monitor
from edge_ppg.simulation import Gait, Scenario, simulate

CHANNELS = ("green", "acc_x", "acc_y", "acc_z")
EVENTS = {
    "running": {"movements": [Gait(42, 70)]},
    "a leap in rate": {"heart_rate_bpm": [(42, 70), (42.1, 150)]},
    "the band comes off": {"off_wrist_s": [(42, 70)]},
}


def rates_bpm(band):
    return np.array([r.heart_rate_bpm for r in Monitor(100, CHANNELS).push(band.samples)], float)


@pytest.fixture
def network_runs_s(monkeypatch):
    times_s, update = [], RateTracker.update

    def noting(tracker, likeness):
        times_s.append(tracker._features._front_end.time_s)
        return update(tracker, likeness)

    monkeypatch.setattr(RateTracker, "update", noting)
    return times_s


def test_the_network_rests_on_a_steady_pulse_and_the_rates_stay(network_runs_s, monkeypatch):
    band = simulate(Scenario(120, channels=CHANNELS, heart_rate_bpm=[(30, 65), (120, 85)]))
    resting = rates_bpm(band)
    assert len(network_runs_s) < 50
    assert np.diff(network_runs_s).max() == 5
    monkeypatch.setattr(pulse, "_LONGEST_REST_S", 0)
    np.testing.assert_allclose(resting, rates_bpm(band), atol=0.11)  # one step of rounding


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("seed", range(3))
def test_any_change_brings_the_network_back(event, seed, network_runs_s):
    rates_bpm(simulate(Scenario(70, channels=CHANNELS, **EVENTS[event]), seed))
    assert set(range(30, 42)) - set(network_runs_s)
    assert set(range(44, 50)) <= set(network_runs_s)
