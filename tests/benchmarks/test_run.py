import json
import subprocess
import sys

import pytest

from benchmarks.latency.stages import STAGES
from benchmarks.latency.workload import HEADLINE, LAYOUTS


@pytest.fixture(scope="module")
def benchmark_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("benchmark") / "results.json"
    command = [sys.executable, "-m", "benchmarks.run", "--seconds", "20", "--json", path]
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return table, json.loads(path.read_text())


def test_the_table_shows_the_figures_in_the_json(benchmark_run):
    table, results = benchmark_run
    assert list(results["layouts"]) == [str(layout) for layout in LAYOUTS]
    assert list(results["stages"]) == list(STAGES)
    for name, cost in (results["layouts"] | results["stages"]).items():
        (row,) = [line for line in table.splitlines() if line.startswith(f"  {name}  ")]
        assert row.removeprefix(f"  {name}").split()[:3] == [f"{time_ms:.3f}" for time_ms in cost.values()]
    assert results["machine"]["hardware"] in table
    assert f"{results['start_up_s']:.2f}" in table
    assert f"{results['peak_memory_mib']['20']:.1f}" in table


def test_the_monitor_is_timed_while_it_gives_readings(benchmark_run):
    _, results = benchmark_run
    assert results["heart_rate_shown"][str(HEADLINE)] >= 0.5


def test_the_ratio_is_of_the_headline_to_neurokit(benchmark_run):
    pytest.importorskip("neurokit2")
    table, results = benchmark_run
    peer = results["neurokit2"]
    assert (
        peer["headline_over_peer"] == results["layouts"][str(HEADLINE)]["mean_ms"] / peer["cost"]["mean_ms"]
    )
    assert f"NeuroKit2 {peer['version']}" in table
