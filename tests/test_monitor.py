import doctest
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from edge_ppg import InputError, Monitor, Reason, monitor
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate

ACCELERATION = ("acc_x", "acc_y", "acc_z")


def run(seed=0, **scenario):
    band = simulate(Scenario(**scenario), seed)
    return band, Monitor(band.rate_hz, band.channels).push(band.samples)


def errors_bpm(band, readings):
    return np.abs([(r.heart_rate_bpm or np.nan) - band.heart_rate_bpm(r.time_s) for r in readings[8:]])


def beat_offsets_s(band, readings):
    found_s = np.array([beat for reading in readings for beat in reading.beats_s])
    return found_s - band.beats_s[np.abs(found_s[:, None] - band.beats_s).argmin(axis=1)]


def test_the_docstring_example():
    assert doctest.testmod(monitor) == (0, 3)


@pytest.mark.parametrize(
    "channels",
    [("green",), ("ir",), ("red", "ir"), ("ppg", "acc_y"), (*ACCELERATION, "green3", "green2", "red")],
)
def test_any_subset_of_channels_gives_the_rate(channels):
    band, readings = run(channels=channels, heart_rate_bpm=[(20, 60), (60, 90)])
    assert [reading.time_s for reading in readings] == list(range(1, 61))
    assert errors_bpm(band, readings).mean() < 1


@pytest.mark.parametrize("seed", range(4))
def test_the_rate_is_followed_through_a_run(seed):
    band, readings = run(
        seed, duration_s=150, heart_rate_bpm=[(20, 80), (50, 130), (150, 175)], movements=[Gait(20, 150)]
    )
    error_bpm = errors_bpm(band, readings)
    assert np.isfinite(error_bpm).mean() > 0.85
    assert np.nanmean(error_bpm) < 2


@pytest.mark.parametrize("seed", range(4))
def test_steps_are_not_reported_as_beats(seed):
    gait = Gait(-5, 90, strides_per_min=82, artefact_to_pulse=6, irregularity=0.05)
    _, readings = run(seed, duration_s=90, heart_rate_bpm=125, movements=[gait])
    assert sum(len(reading.beats_s) for reading in readings) < 10
    assert readings[-1].withheld["rmssd_ms"] == Reason.MOTION


def test_overwhelming_movement_is_withheld_as_motion():
    flailing = Gestures(20, 60, acceleration_g=1, artefact_to_pulse=100, active_fraction=1, unseen_fraction=1)
    _, readings = run(duration_s=80, movements=[flailing])
    assert [reading.withheld.get("heart_rate_bpm") for reading in readings[35:60]].count(Reason.MOTION) > 12
    assert readings[-1].heart_rate_bpm == pytest.approx(70, abs=4)


@pytest.mark.parametrize("rate_hz", [20, 25.6, 100, 1000])
def test_beats_are_at_the_systolic_peaks_and_confirmed_promptly(rate_hz):
    band, readings = run(rate_hz=rate_hz, noise_to_pulse=0.01)
    offsets_s = beat_offsets_s(band, readings[8:])
    assert abs(offsets_s.mean()) < 0.015
    assert offsets_s.std() < 0.003
    assert len(offsets_s) == pytest.approx(np.sum(band.beats_s > 8), abs=1)
    assert all(0 < reading.time_s - beat < 1.5 for reading in readings for beat in reading.beats_s)


@pytest.mark.parametrize("rate_hz", [25, 100])
@pytest.mark.parametrize(
    "rhythm",
    [{"variability": 0.02}, {"variability": 0.08}, {"ectopic_fraction": 0.15}, {"fibrillation": True}],
    ids=str,
)
def test_variability_matches_the_true_beats(rhythm, rate_hz):
    band, readings = run(duration_s=120, rate_hz=rate_hz, heart_rate_bpm=75, noise_to_pulse=0.01, **rhythm)
    intervals_ms = 1000 * np.diff(band.beats_s[band.beats_s > 59])
    assert readings[-1].rmssd_ms == pytest.approx(np.sqrt(np.mean(np.diff(intervals_ms) ** 2)), rel=0.15)
    assert readings[-1].sdnn_ms == pytest.approx(intervals_ms.std(ddof=1), rel=0.15)
    assert np.isfinite(errors_bpm(band, readings)).mean() > 0.85


def test_variability_is_withheld_when_noise_blurs_the_timing():
    _, readings = run(duration_s=90, rate_hz=25, channels=("green",), noise_to_pulse=0.5)
    assert readings[-1].heart_rate_bpm is not None
    assert readings[-1].withheld["rmssd_ms"] == readings[-1].withheld["sdnn_ms"] == Reason.POOR_SIGNAL


def test_the_trace_is_upright():
    band = simulate(Scenario(duration_s=20))
    subject = Monitor(band.rate_hz, band.channels)
    subject.push(band.samples)
    slope = np.diff(subject.pulse_trace())
    assert slope.max() > -1.3 * slope.min()


def test_reset_forgets_everything():
    band, readings = run(duration_s=15)
    subject = Monitor(band.rate_hz, band.channels)
    subject.push(band.samples[:1234] ** 2)
    subject.reset()
    assert subject.push(band.samples) == readings


def test_samples_may_be_lists_or_integers_and_are_left_unchanged():
    counts = simulate(Scenario(duration_s=12, channels=("green",))).samples.round()
    original = counts.copy()
    expected = Monitor(100, ["green"]).push(counts)
    assert np.array_equal(counts, original)
    for form in (counts.astype(np.uint32), counts.tolist(), counts[:, 0]):
        assert Monitor(100, ["green"]).push(form) == expected
    assert Monitor(100, ["green", "red"]).push([]) == []


@pytest.mark.parametrize(
    ("rate_hz", "channels", "samples", "message"),
    [
        (9, ["green"], [], "from 10 to 2000 Hz"),
        (float("nan"), ["green"], [], "from 10 to 2000 Hz"),
        (100, ["blue"], [], "unknown channel 'blue'"),
        (100, "green", [], "list of names"),
        (100, ["green", "green"], [], "twice"),
        (100, ["acc_x"], [], "optical channel"),
        (100, ["green", "red"], np.zeros((2, 50)), r"shape \(n, 2\)"),
        (100, ["green", "red"], [[1, 2], [3]], "rows of 2 numbers"),
        (100, ["green"], [["a"]], "numbers"),
    ],
)
def test_misuse_is_named(rate_hz, channels, samples, message):
    with pytest.raises(InputError, match=message):
        Monitor(rate_hz, channels).push(samples)


def test_memory_does_not_grow():
    samples = simulate(Scenario(duration_s=200, movements=[Gait(100, 150)], off_wrist_s=[(160, 170)])).samples
    samples[5000:5100] = np.nan
    subject, held_bytes = Monitor(100, Scenario().channels), []
    tracemalloc.start()
    try:
        for _ in range(6):
            subject.push(samples)
            held_bytes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held_bytes[-1] - held_bytes[1] < 20_000


@pytest.mark.parametrize(
    ("output", "fields"),
    [
        ("breathing", {"breaths_per_min"}),
        ("forecast", {"forecast"}),
        ("hrv", {"rmssd_ms", "sdnn_ms"}),
        ("spo2", {"spo2_pct", "spo2_ratio", "perfusion_pct"}),
    ],
)
def test_switching_an_output_off_changes_no_other(output, fields):
    band = simulate(Scenario())
    everything, rest = (
        Monitor(band.rate_hz, band.channels, calibration="maxim", without=without).push(band.samples)[-1]
        for without in ([], [output])
    )
    switched_off = dict.fromkeys(fields, Reason.SWITCHED_OFF)
    assert everything.withheld == {}
    assert rest == replace(everything, withheld=switched_off, **dict.fromkeys(fields))
    with pytest.raises(InputError, match="without must be a list"):
        Monitor(100, ["green"], without=output)
