"""Signals on which a monitor is easily confidently wrong."""

import numpy as np
import pytest

from edge_ppg import Monitor, Reason
from edge_ppg.io.demo import open_demo
from edge_ppg.io.files import open_file
from edge_ppg.io.stream import stream_readings
from edge_ppg.simulation import PulseShape, Scenario, simulate
from edge_ppg.simulation.unworn import Place, simulate_unworn

DEEP_NOTCH = PulseShape(rise_s=0.12, diastolic_height=0.55, runoff_height=0.1, notch_depth=0.45)


def run(seed=0, **scenario):
    band = simulate(Scenario(channels=("green",), **scenario), seed)
    return band, Monitor(band.rate_hz, band.channels).push(band.samples)


def read(path, **options):
    source = open_file(path, **options)
    return list(stream_readings(source, Monitor(source.rate_hz, source.channels)))


def values(readings, field="heart_rate_bpm"):
    return np.array([getattr(reading, field) for reading in readings], float)


def beats_s(readings):
    return np.array([beat for reading in readings for beat in reading.beats_s])


@pytest.fixture(scope="module")
def demo():
    source = open_demo(paced=False)
    return list(stream_readings(source, Monitor(source.rate_hz, source.channels, calibration="maxim"), 95))


@pytest.mark.parametrize("start", range(0, 88, 4))
def test_beats_of_a_deeply_notched_pulse_are_on_its_systolic_peaks(start):
    band = simulate(Scenario(duration_s=30, channels=("ppg",), shape=DEEP_NOTCH, noise_to_pulse=0.005))
    found_s = beats_s(Monitor(100, ["ppg"]).push(-band.samples[start:])) + start / 100
    assert len(found_s) > 28
    assert np.abs(found_s[:, None] - band.beats_s).min(axis=1).max() < 0.04


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("every", [2, 3])
def test_bigeminy_and_trigeminy_read_every_beat_and_are_not_breathing(every, seed):
    _, readings = run(seed, duration_s=90, heart_rate_bpm=71, ectopic_every=every, breaths_per_min=14)
    rates = values(readings[10:])
    assert np.isfinite(rates).mean() > 0.9
    assert np.nanmax(abs(rates - 71)) < 6
    assert not np.any(abs(values(readings, "breaths_per_min") - 14) > 4)


@pytest.mark.parametrize("bpm", [20, 24, 27, 240, 300])
def test_a_rate_beyond_the_range_says_so(bpm):
    _, readings = run(heart_rate_bpm=bpm, variability=0.005, breaths_per_min=10, wander_to_pulse=0.3)
    reasons = [reading.withheld.get("heart_rate_bpm") for reading in readings[10:]]
    assert None not in reasons
    assert reasons.count(Reason.OUT_OF_RANGE) > 40


def test_a_pause_is_counted():
    band, readings = run(duration_s=120, heart_rate_bpm=65, pause_fraction=0.08)
    errors_bpm = values(readings[10:]) - band.heart_rate_bpm(np.arange(11, 121) - 0.5)
    assert np.isfinite(errors_bpm).mean() > 0.8
    assert np.nanmax(abs(errors_bpm)) < 10


def test_nothing_of_one_wearer_is_shown_for_the_next():
    first = Scenario(
        duration_s=90, heart_rate_bpm=60, variability=0.08, breaths_per_min=9, off_wrist_s=[(80, 99)]
    )
    second = Scenario(duration_s=80, heart_rate_bpm=100, variability=0.007, breaths_per_min=22)
    samples = np.vstack([simulate(first).samples, simulate(second, 1).samples])
    readings = Monitor(100, first.channels).push(samples)[90:]
    assert not np.any(abs(values(readings) - 100) > 3)
    assert np.nanmax(values(readings, "rmssd_ms")) < 6
    assert np.nanmax(values(readings, "sdnn_ms")) < 6
    assert np.nanmax(abs(values(readings, "breaths_per_min") - 22)) < 3
    assert all(abs(r.forecast[0].interval_s - 0.6) < 0.03 for r in readings if r.forecast)


def test_the_demo_has_no_variability_from_its_run_until_the_next_minute_has_filled(demo):
    assert demo[34].rmssd_ms is not None
    assert {reading.rmssd_ms for reading in demo[37:85]} == {None}


def test_the_demo_warms_up_and_is_then_steady_after_the_band_is_back(demo):
    for field in ("heart_rate_bpm", "rmssd_ms", "breaths_per_min", "spo2_pct", "forecast"):
        reasons = [reading.withheld.get(field) for reading in demo[60:89]]
        warming = reasons.count(Reason.WARMING_UP)
        assert reasons == [Reason.WARMING_UP] * warming + [None] * (len(reasons) - warming), field


def test_variability_does_not_outlive_its_newest_beat_by_ten_seconds():
    clean, noisy = (simulate(Scenario(duration_s=90, rate_hz=25, noise_to_pulse=n)) for n in (0.01, 2.5))
    readings = Monitor(25, clean.channels).push(np.vstack([clean.samples[:1750], noisy.samples[1750:]]))
    assert readings[69].rmssd_ms is not None
    assert {reading.rmssd_ms for reading in readings[81:]} == {None}


@pytest.mark.parametrize("seed", range(3))
def test_timing_noise_is_taken_off(seed):
    band, readings = run(seed, duration_s=120, rate_hz=25, variability=0.015, noise_to_pulse=0.1)
    true_ms = 1000 * np.sqrt(np.mean(np.diff(band.beats_s[band.beats_s > 59], 2) ** 2))
    measured_ms = 1000 * np.sqrt(np.mean(np.diff(beats_s(readings[60:]), 2) ** 2))
    assert abs(readings[-1].rmssd_ms - true_ms) < min(4, measured_ms - true_ms)


def test_a_real_irregular_pulse_is_not_undercounted(data_dir):
    rates = values(read(data_dir / "open/challenge-2015/training/a778s.hea"))
    assert np.nanmedian(rates) == pytest.approx(91, abs=5)


def test_a_real_bradycardia_is_not_doubled(data_dir):
    rates = values(read(data_dir / "open/challenge-2015/training/b537l.hea")[285:306])
    assert not np.any(rates > 62)


def test_a_watch_has_its_beats_on_the_drawn_peaks(data_dir):
    source = open_file(data_dir / "user-files/galaxy_watch5_PPG.csv")
    monitor, found_s, steps = Monitor(source.rate_hz, source.channels), [], []
    for reading in stream_readings(source, monitor):
        detail = monitor.pulse_detail()
        steps += list(np.diff(detail.wave))
        found_s += reading.beats_s
    is_rising = np.array(steps) > 0
    peaks_s = detail.wave_end_s - (len(steps) - 1 - np.flatnonzero(is_rising[:-1] & ~is_rising[1:])) / 100
    assert len(found_s) > 100
    # On a steep baseline a beat has no top of its own.
    assert np.mean(np.abs(np.subtract.outer(found_s, peaks_s)).min(axis=1) > 0.1) < 0.2


def lit(wave, rate_hz=100):
    """No wearer: the same share of each colour's level, and a little noise."""
    noise = np.random.default_rng(0).normal(0, 1e-4, (len(wave), 3))
    samples = [5e3, 8e3, 9e3] * (1 + wave[:, None] + noise)
    return Monitor(rate_hz, ["green", "red", "ir"], calibration="maxim").push(samples)


@pytest.mark.parametrize(("lamp_hz", "rate_hz"), [(100, 101), (120, 25.3), (1.5, 100)])
def test_a_lamp_or_a_shaking_table_gives_no_vital_sign(lamp_hz, rate_hz):
    readings = lit(0.01 * np.cos(2 * np.pi * lamp_hz * np.arange(60 * rate_hz) / rate_hz), rate_hz)
    assert np.isnan([values(readings), values(readings, "spo2_pct"), values(readings, "rmssd_ms")]).all()


@pytest.mark.parametrize("channels", [("green",), ("green", "red", "ir", "acc_x", "acc_y", "acc_z")])
@pytest.mark.parametrize("place", Place)
def test_a_band_that_nobody_wears_gives_no_vital_sign(place, channels):
    for seed in range(6):
        samples = simulate_unworn(place, 60, 50, channels, np.random.default_rng((seed, 2**33)))
        readings = Monitor(50, channels, calibration="maxim").push(samples)
        for field in ("heart_rate_bpm", "rmssd_ms", "breaths_per_min", "spo2_pct"):
            assert np.isnan(values(readings, field)).all(), (seed, field)


@pytest.mark.parametrize(("lamp_hz", "rate_hz"), [(100, 101), (120, 24.3), (1.5, 100)])
def test_a_lamp_in_a_single_colour_gives_no_rate(lamp_hz, rate_hz):
    time_s = np.arange(60 * rate_hz) / rate_hz
    light = (
        5e3 + 50 * np.cos(2 * np.pi * lamp_hz * time_s) + np.random.default_rng(0).normal(0, 1, len(time_s))
    )
    assert np.isnan(values(Monitor(rate_hz, ["green"]).push(np.rint(light)))).all()


def test_a_paced_heart_is_read():
    _, readings = run(heart_rate_bpm=60, variability=0, noise_to_pulse=0.02)
    assert values(readings[9:]) == pytest.approx([60] * 51, abs=1)


@pytest.mark.parametrize("bpm", [50, 72, 120])
def test_a_generated_sine_is_read(bpm):
    readings = Monitor(128, ["ppg"]).push(
        1400 + 40 * np.sin(2 * np.pi * bpm / 60 * np.arange(128 * 40) / 128)
    )
    assert values(readings[9:]) == pytest.approx([bpm] * 31, abs=0.5)


@pytest.mark.parametrize("every", [50, 64])
def test_a_periodic_glitch_is_not_the_pulse(every):
    band = simulate(Scenario())
    band.samples[::every, :3] = 0
    readings = Monitor(100, band.channels, calibration="maxim").push(band.samples)[12:]
    assert np.isfinite(values(readings)).mean() > 0.8
    assert np.nanmax(abs(values(readings) - 70)) < 5
    assert not np.any(abs(values(readings, "spo2_pct") - 97) > 3)


def test_a_sensor_stuck_at_full_scale_is_clipped():
    reading = Monitor(100, ["red", "ir"], calibration="maxim").push(np.full((1500, 2), 262143))[-1]
    assert reading.withheld["heart_rate_bpm"] == reading.withheld["spo2_pct"] == Reason.CLIPPED


def test_swapped_colours_are_withheld_and_a_true_fall_is_called_low():
    steady, falling = (simulate(Scenario(spo2_pct=pct)) for pct in (93, [(20, 96), (40, 62)]))
    swapped = [{"red": "ir", "ir": "red"}.get(name, name) for name in steady.channels]
    reading = Monitor(100, swapped, calibration="maxim").push(steady.samples)[-1]
    assert reading.withheld["spo2_pct"] == Reason.IMPLAUSIBLE_RATIO
    reading = Monitor(100, falling.channels, calibration="maxim").push(falling.samples)[-1]
    assert reading.withheld["spo2_pct"] == Reason.BELOW_CALIBRATION
    assert reading.spo2_ratio == pytest.approx(1.58, abs=0.07)


def test_ripple_beside_a_weak_pulse_is_not_the_rate(data_dir):
    source = open_file(data_dir / "faults/emotibit_ripple_PG.csv")
    rates_bpm = values(list(stream_readings(source, Monitor(source.rate_hz, source.channels))))
    assert len(rates_bpm) == 120
    assert not np.any(abs(rates_bpm - 74) > 10)
