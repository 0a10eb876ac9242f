import numpy as np
import pytest

pytest.importorskip("tensorflow")

from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.tuning.scoring import Outcome, Score
from tests.cli.command import edge_ppg


def outcome(before, after):
    return Outcome(
        *({str(at): Score(error, 1.0) for at, error in enumerate(each)} for each in (before, after))
    )


def test_tuning_has_helped_only_if_it_helped_most_people():
    assert (
        outcome([3, 3, 3], [2, 2, 3.2]).verdict == "Tuning helped: the mean error went from 3.00 to 2.40 bpm."
    )
    assert not outcome([9, 1, 1], [2, 1.1, 1.1]).has_helped
    assert "did not help" in outcome([2, 2], [1.98, 1.99]).verdict


def test_each_person_is_scored_before_and_after(tmp_path):
    arguments = []
    for seed, person in enumerate(["ann", "bo"]):
        scenario = Scenario(130, 25, ("green",), [(20, 62), (60, 95), (110, 70)], variability=0.06)
        band = simulate(scenario, seed)
        np.savetxt(tmp_path / f"{person}.csv", band.samples, header="green", comments="")
        rows = np.column_stack([band.beats_s[1:], 1000 * np.diff(band.beats_s)])
        np.savetxt(tmp_path / f"{person}-strap.csv", rows, "%.3f", ",", header="time_s,rr_ms", comments="")
        arguments += [tmp_path / f"{person}.csv", "--reference", tmp_path / f"{person}-strap.csv"]
    options = ["--rate=25", "--episodes=4", "--steps=5", "--out", tmp_path / "out"]
    result = edge_ppg("train", "heart-rate", *arguments, *options)
    assert result.returncode == 0, result.stderr
    rows = [line.split() for line in result.stdout.splitlines() if line.startswith(("ann", "bo"))]
    assert len(rows) == 2
    assert all(float(before) < 1 and float(after) < 1 for _, before, after, *_ in rows)
    assert ("Tuning helped" in result.stdout) == (tmp_path / "out/beats.npz").exists()
