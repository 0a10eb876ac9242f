"""`python -m benchmarks.validation`: whether `edge-ppg validate` finds what is known, and what it costs."""

import json
import resource
import subprocess
import sys
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
from scipy.io import loadmat

from benchmarks.accuracy import records
from benchmarks.accuracy.scoring import score_rates
from benchmarks.nights import night
from benchmarks.results.table import markdown
from edge_ppg.calibration.lag import find_clock_lag
from edge_ppg.calibration.pairing import read_pairs
from edge_ppg.calibration.sessions import Sessions
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.simulation import Gait, Scenario, simulate

Row = dict[str, str]
_PLANTINGS = 20
_WELLTORY = "open/welltory/data"


def _write(path: Path, **columns: np.ndarray) -> Path:
    np.savetxt(path, np.transpose(list(columns.values())), "%.4f", ",", header=",".join(columns), comments="")
    return path


def _write_band(path: Path, band: Any) -> Path:
    time_s = np.arange(len(band.samples)) / band.rate_hz
    return _write(path, time_s=time_s, **dict(zip(band.channels, band.samples.T, strict=True)))


def _validate(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "edge_ppg", "validate", "--format=json", *map(str, arguments)]
    scores: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return scores


def planted(folder: Path, _data: Path | None) -> Iterator[Row]:
    """Five simulated minutes with a walk, against rates up to 10 minutes late and 5 bpm off."""
    rng, misses = np.random.default_rng(0), []
    for seed in range(_PLANTINGS):
        course_bpm = [(0, 70), (150, rng.uniform(60, 85)), (200, rng.uniform(90, 130))]
        band = simulate(Scenario(300, 50, heart_rate_bpm=course_bpm, movements=[Gait(160, 300)]), seed)
        lag_s, bias_bpm, time_s = rng.uniform(-600, 600), rng.uniform(-5, 5), np.arange(8.0, 298)
        # Half are a display's running mean, and half the rate of the moment.
        rates_bpm = band.heart_rate_bpm(time_s) if seed % 2 else band.heart_rate_bpm(time_s + 0.5, 1)
        strap = _write(folder / "strap.csv", time_s=time_s + lag_s, hr=(rates_bpm - bias_bpm).round())
        found = _validate(_write_band(folder / "band.csv", band), "--reference", strap)["heart_rate_bpm"]
        misses.append((np.float64(found["lag_s"]) - lag_s, found["bias"] - bias_bpm))
    lags_s, biases_bpm = np.abs(np.transpose(misses))
    yield {
        "Lag found": f"{np.isfinite(lags_s).sum()} of {_PLANTINGS}",
        "Worst lag, s": f"{np.nanmax(lags_s):.1f}",
        "Worst bias, bpm": f"{biases_bpm.max():.2f}",
    }


def bami(folder: Path, data: Path) -> Iterator[Row]:
    """BAMI-1 as files, with the publisher's rate for each beat, beside `benchmarks.accuracy`."""
    arguments, known = [], []
    for record in records.bami(data):
        saved = loadmat(data / f"evaluation-only/bami/BAMI-1/{record.name}.mat")
        strap = _write(
            folder / f"{record.name}.txt", time_s=saved["timeECG"].ravel(), hr=saved["bpmECG"].ravel()
        )
        arguments += [_write_band(folder / f"{record.name}.csv", record), "--reference", strap]
        shown_bpm = np.array([reading.heart_rate_bpm for reading in record.readings(None)], float)
        known.append(score_rates(shown_bpm, record.window_end_s, record.reference_bpm))
    error_bpm, shown, _ = np.mean(known, axis=0)
    yield {
        "Scored by": "benchmarks.accuracy",
        "Error, bpm": f"{error_bpm:.2f}",
        "Shown": f"{shown:.1%}",
        "Lags, s": "0",
    }
    for options in ["--lag=0"], []:
        found = _validate(*arguments, *options)["heart_rate_bpm"]
        lags_s = [own["lag_s"] for own in found["people"].values() if own["lag_s"] is not None]
        yield {
            "Scored by": " ".join(["validate", *options]),
            "Error, bpm": f"{found['mae']:.2f}",
            "Shown": f"{found['shown_pct']}%",
            "Lags, s": f"{len(lags_s)} from {min(lags_s):g} to {max(lags_s):g}, median {found['lag_s']:g}",
        }


def strangers(_folder: Path, data: Path) -> Iterator[Row]:
    """Welltory's recordings, each with its own strap's intervals and with every other's."""
    folders = sorted((data / _WELLTORY).iterdir())
    pairs = list(read_pairs(Sessions([f / "PPG.csv.gz" for f in folders], [f / "RR.txt" for f in folders])))
    lags = [
        find_clock_lag(ours.readings["heart_rate_bpm"], ours.intervals_s, theirs.session.reference)
        for ours, theirs in permutations(pairs, 2)
    ]
    for name, found in ("Its own", [pair.lag for pair in pairs]), ("Another's", lags):
        yield {"Strap": name, "Lag claimed": f"{len(found) - found.count(None)} of {len(found)}"}


def cost(folder: Path, _data: Path | None) -> Iterator[Row]:
    """CPU time of the whole command with its page, for six channels at 50 Hz in CSV."""
    for name, duration_s in ("A minute", 60), ("8 hours", 8 * 3600):
        band = simulate(night(duration_s, []))
        path, seconds, ecg_s = (
            _write_band(folder / "band.csv", band),
            np.arange(duration_s),
            np.arange(130 * duration_s) / 130,
        )
        nearest_s = band.beats_s[np.searchsorted((band.beats_s[1:] + band.beats_s[:-1]) / 2, ecg_s)]
        references = {
            "Rates and SpO2": {
                "time_s": seconds,
                "hr": band.heart_rate_bpm(seconds),
                "spo2": band.spo2_pct[::50],
            },
            "Intervals": {"time_s": band.beats_s[1:], "rr": np.diff(band.beats_s)},
            "ECG at 130 Hz": {"time_s": ecg_s, "ecg": np.exp(-(((ecg_s - nearest_s) / 0.014) ** 2))},
        }
        row = {"Length": name}
        for kind, columns in references.items():
            reference, before_s = _write(folder / "reference.csv", **columns), _children_cpu_s()
            _validate(path, "--reference", reference, "--calibration=maxim", "--out", folder / "page.html")
            row[kind] = f"{_children_cpu_s() - before_s:.1f} s"
        yield row


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


TABLES: dict[str, Any] = {table.__name__: table for table in (planted, bami, strangers, cost)}


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="EDGE_PPG_DATA",
    show_envvar=True,
    help="The data sets, for bami and strangers.",
)
@one_line_errors()
def main(tables: tuple[str, ...], data: Path | None) -> None:
    """Print all the tables, unless some are named."""
    for name in tables or TABLES:
        click.echo(f"\n## {name}\n\n{TABLES[name].__doc__}\n")
        if data is None and TABLES[name] in (bami, strangers):
            click.echo("Skipped. Give --data.")
            continue
        with TemporaryDirectory() as folder:
            click.echo(markdown(list(TABLES[name](Path(folder), data))))


if __name__ == "__main__":
    main()
