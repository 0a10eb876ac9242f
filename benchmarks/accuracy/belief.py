"""`python -m benchmarks.accuracy.belief`: BeliefPPG beside the monitor. Nothing is trained on its output."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import click
import numpy as np
from scipy.signal import resample_poly

from benchmarks.accuracy import records
from benchmarks.accuracy.hard_cases import reference_bpm
from benchmarks.accuracy.records import RateRecord, Record
from benchmarks.accuracy.scoring import FAR_OFF_BPM, score_rates
from benchmarks.results.table import markdown
from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.training.beats.recordings import Wrist, wrist_recordings
from edge_ppg.training.beats.settings import HELD_OUT

Row = dict[str, str]
RATE_HZ = 64
FIRST_S, STEP_S = 20, 2
"""Its output i is for the 8 s around 16 + 2i s, and so stands beside our reading at 20 + 2i s."""
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def infer(python: str, folder: Path, group: Sequence[Record]) -> None:
    """Leaves each record's rates and entropies in the folder, unless they are there already."""
    missing = [record for record in group if not (folder / f"{record.name}.npy").exists()]
    for record in missing:
        ratio = Fraction(RATE_HZ) / Fraction(record.rate_hz)
        index = np.arange(len(record.samples))
        whole = [np.interp(index, index[np.isfinite(row)], row[np.isfinite(row)]) for row in record.samples.T]
        samples = resample_poly(np.transpose(whole), ratio.numerator, ratio.denominator, padtype="line")
        is_optical = np.isin(record.channels, OPTICAL_CHANNELS)
        ppg = samples[:, is_optical] * (-1 if record.is_inverted else 1)
        path = folder / f"{record.name}.in.npz"
        np.savez(path, ppg=ppg, acceleration_g=samples[:, ~is_optical], rate_hz=RATE_HZ)
    worker = [python, "-I", str(Path(__file__).with_name("belief_worker.py")), str(folder)]
    if missing and (done := subprocess.run(worker, capture_output=True, text=True, check=False)).returncode:
        raise click.ClickException(f"BeliefPPG did not run in {python}:\n{done.stderr[-1000:]}")


def each_second(outputs: np.ndarray, record: Record) -> np.ndarray:
    """For each second from 1, the newest output, or NaN before the first."""
    newest = (np.arange(1, len(record.samples) // record.rate_hz + 1, dtype=int) - FIRST_S) // STEP_S
    return np.where(newest >= 0, outputs.take(newest, -1, mode="clip"), np.nan)


def _ours_bpm(record: Record, bundle: Path | None) -> np.ndarray:
    return np.array([reading.heart_rate_bpm for reading in record.readings(bundle)], float)


def _rate_rows(groups: dict[str, list[RateRecord]], folder: Path, bundle: Path | None) -> Iterator[Row]:
    """As the `heart-rate` table, from BeliefPPG's first output on."""
    for title, group in groups.items():
        scores = []
        for record in group:
            is_scored = record.window_end_s >= FIRST_S
            reference = record.window_end_s[is_scored], record.reference_bpm[is_scored]
            theirs = each_second(np.load(folder / f"{record.name}.npy")[0], record)
            scores.append([score_rates(bpm, *reference) for bpm in (_ours_bpm(record, bundle), theirs)])
        for name, (error_bpm, shown, far_off) in zip(
            ("edge-ppg", "BeliefPPG"), np.mean(scores, axis=0), strict=True
        ):
            yield {
                "data": f"{title} ({len(group)})",
                "method": name,
                "MAE": f"{error_bpm:.2f}",
                "shown": f"{shown:.1%}",
                "over 10 bpm off": f"{far_off:.1%}",
            }


def _wrist_rows(wrists: list[Wrist], folder: Path, bundle: Path | None) -> Iterator[Row]:
    """As the `wrists` table. BeliefPPG withholds nothing, so as many of its surest seconds are scored too."""
    seconds = {wrist.name: _scored_seconds(wrist, folder, bundle) for wrist in wrists}
    for title, group in {"all": wrists, "held out": [w for w in wrists if w.person in HELD_OUT]}.items():
        true_bpm, ours, theirs, entropy = np.hstack([seconds[wrist.name] for wrist in group])
        surest = np.where(entropy <= np.quantile(entropy, np.isfinite(ours).mean()), theirs, np.nan)
        for name, bpm in {"edge-ppg": ours, "BeliefPPG": theirs, "BeliefPPG, its surest": surest}.items():
            yield {
                "people": f"{title} ({len({wrist.person for wrist in group})})",
                "method": name,
                "shown": f"{np.isfinite(bpm).mean():.1%}",
                "shown and over 10 bpm off": f"{np.mean(abs(bpm - true_bpm) > FAR_OFF_BPM):.1%}",
            }


def _scored_seconds(wrist: Wrist, folder: Path, bundle: Path | None) -> np.ndarray:
    """Rows of the reference, our rate, and BeliefPPG's rate and entropy, from its first output on."""
    record = _as_record(wrist)
    theirs = each_second(np.load(folder / f"{record.name}.npy"), record)
    rows = np.vstack([reference_bpm(wrist, theirs.shape[1]), _ours_bpm(record, bundle), theirs])
    return rows[:, np.isfinite(rows[[0, 2]]).all(axis=0)]


def _as_record(wrist: Wrist) -> Record:
    return Record(wrist.name, wrist.rate_hz, wrist.channels, wrist.samples, is_inverted=wrist.sign < 0)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--data", type=_FOLDER, envvar="EDGE_PPG_DATA", show_envvar=True, required=True, help="The data sets."
)
@click.option("--python", default=sys.executable, help="An interpreter that has beliefppg.")
@click.option("--keep", type=_FOLDER, help="Keep BeliefPPG's outputs here, and reuse them.")
@click.option("--bundle", type=_FOLDER, help="A bundle to score in place of the shipped one.")
def main(data: Path, python: str, keep: Path | None, bundle: Path | None) -> None:
    """Score BeliefPPG and the monitor on the same windows, with the accelerometer.

    Give it an environment of its own: pip install beliefppg==0.3.1 'tensorflow==2.17.*'
    """
    treadmill, arms = (list(records.ieee_spc(data, treadmill=each)) for each in (True, False))
    groups = {"IEEE SPC 2015": treadmill + arms, "BAMI-1": list(records.bami(data))}
    wrists = list(wrist_recordings(data, "wrist-exercise"))
    with tempfile.TemporaryDirectory() as temporary:
        folder = keep or Path(temporary)
        infer(python, folder, [*treadmill, *arms, *groups["BAMI-1"], *map(_as_record, wrists)])
        click.echo(markdown(list(_rate_rows(groups, folder, bundle))))
        click.echo(f"\nWrist PPG During Exercise\n\n{markdown(list(_wrist_rows(wrists, folder, bundle)))}")


if __name__ == "__main__":
    main()
