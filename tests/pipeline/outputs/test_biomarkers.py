import numpy as np
import pytest

from edge_ppg import Monitor, Reason
from edge_ppg.pipeline.outputs import biomarkers
from edge_ppg.pipeline.reasons import REASONS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Gait, Scenario, simulate
from tests.pipeline.hosts import each_second, in_numpy, runner_of
from tests.released.fixtures import BUNDLE, HEAD

CHANNELS = ("green", "acc_x", "acc_y", "acc_z")


def upright(channels=CHANNELS, **scenario):
    """By channel."""
    samples = simulate(Scenario(**{"duration_s": 40, "rate_hz": 25, "channels": channels} | scenario)).samples
    return dict(zip(channels, -samples.T, strict=True))


def verdicts(**columns):
    """Each segment's flaw, by the second in which it ends."""
    return {
        host.time_s: REASONS[int(host["segment"].flaw)]
        for host in each_second("segments", 25, **columns)
        if host["segment_ends"].item()
    }


def scores(logits, without=(), prepare=lambda monitor: monitor, **scenario):
    """Each second's score or reason, from a head that gives the logits in turn to good segments."""
    monitor, given = prepare(Monitor(25, CHANNELS, BUNDLE, without=without)), iter(logits)
    host = monitor.host

    def give():
        host.tensors["biomarker_0_logit"] = np.float32([[-9 if host["segment"].flaw else next(given)]])

    if logits:
        runner_of(monitor, "biomarker_0").run = give
    readings = monitor.push(np.column_stack(list(upright(**scenario).values())))
    return [r.withheld["biomarkers"] if r.biomarkers is None else r.biomarkers[HEAD] for r in readings]


@pytest.mark.parametrize("bpm", [45, 70, 150])
def test_a_clean_pulse_gives_a_segment_every_ten_seconds(bpm):
    assert verdicts(**upright(("green",), heart_rate_bpm=bpm)) == dict.fromkeys((10, 20, 30, 40))


def test_a_segment_has_the_mean_of_its_embeddings():
    seconds = [(host["embedding"], host["pooled"]) for host in each_second("segments", 25, **upright())]
    embeddings, pooled = zip(*seconds, strict=True)
    assert pooled[29] == pytest.approx(np.mean(embeddings[20:30], axis=0).ravel(), abs=1e-5)


@pytest.mark.parametrize("colour", [np.asarray, np.cumsum])
def test_noise_never_passes(colour):
    noise = colour(np.random.default_rng(0).normal(size=25 * 300))
    assert set(verdicts(green=noise).values()) <= {Reason.POOR_SIGNAL}


def test_walking_is_motion_even_if_the_wave_is_regular():
    columns = upright(movements=[Gait(0, 40, artefact_to_pulse=0.01)])
    assert set(verdicts(**columns).values()) == {Reason.MOTION}


def test_a_slow_sensor_gives_neither_a_segment_nor_a_score():
    green = upright(("green",), rate_hz=12, duration_s=22)["green"]
    ends = [
        host["segment"].flaw
        for host in each_second("segments", 12, green=green)
        if host["segment_ends"].item()
    ]
    assert [REASONS[int(flaw)] for flaw in ends] == [Reason.SLOW_SENSOR] * 2
    readings = Monitor(12, ["green"], BUNDLE).push(green)
    assert {reading.withheld["biomarkers"] for reading in readings} == {Reason.SLOW_SENSOR}


def test_no_segment_holds_a_gap():
    samples = upright(("green",), duration_s=60)["green"]
    samples[25 * 14 : 25 * 14 + 12] = samples[25 * 33 : 25 * 38] = np.nan
    flaws = verdicts(green=samples)
    assert flaws[20] is Reason.GAP
    assert [end_s for end_s, flaw in flaws.items() if not flaw] == [10, 30, 48, 58]


def test_the_shipped_bundle_has_no_head():
    (reading,) = Monitor(25, ["green"]).push(np.zeros(25))
    assert (reading.to_dict()["biomarkers"], "biomarkers" in reading.withheld) == ({}, False)


def test_the_score_is_of_the_mean_logit_over_recent_segments(monkeypatch):
    monkeypatch.setattr(biomarkers, "_SCORE_WINDOW_S", 20)
    shown = scores(
        [2, -2, 0], ["forecast", "breathing"], lambda each: in_numpy(each, Bundle.load(BUNDLE)), duration_s=30
    )
    assert shown == [Reason.WARMING_UP] * 9 + [0.88] * 10 + [0.5] * 10 + [0.27]


def test_it_rides_over_movement_for_two_minutes_and_comes_back():
    shown = scores([2] * 9, duration_s=180, movements=[Gait(22, 155, artefact_to_pulse=0.3)])
    assert (shown[135], shown[145], shown[-1]) == (0.88, Reason.MOTION, 0.88)


def test_a_band_that_was_taken_off_starts_afresh():
    shown = scores([2, 2, -2, -2, -2], duration_s=80, off_wrist_s=[(22, 50)])
    assert (shown[19], shown[40], shown[-1]) == (0.88, Reason.NO_PULSE, 0.12)
    assert 0.88 not in shown[30:]


def test_it_can_be_switched_off():
    assert set(scores([], ["biomarkers"], duration_s=12)) == {Reason.SWITCHED_OFF}
