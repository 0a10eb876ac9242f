"""`python -m benchmarks.phones`: the phone models against the monitor, on real recordings."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import click
import numpy as np

from benchmarks.accuracy import records
from benchmarks.accuracy.records import Record
from benchmarks.results.table import markdown
from edge_ppg import Monitor
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS
from edge_ppg.pipeline.encoder_input import HORIZONS
from edge_ppg.runtime.manifest import read_checked
from export.mobile.agreement import Agreement, compare, pooled
from export.mobile.host import CALIBRATION, CALIBRATION_INPUT, host_seconds
from export.mobile.players import Tensors, onnx_player, play

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_WIDTHS = {
    "heart_rate_bpm": 1,
    "rmssd_ms": 1,
    "breaths_per_min": 1,
    "forecast": HORIZONS * len(DESCRIPTORS),
    "spo2_pct": 1,
}
_LEAST_SHOWN_S = 100


def read_record(path: Path) -> Record:
    """Any file that the monitor opens."""
    source = open_file(path)
    return Record(path.name, source.rate_hz, source.channels, np.concatenate(list(source.blocks)))


def _files(pattern: str) -> Callable[[Path], Iterable[Record]]:
    return lambda data: map(read_record, sorted(data.glob(pattern)))


SETS: dict[str, Callable[[Path], Iterable[Record]]] = {
    "IEEE SPC, treadmill": lambda data: records.ieee_spc(data, treadmill=True),
    "IEEE SPC, arm exercise": lambda data: records.ieee_spc(data, treadmill=False),
    "BAMI, treadmill": records.bami,
    "GalaxyPPG, wrist": records.galaxy_intervals,
    "BIDMC, finger": _files("open/bidmc/bidmc_csv/*_Signals.csv.gz"),
    "Welltory, camera": records.welltory,
    "EmotiBit, red and infrared": _files("evaluation-only/emotibit-spo2/*/EmotiBit.csv.gz"),
}


def in_node(export: Path, record: Record) -> Tensors:
    """What the export's example prints for a recording, with its own host code and LiteRT.js."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording.csv")
        np.savetxt(path, record.samples, "%.17g", ",", header=",".join(record.channels), comments="")
        arguments = [str(path), str(record.rate_hz), ",".join(map(str, CALIBRATION_INPUT))]
        result = subprocess.run(
            ["node", str(export / "example/main.mjs"), *arguments], capture_output=True, text=True
        )
    if result.returncode:
        raise InputError(f"the example failed; has `npm install` been run in it? {result.stderr.strip()}")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    return {
        name: np.array([np.broadcast_to(line[name], width) for line in lines], float)
        for name, width in _WIDTHS.items()
    }


def _rows(export: Path, data: Path, count: int, seconds: int) -> Iterator[dict[str, str]]:
    manifest, files = read_checked(export)
    if manifest["target"] != "mobile":
        raise InputError(f"{export} is not from `python -m export --target mobile`")
    players = [onnx_player(files[f"onnx/{name}.onnx"]) for name in manifest["models"]]
    for title, read in SETS.items():
        results: dict[str, list[dict[str, Agreement]]] = {"LiteRT.js": [], "ONNX Runtime": []}
        for whole in islice(read(data), count):
            signal = whole.rate_hz, whole.channels, whole.samples[: int(seconds * whole.rate_hz)]
            readings = Monitor(*signal[:2], calibration=CALIBRATION).push(signal[2])
            results["LiteRT.js"].append(compare(readings, in_node(export, Record(whole.name, *signal))))
            in_onnx = play(players, (second.inputs for second in host_seconds(*signal)))
            results["ONNX Runtime"].append(compare(readings, in_onnx))
        for runtime, each in results.items():
            if each:
                fields, rates = pooled(each), [one["heart_rate_bpm"] for one in each]
                yield {
                    "set": title,
                    "runtime": runtime,
                    "seconds": str(len(fields["heart_rate_bpm"].agrees)),
                    "worst record": f"{min(rate.agrees.mean() for rate in rates):.1%}",
                    **{name: _share(fields[name]) for name in _WIDTHS},
                }


def _share(field: Agreement) -> str:
    return f"{field.agrees[field.is_shown].mean():.1%}" if field.is_shown.sum() >= _LEAST_SHOWN_S else ""


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("export", type=_FOLDER)
@click.option(
    "--data", type=_FOLDER, envvar="EDGE_PPG_DATA", show_envvar=True, required=True, help="The data sets."
)
@click.option("--records", "count", type=click.IntRange(1), default=4, show_default=True, help="Per set.")
@click.option("--seconds", type=click.IntRange(1), default=900, show_default=True, help="Per record.")
def main(export: Path, data: Path, count: int, seconds: int) -> None:
    """Compare an EXPORT of the shipped weights with the monitor. Run `npm install` in its example first.

    A field's figure is the share within its tolerance, of the seconds in which either side shows a value.
    The worst record's is of heart rate, over all of its seconds.
    """
    with one_line_errors():
        click.echo(markdown(list(_rows(export, data, count, seconds))))


if __name__ == "__main__":
    main()
