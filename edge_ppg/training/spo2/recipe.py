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
from edge_ppg.pipeline.wiring import PREDICTOR, RATIO_JUDGE, RECONSTRUCTOR
from edge_ppg.private_files import create_private
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.spo2.inference import mask_s_of, wave_steps_of
from edge_ppg.training.spo2.judge import Examples, calibrate, fit_judge, judged_seconds
from edge_ppg.training.spo2.material import (
    Material,
    People,
    exercise_material,
    real_material,
    simulated_material,
)
from edge_ppg.training.spo2.pairs import (
    SCORED_PAIRS,
    Condition,
    held_out_pairs,
    judging_pairs,
    scored_material,
    training_pairs,
)
from edge_ppg.training.spo2.settings import CALIBRATION_NAME, Settings
from edge_ppg.training.spo2.stages import Plan, Trainer
from edge_ppg.training.spo2.study import FINAL, Row, Study
from edge_ppg.training.spo2.windows import WindowCutter, Windows, design_band
from edge_ppg.training.weights import DEFAULT_WEIGHTS, load_recipe, load_weights, save_weights

_PAIRS_PER_SIMULATED_WAVE = 24
_WINDOWS_PER_PAIR = 15
_FINE_TUNING_RATE = 5e-4
_TESTED_EVERY = 5
_LEAST_CALIBRATING_PAIRS = 10
_MEASURED = "held-out people"


def train_semi_synthetic(folder: Path, settings: Settings, data: Path | None) -> list[Row]:
    """Without `data`, the pulses and artefacts are simulated too. Returns the scores of each stage."""
    origin = "simulated" if data is None else "semi-synthetic"
    job = _Job(folder, settings, origin)
    waves = 1 + settings.pairs // _PAIRS_PER_SIMULATED_WAVE
    material = simulated_material(settings.seed, waves)
    if data is not None:
        material = _recorded(data, People.TRAINED_ON).at_more_speeds().joined(material)
    study = job.study()
    if settings.only == "judge":
        job.load(DEFAULT_WEIGHTS)
    else:
        indices = tqdm(range(settings.pairs), "making pairs", unit="pair")
        training = job.cut(pair.recording for pair in training_pairs(material, settings.seed, indices))
        if data is None:
            unseen = dict.fromkeys(Condition, simulated_material(settings.seed + 1, waves))
        else:
            unseen = {condition: scored_material(data, condition) for condition in Condition}
        count = min(SCORED_PAIRS, 1 + settings.pairs // 10)
        held_out = {str(each): job.cut(held_out_pairs(unseen[each], each, count)) for each in Condition}
        study.add_simple_methods(held_out, MAXIM)
        study.fold(training, held_out, job.plan)
    if settings.only != "predictor":
        calibrating = simulated_material(settings.seed + 2, 1 + waves // 4)
        if data is not None:
            # Few of those people were recorded walking, so simulated strides stand beside them.
            calibrating = _recorded(data, People.CALIBRATING).joined(Material([], calibrating.artefacts[-2:]))
        job.add_judge(material, calibrating)
    return job.finish(study)


def _recorded(data: Path, use: People) -> Material:
    return real_material(data, use).joined(exercise_material(data, use))


def fine_tune(folder: Path, settings: Settings, recordings: Iterable[Labelled]) -> list[Row]:
    """Leaves out each person in turn. It starts from the shipped weights, if they fit the predictor."""
    origin = (
        "the shipped weights, fine-tuned on recordings" if settings.has_shipped_predictor else "recordings"
    )
    job, recordings = _Job(folder, settings, origin), list(recordings)
    plan = job.plan
    if settings.has_shipped_predictor:
        job.load(DEFAULT_WEIGHTS)
        plan = plan._replace(learning_rate=_FINE_TUNING_RATE)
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
    return _train_on_measured(
        job, job.cut(recordings), job.plan, lambda p: p[None, ::_TESTED_EVERY], "every fifth person"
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
    simulated = job.cut(pair.recording for pair in training_pairs(material, plan.seed, range(count)))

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
            study.score("before fine-tuning", job.trainer.networks, held_out, plan.mask_s, fitted.curve)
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
        self.trainer = Trainer(len(RED_IR), CONTEXT_WIDTH, wave_steps_of(settings.method))
        self.plan = Plan(settings.steps, settings.seed, mask_s=mask_s_of(settings.method))
        self._found: dict[str, float] = {}
        self.networks = {PREDICTOR: self.trainer.predictor, RECONSTRUCTOR: self.trainer.reconstructor}

    def load(self, folder: Path) -> None:
        for name, network in self.networks.items():
            load_weights(folder, name, network)
        self.is_pretrained = True

    def add_judge(self, material: Material, calibrating: Material) -> None:
        """For the predictor as it now is. It needs imposed ratios, so other recipes keep the shipped one."""
        pairs, seed = self.settings.pairs, self.settings.seed

        def examples(source: Material, indices: range) -> Examples:
            made = judging_pairs(source, seed, tqdm(indices, "judging pairs", unit="pair"))
            return judged_seconds(made, self.cut.bundle, self.trainer.networks, self.plan.mask_s)

        known = examples(material, range(pairs, 2 * pairs))
        unknown = examples(calibrating, range(2 * pairs, 2 * pairs + _LEAST_CALIBRATING_PAIRS + pairs // 10))
        judge = self.networks[RATIO_JUDGE] = fit_judge(self._run.scratch, known, self.settings.steps, seed)
        self._found["temperature"] = round(calibrate(judge, unknown), 3)

    def study(self) -> Study:
        return Study(self.trainer, self._run.scratch, self.settings)

    def finish(self, study: Study) -> list[Row]:
        training: dict[str, Any] = {
            "settings": self._recipe,
            "method": self.settings.method,
            **self._found,
        }
        if self.settings.only != "judge":
            training["loss_weights"] = [round(w, 4) for w in self.trainer.loss_weights]
        for name, network in self.networks.items():
            is_kept = self.settings.only == "judge" and name != RATIO_JUDGE
            recipe = load_recipe(DEFAULT_WEIGHTS, name)["training"] if is_kept else training
            save_weights(self.folder, name, network, recipe, design_band())
        self._run.finish()
        return study.rows()
