"""What users stored with 0.2.0 opens whole."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from edge_ppg import BundleError, Monitor
from edge_ppg.calibration.stored import open_calibration
from edge_ppg.imported import MODEL_NAME, ImportedModel
from edge_ppg.recordings.recording import Recording
from edge_ppg.recordings.survey import Survey
from edge_ppg.runtime import manifest
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Scenario, simulate
from tests.cli.command import ENVIRONMENT, edge_ppg, readings_of
from tests.export.coral import stand_ins
from tests.released.fixtures import BUNDLE, CALIBRATION, ENCODER_WEIGHTS, HEAD, RECORDING, SCORED, WEIGHTS


def assert_scores_as_released(bundle):
    with np.load(SCORED) as scored:
        found = [Monitor(25, ["green"], bundle).push(green)[-1].biomarkers[HEAD] for green in scored["green"]]
        assert found == pytest.approx(scored["scores"], abs=0.1001)


@pytest.fixture
def save_in_format_2(tmp_path, monkeypatch):
    def save(bundle):
        keys = ("target", "models", "filter_rate_hz", "filters")
        with monkeypatch.context() as patch:
            patch.setattr(manifest, "FORMAT_VERSION", 2)
            files = manifest.with_manifest(bundle.files(), {key: bundle.manifest()[key] for key in keys})
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        return tmp_path

    return save


@pytest.fixture
def networks():
    """The stored bundle, before today's processing is added."""
    listed, files = manifest.read_checked(BUNDLE)
    return Bundle(
        listed["filters"], {name: files[f"{name}.tflite"] for name in listed["models"]}, listed["models"]
    )


def test_the_recording_gives_every_packet_and_its_readings(tmp_path):
    path = shutil.copy(RECORDING, tmp_path / "old.sqlite")
    with Recording(path) as recording:
        streams = Survey(recording.targets, recording.events()).devices.streams
    assert [(each.identity.protocol, each.packets, bool(each.faults)) for each in streams] == [
        ("We-Be", 243, False),
        ("BerryMed", 652, False),
    ]
    last = readings_of(edge_ppg("run", path, "--calibration", CALIBRATION))[-1]
    assert (last["time_s"], last["time_utc"]) == (20, "2027-01-02T15:28:20.471Z")
    assert (last["battery_pct"], last["reference_spo2_pct"]) == (87, 97)
    assert (last["heart_rate_bpm"], last["spo2_pct"]) == pytest.approx((73.4, 96.9), abs=1)


def test_the_calibration_keeps_its_curve_and_range():
    stored, calibration = json.loads(CALIBRATION.read_text()), open_calibration(CALIBRATION)
    assert (calibration.curve._asdict(), list(calibration.fitted_ratios)) == (
        stored["curve"],
        stored["fitted_ratios"],
    )


def test_the_bundle_gives_every_output_from_its_own_networks(networks):
    assert networks.flatbuffers.items() <= Bundle.load(BUNDLE).flatbuffers.items()
    band = simulate(Scenario(duration_s=70, heart_rate_bpm=70, spo2_pct=94))
    reading = Monitor(band.rate_hz, band.channels, BUNDLE, "maxim").push(band.samples)[-1]
    assert (reading.withheld, list(reading.biomarkers)) == ({}, [HEAD])
    assert reading.heart_rate_bpm == pytest.approx(70, abs=4)
    assert (reading.spo2_pct, reading.breaths_per_min) == pytest.approx((94, 15), abs=2)


def test_the_bundles_head_scores_as_it_did():
    assert_scores_as_released(BUNDLE)


@pytest.mark.skipif(not shutil.which("cc"), reason="the stand-in for libedgetpu needs a C compiler")
def test_a_coral_bundle_runs_its_compiled_networks(networks, save_in_format_2):
    compiled = {name: stand_ins.compiled(flatbuffer) for name, flatbuffer in networks.flatbuffers.items()}
    folder = save_in_format_2(replace(networks, target="coral", compiled=compiled))
    assert Bundle.load(folder).compiled == compiled
    stand_ins.build_library(folder)
    demo, environment = (
        ("run", "demo", "--seconds=20", "--bundle"),
        ENVIRONMENT | {"LD_LIBRARY_PATH": str(folder)},
    )
    accelerated = edge_ppg(*demo, folder, "--accelerator=coral", env=environment)
    assert readings_of(accelerated) == readings_of(edge_ppg(*demo, BUNDLE))


def test_a_bundle_of_an_imported_model_loads_without_gaining_a_pipeline(networks, save_in_format_2):
    description = {
        "outputs": {"logit": [1, 1]},
        "window": {"rate_hz": 96, "length": 96, "preprocessing": None},
    }
    as_imported = networks.flatbuffers["biomarker_0"].replace(b"\t\0\0\0embedding", b"\6\0\0\0window\0\0\0")
    folder = save_in_format_2(Bundle({}, {MODEL_NAME: as_imported}, {MODEL_NAME: description}))
    window = np.ones((1, 96))
    assert ImportedModel(folder).run_windows(window) == networks.model("biomarker_0")(embedding=window)
    with pytest.raises(BundleError, match="ImportedModel"):
        Monitor(100, ["green"], folder)


def test_the_weights_export_with_the_encoder_that_their_head_was_trained_on(networks, tmp_path):
    pytest.importorskip("tensorflow")
    from export.biomarkers import with_biomarkers
    from export.breathing import export_breathing

    flatbuffer, description, _ = export_breathing(WEIGHTS)
    bundle = with_biomarkers(
        Bundle.load().with_networks({"breathing": flatbuffer}, {"breathing": description}), WEIGHTS
    )
    assert bundle.flatbuffers["encoder"] == networks.flatbuffers["encoder"]
    assert bundle.descriptions["encoder"] == networks.descriptions["encoder"]
    bundle.save(tmp_path)
    assert_scores_as_released(tmp_path)


def test_the_breathing_weights_take_no_notice_of_features_added_since():
    pytest.importorskip("tensorflow")
    from edge_ppg.training.breathing.network import build_network
    from edge_ppg.training.weights import load_weights

    network, rng = build_network(1), np.random.default_rng(0)
    load_weights(WEIGHTS, "breathing", network)
    inputs = {name: rng.random(end.shape, np.float32) for name, end in network.input.items()}
    blank = inputs | {"breath_details": 0 * inputs["breath_details"]}
    assert np.array_equal(network(inputs)["rate_logits"], network(blank)["rate_logits"])


def test_the_encoders_weights_export_and_embed_as_they_did(tmp_path):
    pytest.importorskip("tensorflow")
    from edge_ppg import Embedder
    from export.encoder import export_encoder

    flatbuffer, description, _ = export_encoder(ENCODER_WEIGHTS)
    Bundle.load().with_networks({"encoder": flatbuffer}, {"encoder": description}).save(tmp_path)
    with np.load(SCORED) as scored:
        now, then = (Embedder(25, ["green"], each).push(scored["green"][0]) for each in (tmp_path, BUNDLE))
    assert np.abs(now - then).mean() < 0.15 * then.std()


def test_a_head_on_a_users_own_encoder_is_tied_by_its_examples(tmp_path):
    """0.2.0's encoder stands for theirs, and its file of it is one that no export gives now."""
    pytest.importorskip("tensorflow")
    from edge_ppg import Embedder
    from edge_ppg.training.biomarker.saved import SavedHeads
    from edge_ppg.training.encoder.network import build_network
    from export.biomarkers import with_biomarkers
    from export.gates import ExportError

    with np.load(SCORED) as scored:
        seconds = np.concatenate([Embedder(25, ["green"], BUNDLE).push(green) for green in scored["green"]])
    saved, examples = SavedHeads.load(WEIGHTS), seconds.reshape(-1, 10, seconds.shape[1]).mean(axis=1)
    head = replace(saved.heads[0], examples=examples, bias=-examples.mean(axis=0) @ saved.heads[0].weights)
    replace(saved, heads=[head], encoder_sha256="0" * 64).save(tmp_path)
    for name in ("encoder.npz", "encoder.json"):
        shutil.copy(ENCODER_WEIGHTS / name, tmp_path)
    assert [each.name for each in with_biomarkers(Bundle.load(), tmp_path).heads] == [HEAD]

    np.savez(tmp_path / "encoder.npz", *build_network(1, None).get_weights())
    with pytest.raises(ExportError, match="another encoder"):
        with_biomarkers(Bundle.load(), tmp_path)
