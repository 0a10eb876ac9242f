"""The graphs repeat the monitor's logic, and these tests hold them to it."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from edge_ppg.estimators import pulse
from edge_ppg.estimators.biomarkers import HEAD_KEY
from export.mobile.stages.reasons import REASONS
from export.mobile.tracing.to_onnx import to_onnx
from export.mobile.tracing.to_tflite import to_tflite

from edge_ppg import Embedder, Monitor, Reason
from edge_ppg.calibration.curve import MAXIM
from edge_ppg.calibration.stored import Calibration
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_VERSION
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate
from export.mobile.agreement import compare
from export.mobile.host import CALIBRATION, host_seconds
from export.mobile.models import build_models
from export.mobile.players import litert_player, onnx_player, play


def signal(**changes):
    band = simulate(Scenario(**{"duration_s": 100} | changes))
    return band.rate_hz, band.channels, band.samples


def damaged():
    rate_hz, channels, samples = signal(duration_s=130, rate_hz=50)
    samples[1000:, 0] += 10 * np.ptp(samples[:, 0])
    samples[1510:1515] = samples[2010:2030] = samples[2500:2700] = np.nan
    samples[3500:4100, :3] = np.minimum(samples[3500:4100, :3], np.median(samples[3500:4100, :3], axis=0))
    samples[4700:5000] = samples[4700]
    return rate_hz, channels, samples


def failing_leds():
    rate_hz, channels, samples = signal(channels=("red", "green2", "ir", "green"), rate_hz=128)
    samples[:, 1] *= -1
    samples[3840:6400, 3] = 0
    samples[5120:7680, 1] = np.nan
    samples[10240:, 0] = 3
    return rate_hz, channels, samples


def tiny_and_inverted():
    rate_hz, channels, samples = signal(channels=("ppg",), heart_rate_bpm=42, rate_hz=25.6)
    return rate_hz, channels, samples * -1e-9


SIGNALS = {
    "rest": lambda: signal(duration_s=240, ectopic_fraction=0.03, spo2_pct=[(100, 98), (160, 80)]),
    "running": lambda: signal(heart_rate_bpm=[(0, 100), (100, 205)], movements=[Gait(20, 80)], rate_hz=25),
    "gestures": lambda: signal(movements=[Gestures(30, 70)], off_wrist_s=[(80, 90)]),
    "no accelerometer": lambda: signal(channels=("green",), movements=[Gait(30, 70, artefact_to_pulse=6)]),
    "fibrillation": lambda: signal(fibrillation=True, channels=("ir", "red", "acc_z")),
    "damaged": damaged,
    "failing LEDs": failing_leds,
    "tiny and inverted": tiny_and_inverted,
}


def inputs_of(rate_hz, channels, samples):
    return [second.inputs for second in host_seconds(rate_hz, channels, samples)]


def reasons(outputs, name):
    return [REASONS[int(code)] for code in outputs[f"{name}_reason"][:, 0]]


def assert_same(readings, outputs):
    """One int8 step, rounded the other way, can tip a doubtful second. The typical one must be exact."""
    differences_bpm = outputs["heart_rate_bpm"][:, 0] - np.array([r.heart_rate_bpm for r in readings], float)
    assert np.nanmedian(np.abs(differences_bpm)) < 0.06
    for name, field in compare(readings, outputs).items():
        assert field.agrees.mean() >= 0.93, name
        found, expected = reasons(outputs, name), [reading.withheld.get(name) for reading in readings]
        assert np.equal(found, expected).mean() >= 0.93, name
        assert np.isnan(outputs[name]).reshape(len(found), -1).any(1).tolist() == list(map(bool, found)), name


@pytest.mark.parametrize("make", SIGNALS.values(), ids=SIGNALS)
def test_readings_are_the_monitors(players, make, monkeypatch):
    monkeypatch.setattr(pulse, "_LONGEST_REST_S", 0)  # the graph runs its network every second
    rate_hz, channels, samples = make()
    readings = Monitor(rate_hz, channels, calibration=CALIBRATION).push(samples)
    outputs = play(players, inputs_of(rate_hz, channels, samples))
    assert_same(readings, outputs)
    assert np.isfinite(outputs["heart_rate_bpm"]).sum() > 20

    beats_s = outputs["beats_s"] + np.arange(1, len(readings) + 1)[:, None]
    expected_s = np.concatenate([reading.beats_s for reading in readings])
    assert np.isfinite(beats_s).sum() == pytest.approx(len(expected_s), rel=0.1)
    assert np.mean(np.nanmin(np.abs(beats_s.ravel() - expected_s[:, None]), axis=1) < 0.01) > 0.9
    assert np.median(np.abs(outputs["quality"][:, 0] - [reading.quality for reading in readings])) < 0.01

    embeddings = Embedder(rate_hz, channels).push(samples)
    assert np.array_equal(np.isnan(embeddings), np.isnan(outputs["embedding"]))
    assert np.nanmean(np.abs(embeddings - outputs["embedding"])) < 0.02 * np.nanstd(embeddings)


def test_whole_counts_at_100_hz_need_no_host_code_whatever_their_offset(players):
    rate_hz, channels, samples = signal(channels=("green",), duration_s=40)
    counts = np.rint((samples - samples.mean()) / samples.std() * 50)
    inputs = inputs_of(rate_hz, channels, counts)
    expected = play(players[:1], inputs)["heart_rate_bpm"]
    for second, raw in zip(inputs, counts.reshape(-1, 100), strict=True):
        second["samples"][0] = raw + 16_000_000
    assert np.isfinite(expected[8:]).all()
    np.testing.assert_array_equal(play(players[:1], inputs)["heart_rate_bpm"], expected)


@pytest.mark.parametrize("junk", [np.nan, np.inf, 1e20, 9e14])
def test_wild_input_is_withheld_and_leaves_no_mark(players, junk):
    inputs = inputs_of(*signal(duration_s=130, heart_rate_bpm=70, variability=0.01))
    for second in inputs[20:24]:
        second["samples"][:, ::3] = second["levels"][:] = junk
    outputs = play(players, inputs)
    shown_bpm = outputs["heart_rate_bpm"][np.isfinite(outputs["heart_rate_bpm"])]
    assert np.abs(shown_bpm - 70).max() < 5
    assert np.isnan(outputs["heart_rate_bpm"][23]).all()
    for name in ("heart_rate_bpm", "forecast", "spo2_pct", "embedding"):
        assert np.isfinite(outputs[name][-1]).all(), name


@pytest.mark.parametrize("level", [0, 1], ids=["flat", "noise"])
@pytest.mark.parametrize("has_channel", [0, 1])
def test_nothing_is_shown_without_a_pulse_even_if_no_damage_is_reported(players, level, has_channel):
    rng = np.random.default_rng(0)
    given = {"has_channel": np.full(9, has_channel, np.float32), "levels": np.full(6, 5e4, np.float32)}
    noise = rng.normal(size=(45, 9, 100)) * np.repeat([10, 0.002], [6, 3])[:, None]
    outputs = play(players, [given | {"samples": np.float32(5e4 + level * second)} for second in noise])
    for name in ("heart_rate_bpm", "rmssd_ms", "breaths_per_min", "forecast", "spo2_ratio", "beats_s"):
        assert np.isnan(outputs[name]).all(), name
    assert reasons(outputs, "heart_rate_bpm")[0] is Reason.WARMING_UP


@pytest.mark.parametrize("calibration", [None, Calibration(MAXIM, (0.7, 0.8))])
def test_a_percentage_needs_a_curve_and_stays_in_its_range(players, calibration):
    rate_hz, channels, samples = signal(spo2_pct=[(20, 99), (90, 75)])
    fit = np.float32([*calibration.curve, *calibration.fitted_ratios] if calibration else [0] * 5)
    outputs = play(players, [each | {"calibration": fit} for each in inputs_of(rate_hz, channels, samples)])
    assert_same(Monitor(rate_hz, channels, calibration=calibration).push(samples), outputs)
    beyond = {Reason.ABOVE_CALIBRATION, None, Reason.BELOW_CALIBRATION}
    assert set(reasons(outputs, "spo2_pct")[15:]) == (beyond if calibration else {Reason.UNCALIBRATED})


def test_biomarker_heads_give_the_monitors_scores_in_both_runtimes(tmp_path):
    pytest.importorskip("tensorflow")
    import keras

    from export.quantize import quantize

    scenario = {"duration_s": 110, "heart_rate_bpm": [(0, 55), (110, 110)], "off_wrist_s": [(45, 65)]}
    rate_hz, channels, samples = signal(**scenario, movements=[Gestures(20, 30)])
    embeddings = np.nan_to_num(Embedder(rate_hz, channels).push(samples))
    bundle = Bundle.load()
    flatbuffers = {**bundle.flatbuffers, "tuned": bundle.flatbuffers["encoder"]}
    descriptions = {**bundle.descriptions, "tuned": bundle.descriptions["encoder"]}
    for seed, encoder in enumerate(("encoder", "tuned")):
        embedding = keras.Input(embeddings.shape[1:], 1, name="embedding")
        dense = keras.layers.Dense(1, kernel_initializer=keras.initializers.RandomNormal(0, 0.1, seed))
        network = keras.Model({"embedding": embedding}, {"logit": dense(embedding)})
        flatbuffers[f"head{seed}"] = quantize(network, [{"embedding": row[None]} for row in embeddings])
        tie = {"name": f"marker {seed}", "encoder": encoder, "segment_version": SEGMENT_VERSION}
        descriptions[f"head{seed}"] = {HEAD_KEY: tie}
    bundle = replace(bundle, flatbuffers=flatbuffers, descriptions=descriptions)
    bundle.save(tmp_path)

    readings = Monitor(rate_hz, channels, tmp_path).push(samples)
    assert len({tuple(reading.biomarkers.values()) for reading in readings if reading.biomarkers}) > 2
    models = build_models(bundle)
    programs = [models[name].program for name in ("heart_rate", "encoder")]
    for players in (
        [litert_player(to_tflite(program, {})) for program in programs],
        [onnx_player(to_onnx(program, "test", {})) for program in programs],
    ):
        outputs = play(players, inputs_of(rate_hz, channels, samples))
        assert outputs["biomarkers"].shape == (110, 2)
        assert_same(readings, outputs)
