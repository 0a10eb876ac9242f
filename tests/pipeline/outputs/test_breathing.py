import numpy as np
import pytest

from edge_ppg import Monitor, Reason
from edge_ppg.simulation import Gait, Scenario, simulate


def run(**scenario):
    band = simulate(Scenario(**{"channels": ("green",), "duration_s": 100} | scenario))
    return Monitor(band.rate_hz, band.channels).push(band.samples)


def rates(readings):
    return np.array([reading.breaths_per_min for reading in readings], float)


def reasons(readings):
    return {reading.withheld.get("breaths_per_min") for reading in readings}


@pytest.mark.parametrize(
    ("per_min", "bpm", "rate_hz"),
    [(5, 60, 100), (8, 55, 25), (15, 70, 64), (24, 80, 25), (35, 110, 100), (44, 130, 50)],
)
def test_the_whole_range_is_read(per_min, bpm, rate_hz):
    readings = run(breaths_per_min=per_min, heart_rate_bpm=bpm, rate_hz=rate_hz, duration_s=160)
    assert reasons(readings[:31]) == {Reason.WARMING_UP}
    assert np.isfinite(rates(readings[36:])).mean() > 0.8
    assert np.nanmean(np.abs(rates(readings) - per_min)) < 1.5


def test_a_change_is_followed_within_a_window():
    readings = run(breaths_per_min=[(70, 10), (72, 22)], duration_s=130)
    assert np.nanmedian(rates(readings[40:70])) == pytest.approx(10, abs=1)
    assert np.nanmedian(rates(readings[105:])) == pytest.approx(22, abs=1.5)


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("bpm", [60, 73, 111])
def test_a_pulse_without_breathing_gives_no_rate(bpm, noise):
    phase = np.arange(12000) / 100 * bpm / 60 % 1
    pulse = np.exp(-0.5 * ((phase - 0.3) / 0.08) ** 2) + np.random.default_rng(0).normal(0, noise, len(phase))
    assert np.isfinite(rates(Monitor(100, ["ppg"]).push(pulse))).mean() < 0.1


def test_running_is_withheld_as_motion():
    readings = run(
        channels=Scenario().channels, heart_rate_bpm=150, movements=[Gait(0, 100, artefact_to_pulse=0.3)]
    )
    assert reasons(readings[40:]) == {Reason.MOTION}


def test_nothing_stale_is_shown_off_the_wrist():
    readings = run(duration_s=150, off_wrist_s=[(60, 85)])
    assert np.isnan(rates(readings[68:95])).all()
    assert readings[-1].breaths_per_min == pytest.approx(15, abs=1.5)


@pytest.mark.parametrize(
    ("per_min", "bpm"), [(0, 70), (3, 70), (4, 70), (50, 70), (60, 70), (50, 130), (60, 140)]
)
def test_breathing_outside_the_range_is_withheld(per_min, bpm):
    assert np.isnan(rates(run(breaths_per_min=per_min, heart_rate_bpm=bpm, duration_s=160))).all()


def test_a_held_breath_is_not_slow_breathing():
    readings = run(breaths_per_min=[(60, 15), (61, 0)], duration_s=180)
    assert readings[58].breaths_per_min == pytest.approx(15, abs=1)
    assert np.isnan(rates(readings[96:])).all()  # once the window holds no breath
    assert np.nanmin(rates(readings)) > 11


@pytest.mark.parametrize("strides_per_min", [25, 40, 55, 80])
def test_movement_without_an_accelerometer_is_not_breathing(strides_per_min):
    gait = Gait(0, 100, strides_per_min=strides_per_min, artefact_to_pulse=0.5)
    assert not np.any(abs(rates(run(heart_rate_bpm=90, movements=[gait])) - 15) > 4)
