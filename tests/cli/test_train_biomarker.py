"""From a simulated cohort to scores on the device."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("tensorflow")

from sklearn.metrics import roc_auc_score

from edge_ppg import BundleError, Monitor, Reason
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.biomarker.cache import Workers, embed_cohort
from edge_ppg.training.biomarker.cohort import read_cohort
from edge_ppg.training.biomarker.embedding import read_segments
from edge_ppg.training.biomarker.recipe import Sources, train
from edge_ppg.training.biomarker.saved import SavedHeads
from edge_ppg.training.biomarker.settings import Settings
from edge_ppg.training.weights import DEFAULT_WEIGHTS
from export.biomarkers import with_biomarkers
from export.gates import ExportError
from tests.cli.command import edge_ppg, on_terminal, readings_of

NAME = "=../LDL <b>\x1b µ"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The cohort's folder, with `out` in it, and what the command printed."""
    folder = tmp_path_factory.mktemp("cohort")
    assert edge_ppg("cohort", "simulate", folder, "--people=70", "--recordings=3", "--seed=4").returncode == 0
    header, *labs = (folder / "labs.csv").read_text().splitlines()
    kept = [
        line.replace("strong_steady", NAME) for line in labs if "strong_steady" in line or "age_only" in line
    ]
    (folder / "labs.csv").write_text("\n".join([header, *kept, "S001,2025-01-01,rare,1"]), encoding="utf-8")
    (folder / "S002/01.csv").write_text("")
    result = edge_ppg("train", "biomarker", folder, "--out", folder / "out", "--jobs=1")
    assert result.returncode == 0, result.stderr
    return folder, result


def exported(weights, folder):
    folder.mkdir(exist_ok=True)
    with_biomarkers(Bundle.load(), weights).save(folder)
    return folder


@pytest.fixture(scope="module")
def bundle(run, tmp_path_factory):
    return exported(run[0] / "out", tmp_path_factory.mktemp("bundle"))


def last_scores(recording, bundle):
    return Monitor(25, ["green"], bundle).push(np.loadtxt(recording.path, skiprows=1))[-1].biomarkers


def test_the_reports_give_each_biomarker_its_verdict(run):
    folder, result = run
    report = json.loads((folder / "out/report.json").read_text())
    assert {name: entry["deployable"] for name, entry in report.items()} == {
        NAME: True,
        "age_only": False,
        "rare": False,
    }
    assert report[NAME]["auroc"] > 0.9 > report[NAME]["baselines"]["age_and_sex"]["auroc"]
    assert report["rare"]["auroc"] is None
    text = (folder / "out/report.txt").read_text(encoding="utf-8")
    assert all(part in text for part in ("95% CI", "Random forest", "Age and sex", "30 days", "S002/01.csv"))
    assert "skipped S002/01.csv: 01.csv is empty" in result.stderr
    assert "\x1b" not in text + result.stdout


def test_the_held_out_scores_give_the_reported_area_and_are_private(run):
    out = run[0] / "out"
    with (out / "scores.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["biomarker"] == f"'{NAME}"]
    entry = json.loads((out / "report.json").read_text())[NAME]
    assert len(rows) == sum(entry["people"].values())
    assert all((run[0] / row["subject"]).is_dir() for row in rows)
    area = roc_auc_score([row["quarter"] == "high" for row in rows], [float(row["score"]) for row in rows])
    assert area == pytest.approx(entry["auroc"], abs=1e-3)
    assert (out / "scores.csv").stat().st_mode & 0o777 == 0o600


def test_the_page_draws_each_scored_biomarker_and_keeps_its_name_as_text(run):
    page = (run[0] / "out/report.html").read_text(encoding="utf-8")
    assert [page.count(f'aria-label="{chart}"') for chart in ("ROC curves", "Learned decay")] == [2, 2]
    assert ("LDL &lt;b&gt;" in page, "LDL <b>" in page, "S001" in page) == (True, False, False)


def test_the_device_gives_the_scores_that_training_would(run, bundle, tmp_path):
    folder, _ = run
    bundle, (head,) = shutil.copytree(bundle, tmp_path / "bundle"), SavedHeads.load(folder / "out").heads
    embedded = embed_cohort(
        read_cohort(folder).recordings[::15], folder / "out/cache", DEFAULT_BUNDLE, {}, Workers(1)
    )
    assert (embedded.computed, len(embedded.usable) > 9) == (0, True)
    for recording, segments in embedded.usable:
        embeddings = read_segments(segments)["embedding"]
        if head.guard.distances(embeddings).mean() > 0.95:
            continue
        logit = np.mean(embeddings @ head.weights + head.bias)
        assert last_scores(recording, bundle) == {NAME: pytest.approx(1 / (1 + np.exp(-logit)), abs=0.03)}

    command = ("run", recording.path, "--rate=25", "--bundle", bundle)
    assert readings_of(edge_ppg(*command))[-1]["biomarkers"] == last_scores(recording, bundle)
    with on_terminal(*command, rows=40) as terminal:
        assert terminal.finish() == 0
        assert "=../LDL <b>\\x1b µ score" in terminal.text

    manifest = bundle / "manifest.json"
    manifest.write_text(manifest.read_text().replace("LDL", "HDL"))
    with pytest.raises(BundleError, match="checksum"):
        Bundle.load(bundle)


def test_a_head_declines_a_pulse_unlike_its_cohorts_until_the_wearer_changes(run, bundle):
    recordings = read_cohort(run[0]).recordings[6::10]
    assert np.mean([last_scores(recording, bundle) is not None for recording in recordings]) > 0.8
    racing = simulate(Scenario(30, 25, ("green",), heart_rate_bpm=170)).samples[:, 0]
    usual = simulate(Scenario(30, 25, ("green",))).samples[:, 0]
    readings = Monitor(25, ["green"], bundle).push(np.concatenate([racing, np.full(250, np.nan), usual]))
    assert (readings[29].withheld["biomarkers"], list(readings[-1].biomarkers)) == (
        Reason.UNLIKE_COHORT,
        [NAME],
    )


def test_a_head_knows_its_sensor_by_another_route_but_declines_another_sensor(run, bundle):
    def withheld(rate_hz, channel, change=np.asarray):
        samples = change(simulate(Scenario(35, rate_hz, ("green",))).samples[:, 0])
        return Monitor(rate_hz, [channel], bundle).push(samples)[-1].withheld.get("biomarkers")

    def processed(samples):
        return (samples.mean() - samples) / 1000

    own = [(25, "green"), (24.4, "green2"), (25, "ppg", processed), (100, "green")]
    others = [(25, "ir"), (64, "green"), (100, "green", processed)]
    assert [withheld(*each) for each in own + others] == [None] * 4 + [Reason.UNLIKE_COHORT] * 3


def test_the_heads_file_is_its_owners_alone_even_over_an_open_one(run, tmp_path):
    (tmp_path / "biomarkers.npz").touch(0o644)
    SavedHeads.load(run[0] / "out").save(tmp_path)
    assert {(folder / "biomarkers.npz").stat().st_mode & 0o777 for folder in (run[0] / "out", tmp_path)} == {
        0o600
    }


def test_a_head_goes_only_with_its_own_encoder(run, tmp_path):
    shipped = Bundle.load()
    other = replace(
        shipped, flatbuffers={**shipped.flatbuffers, "encoder": shipped.flatbuffers["encoder"] + b"\0"}
    )
    SavedHeads.load(run[0] / "out").save(tmp_path)
    assert with_biomarkers(other, tmp_path).flatbuffers["encoder"] == shipped.flatbuffers["encoder"]
    shutil.copy(DEFAULT_WEIGHTS / "encoder.npz", tmp_path)
    with pytest.raises(ExportError, match="another encoder"):
        with_biomarkers(other, tmp_path)


def test_a_fine_tuned_head_brings_its_encoder_and_leaves_the_forecast_alone(run, tmp_path):
    cohort = read_cohort(run[0])
    cohort = replace(cohort, labs={NAME: cohort.labs[NAME]}, people={})
    report = train(
        cohort, tmp_path, Settings(tuning_steps=4), Sources(tmp_path / "cache", workers=Workers(1))
    )
    assert report[NAME]["deployable"]
    bundle = exported(tmp_path, tmp_path / "bundle")
    models = Bundle.load(bundle).flatbuffers
    assert models["biomarker_0_encoder"] != models["encoder"] == Bundle.load().flatbuffers["encoder"]
    pairs = [
        (cohort.labs[NAME][recording.subject][0].value, scores[NAME])
        for recording in cohort.recordings[::9]
        if (scores := last_scores(recording, bundle))
    ]
    assert np.corrcoef(np.transpose(pairs))[0, 1] > 0.6


def test_a_cohort_is_never_written_over_files(run):
    result = edge_ppg("cohort", "simulate", run[0])
    assert (result.returncode, "is not empty" in result.stderr) == (1, True)
