import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_ppg import Monitor, Reason
from edge_ppg.calibration.curve import MAXIM
from edge_ppg.io.demo import open_demo
from edge_ppg.io.stream import stream_readings
from edge_ppg.pipeline.outputs import spo2
from edge_ppg.pipeline.oximetry import judgement
from edge_ppg.pipeline.wiring import BREATHING, ENCODER, PREDICTOR, RATIO_JUDGE, RECONSTRUCTOR
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate
from tests.pipeline.hosts import in_numpy, runs_s, save_without

FIELDS = ("spo2_pct", "spo2_ratio", "perfusion_pct")
REST = Scenario(duration_s=40)
RED, IR = REST.channels.index("red"), REST.channels.index("ir")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def read(scenario=REST, samples=None, seed=0, calibration="maxim", **options):
    samples = simulate(scenario, seed).samples if samples is None else samples
    return Monitor(scenario.rate_hz, scenario.channels, calibration=calibration, **options).push(samples)


def read_counting(model, samples):
    """The readings, and how often a network ran."""
    monitor = Monitor(REST.rate_hz, REST.channels, calibration="maxim")
    times_s = runs_s(monitor, model)
    return monitor.push(samples), len(times_s)


def values(readings, field="spo2_pct"):
    return np.array([getattr(reading, field) for reading in readings], float)


def reasons(readings, field="spo2_pct"):
    return {reading.withheld.get(field) for reading in readings}


@pytest.mark.parametrize(
    ("spo2_pct", "perfusion_pct", "rate_hz", "bpm"),
    [(99, 1, 100, 70), (90, 0.1, 25, 45), (80, 5, 117.3, 130), (70, 0.5, 500, 180), (72, 1, 50, 90)],
)
def test_a_resting_pulse_is_read_however_low(spo2_pct, perfusion_pct, rate_hz, bpm):
    scenario = Scenario(30, rate_hz, ("red", "ir"), bpm, spo2_pct=spo2_pct, perfusion_pct=perfusion_pct)
    readings = read(scenario)
    assert reasons(readings[:9]) == {Reason.WARMING_UP}
    shown = [reading for reading in readings if reading.spo2_pct]
    assert len(shown) >= 19
    assert np.abs(values(shown) - spo2_pct).mean() < 1
    assert values(shown, "perfusion_pct") == pytest.approx(perfusion_pct, rel=0.3)


def test_a_fall_is_followed_within_ten_seconds():
    shown = values(read(replace(REST, spo2_pct=[(20, 97), (20.01, 85)])))
    assert np.isfinite(shown[9:24]).all()  # after that, a window holds both values
    assert shown[19] == pytest.approx(97, abs=1)
    assert shown[29:] == pytest.approx(85, abs=1)


def test_without_a_calibration_there_is_a_ratio_and_no_percentage():
    readings = read(calibration=None)
    assert reasons(readings) == {Reason.UNCALIBRATED}
    assert values(readings[9:], "spo2_ratio") == pytest.approx(MAXIM.ratio(97), abs=0.03)


def test_units_and_polarity_do_not_matter():
    samples = simulate(REST).samples
    samples[:, [RED, IR]] *= [-1e-6, -3e-6]
    assert values(read(samples=samples)[9:]) == pytest.approx(values(read()[9:]), abs=0.3)


def test_other_channels_give_a_reason_and_load_no_model():
    assert "spo2" not in {step.part for step, _ in Monitor(100, ["green", "red"]).host.runners}
    readings = read(replace(REST, channels=("green", "red")))
    assert all(reasons(readings, field) == {Reason.NO_RED_IR} for field in FIELDS)


def test_a_bundle_without_the_models_still_gives_a_heart_rate(tmp_path):
    save_without(tmp_path, PREDICTOR, RECONSTRUCTOR, RATIO_JUDGE, ENCODER, BREATHING)
    readings = read(bundle=tmp_path)
    assert reasons(readings) == {Reason.NO_MODEL}
    assert readings[-1].heart_rate_bpm == pytest.approx(70, abs=5)


def test_the_reconstructor_runs_only_while_a_burst_is_in_the_window():
    samples = simulate(REST).samples
    assert read_counting(RECONSTRUCTOR, samples)[1] <= 2  # the filters' start can look like a burst
    burst = 0.05 * np.hanning(200) * np.sin(np.arange(200) / 9)
    samples[2000:2200, [RED, IR]] *= 1 + burst[:, None]
    readings, runs = read_counting(RECONSTRUCTOR, samples)
    assert values(readings[9:]) == pytest.approx(97, abs=1.5)
    assert 9 <= runs <= 15


def test_sparing_the_networks_at_rest_hardly_changes_a_reading(monkeypatch):
    samples = simulate(replace(REST, spo2_pct=[(25, 97), (40, 90)], wander_to_pulse=0.5)).samples
    spared, runs = read_counting(PREDICTOR, samples)
    assert runs < 0.7 * len(spared[9:])
    assert read_counting(RATIO_JUDGE, samples)[1] < runs
    monkeypatch.setattr(spo2, "_STANDS_S", 0)
    monkeypatch.setattr(judgement, "_STANDS_S", 0)
    always = in_numpy(Monitor(REST.rate_hz, REST.channels, calibration="maxim")).push(samples)
    assert values(spared[9:]) == pytest.approx(values(always[9:]), abs=0.5)


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda light, noise: light[:, ::-1], {Reason.IMPLAUSIBLE_RATIO}),
        (lambda light, noise: light * [0, 1], {Reason.DARK_LED}),
        (lambda light, noise: light * [1, 0] + 300 + noise, {Reason.DARK_LED}),
        (lambda light, noise: light - light.mean(axis=0), {Reason.DARK_LED}),
        (lambda light, noise: light * [1, 0] + [0, 262143], {Reason.CLIPPED}),
        (lambda light, noise: np.minimum(light, [np.inf, np.median(light[:, 1])]), {Reason.CLIPPED}),
        (lambda light, noise: light * [np.nan, 1], {Reason.GAP}),
        (
            lambda light, noise: light * [0, 1] + [2e5, 0] + 100 * noise,
            {Reason.POOR_SIGNAL, Reason.IMPLAUSIBLE_RATIO},
        ),
        (lambda light, noise: 2e5 + 100 * noise, {Reason.POOR_SIGNAL}),
    ],
    ids=["swapped", "off", "ambient only", "no DC", "saturated", "clipped", "lost", "red noise", "all noise"],
)
def test_a_faulty_colour_is_named_while_green_has_a_pulse(spoil, expected):
    samples = simulate(replace(REST, wander_to_pulse=0.1)).samples
    noise = np.random.default_rng(0).standard_normal((len(samples), 2))
    samples[:, [RED, IR]] = spoil(samples[:, [RED, IR]], noise)
    readings = read(samples=samples)[10:]
    assert all(reasons(readings, field) <= expected for field in FIELDS)


def test_values_go_with_the_band_and_come_back_with_it():
    readings = read(replace(REST, duration_s=70, off_wrist_s=[(20, 40)]))
    shown = values(readings)
    assert np.isnan(shown[24:40]).all()
    assert Reason.NO_PULSE in reasons(readings[24:40])
    assert np.isfinite(shown[55:]).all()
    assert np.nanmax(np.abs(shown - 97)) < 3


def test_a_change_of_led_drive_is_ridden_over():
    samples = simulate(REST).samples
    samples[2050:, RED] *= 1.5
    shown = values(read(samples=samples)[9:])
    assert np.isfinite(shown).mean() > 0.8
    assert np.nanmax(np.abs(shown - 97)) < 2


@pytest.mark.parametrize("movement", [Gait(0, 60, artefact_to_pulse=8), Gestures(0, 60, 0.5, 10, 1)])
@pytest.mark.parametrize("channels", [REST.channels, ("red", "ir")])
def test_heavy_motion_from_a_cold_start_is_withheld_rather_than_read_wrong(movement, channels):
    scenario = replace(REST, duration_s=60, channels=channels, movements=[movement])
    runs = [read(scenario, seed=seed)[9:] for seed in range(5)]
    assert np.mean([np.abs(values(run) - 97) > 5 for run in runs]) < 0.005
    assert Reason.MOTION in reasons(runs[0])


def test_a_stride_far_larger_than_the_resting_pulse_is_never_measured():
    for seed in range(5):
        run = read(replace(REST, duration_s=60, movements=[Gait(20, 60, artefact_to_pulse=10)]), seed=seed)
        assert not np.any(abs(values(run) - 97) > 5)


@settings(max_examples=15)
@given(
    st.sampled_from([20, 25.6, 100]),
    st.lists(st.floats(0, 1), max_size=50),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(1, 200), st.sampled_from([RED, IR]), st.floats()), max_size=3
    ),
)
def test_any_damage_gives_a_value_or_a_reason_whatever_the_chunking(rate_hz, cuts, damage):
    scenario = replace(REST, duration_s=25, rate_hz=rate_hz)
    samples = simulate(scenario).samples
    for place, length, column, value in damage:
        samples[int(place * len(samples)) :][:length, column] = value
    monitor = Monitor(rate_hz, scenario.channels, calibration="maxim")
    edges = [0, *sorted(int(cut * len(samples)) for cut in cuts), len(samples)]
    readings = [reading for start, end in pairwise(edges) for reading in monitor.push(samples[start:end])]
    assert readings == read(scenario, samples)
    for field in FIELDS:
        assert np.isfinite(values(readings, field)).tolist() == [field not in r.withheld for r in readings]


def test_memory_does_not_grow():
    samples = simulate(replace(REST, movements=[Gestures(0, 40)], variability=0)).samples
    monitor, sizes = Monitor(REST.rate_hz, REST.channels), []
    tracemalloc.start()
    for _ in range(7):
        monitor.push(samples)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[2] < 100_000


@pytest.mark.parametrize("channels", [REST.channels, ("green", "red", "ir"), ("red", "ir")])
@pytest.mark.parametrize("movement", [Gait(25, 60, artefact_to_pulse=1.5), Gestures(25, 60, 0.3, 2, 1)])
def test_movement_is_not_reported_as_perfusion(movement, channels):
    readings = read(Scenario(60, channels=channels, movements=[movement]))
    assert np.nanmax(values(readings, "perfusion_pct")) < 1.4
    assert readings[20].perfusion_pct == pytest.approx(1, rel=0.2)
    assert Reason.MOTION in reasons(readings, "perfusion_pct")


def test_turning_over_in_the_night_never_shows_a_false_desaturation():
    errors = []
    for seed in range(20, 60):
        rng = np.random.default_rng(seed)
        duration_s, bpm = rng.uniform(8, 50), rng.uniform(50, 90)
        sizes = rng.uniform(0.1, 0.6), np.exp(rng.uniform(0, 2.2)), rng.uniform(0.4, 1)
        turn = Gestures(25, 25 + duration_s, *sizes)
        scenario = Scenario(100, spo2_pct=96, heart_rate_bpm=bpm, movements=[turn])
        readings = read(scenario, seed=seed, without=["breathing", "forecast"])
        errors += list(np.abs(values(readings[25 : round(35 + duration_s)]) - 96))
    assert np.isfinite(errors).mean() > 0.4
    assert not np.any(np.greater(errors, 5))


def test_the_demo_keeps_its_value_as_running_starts():
    source = open_demo(paced=False)
    monitor = Monitor(source.rate_hz, source.channels, calibration="maxim")
    shown = values(list(stream_readings(source, monitor, 170)))
    assert np.isfinite(shown[9:35]).all()
    assert np.nanmax(abs(shown - 97)) < 2.5


@pytest.mark.parametrize("movements", [[], [Gestures(15, 30, 0.2, 3)], [Gait(15, 40)]])
def test_swapped_colours_are_never_read_as_a_low_value(movements):
    samples = simulate(replace(REST, duration_s=55, spo2_pct=93, movements=movements)).samples
    samples[:, [RED, IR]] = samples[:, [IR, RED]]
    readings = read(samples=samples)
    assert np.isnan([values(readings, field) for field in FIELDS]).all()
    assert reasons(readings[-3:]) == {Reason.IMPLAUSIBLE_RATIO}


@pytest.mark.parametrize("from_s", [0, 20])
def test_both_colours_at_full_scale_are_clipped(from_s):
    scenario = replace(REST, channels=("red", "ir"))
    samples = simulate(scenario).samples
    samples[100 * from_s :] = 262143
    readings = read(scenario, samples)[from_s + 2 :]
    assert all(reasons(readings, field) == {Reason.CLIPPED} for field in FIELDS)


@pytest.mark.parametrize("channels", [REST.channels, ("red", "ir")])
def test_a_lamp_that_takes_over_at_the_same_level_is_never_measured(channels):
    scenario = replace(REST, duration_s=70, channels=channels)
    samples, colours = simulate(scenario).samples, [channels.index(name) for name in channels[:3]]
    flicker = 0.004 * np.cos(2 * np.pi * 1.3 * np.arange(5000) / 100)[:, None]
    noise = np.random.default_rng(0).normal(0, 5e-5, (5000, len(colours)))
    samples[2000:, colours] = samples[1999, colours] * (1 + flicker + noise)
    shown = values(read(scenario, samples))
    assert np.nanmax(abs(shown - 97)) < 5
    assert np.isnan(shown[32:]).all()
