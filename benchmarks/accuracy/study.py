"""The beat table and the HRV of conditions: against a chest strap, and beside NeuroKit2 at its best.

`python -m benchmarks.accuracy.study` times a study instead.
"""

import csv
import io
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.ndimage import median_filter

import edge_ppg
from benchmarks.accuracy.definitions import NEUROKIT_NAMES, beats_at, expected_figures
from benchmarks.accuracy.peers import HAS_NEUROKIT
from benchmarks.accuracy.records import bundle_without
from benchmarks.results.table import markdown
from edge_ppg.analysis.hrv.figures import Variability
from edge_ppg.analysis.study.events import Clock, Condition
from edge_ppg.analysis.study.markers import marked_conditions
from edge_ppg.hindsight.table import BeatTable
from edge_ppg.io.files import open_file
from edge_ppg.training.beats.recordings import Wrist, wrist_recordings

Row = dict[str, str]
Figures = dict[str, float]

_WATCH, _STRESS = "galaxyppg-aligned", "open/stress-predict"
_STRAP_FAULT = 0.3  # of the intervals around it
_TO_PEAK_S = 0.35  # from the set's R peaks
_RISE_S = 0.2
_NEUROKIT_RATE_HZ, _PIECE_S, _MARGIN_S = 100, 20, 5
_LEAST_SEGMENT_S = 120
_MARKS = (("elgendi", "PPG_Peaks"), ("charlton", "PPG_Peaks"), ("charlton", "PPG_Onsets"))
_VARIANTS = [(method, mark, corrects) for method, mark in _MARKS for corrects in (False, True)]


class _Scored(NamedTuple):
    """One method on all the conditions."""

    figures: list[Figures]
    of_strap: list[Figures]
    """By the same code, so that no difference of definition counts as an error."""
    interval_errors_ms: list[float]

    def errors(self, name: str) -> np.ndarray:
        ours, true = (
            np.array([each[name] for each in both], float) for both in (self.figures, self.of_strap)
        )
        return abs(ours - true)


def study(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Median errors over GalaxyPPG's conditions before walking, against the strap.

    NeuroKit2 is scored on the conditions that we give, by the best for each figure of Elgendi's peaks and
    MSPTDfast's peaks and onsets, with and without artefact correction. `--bundle` may hold one a person.
    """
    ours, theirs = (
        _Scored([], [], []),
        {variant: _Scored([], [], []) for variant in _VARIANTS if HAS_NEUROKIT},
    )
    strap_count = 0
    for wrist in wrist_recordings(data, _WATCH):
        conditions, strap = _before_walking(data, wrist), _strap(wrist)
        strap_count += len(strap.within(0, conditions[-1].end_s).intervals_s)
        own = bundle_without(wrist.person, bundle)
        beats = edge_ppg.analyse(
            wrist.samples, wrist.rate_hz, wrist.channels, bundle=own, without=["forecast"]
        ).beats
        ours.interval_errors_ms.extend(_errors_ms(beats, strap, conditions))
        for _, start_s, end_s in conditions:
            ours.figures.append(Variability(beats, start_s, end_s).figures())
            ours.of_strap.append(Variability(strap, start_s, end_s).figures())
        of_strap = [_neurokit_figures(strap, c) for c in conditions if theirs]
        for variant, scored in theirs.items():
            beats = beats_at(_neurokit_beats_s(wrist, *variant))
            scored.interval_errors_ms.extend(_errors_ms(beats, strap, conditions))
            scored.figures.extend(_neurokit_figures(beats, c) for c in conditions)
            scored.of_strap.extend(of_strap)

    def beside(error: float, measure: Callable[[_Scored], float]) -> Row:
        best = min(map(measure, theirs.values()), default=None)
        return {"edge-ppg": f"{error:.3g}"} | (
            {"NeuroKit2": f"{best:.3g}", "ratio": f"{error / best:.2f}"} if best else {}
        )

    for name in NEUROKIT_NAMES:
        errors, true = ours.errors(name), np.array([each[name] for each in ours.of_strap], float)
        is_given = np.isfinite(errors)
        row = {
            "figure": name,
            "given": f"{is_given.sum()} of {np.isfinite(true).sum()}",
            "strap's median": f"{np.nanmedian(true):.4g}",
        }
        yield row | beside(np.median(errors[is_given]), lambda s: np.nanmedian(s.errors(name)[is_given]))  # noqa: B023
    row = {
        "figure": "each interval, mean error in ms",
        "given": f"{len(ours.interval_errors_ms) / strap_count:.0%}",
        "strap's median": "",
    }
    yield row | beside(
        float(np.mean(ours.interval_errors_ms)), lambda s: float(np.mean(s.interval_errors_ms))
    )


def study_yield(data: Path, bundle: Path | None) -> Iterator[Row]:
    """`edge-ppg study` on Stress-Predict: segments of 2 minutes or more between two tags, with a figure."""
    rows = _run_study(data / _STRESS, *(["--bundle", str(bundle)] if bundle else []))
    segments = [
        row
        for row, following in pairwise(rows)
        if row["condition"].startswith("after") and following["participant"] == row["participant"]
        if float(row["end_s"]) - float(row["start_s"]) >= _LEAST_SEGMENT_S
    ]
    names = ("heart_rate_bpm", "rmssd_ms", "sdnn_ms", "lf_ms2")
    yield {"segments": str(len(segments))} | {
        name: str(sum(bool(s[name]) for s in segments)) for name in names
    }


def _before_walking(data: Path, wrist: Wrist) -> list[Condition]:
    with np.load(data / "open" / _WATCH / f"{wrist.name}.npz") as saved:
        names, spans_s = saved["activity"].tolist(), saved["activity_s"].tolist()
    return [
        Condition(name, *span_s)
        for name, span_s in zip(names[: names.index("walking")], spans_s, strict=False)
    ]


def _strap(wrist: Wrist) -> BeatTable:
    """Without its own lost, false and premature beats, by a rule that is not ours."""
    strap = beats_at(wrist.beats_s + _TO_PEAK_S)
    lengths_s = strap.rows["interval_s"][1:]
    is_odd = abs(lengths_s / median_filter(lengths_s, 11) - 1) > _STRAP_FAULT
    lengths_s[is_odd | np.roll(is_odd, 1)] = np.nan
    return strap


def _errors_ms(beats: BeatTable, strap: BeatTable, conditions: Sequence[Condition]) -> np.ndarray:
    """Each listed interval is compared with the strap's in which its middle lies."""
    ends_s, lengths_s = beats.within(0, conditions[-1].end_s).intervals_s.T
    true_s = strap.rows["interval_s"].take(
        np.searchsorted(strap.rows["time_s"], ends_s - lengths_s / 2), mode="clip"
    )
    return 1000 * abs(lengths_s - true_s)[np.isfinite(true_s)]


def _neurokit_beats_s(wrist: Wrist, method: str, mark: str, corrects: bool) -> np.ndarray:
    """It is given the pulse upright and upsampled, in pieces, so that one burst cannot spoil a threshold."""
    import neurokit2
    from scipy.interpolate import CubicSpline

    known = np.flatnonzero(np.isfinite(wrist.samples[:, 0]))
    time_s = np.arange(0, known[-1] / wrist.rate_hz, 1 / _NEUROKIT_RATE_HZ)
    even = np.interp(np.arange(known[-1] + 1), known, wrist.sign * wrist.samples[known, 0])
    pulse = neurokit2.ppg_clean(
        CubicSpline(np.arange(len(even)) / wrist.rate_hz, even)(time_s), _NEUROKIT_RATE_HZ
    )
    piece, margin, found = _PIECE_S * _NEUROKIT_RATE_HZ, _MARGIN_S * _NEUROKIT_RATE_HZ, []
    with warnings.catch_warnings(action="ignore"):
        for start in range(0, len(pulse) - piece, piece):
            first = max(start - margin, 0)
            peaks = (
                first
                + neurokit2.ppg_findpeaks(pulse[first : start + piece + margin], _NEUROKIT_RATE_HZ, method)[
                    mark
                ]
            )
            found += peaks[(peaks >= start) & (peaks < start + piece)].tolist()
        peaks = np.unique(found)
        if corrects:
            peaks = np.unique(neurokit2.signal_fixpeaks(peaks, _NEUROKIT_RATE_HZ, method="Kubios")[1])
    return peaks / _NEUROKIT_RATE_HZ + (mark == "PPG_Onsets") * _RISE_S


def _neurokit_figures(beats: BeatTable, condition: Condition) -> Figures:
    """It takes no holes, so the strap's few are closed up."""
    lengths_s = beats.within(condition.start_s, condition.end_s).intervals_s[:, 1]
    return expected_figures(np.r_[0, np.cumsum(lengths_s)])


def _run_study(folder: Path, *options: str) -> list[Row]:
    command = [sys.executable, "-m", "edge_ppg", "study", str(folder), *options]
    return list(
        csv.DictReader(
            io.StringIO(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
        )
    )


def _cpu_s(work: Callable[[], object]) -> float:
    def used_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before_s = used_s()
    work()
    return used_s() - before_s


def _neurokit_study_s(path: Path) -> float:
    """Only its two calls are timed: `ppg_process` on the recording, and `hrv` on each segment."""
    import neurokit2
    from threadpoolctl import threadpool_limits  # comes with NeuroKit2

    source = open_file(path)
    pulse, rate_hz = np.concatenate(list(source.blocks))[:, 0], round(source.rate_hz)
    conditions = marked_conditions(path, path.parent, [], Clock(source.start_utc, len(pulse) // rate_hz))

    def work() -> None:
        peaks = neurokit2.ppg_process(pulse, rate_hz)[1]["PPG_Peaks"]
        for _, start_s, end_s in conditions:
            if end_s - start_s >= _LEAST_SEGMENT_S:
                neurokit2.hrv(peaks[(peaks >= start_s * rate_hz) & (peaks < end_s * rate_hz)], rate_hz)

    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return _cpu_s(work)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--data", type=click.Path(exists=True, path_type=Path), envvar="EDGE_PPG_DATA", required=True)
@click.option(
    "--copies", type=click.IntRange(1), multiple=True, default=(1, 10), help="Sizes, in copies of the set."
)
@click.option("--people", type=click.IntRange(1), help="Only the first so many of the 35.")
@click.option("--peer/--no-peer", default=HAS_NEUROKIT, help="Time NeuroKit2 on one copy too.")
def main(data: Path, copies: Sequence[int], people: int | None, peer: bool) -> None:
    """CPU time from all of Stress-Predict to a table, summed over the cores."""
    paths, rows = sorted((data / _STRESS).rglob("BVP.csv*"))[:people], []
    for count in copies:
        with tempfile.TemporaryDirectory() as folder:
            for copy, path in product(range(count), paths):
                (person := Path(folder, f"{path.parent.name}-{copy}")).mkdir()
                for file in path.parent.iterdir():
                    (person / file.name).symlink_to(file.absolute())
            rows.append(("edge-ppg study", count * len(paths), _cpu_s(lambda: _run_study(Path(folder)))))
    if peer:
        rows.append(("NeuroKit2", len(paths), sum(map(_neurokit_study_s, paths))))
    click.echo(
        markdown(
            [
                {"": name, "recordings": str(n), "CPU, s": f"{s:.0f}", "each, s": f"{s / n:.2f}"}
                for name, n, s in rows
            ]
        )
    )


if __name__ == "__main__":
    main()
