"""The four stages. Each trains one network while the other is frozen."""

import zlib
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from edge_ppg.calibration.curve import MAXIM, Curve
from edge_ppg.errors import InputError
from edge_ppg.pipeline.arrays import Array
from edge_ppg.pipeline.oximetry.masks import LONGEST_MASK_S, PAPER_MASK_S, as_mask
from edge_ppg.pipeline.oximetry.patches import merge
from edge_ppg.pipeline.oximetry.window import SPO2_WINDOW_S
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.spo2 import losses
from edge_ppg.training.spo2.inference import ADAPTIVE, Batch, Networks, masks, predict, rebuild
from edge_ppg.training.spo2.networks import build_predictor, build_reconstructor
from edge_ppg.training.spo2.windows import Windows

_BATCH_SIZE = 96
_DOUBT_WEIGHT = 0.15
_PAPER_MASK_SHARE = 0.25
_STEP_SHARES = {1: 0.15, 2: 0.1, 3: 0.7, 4: 0.05}
_RATE_SHARES = {1: 1.0, 2: 1.0, 3: 1.0, 4: 0.15}

Weights = tuple[list[np.ndarray], list[np.ndarray]]
"""The predictor's, then the reconstructor's."""


class Objective(Enum):
    """Which of the time, frequency and predictor-guided losses train the reconstructor."""

    FULL = (1.0, 1.0, 1.0)
    NO_TIME_LOSS = (0.0, 1.0, 1.0)
    NO_FREQUENCY_LOSS = (1.0, 0.0, 1.0)
    NO_GUIDANCE = (1.0, 1.0, 0.0)


class Plan(NamedTuple):
    """One pass through the stages."""

    steps: int
    seed: int
    objective: Objective = Objective.FULL
    curve: Curve = MAXIM
    """The scale that the references are on."""
    learning_rate: float = 4e-3
    mask_s: int | None = ADAPTIVE
    """What the monitor will mask."""


class Trainer:
    """Holds both networks. Its steps are compiled once, and serve any number of runs."""

    def __init__(self, colours: int, context_width: int, wave_steps: int | None = None) -> None:
        self.predictor = build_predictor(colours, context_width, wave_steps)
        self.reconstructor = build_reconstructor(colours)
        self._in_graph = Networks(
            lambda tokens: self.predictor({"tokens": tokens}),
            lambda tokens: self.reconstructor({"tokens": tokens}),
            wave_steps or SPO2_WINDOW_S,
        )
        self.networks = Networks.in_float(self.predictor, self.reconstructor)
        self._optimizers = {network: _optimizer(network) for network in (self.predictor, self.reconstructor)}
        self._loss_totals = keras.Variable(np.zeros(3, np.float32), trainable=False)
        self._predictor_step = tf.function(self._descend_predictor, jit_compile=True, autograph=False)
        self._reconstructor_step = tf.function(self._descend_reconstructor, jit_compile=True, autograph=False)

    @property
    def weights(self) -> Weights:
        """A copy of both networks' weights."""
        return self.predictor.get_weights(), self.reconstructor.get_weights()

    @weights.setter
    def weights(self, weights: Weights) -> None:
        self.predictor.set_weights(weights[0])
        self.reconstructor.set_weights(weights[1])

    @property
    def loss_weights(self) -> list[float]:
        """What the time, frequency and guided losses were multiplied by, to be alike in the first epoch."""
        totals = self._loss_totals.numpy()
        return (totals[0] / totals).tolist()

    def stages(self, scratch: Path, windows: Windows, plan: Plan) -> Iterator[int]:
        """Train from the present weights, and yield each stage's number as it ends."""
        good = np.flatnonzero(windows.is_high_quality)
        if not len(good):
            raise InputError(
                "no window is of high quality, and the first stage needs some: record at rest too"
            )
        self._loss_totals.assign(np.zeros(3))
        for stage, share in _STEP_SHARES.items():
            steps = max(1, round(share * plan.steps))
            pool = np.arange(len(windows.waves)) if stage == 3 else good
            if stage % 2:
                network, descend = self.predictor, self._predicting(windows, plan, is_masked=stage == 3)
            else:
                first_epoch = max(1, min(len(good) // _BATCH_SIZE, steps // 2)) if stage == 2 else 0
                network, descend = self.reconstructor, self._reconstructing(windows, plan, first_epoch)
            turn = plan._replace(
                steps=steps,
                seed=4 * plan.seed + stage,
                learning_rate=_RATE_SHARES[stage] * plan.learning_rate,
            )
            self._fit(scratch / f"stage-{stage}", network, descend, windows, pool, turn)
            yield stage

    def fit_predictor_alone(self, scratch: Path, windows: Windows, plan: Plan) -> None:
        """The paper's baseline: every window as it is, for as long as the predictor has in the stages."""
        turn = plan._replace(steps=max(1, round((_STEP_SHARES[1] + _STEP_SHARES[3]) * plan.steps)))
        descend = self._predicting(windows, plan, is_masked=False)
        self._fit(scratch, self.predictor, descend, windows, np.arange(len(windows.waves)), turn)

    def _fit(
        self,
        scratch: Path,
        network: keras.Model,
        descend: "Descend",
        windows: Windows,
        pool: np.ndarray,
        plan: Plan,
    ) -> None:
        optimizer = self._optimizers[network]
        for variable in optimizer.variables:
            variable.assign(ops.zeros_like(variable))

        def step(rng: np.random.Generator) -> float:
            done = int(optimizer.iterations.numpy())
            share = min(1, 30 * (done + 1) / plan.steps) * (1 - done / plan.steps)
            return descend(
                rng, rng.choice(pool, _BATCH_SIZE), done, np.array(share * plan.learning_rate, "f")
            )

        # The labels count too, or a run whose reference was corrected would go on from the wrong ones.
        labels_crc32 = zlib.crc32(windows.spo2_pct.tobytes())
        settings = {"steps": plan.steps, "windows": len(pool), "labels_crc32": labels_crc32}
        run = TrainingRun(scratch.parent, scratch.name, settings, plan.seed)
        run.fit(step, plan.steps, [*network.variables, *optimizer.variables, self._loss_totals])

    def _predicting(self, windows: Windows, plan: Plan, *, is_masked: bool) -> "Descend":
        def descend(rng: np.random.Generator, chosen: np.ndarray, done: int, rate: np.ndarray) -> float:
            drawn = windows.rows(chosen)
            mask = None
            if is_masked:
                # Most windows get the mask that the monitor would choose, as they will in use.
                mask, count = masks(drawn, plan.mask_s), round(_PAPER_MASK_SHARE * _BATCH_SIZE)
                mask[:count] = masks(drawn.rows(slice(count)), PAPER_MASK_S)
            return float(self._predictor_step(Batch.of(drawn), mask, np.array(plan.curve, "f"), rate))

        return descend

    def _reconstructing(self, windows: Windows, plan: Plan, first_epoch: int) -> "Descend":
        def descend(rng: np.random.Generator, chosen: np.ndarray, done: int, rate: np.ndarray) -> float:
            batch, mask = Batch.of(windows.rows(chosen)), random_masks(rng, len(chosen))
            curve, used, is_balancing = (
                np.array(v, "f") for v in (plan.curve, plan.objective.value, done < first_epoch)
            )
            return float(self._reconstructor_step(batch, mask, curve, rate, used, is_balancing))

        return descend

    def _descend_predictor(self, batch: Batch, mask: Array, curve: Array, rate: Array) -> Array:
        waves = batch.waves
        if mask is not None:
            waves = merge(waves, rebuild(self._in_graph, batch, mask, ops), mask, ops)
        with tf.GradientTape() as tape:
            spo2_pct, log_error = predict(self._in_graph, batch, waves, Curve(*ops.unstack(curve)), ops)
            loss = losses.spo2_loss(spo2_pct, batch.spo2_pct)
            total = loss + _DOUBT_WEIGHT * losses.doubt_loss(log_error, spo2_pct, batch.spo2_pct)
        self._apply(tape, total, self.predictor, rate)
        return loss

    def _descend_reconstructor(
        self, batch: Batch, mask: Array, curve: Array, rate: Array, used: Array, is_balancing: Array
    ) -> Array:
        with tf.GradientTape() as tape:
            rebuilt = rebuild(self._in_graph, batch, mask, ops)
            merged = merge(batch.waves, rebuilt, mask, ops)
            spo2_pct, _ = predict(self._in_graph, batch, merged, Curve(*ops.unstack(curve)), ops)
            compared = _as_colours(rebuilt, batch), _as_colours(batch.waves, batch), mask
            guided = losses.spo2_loss(spo2_pct, batch.spo2_pct)
            terms = ops.stack([losses.time_loss(*compared), losses.frequency_loss(*compared), guided])
            totals = self._loss_totals + is_balancing * ops.stop_gradient(terms)
            loss = ops.sum(used * totals[0] / totals * terms)
        self._loss_totals.assign(totals)
        self._apply(tape, loss, self.reconstructor, rate)
        return loss

    def _apply(self, tape: tf.GradientTape, loss: Array, network: keras.Model, rate: Array) -> None:
        optimizer = self._optimizers[network]
        optimizer.learning_rate = rate
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)


Descend = Callable[[np.random.Generator, np.ndarray, int, np.ndarray], float]
"""Takes a step, given a generator, the batch's rows, the steps done and the learning rate. Gives its loss."""


def random_masks(rng: np.random.Generator, count: int) -> np.ndarray:
    """One stretch of 1 to 5 s in each window."""
    lengths_s = rng.integers(1, LONGEST_MASK_S + 1, count)
    starts_s = rng.integers(SPO2_WINDOW_S - lengths_s + 1)
    return np.array([as_mask(range(a, b)) for a, b in zip(starts_s, starts_s + lengths_s, strict=True)])


def _as_colours(waves: Array, batch: Batch) -> Array:
    """Out of the frame: each colour's own wave, with the last at unit size."""
    last = waves[:, -1:]
    return ops.concatenate(
        [batch.ratios[..., None] * last + batch.spreads[..., None] * waves[:, :-1], last], 1
    )


def _optimizer(network: keras.Model) -> keras.Optimizer:
    optimizer = keras.optimizers.AdamW(weight_decay=0.05, beta_2=0.99, global_clipnorm=1.0)
    optimizer.build(network.trainable_variables)
    return optimizer
