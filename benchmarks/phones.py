"""`python -m benchmarks.phones`: the phone export against the monitor, on real recordings."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.signal import resample_poly

from benchmarks.accuracy import records
from benchmarks.accuracy.records import Record
from benchmarks.phone_camera import camera_rows
from benchmarks.results.table import markdown
from edge_ppg import Monitor
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.io.files import open_file
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.manifest import read_checked
from export.mobile.agreement import agreement
from export.mobile.player import MODEL_FILE, Player, in_onnx
from export.mobile.target import Sensor, export

_CURVE = "maxim"
_IN_NODE = """
import { readFileSync } from "node:fs";
import { Monitor } from "edge-ppg";
const { rate_hz, channels, samples, times_s } = JSON.parse(readFileSync(0));
const [monitor, readings] = [await Monitor.load(rate_hz, channels), []];
let start;
for (const pass of [0, 1]) {  // the second is timed, once the compiler has settled
  await monitor.reset();
  [start, readings.length] = [process.cpuUsage(), 0];
  for (let i = 0; i < samples.length; i += 37) {
    readings.push(...(await monitor.push(samples.slice(i, i + 37), times_s?.slice(i, i + 37))));
  }
}
const { user, system } = process.cpuUsage(start);
console.log(JSON.stringify({ readings, cpu_s: (user + system) / 1e6 }));
"""


def read_record(path: Path) -> Record:
    """Any file that the monitor opens."""
    source = open_file(path)
    return Record(path.name, source.rate_hz, tuple(source.channels), np.concatenate(list(source.blocks)))


def _files(pattern: str) -> Callable[[Path], Iterable[Record]]:
    return lambda data: map(read_record, sorted(data.glob(pattern)))


def _at_37_5_hz(record: Record) -> Record:
    return replace(record, rate_hz=37.5, samples=resample_poly(record.samples, 3, 10, padtype="line"))


_BIDMC = _files("open/bidmc/bidmc_csv/*_Signals.csv.gz")
SETS: dict[str, Callable[[Path], Iterable[Record]]] = {
    "GalaxyPPG, wrist": records.galaxy_intervals,
    "EmotiBit, red and infrared": _files("evaluation-only/emotibit-spo2/*/EmotiBit.csv.gz"),
    "BIDMC, resampled": lambda data: map(_at_37_5_hz, _BIDMC(data)),
    "Stress-Predict, wrist": _files("open/stress-predict/Raw_data/*/BVP.csv.gz"),
    "BIDMC, finger": _BIDMC,
    "IEEE SPC, treadmill": lambda data: records.ieee_spc(data, treadmill=True),
}


def npm_install(folder: Path, *packages: str | Path) -> None:
    """Into that folder's `node_modules`."""
    options = ["--no-audit", "--no-fund", "--no-package-lock", "--prefer-offline", "--silent"]
    subprocess.run(["npm", "install", "--prefix", folder, *options, *packages], check=True)


def in_node(folder: Path, record: Record, times_s: np.ndarray | None = None) -> dict[str, Any]:
    """The `readings` and `cpu_s` of the package that `edge-ppg` means in that folder."""
    job = {"rate_hz": record.rate_hz, "channels": record.channels, "samples": record.samples.tolist()}
    text = json.dumps(job if times_s is None else job | {"times_s": times_s.tolist()}).replace("NaN", "null")
    command = ["node", "--input-type=module", "--eval", _IN_NODE]
    return json.loads(subprocess.check_output(command, input=text, text=True, cwd=folder))


def _cpu_s(work: Callable[[], Any]) -> float:
    """The least of three runs."""
    times_s = []
    for _ in range(3):
        start_s = time.process_time()
        work()
        times_s.append(time.process_time() - start_s)
    return min(times_s)


def _compare(folder: Path, record: Record) -> tuple[dict[str, list[Any]], dict[str, float]]:
    """By runtime, its readings and its CPU time."""
    export(Bundle.load(), Sensor(record.rate_hz, record.channels, _CURVE), folder)
    if not (folder / "node_modules").exists():
        npm_install(folder)
    monitor = Monitor(record.rate_hz, record.channels, calibration=_CURVE)
    litert, onnx = Player(*read_checked(folder)), Player(*read_checked(folder), in_onnx)
    node = in_node(folder, record)
    readings = {
        "Monitor": [reading.to_dict() for reading in monitor.push(record.samples)],
        "LiteRT": litert.readings(record.samples),
        "LiteRT.js": node["readings"],
        "ONNX Runtime": onnx.readings(record.samples),
    }
    return readings, {
        "Monitor": _cpu_s(lambda: monitor.push(record.samples)),
        "LiteRT": _cpu_s(lambda: litert.readings(record.samples)),
        "Node": node["cpu_s"],
    }


def _rows(folder: Path, data: Path, count: int, seconds: int) -> Iterator[dict[str, str]]:
    for title, read in SETS.items():
        cut = [replace(r, samples=r.samples[: int(seconds * r.rate_hz)]) for r in islice(read(data), count)]
        readings, cpu_s = zip(*(_compare(folder, record) for record in cut), strict=True)
        expected = [reading for each in readings for reading in each["Monitor"]]
        row = {"set": title, "Hz": f"{cut[0].rate_hz:.3g}", "seconds": str(len(expected))}
        row["kB"] = f"{(folder / MODEL_FILE).stat().st_size / 1000:.0f}"
        for runtime in list(readings[0])[1:]:
            shares = agreement(expected, [reading for each in readings for reading in each[runtime]])
            field = min(shares, key=shares.__getitem__)
            row[runtime] = f"{shares[field]:.1%} {field}" if shares[field] < 1 else "100%"
        yield row | {
            f"{k} ms": f"{1000 * sum(each[k] for each in cpu_s) / len(expected):.2f}" for k in cpu_s[0]
        }


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="EDGE_PPG_DATA",
    show_envvar=True,
    required=True,
    help="The data sets.",
)
@click.option("--records", "count", type=click.IntRange(1), default=2, show_default=True, help="Per set.")
@click.option("--seconds", type=click.IntRange(1), default=240, show_default=True, help="Per record.")
@click.option("--camera", is_flag=True, help="Play Welltory's recordings to the camera page, in real time.")
def main(data: Path, count: int, seconds: int, camera: bool) -> None:
    """Export for each set's sensor, and compare with the monitor. Needs npm, and Chromium for --camera.

    Each runtime's figure is the share of seconds that agree, in the field that agrees least.
    The times are of CPU per second of signal.
    """
    with one_line_errors(), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if camera:
            export(Bundle.load(), Sensor(), folder)
            npm_install(folder)
        click.echo(markdown(list((camera_rows if camera else _rows)(folder, data, count, seconds))))


if __name__ == "__main__":
    main()
