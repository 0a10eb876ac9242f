"""The losses, and the small heads that only training needs."""

from collections.abc import Collection

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from edge_ppg.pipeline.encoder_input import HORIZONS, PATCH_LENGTH, PULSE
from edge_ppg.training.encoder.batches import PAIRS, RESTARTS
from edge_ppg.training.encoder.examples import SETTLED_S
from edge_ppg.training.encoder.network import Tensors
from edge_ppg.training.encoder.scaffolds import SCAFFOLD_COUNT, SCAFFOLDS
from edge_ppg.training.encoder.tokenizer import CODES, Tokenizer

_WEIGHTS = {
    "tokens": 0.02,
    "waveform": 0.1,
    "scaffolds": 0.5,
    "contrast": 0.02,
    "arrival": 0.1,
    "ponder": 0.01,
    "restart": 0.3,
}
# The output that each objective reads, and the width of its head if it has one.
_READS = {
    "tokens": ("state", CODES),
    "waveform": ("state", PATCH_LENGTH),
    "scaffolds": ("embedding", SCAFFOLD_COUNT),
    "contrast": ("embedding", 32),
    "arrival": ("state", HORIZONS),
    "ponder": ("halting", None),
    "restart": ("embedding", None),
}
_SCAFFOLD_WEIGHTS = {
    "heart_rate": 0.4,
    "variability": 0.2,
    "breathing": 0.9,
    "descriptors": 0.4,
    "spreads": 0.05,
    "beat": 0.15,
    "quality": 0.2,
    "movement": 0.03,
    "rhythm": 0.3,
}
_SIZE_WEIGHT = 0.1
_KNEE = 0.2  # small, since the score is absolute error
_TEMPERATURE = 0.2


def masked_smooth_l1(predicted: tf.Tensor, target: tf.Tensor, weights: tf.Tensor | float = 1.0) -> tf.Tensor:
    """The weighted mean over the elements whose target is not NaN."""
    is_valid = ops.isfinite(target)
    weights = ops.cast(is_valid, "float32") * weights
    losses = _smooth_l1(predicted - ops.where(is_valid, target, 0.0))
    return ops.sum(weights * losses) / (ops.sum(weights) + 1e-6)


def _smooth_l1(errors: tf.Tensor) -> tf.Tensor:
    curved = ops.minimum(ops.abs(errors), _KNEE)
    return ops.abs(errors) - curved + curved * curved / (2 * _KNEE)


class Objectives:
    """The forecast's loss, plus those of the auxiliary objectives among `names`."""

    def __init__(self, names: Collection[str], network: keras.Model, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._reads = {name: output for name, (output, _) in _READS.items() if name in names}
        self._heads = {name: keras.layers.Dense(_READS[name][1]) for name in self._reads if _READS[name][1]}
        for name, head in self._heads.items():
            head.build(network.output[self._reads[name]].shape)
        self.variables = [variable for head in self._heads.values() for variable in head.variables]

    def __call__(self, outputs: Tensors, batch: Tensors) -> tf.Tensor:
        """The batch's `horizons` are 1 where the curriculum has reached, and 0 beyond."""
        weights = batch["weights"][:, :, None] * batch["horizons"][:, None]
        forecast = ops.reshape(outputs["forecast"], ops.shape(batch["residuals"]))
        loss = masked_smooth_l1(forecast, batch["residuals"], weights)
        # Columns of one size, read through noise, hold each thing several times over, which survives int8.
        mean, variance = ops.moments(outputs["embedding"], (0, 1))
        loss += _SIZE_WEIGHT * ops.mean(ops.square(mean) + ops.square(ops.sqrt(variance + 1e-4) - 1))
        for name, output in self._reads.items():
            values = outputs[output]
            if name in self._heads:
                values = self._heads[name](values + batch["noise"] if output == "embedding" else values)
            loss += _WEIGHTS[name] * getattr(self, f"_{name}")(values, batch)
        return loss

    def _tokens(self, logits: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Predict the next patch's token."""
        tokens = ops.one_hot(self._tokenizer.tokens(batch["patches"][:, 1:]), CODES)
        losses = ops.categorical_crossentropy(tokens, logits[:, :-1], from_logits=True)
        return ops.mean(losses * batch["is_present"][:, 1:])

    def _waveform(self, drawn: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Draw the current patch, which the recipe sometimes hides."""
        return masked_smooth_l1(drawn, batch["patches"][:, :, PULSE], batch["is_present"][:, :, None])

    def _scaffolds(self, estimates: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Each kind counts by its own weight, however many columns it has and however seldom it is known."""
        is_known = ops.isfinite(batch["scaffolds"])
        targets, counted = ops.where(is_known, batch["scaffolds"], 0.0), ops.cast(is_known, "float32")
        kinds = np.repeat(list(_SCAFFOLD_WEIGHTS), [SCAFFOLDS[kind].shape[0] for kind in _SCAFFOLD_WEIGHTS])
        surprise = ops.softplus(estimates) - targets * estimates
        losses = ops.where(kinds == "rhythm", surprise, _smooth_l1(estimates - targets))
        means = ops.sum(losses * counted, (0, 1)) / (ops.sum(counted, (0, 1)) + SETTLED_S)
        return ops.sum(means * [_SCAFFOLD_WEIGHTS[kind] / SCAFFOLDS[kind].shape[0] for kind in kinds])

    def _ponder(self, halting: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """The expected depth beyond the first block. Both always run, and halting only mixes their states."""
        return ops.mean((1 - halting[..., 0]) * batch["is_present"])

    def _restart(self, embedding: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """A run that has just begun is to give its best guess of what a settled one gives."""
        errors = embedding[-RESTARTS:, :SETTLED_S] - ops.stop_gradient(embedding[:RESTARTS, SETTLED_S:])
        return ops.mean(ops.square(errors) * batch["is_present"][-RESTARTS:, :SETTLED_S, None])

    def _arrival(self, estimates: tf.Tensor, batch: Tensors) -> tf.Tensor:
        return masked_smooth_l1(estimates, 2 * ops.log(batch["arrival_s"] / 0.3))

    def _contrast(self, projected: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Match each window with the other one of the same person."""
        pooled = ops.normalize(ops.sum((projected * batch["is_present"][:, :, None])[:-RESTARTS], axis=1))
        logits = ops.matmul(pooled[:PAIRS], ops.transpose(pooled[PAIRS:])) / _TEMPERATURE
        same = ops.cast(batch["person"][:, None] == batch["person"], "float32")
        return ops.mean(ops.categorical_crossentropy(same / ops.sum(same, 1, True), logits, from_logits=True))
