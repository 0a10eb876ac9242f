import numpy as np
import pytest
from edge_ppg.estimators import biomarkers
from edge_ppg.estimators.biomarkers import Head

from edge_ppg import Monitor, Reason, monitor
from edge_ppg.simulation import Gait, Scenario, simulate

CHANNELS = ("green", "acc_x", "acc_y", "acc_z")


@pytest.fixture
def scores(monkeypatch):
    """Each second's score or reason, from a head that gives the logits in turn."""

    def run(logits, without=(), **scenario):
        given = iter(logits)
        head = Head("LDL", lambda embedding: {"logit": np.array(next(given))}, None)
        monkeypatch.setattr(monitor, "load_heads", lambda _bundle: [head])
        band = simulate(Scenario(rate_hz=25, channels=CHANNELS, **scenario))
        readings = Monitor(25, CHANNELS, without=without).push(band.samples * [-1, 1, 1, 1])
        return [r.withheld["biomarkers"] if r.biomarkers is None else r.biomarkers["LDL"] for r in readings]

    return run


def test_the_shipped_bundle_has_no_head():
    (reading,) = Monitor(25, ["green"]).push(np.zeros(25))
    assert (reading.to_dict()["biomarkers"], "biomarkers" in reading.withheld) == ({}, False)


def test_the_score_is_of_the_mean_logit_over_recent_segments(scores, monkeypatch):
    monkeypatch.setattr(biomarkers, "_SCORE_WINDOW_S", 20)
    shown = scores([2, -2, 0], ["forecast", "breathing"], duration_s=30)
    assert shown == [Reason.WARMING_UP] * 9 + [0.88] * 10 + [0.5] * 10 + [0.27]


def test_it_rides_over_movement_for_two_minutes_and_comes_back(scores):
    shown = scores([2] * 9, duration_s=180, movements=[Gait(22, 155, artefact_to_pulse=0.3)])
    assert (shown[135], shown[145], shown[-1]) == (0.88, Reason.MOTION, 0.88)


def test_a_band_that_was_taken_off_starts_afresh(scores):
    shown = scores([2, 2, -2, -2, -2], duration_s=80, off_wrist_s=[(22, 50)])
    assert (shown[19], shown[40], shown[-1]) == (0.88, Reason.NO_PULSE, 0.12)
    assert 0.88 not in shown[30:]


def test_it_can_be_switched_off(scores):
    assert set(scores([], ["biomarkers"], duration_s=12)) == {Reason.SWITCHED_OFF}
