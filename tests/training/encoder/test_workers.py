import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from click.testing import CliRunner

pytest.importorskip("tensorflow")

from edge_ppg.cli import main
from edge_ppg.simulation import Scenario, simulate
from tests.cli.command import ENVIRONMENT


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "recordings").mkdir()
    for name, bpm in (("ann", 60), ("bo", 90), ("cy", 75)):
        band = simulate(Scenario(50, 25, ("green",), bpm), bpm)
        np.savetxt(folder / f"{name}.csv", band.samples, header="green", comments="")
    return folder


def test_two_workers_read_a_person_each_and_end_with_the_same_weights(folder, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]}
    command = [sys.executable, "-m", "edge_ppg", "train", "encoder", folder, "--distribute", "--rate=25"]
    command += ["--steps=3", "--simulated=0", "--width=16", "--objective=forecast", "--objective=tokens"]
    with ExitStack() as stack:
        workers = []
        for index in range(2):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            arguments, environment = (
                [*command, f"--out={tmp_path}/{index}"],
                ENVIRONMENT | {"TF_CONFIG": config},
            )
            workers.append(subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True))
            stack.enter_context(workers[-1])
            stack.callback(workers[-1].kill)
        for worker in workers:
            errors = worker.communicate(timeout=600)[1]
            assert worker.returncode == 0, errors
            assert "3/3 " in errors.partition("training")[0]  # its own person twice, and the one held out

    with np.load(tmp_path / "0/encoder.npz") as first, np.load(tmp_path / "1/encoder.npz") as second:
        assert all(np.array_equal(first[name], second[name]) for name in first)
        assert sum(first[name].any() for name in first if first[name].ndim == 1) > 10  # biases start at zero
    assert json.loads((tmp_path / "1/encoder.json").read_text())["training"]["settings"]["replicas"] == 2


@pytest.mark.parametrize("config", [None, "{", "[]"])
def test_a_worker_without_a_cluster_is_told_what_to_set(folder, config):
    result = CliRunner().invoke(
        main, ["train", "encoder", str(folder), "--distribute"], env={"TF_CONFIG": config}
    )
    assert (result.exit_code != 0, "TF_CONFIG must list the workers" in result.output) == (True, True)
