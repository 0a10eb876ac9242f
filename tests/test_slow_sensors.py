import numpy as np
import pytest
from scipy import signal
from scipy.interpolate import CubicSpline

from edge_ppg import Monitor, Reason, analyse
from edge_ppg.simulation import Scenario, simulate

DURATION_S, FAST_HZ, SLOW_HZ = 60, 50, 10
TIMES_S = np.arange(DURATION_S * FAST_HZ) / FAST_HZ


def green(rate_hz, **scenario):
    return simulate(Scenario(DURATION_S, rate_hz, ("green",), **scenario), seed=3).samples[:, 0]


def hrv_reasons(samples, rate_hz):
    readings = Monitor(rate_hz, ["green"], without=["breathing", "forecast"]).push(samples)
    return {reading.withheld.get("rmssd_ms") for reading in readings}


@pytest.mark.parametrize("rate_hz", [10, 12.5, 15])
def test_a_slow_sensor_gives_only_what_its_rate_supports(rate_hz):
    band = simulate(Scenario(DURATION_S, rate_hz, ("red", "ir"), heart_rate_bpm=66, spo2_pct=94))
    result = analyse(band.samples, rate_hz, band.channels, calibration="maxim")
    summary = result.summary()
    assert summary["heart_rate_bpm"] == pytest.approx(66, abs=2)
    assert summary["spo2_pct"] == pytest.approx(94, abs=1)
    assert summary["breaths_per_min"] == pytest.approx(Scenario().breaths_per_min, abs=2)
    for field in ("rmssd_ms", "sdnn_ms"):
        assert {reading.withheld[field] for reading in result} == {Reason.SLOW_SENSOR}
    assert result.hrv()["withheld"]["rmssd_ms"] == "slow_sensor"
    beats = result.beats.columns()
    assert len(beats["time_s"]) > 55
    assert np.isnan([beats[name] for name in ("interval_ms", "timing_error_ms", "rise_time_s")]).all()


SLOW = green(SLOW_HZ)
SLOW_TIMES_S = np.arange(len(SLOW)) / SLOW_HZ
FASTER = {
    "straight lines": np.interp(TIMES_S, SLOW_TIMES_S, SLOW),
    "a spline": CubicSpline(SLOW_TIMES_S, SLOW)(TIMES_S),
    "straight lines, off the nominal rate": np.interp(TIMES_S, SLOW_TIMES_S / 0.994, SLOW),
    "repeats": SLOW.repeat(FAST_HZ // SLOW_HZ),
    "uneven repeats": green(15)[(TIMES_S * 15).astype(int)],
    "a Fourier transform": signal.resample(SLOW, len(TIMES_S)),
    "a polyphase filter": signal.resample_poly(SLOW - SLOW.mean(), FAST_HZ, SLOW_HZ),
    "a polyphase filter, from 15 Hz": signal.resample_poly(green(15), FAST_HZ, 15, padtype="line"),
    "a spline, with a steady heart": CubicSpline(
        SLOW_TIMES_S, green(SLOW_HZ, heart_rate_bpm=92, variability=0.05)
    )(TIMES_S),
}


@pytest.mark.parametrize("method", FASTER)
def test_resampling_to_a_faster_rate_does_not_bring_hrv_back(method):
    result = analyse(FASTER[method], FAST_HZ, without=["breathing", "forecast"])
    assert all(reading.rmssd_ms is None for reading in result)
    assert result[-1].withheld["rmssd_ms"] is Reason.SLOW_SENSOR
    assert not len(result.beats.intervals_s)


@pytest.mark.parametrize(
    ("samples", "rate_hz"),
    [
        pytest.param(green(20), 19.5, id="20 Hz on a slow clock"),
        pytest.param(green(25).repeat(2), 50, id="25 Hz read twice"),
        pytest.param(np.interp(TIMES_S, TIMES_S[::2], green(25)), 50, id="25 Hz interpolated"),
        pytest.param(green(50, heart_rate_bpm=75, variability=0), 50, id="paced"),
        pytest.param(
            signal.sosfiltfilt(signal.butter(4, 4, fs=50, output="sos"), green(50)), 50, id="smoothed"
        ),
    ],
)
def test_a_sensor_that_is_fast_enough_keeps_its_hrv(samples, rate_hz):
    assert hrv_reasons(samples, rate_hz) == {Reason.WARMING_UP, None}


@pytest.mark.parametrize("bpm", [80, 132])
def test_a_flawless_pulse_is_not_called_slow(bpm):
    phase = TIMES_S * bpm / 60 % 1
    samples = np.exp(-(((phase - 0.25) / 0.1) ** 2)) + 0.35 * np.exp(-(((phase - 0.56) / 0.13) ** 2))
    assert Reason.SLOW_SENSOR not in hrv_reasons(samples, FAST_HZ)


def test_a_coarse_sensor_is_not_called_slow():
    samples = green(25)
    assert Reason.SLOW_SENSOR not in hrv_reasons(np.round(samples / samples.std() * 6), 25)


def test_the_ten_hertz_watch_is_read(data_dir):
    summary = analyse(data_dir / "faults/watch_10hz.csv").summary()
    assert summary["heart_rate_bpm"] == pytest.approx(61.1, abs=0.5)
    assert summary["withheld"]["rmssd_ms"] == "slow_sensor"
