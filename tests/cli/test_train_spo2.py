import re
import shlex

import numpy as np
import pytest
from click.testing import CliRunner

pytest.importorskip("tensorflow")

import tensorflow as tf

from edge_ppg import Monitor
from edge_ppg.cli.train import train
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.oximetry import patches
from edge_ppg.pipeline.wiring import PREDICTOR, RATIO_JUDGE
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.spo2 import recipe
from edge_ppg.training.spo2.stages import Trainer
from edge_ppg.training.weights import DEFAULT_WEIGHTS, load_recipe
from export.gates import require_int8
from export.spo2 import with_spo2
from export.stages import processing
from tests.cli.test_calibrate import write_samples
from tests.training.spo2.compiled import untrained
from tests.training.spo2.test_openoximetry import write_repository


@pytest.fixture(autouse=True)
def one_trainer(monkeypatch):
    monkeypatch.setattr(recipe, "Trainer", untrained)


def train_spo2(*arguments):
    return CliRunner().invoke(train, ["spo2", "--steps", "40", "--pairs", "10", *map(str, arguments)])


def subject_mae(result, method):
    assert result.exit_code == 0, result.exception
    return float(re.findall(rf"  {method} +([\d.]+)", result.stdout)[0])


def test_every_stage_is_reported_without_any_data(tmp_path):
    result = train_spo2("--out", tmp_path)
    assert max(subject_mae(result, f"stage {stage}") for stage in range(1, 5)) < 2
    assert result.stdout.startswith("Simulated data")
    assert shlex.split(result.stdout.splitlines()[-1])[-3:] == [
        str(tmp_path),
        "--out",
        str(tmp_path / "bundle"),
    ]
    assert len(list(tmp_path.iterdir())) == 6


def test_fine_tuning_leads_to_readings_on_the_references_scale(tmp_path):
    logs = [write_samples(tmp_path / f"{seed}.csv", seed=seed, with_reference=True) for seed in range(2)]
    out = tmp_path / "run"
    result = train_spo2(*logs, "--out", out)
    assert max(subject_mae(result, "before fine-tuning"), subject_mae(result, "stage 4")) < 1

    bundle = with_spo2(Bundle.load(), out)
    bundle.save(out)
    assert {"LOGISTIC", "SOFTMAX"} <= set(require_int8(bundle.flatbuffers["spo2_predictor"]))
    band = simulate(Scenario(15, spo2_pct=88))
    last = Monitor(band.rate_hz, band.channels, out, out / "calibration.json").push(band.samples)[-1]
    assert last.spo2_pct == pytest.approx(88, abs=1)
    assert "never overwritten" in str(train_spo2(*logs, "--out", out).exception)


def test_one_person_cannot_be_left_out(tmp_path):
    log = write_samples(tmp_path / "log.csv", with_reference=True)
    assert "at least two" in str(train_spo2(log, "--out", tmp_path / "run").exception)


def test_openoximetry_is_trained_on_directly(tmp_path):
    write_repository(tmp_path / "repository", [0, 0, 30])
    result = train_spo2("--openoximetry", tmp_path / "repository", "--out", tmp_path / "run")
    assert subject_mae(result, "stage 4") < 1.5
    assert "every fifth person" in (tmp_path / "run/calibration.json").read_text()


def test_the_judge_alone_is_fitted_to_the_shipped_predictor(tmp_path):
    assert train_spo2("--only", "judge", "--out", tmp_path).exit_code == 0
    assert load_recipe(tmp_path, PREDICTOR) == load_recipe(DEFAULT_WEIGHTS, PREDICTOR)
    assert load_recipe(tmp_path, RATIO_JUDGE)["training"]["settings"]["steps"] == 40
    assert train_spo2("--only", "judge", "--predictor", "waveform").exit_code == 2


@pytest.fixture
def uncompiled(monkeypatch):
    """Quicker for a few steps."""
    monkeypatch.setattr(recipe, "Trainer", Trainer)
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


def test_the_papers_predictor_and_mask_run_from_a_bundle(tmp_path, monkeypatch, uncompiled):
    monkeypatch.setattr(patches, "WAVE_STEPS", 20)  # 200 take a minute to convert
    options = "--predictor", "waveform", "--mask", "worst", "--only", "predictor", "--steps", 4
    assert subject_mae(train_spo2(*options, "--out", tmp_path), "stage 4") < 2
    tf.config.run_functions_eagerly(False)
    shipped = Bundle.load()
    retraced = processing(Design(shipped.filters, shipped.judge))
    with_spo2(retraced.with_networks(shipped.flatbuffers, shipped.descriptions), tmp_path).save(tmp_path)
    band = simulate(Scenario(15, spo2_pct=88))
    monitor = Monitor(band.rate_hz, band.channels, tmp_path, "maxim")
    monitor.push(band.samples[:1000])
    assert np.ptp(monitor.pulse_detail().rebuilt_s) == pytest.approx(3)
    assert monitor.host["tokens"].shape[-2] == 20
    assert monitor.push(band.samples[1000:])[-1].spo2_pct == pytest.approx(88, abs=1.5)
