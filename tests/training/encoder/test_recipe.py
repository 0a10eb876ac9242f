import json
import shlex

import numpy as np
import pytest
from click.testing import CliRunner

pytest.importorskip("tensorflow")

from edge_ppg.cli import main
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.encoder.settings import OBJECTIVES
from export.encoder import export_encoder


def test_a_folder_of_recordings_leads_to_an_exported_encoder(tmp_path, caplog):
    folder, out = tmp_path / "recordings", tmp_path / "my run"
    folder.mkdir()
    (folder / "broken.csv").write_text("nothing here")
    for person in range(4):
        band = simulate(Scenario(200, 25, ("green",), 60 + 5 * person, variability=0.06), person)
        np.savetxt(folder / f"a{person}.csv", band.samples, header="green", comments="")
    options = [
        "--rate",
        "25",
        "--steps",
        "80",
        "--simulated",
        "4",
        "--width=32",
        *(f"--objective={name}" for name in OBJECTIVES),
    ]
    result = CliRunner().invoke(main, ["train", "encoder", str(folder), "--out", str(out), *options])

    assert result.exit_code == 0, result.output
    assert "broken.csv" in caplog.text + result.output
    assert str(out) in shlex.split(result.stdout.splitlines()[-1])
    assert sorted(path.name for path in out.iterdir()) == ["encoder.json", "encoder.npz"]
    assert json.loads((out / "encoder.json").read_text())["training"]["validation"]["over_median"] > 0.05
    flatbuffer, description, _ = export_encoder(out)
    assert len(flatbuffer) < 1e6
    assert description["training"]["settings"]["sources"] == ["own"]


def test_training_without_data_says_what_to_give():
    result = CliRunner().invoke(main, ["train", "encoder"], env={"EDGE_PPG_DATA": None})
    assert (result.exit_code, "FOLDER" in result.output) == (2, True)
