"""Trains the SpO2 networks: on semi-synthetic pairs, or on recordings that have a reference oximeter."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.calibration.fitting import Agreement, band_kind_of, fit_calibration
from edge_ppg.calibration.labelled import Labelled
from edge_ppg.calibration.stored import Calibration
from edge_ppg.errors import InputError
from edge_ppg.pipeline.oximetry.frame import CONTEXT_WIDTH
from edge_ppg.pipeline.oximetry.window import RED_IR
from edge_ppg.pipeline.wiring import PREDICTOR, RECONSTRUCTOR
from edge_ppg.private_files import create_private
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.spo2.inference import ADAPTIVE
from edge_ppg.training.spo2.material import real_material, simulated_material
from edge_ppg.training.spo2.pairs import SCORED_PAIRS, Condition, held_out_pairs, training_pairs
from edge_ppg.training.spo2.settings import CALIBRATION_NAME, Settings
from edge_ppg.training.spo2.stages import Plan, Trainer
from edge_ppg.training.spo2.study import FINAL, Row, Study
from edge_ppg.training.spo2.windows import WindowCutter, Windows, design_band
from edge_ppg.training.weights import DEFAULT_WEIGHTS, load_weights, save_weights

_PAIRS_PER_SIMULATED_WAVE = 24
_WINDOWS_PER_PAIR = 15
_FINE_TUNING_RATE = 5e-4
_TESTED_EVERY = 5
_MEASURED = "held-out people"


def train_semi_synthetic(folder: Path, settings: Settings, data: Path | None) -> list[Row]:
    """Without `data`, the pulses and artefacts are simulated too. Returns the scores of each stage."""
    origin = "simulated" if data is None else "semi-synthetic"
    job = _Job(folder, settings, origin)
    waves = 1 + settings.pairs // _PAIRS_PER_SIMULATED_WAVE
    material = simulated_material(settings.seed, waves)
    if data is None:
        unseen = simulated_material(settings.seed + 1, waves)
    else:
        material = real_material(data, held_out=False).at_more_speeds().joined(material)
        unseen = real_material(data, held_out=True)
    indices = tqdm(range(settings.pairs), "making pairs", unit="pair")
    training = job.cut(training_pairs(material, settings.seed, indices))
    count = min(SCORED_PAIRS, 1 + settings.pairs // 10)
    held_out = {str(condition): job.cut(held_out_pairs(unseen, condition, count)) for condition in Condition}

    study = job.study()
    study.add_simple_methods(held_out, MAXIM)
    study.fold(training, held_out, Plan(settings.steps, settings.seed))
    return job.finish(study)


def fine_tune(folder: Path, settings: Settings, recordings: Iterable[Labelled]) -> list[Row]:
    """From the shipped weights, leaving out each person in turn."""
    job = _Job(folder, settings, "the shipped weights, fine-tuned on recordings")
    job.load(DEFAULT_WEIGHTS)
    recordings = list(recordings)
    plan = Plan(settings.steps, settings.seed, learning_rate=_FINE_TUNING_RATE)
    return _train_on_measured(
        job,
        job.cut(recordings),
        plan,
        lambda people: people[:, None],
        "each person",
        band_kind_of(recordings),
    )


def train_on_repository(folder: Path, settings: Settings, recordings: Iterable[Labelled]) -> list[Row]:
    """From scratch, on a data set with many people, of whom every fifth is held out."""
    job = _Job(folder, settings, "OpenOximetry")
    plan = Plan(settings.steps, settings.seed)
    return _train_on_measured(
        job, job.cut(recordings), plan, lambda p: p[None, ::_TESTED_EVERY], "every fifth person"
    )


def _train_on_measured(
    job: "_Job",
    windows: Windows,
    plan: Plan,
    folds: Callable[[np.ndarray], np.ndarray],
    left_out: str,
    band_kind: str | None = None,
) -> list[Row]:
    """Score each fold, then train on everyone. A fold fits the sensor's curve on its own training people."""
    people = np.unique(windows.person)
    if len(people) < 2:
        raise InputError("leaving one person out needs recordings of at least two")
    calibration = replace(_calibration(windows), band_kind=band_kind)
    # Recordings seldom hold heavy motion, and without it the predictor would unlearn its doubt.
    count = min(job.settings.pairs, 1 + len(windows.waves) // _WINDOWS_PER_PAIR)
    material = simulated_material(plan.seed, 1 + count // _PAIRS_PER_SIMULATED_WAVE)
    simulated = job.cut(training_pairs(material, plan.seed, range(count)))

    study, start = job.study(), job.trainer.weights
    for tested in folds(people):
        is_tested = np.isin(windows.person, tested)
        training, held_out = windows.rows(~is_tested), {_MEASURED: windows.rows(is_tested)}
        try:
            fitted = _calibration(training)
        except InputError as error:
            raise InputError(f"with person {tested[0] + 1} left out, {error}") from None
        study.add_simple_methods(held_out, fitted.curve)
        if job.is_pretrained:
            job.trainer.weights = start
            study.score("before fine-tuning", job.trainer.networks, held_out, ADAPTIVE, fitted.curve)
        study.fold(_on_maxim_scale(training, fitted).joined(simulated), held_out, plan, fitted.curve)
    study.fold(_on_maxim_scale(windows, calibration).joined(simulated), {}, plan)

    estimated_pct, reference_pct, _ = study.results(_MEASURED, FINAL)
    with create_private(job.folder / CALIBRATION_NAME) as file:
        file.write(calibration.to_json(Agreement(estimated_pct, reference_pct, left_out).evidence()).encode())
    return job.finish(study)


def _calibration(windows: Windows) -> Calibration:
    good = windows.rows(windows.is_high_quality & ~windows.spoiled.any(axis=1))
    return fit_calibration(good.ratios[:, 0].astype(float), good.spo2_pct.astype(float))


def _on_maxim_scale(windows: Windows, calibration: Calibration) -> Windows:
    """So that the networks still give a ratio, and the sensor's curve stays in its calibration file."""
    curve = calibration.curve
    highest_pct, lowest_pct = map(curve.spo2_pct, calibration.usable_ratios)
    ratios = curve.ratio(np.clip(windows.spo2_pct, lowest_pct, highest_pct))
    return windows._replace(spo2_pct=MAXIM.spo2_pct(ratios).astype(np.float32))


class _Job:
    """What every recipe starts and ends with."""

    def __init__(self, folder: Path, settings: Settings, origin: str) -> None:
        self.folder, self.settings = folder, settings
        self._recipe: dict[str, Any] = asdict(settings) | {"data": origin}
        self._run = TrainingRun(folder, "spo2", self._recipe, settings.seed)
        self.is_pretrained = False
        self.cut = WindowCutter(Bundle.load())
        self.trainer = Trainer(len(RED_IR), CONTEXT_WIDTH)
        self.networks = {PREDICTOR: self.trainer.predictor, RECONSTRUCTOR: self.trainer.reconstructor}

    def load(self, folder: Path) -> None:
        for name, network in self.networks.items():
            load_weights(folder, name, network)
        self.is_pretrained = True

    def study(self) -> Study:
        return Study(self.trainer, self._run.scratch, self.settings)

    def finish(self, study: Study) -> list[Row]:
        training = {
            "settings": self._recipe,
            "loss_weights": [round(w, 4) for w in self.trainer.loss_weights],
        }
        for name, network in self.networks.items():
            save_weights(self.folder, name, network, training, design_band())
        self._run.finish()
        return study.rows()
