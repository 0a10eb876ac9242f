"""Times the whole training command on many hours of 25 Hz text files, from an empty cache."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np

from benchmarks.biomarker.bench import Bench, Tables
from edge_ppg.errors import EdgePpgError
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate
from edge_ppg.training.biomarker.cohort import LABS, RECORDINGS
from edge_ppg.training.biomarker.embedding import SEGMENT
from edge_ppg.training.biomarker.writing import FIRST_DAY

_HOUR_S = 3600
_PEOPLE = 50
_CHANNELS = ("green", "acc_x", "acc_y", "acc_z")
_RATE_HZ = 25


def scale(bench: Bench) -> Tables:
    """Every file is parsed and embedded in full, and the time includes training one biomarker."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_cohort(folder, bench.hours)
        rows = [_run(folder, bench, cache) for cache in ("empty", "full")]
    yield f"`edge-ppg train biomarker --jobs {bench.jobs}` on {os.cpu_count()} cores", rows


def _write_cohort(folder: Path, hours: int) -> None:
    """A file is its own first minute and 59 shared ones, as two gzip members, so set-up is quick."""

    def rows(scenario: Scenario, seed: int, start_s: int) -> bytes:
        samples = simulate(scenario, seed).samples
        times_s = FIRST_DAY.timestamp() + start_s + np.arange(len(samples)) / _RATE_HZ
        return "".join(map("{:.2f},{:.0f},{:.2f},{:.2f},{:.2f}\n".format, times_s, *samples.T)).encode()

    rest = Scenario(_HOUR_S - 60, _RATE_HZ, _CHANNELS, movements=[Gestures(600, 900), Gait(2000, 2200)])
    shared = gzip.compress(rows(rest, 0, 60))
    recordings = ["subject,file,start"]
    for hour in range(hours):
        header = f"timestamp,{','.join(_CHANNELS)}\n".encode()
        own = gzip.compress(header + rows(Scenario(60, _RATE_HZ, _CHANNELS), hour + 1, 0))
        (folder / f"{hour}.csv.gz").write_bytes(own + shared)
        recordings.append(f"P{hour % _PEOPLE},{hour}.csv.gz,{FIRST_DAY + timedelta(days=hour // _PEOPLE)}")
    labs = [f"P{person},{FIRST_DAY},noise,{100 + person}" for person in range(min(hours, _PEOPLE))]
    (folder / RECORDINGS).write_text("\n".join(recordings))
    (folder / LABS).write_text("\n".join(["subject,time,biomarker,value", *labs]))


def _run(folder: Path, bench: Bench, cache: str) -> dict[str, str]:
    command = [
        "-m",
        "edge_ppg",
        "train",
        "biomarker",
        str(folder),
        f"--out={folder / 'out'}",
        f"--jobs={bench.jobs}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.latency.usage", sys.executable, *command],
        capture_output=True,
        text=True,
    )
    if done.returncode or "skipped" in done.stderr:
        raise EdgePpgError(f"the run did not take every file: {done.stderr.strip()}")
    used = json.loads(done.stdout)
    cache_bytes = sum(path.stat().st_size for path in (folder / "out/cache").iterdir())
    return {
        "Cache": cache,
        "Hours": f"{bench.hours:,}",
        "Good hours": f"{cache_bytes // SEGMENT.itemsize * SEGMENT_S / _HOUR_S:,.0f}",
        "Wall, min": f"{used['wall_s'] / 60:.1f}",
        "CPU, ms per s of signal": f"{1000 * used['cpu_s'] / (bench.hours * _HOUR_S):.3f}",
        "Largest process, MiB": f"{used['peak_mib']:.0f}",
        "Cache, MB": f"{cache_bytes / 1e6:.0f}",
    }
