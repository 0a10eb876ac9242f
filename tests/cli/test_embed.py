import io

import numpy as np
import pytest
from click.testing import CliRunner

from edge_ppg import Embedder
from edge_ppg.cli import main
from edge_ppg.simulation import Scenario, simulate


def test_the_rows_are_those_of_the_python_interface(tmp_path):
    samples = simulate(Scenario(duration_s=20, channels=("green",))).samples
    samples[1000:1500] = samples[999]
    np.savetxt(tmp_path / "band.csv", samples, header="green", comments="")
    result = CliRunner().invoke(main, ["embed", str(tmp_path / "band.csv"), "--rate", "100"])
    table = np.genfromtxt(io.StringIO(result.stdout), delimiter=",", skip_header=1)
    assert table[:, 0].tolist() == list(range(1, 21))
    assert np.isnan(table[13, 1:]).all()
    assert table[:, 1:] == pytest.approx(Embedder(100, ["green"]).push(samples), rel=1e-3, nan_ok=True)


def test_the_demo_stops_when_told():
    lines = CliRunner().invoke(main, ["embed", "demo", "--seconds", "3"]).stdout.splitlines()
    assert [line.partition(",")[0] for line in lines] == ["time_s", "1", "2", "3"]
