"""The SpO2 tables. Errors are in points, from the int8 models, on people and artefacts not trained on."""

import gzip
import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.accuracy.scoring import carried_over
from edge_ppg import Monitor, Reason
from edge_ppg.calibration.curve import MAXIM
from edge_ppg.calibration.labelled import Labelled
from edge_ppg.fields import OPTIONAL_OUTPUTS
from edge_ppg.io.files import open_file
from edge_ppg.pipeline.outputs.spo2 import SURE, SURE_IN_EXERCISE
from edge_ppg.pipeline.oximetry.frame import CONTEXT_WIDTH
from edge_ppg.pipeline.oximetry.masks import PAPER_MASK_S
from edge_ppg.pipeline.oximetry.patches import wave_tokens
from edge_ppg.pipeline.oximetry.window import RED_IR, SPO2_WINDOW_S
from edge_ppg.pipeline.reasons import SHOWN
from edge_ppg.pipeline.wiring import PREDICTOR, RECONSTRUCTOR
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.training.environment import prepare_tensorflow
from edge_ppg.training.spo2.inference import Networks, estimate_pct
from edge_ppg.training.spo2.material import People, real_material
from edge_ppg.training.spo2.pairs import (
    Condition,
    held_out_pairs,
    scored_material,
    scoring_pair,
    training_pairs,
)
from edge_ppg.training.spo2.scores import Errors
from edge_ppg.training.spo2.windows import WindowCutter, Windows

Row = dict[str, str]
_TRAINING_MEAN_PCT = 85.0
_FAR_OFF_PCT = 5.0
_QUALITY_EDGES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
_STEP_PCT = np.repeat([97.0, 85.0], 20)
_STEP_TRIALS = 100
_STEP_REACHED_PCT = 2.0
_MONITOR = "edge-ppg"


def semi_synthetic(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Real pulses and real artefact at an imposed ratio. A subject is one 40 s pair."""
    for condition in Condition:
        trial = _trial(data, bundle, condition)
        for name, spo2_pct in trial.estimates.items():
            errors = Errors.of(spo2_pct, trial.windows.spo2_pct, trial.windows.person)
            yield {"condition": condition, "method": name} | errors.cells() | trial.coverage(name)


def by_quality(data: Path, bundle: Path | None) -> Iterator[Row]:
    """The same windows, of all conditions, by their lowest template match: segment MAE / RMSE."""
    trials = [_trial(data, bundle, condition) for condition in Condition]
    lowest = np.concatenate([trial.windows.quality.min(axis=1) for trial in trials])
    bins = np.digitize(lowest, _QUALITY_EDGES[1:-1])
    errors = {
        name: np.concatenate([trial.estimates[name] - trial.windows.spo2_pct for trial in trials])
        for name in trials[0].estimates
    }
    for index in np.unique(bins):
        inside = bins == index
        cells = {
            name: f"{np.abs(e[inside]).mean():.2f} / {_rms(e[inside]):.2f}" for name, e in errors.items()
        }
        span = f"{_QUALITY_EDGES[index]:.1f} to {_QUALITY_EDGES[index + 1]:.1f}"
        yield {"quality": span, "windows": str(inside.sum())} | cells


def by_confidence(data: Path, bundle: Path | None) -> Iterator[Row]:
    """The same windows, had the monitor shown values from other chances of being within 5 points."""
    trials = [_trial(data, bundle, condition) for condition in Condition]
    chance = np.concatenate([trial.chance for trial in trials])
    error = np.concatenate([abs(trial.judged_pct - trial.windows.spo2_pct) for trial in trials])
    for least in (0.5, 0.8, SURE, SURE_IN_EXERCISE, 0.99):
        is_shown = chance >= least
        yield {
            "chance from": f"{least:g}",
            "shown": f"{is_shown.mean():.1%}",
            "MAE when shown": f"{error[is_shown].mean():.2f}",
            "of those, over 5 off": f"{np.mean(error[is_shown] > _FAR_OFF_PCT):.2%}",
            "foretold": f"{1 - chance[is_shown].mean():.2%}",
        }


def int8_steps(data: Path, bundle: Path | None) -> Iterator[Row]:
    """The paper's predictor at ever finer steps, briefly trained: how far int8 takes it from float."""
    prepare_tensorflow("Training predictors")
    import keras

    from edge_ppg.training.spo2.stages import Plan, Trainer
    from export.quantize import quantize
    from export.spo2 import one_at_a_time

    cut, material = WindowCutter(_bundle(bundle)), real_material(data, People.TRAINED_ON)
    training = cut(pair.recording for pair in training_pairs(material, 0, range(300)))
    tested = cut(held_out_pairs(scored_material(data, Condition.STEADY), Condition.STEADY, 20))
    for steps in 50, 100, 200:
        keras.utils.set_random_seed(0)
        trainer = Trainer(len(RED_IR), CONTEXT_WIDTH, steps)
        with tempfile.TemporaryDirectory() as scratch:
            trainer.fit_predictor_alone(Path(scratch) / "predictor", training, Plan(400, 0))
        tokens = wave_tokens(training.waves[::30], training.context[::30], steps)
        converted = quantize(one_at_a_time(trainer.predictor), [{"tokens": each[None]} for each in tokens])
        in_int8 = Networks.in_int8(converted, _bundle(bundle).flatbuffers[RECONSTRUCTOR])
        exact, rounded = (estimate_pct(networks, tested, 0) for networks in (trainer.networks, in_int8))
        yield {
            "steps": str(steps),
            "step, s": f"{SPO2_WINDOW_S / steps:g}",
            "float MAE": f"{abs(exact - tested.spo2_pct).mean():.2f}",
            "int8 MAE": f"{abs(rounded - tested.spo2_pct).mean():.2f}",
            "int8 from float": f"{abs(rounded - exact).mean():.2f}",
            "kB": f"{len(converted) / 1000:.0f}",
        }


def step(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Semi-synthetic. Seconds from a fall from 97 to 85% until a reading within 2 points of 85 is shown."""
    for condition in Condition:
        delays_s = []
        for trial in range(_STEP_TRIALS):
            pair = scoring_pair(
                scored_material(data, condition), np.random.default_rng(trial), condition, _STEP_PCT
            )
            after = _read(pair, bundle)[len(_STEP_PCT) // 2 :, 0]
            reached = np.flatnonzero(np.abs(after - _STEP_PCT[-1]) <= _STEP_REACHED_PCT)
            delays_s.append(reached[0] + 1 if len(reached) else np.inf)
        within = f"{np.mean(np.less_equal(delays_s, 10)):.0%}"
        yield {"condition": condition, "median, s": f"{np.median(delays_s):g}", "within 10 s": within}


def real(data: Path, bundle: Path | None) -> Iterator[Row]:
    """RMS error of EmotiBit's red and infrared on Maxim's curve, against a fingertip oximeter."""
    for path in sorted((data / "evaluation-only/emotibit-spo2").glob("*/EmotiBit.csv.gz")):
        trial = _Trial([_emotibit(path)], bundle)
        errors = {name: f"{_rms(pct - trial.windows.spo2_pct):.2f}" for name, pct in trial.estimates.items()}
        yield {"recording": path.parent.name, "shown": trial.coverage(_MONITOR)["shown"]} | errors


def swapped(data: Path, bundle: Path | None) -> Iterator[Row]:
    """The one full window of each hb-max30102 clip, whose red and infrared appear to be exchanged."""
    paths = sorted((data / "open/hb-max30102/raw").glob("*.csv.gz"))
    # A clip may be one sample short of ten seconds.
    clips = [np.loadtxt(p, delimiter=",", skiprows=1, usecols=(0, 1))[[0, *range(249)]] for p in paths]
    for title, channels in {"as labelled": ("red", "ir"), "exchanged": ("ir", "red")}.items():
        last = [Monitor(25, channels, bundle, "maxim").push(clip)[-1] for clip in clips]
        shown_pct = [reading.spo2_pct for reading in last if reading.spo2_pct is not None]
        implausible = sum(reading.withheld.get("spo2_pct") is Reason.IMPLAUSIBLE_RATIO for reading in last)
        counts = {"people": len(last), "shown": len(shown_pct), "called implausible": implausible}
        median = f"{np.median(shown_pct):.0f}" if shown_pct else ""
        yield {"channels": title} | {name: str(n) for name, n in counts.items()} | {"median shown": median}


def camera(data: Path, bundle: Path | None) -> Iterator[Row]:
    """Real hypoxemia on a phone camera, leaving one person out. It trains six models, in minutes."""
    prepare_tensorflow("Training on the camera data")
    from edge_ppg.training.spo2.camera import score_camera
    from export.spo2 import convert

    yield from score_camera(data, _bundle(bundle), lambda *given: Networks.in_int8(*convert(*given)))


SPO2_TABLES = {
    "spo2": semi_synthetic,
    "spo2-quality": by_quality,
    "spo2-confidence": by_confidence,
    "spo2-int8": int8_steps,
    "spo2-step": step,
    "spo2-real": real,
    "spo2-swapped": swapped,
    "spo2-camera": camera,
}


class _Trial:
    """Every method on every window of some recordings. Only the monitor withholds."""

    def __init__(self, recordings: list[Labelled], bundle: Path | None) -> None:
        contents = _bundle(bundle)
        self.windows: Windows = WindowCutter(contents, sections=contents.filters)(recordings)
        read = [(_read(r, bundle)[SPO2_WINDOW_S - 1 :], np.isfinite(r.window_means())) for r in recordings]
        shown_pct, self.judged_pct, self.chance = np.concatenate([rows[scored] for rows, scored in read]).T
        self._is_shown = np.isfinite(shown_pct)
        networks = Networks.in_int8(contents.flatbuffers[PREDICTOR], contents.flatbuffers[RECONSTRUCTOR])
        unlimited = {
            "plain ratio": MAXIM.spo2_pct(self.windows.plain_ratio),
            "median of ratios": MAXIM.spo2_pct(self.windows.ratios[:, 0]),
            "predictor alone": estimate_pct(networks, self.windows, 0),
            "worst 3 s masked": estimate_pct(networks, self.windows, PAPER_MASK_S),
            "adaptive mask": estimate_pct(networks, self.windows),
        }
        self.estimates = {name: np.minimum(pct, 100) for name, pct in unlimited.items()}
        self.estimates[_MONITOR] = np.concatenate(
            [carried_over(rows[:, 0], _TRAINING_MEAN_PCT)[scored] for rows, scored in read]
        )

    def coverage(self, method: str) -> Row:
        """What a method leaves out, and how often it runs the reconstructor."""
        if method == "adaptive mask":
            return {"reconstructed": f"{self.windows.spoiled.any(axis=1).mean():.0%}"}
        if method != _MONITOR:
            return {}
        error = np.abs(self.estimates[method] - self.windows.spo2_pct)[self._is_shown]
        return {
            "shown": f"{self._is_shown.mean():.1%}",
            "MAE when shown": f"{error.mean():.2f}" if len(error) else "",
            "over 5 off, of all": f"{np.sum(error > _FAR_OFF_PCT) / len(self._is_shown):.2%}",
        }


@cache
def _trial(data: Path, bundle: Path | None, condition: Condition) -> _Trial:
    return _Trial(list(held_out_pairs(scored_material(data, condition), condition)), bundle)


def _bundle(folder: Path | None) -> Bundle:
    return Bundle.load(folder or DEFAULT_BUNDLE)


def _read(recording: Labelled, bundle: Path | None) -> np.ndarray:
    """For each second: the SpO2 shown, the one before the judge could withhold it, and its chance."""
    monitor, rows = _monitor(recording.rate_hz, recording.channels, bundle), []
    monitor.reset()
    for second in np.array_split(recording.samples, 2 + int(len(recording.samples) / recording.rate_hz)):
        for reading in monitor.push(second):
            measure, verdict = monitor.host["measure"], monitor.host["verdict"]
            judged_pct = min(
                100,
                MAXIM.spo2_pct(measure.ratio + monitor.host["prediction"].correction + verdict.correction),
            )
            rows.append([reading.spo2_pct, judged_pct, verdict.chance * (measure.obstacle == SHOWN)])
    return np.array(rows, float)


@cache
def _monitor(rate_hz: float, channels: tuple[str, ...], bundle: Path | None) -> Monitor:
    return Monitor(rate_hz, channels, bundle, "maxim", without=set(OPTIONAL_OUTPUTS) - {"spo2"})


def _emotibit(path: Path) -> Labelled:
    """The reference was typed in as notes, every few seconds, on the device's clock."""
    source = open_file(path)
    samples = np.concatenate(list(source.blocks))
    text = gzip.decompress(path.read_bytes()).decode()
    first_ms = int(re.findall(r"^(\d+),\d+,\d+,PG,", text, re.MULTILINE)[0])
    note_ms, note_pct = np.array(re.findall(r"^(\d+),\d+,2,UN,.*,(\d+)\s*$", text, re.MULTILINE), float).T
    time_ms = first_ms + 1000 * (np.arange(int(len(samples) / source.rate_hz)) + 0.5)
    spo2_pct = np.interp(time_ms, note_ms, note_pct, np.nan, np.nan)
    return Labelled(path.parent.name, source.rate_hz, source.channels, samples, spo2_pct)


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
