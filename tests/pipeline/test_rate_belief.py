import numpy as np
import pytest

from edge_ppg import Monitor
from edge_ppg.pipeline import rate_belief
from edge_ppg.pipeline.wiring import HEART_RATE
from edge_ppg.simulation import Gait, Scenario, simulate
from tests.pipeline.hosts import in_numpy, runs_s

CHANNELS = ("green", "acc_x", "acc_y", "acc_z")
EVENTS = {
    "running": {"movements": [Gait(42, 70)]},
    "a leap in rate": {"heart_rate_bpm": [(42, 70), (42.1, 150)]},
    "the band comes off": {"off_wrist_s": [(42, 70)]},
}


def followed(band, prepare=lambda monitor: monitor):
    """The rates, and the seconds in which the spectral network ran."""
    monitor = prepare(Monitor(100, CHANNELS, without=["breathing", "forecast", "hrv"]))
    times_s = runs_s(monitor, HEART_RATE)
    return np.array([reading.heart_rate_bpm for reading in monitor.push(band.samples)], float), times_s


def test_the_network_rests_on_a_steady_pulse_and_the_rates_stay(monkeypatch):
    band = simulate(Scenario(120, channels=CHANNELS, heart_rate_bpm=[(30, 65), (120, 85)]))
    resting_bpm, network_runs_s = followed(band)
    assert len(network_runs_s) < 50
    assert np.diff(network_runs_s).max() == rate_belief._LONGEST_REST_S + 1
    monkeypatch.setattr(rate_belief, "_LONGEST_REST_S", 0)
    np.testing.assert_allclose(resting_bpm, followed(band, in_numpy)[0], atol=0.3)


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("seed", range(3))
def test_any_change_brings_the_network_back(event, seed):
    _, network_runs_s = followed(simulate(Scenario(70, channels=CHANNELS, **EVENTS[event]), seed))
    assert set(range(30, 42)) - set(network_runs_s)
    assert set(range(44, 48)) <= set(network_runs_s)  # by then it may be sure of a new rate
