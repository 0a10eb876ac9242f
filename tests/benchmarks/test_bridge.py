import json
import subprocess
import sys

from tests.cli.bands.rig import needs_dbus


def benchmark(name, *arguments):
    command = [sys.executable, "-m", f"benchmarks.bridge.{name}", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=300).stdout


@needs_dbus
def test_a_short_soak_meets_the_targets_of_the_long_one():
    results = json.loads(benchmark("soak", "--drops", "2"))
    assert results["drops"] == 2
    assert results["packets_recorded"] == results["packets_delivered"] > 10_000
    assert results["recorded_bytes_are_equal"]
    assert results["replay_is_equal"]
    assert results["heart_rate_mae_bpm"] <= 1
    assert results["shown_pct_of_connected"] >= 90


def test_decoding_is_timed_for_each_band():
    assert benchmark("decoding", "--seconds", "10").count("ms of CPU") == 3
