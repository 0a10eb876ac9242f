import pytest

pytest.importorskip("tensorflow")

from benchmarks.biomarker import grid, joint, shuffle
from benchmarks.biomarker.bench import Bench
from edge_ppg.training.biomarker.settings import SimulatedSize
from edge_ppg.training.biomarker.simulated import write_simulated_cohort


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    write_simulated_cohort(work / "40-4", SimulatedSize(40, 3, 15), 4)
    return Bench(work, None, range(4, 5), people=40, shuffles=2, hours=1, jobs=1, steps=8)


def test_every_loss_finds_a_strong_steady_biomarker(bench, monkeypatch):
    monkeypatch.setattr(grid, "CELLS", ["strong_steady"])
    _, _, (_, families), (_, variants) = grid.grid(bench)
    assert len(families + variants) == 10
    assert all(float(row["AUROC"]) > 0.8 for row in families + variants)


def test_joint_training_finds_it_too(bench, monkeypatch):
    monkeypatch.setattr(joint, "CELLS", ["strong_steady"])
    ((_, rows),) = joint.joint(bench)
    assert [float(row["Joint"]) > 0.8 for row in rows] == [True, True]


def test_shuffling_removes_what_true_labels_show(bench):
    ((_, rows),) = shuffle.shuffle(bench)
    assert [row["Deployable"] for row in (*rows[:2], rows[-1])] == ["0 of 2", "0 of 1", "0 of 1"]
    assert float(rows[3]["Mean AUROC"]) > 0.8
