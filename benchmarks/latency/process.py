"""Start-up time and peak memory of the real command in a fresh process."""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.latency.workload import HEADLINE

_RUN = (sys.executable, "-m", "edge_ppg", "run")
_REPEATS = 3


def start_up_s() -> float:
    """From launching `edge-ppg run` on a CSV file to its first reading."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "recording.csv")
        samples = HEADLINE.simulate(timed_s=60).samples
        np.savetxt(path, samples, fmt="%.3f", delimiter=",", header=",".join(HEADLINE.channels), comments="")
        return _time_to_first_line_s(*_RUN, str(path), "--rate", str(HEADLINE.rate_hz))


def import_s(module: str) -> float:
    """From launching Python to having imported the module."""
    return _time_to_first_line_s(sys.executable, "-c", f"import {module}; print(flush=True)")


def peak_memory_mib(signal_s: int) -> float:
    """Of `edge-ppg run demo`, writing JSON Lines."""
    command = [sys.executable, "-m", "benchmarks.latency.peak_memory", *_RUN, "demo", f"--seconds={signal_s}"]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def _time_to_first_line_s(*command: str) -> float:
    times_s = []
    for _ in range(_REPEATS):
        start_s = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            process.stdout.readline()
            times_s.append(time.perf_counter() - start_s)
            process.communicate()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
    return statistics.median(times_s)
