"""The losses, and the small heads that only training needs."""

import warnings
from collections.abc import Collection

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from scipy.cluster.vq import kmeans2

from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, INTERVAL
from edge_ppg.pipeline.encoder_input import HORIZONS, PATCH_LENGTH, PULSE
from edge_ppg.training.encoder.batches import PAIRS
from edge_ppg.training.encoder.network import EMBEDDING_WIDTH, Tensors

CODES = 64
_WEIGHTS = {
    "forecast": 1.0,
    "tokens": 0.03,
    "waveform": 0.1,
    "scaffolds": 0.1,
    "contrast": 0.02,
    "arrival": 0.1,
}
_HEAD_WIDTHS = {
    "tokens": CODES,
    "waveform": PATCH_LENGTH,
    "scaffolds": 2,
    "contrast": 32,
    "arrival": HORIZONS,
}
_KNEE = 0.2  # small, since the score is absolute error
_INTERVAL_EMPHASIS = np.where(np.arange(len(DESCRIPTORS)) == INTERVAL, 2.0, 1.0).astype(np.float32)
_SCAFFOLD_CENTRES = np.log([80.0, 0.04]).astype(np.float32)  # bpm, and RMSSD in seconds
_SCAFFOLD_SCALES = np.array([0.25, 1.0], np.float32)
_TEMPERATURE = 0.2


def fit_codebook(pulses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The tokenizer: a patch's token is its nearest code. Fitted once, on training people, then frozen."""
    with warnings.catch_warnings(action="ignore"):  # an empty cluster is harmless
        return kmeans2(pulses, CODES, minit="points", seed=rng)[0].astype(np.float32)


def masked_smooth_l1(predicted: tf.Tensor, target: tf.Tensor, weights: tf.Tensor | float = 1.0) -> tf.Tensor:
    """The weighted mean over the elements whose target is not NaN."""
    is_valid = ops.isfinite(target)
    distance = ops.abs(predicted - ops.where(is_valid, target, 0.0))
    curved = ops.minimum(distance, _KNEE)
    weights = ops.cast(is_valid, "float32") * weights
    return ops.sum(weights * (distance - curved + curved * curved / (2 * _KNEE))) / (ops.sum(weights) + 1e-6)


class Objectives:
    """The forecast's loss, plus those of the auxiliary objectives among `names`."""

    def __init__(self, names: Collection[str], codebook: np.ndarray) -> None:
        self._codebook = codebook
        self._heads = {
            name: keras.layers.Dense(width) for name, width in _HEAD_WIDTHS.items() if name in names
        }
        for head in self._heads.values():
            head.build((None, EMBEDDING_WIDTH))
        self.variables = [variable for head in self._heads.values() for variable in head.variables]

    def __call__(self, outputs: Tensors, batch: Tensors, active_horizons: tf.Tensor) -> tf.Tensor:
        """`active_horizons` is 1 for each horizon that the curriculum has reached, and 0 for the others."""
        weights = batch["weights"][:, :, None, None] * active_horizons[:, None] * _INTERVAL_EMPHASIS
        forecast = ops.reshape(outputs["forecast"], ops.shape(batch["residuals"]))
        loss = _WEIGHTS["forecast"] * masked_smooth_l1(forecast, batch["residuals"], weights)
        for name, head in self._heads.items():
            loss += _WEIGHTS[name] * getattr(self, f"_{name}")(head(outputs["embedding"]), batch)
        return loss

    def _tokens(self, logits: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Predict the next patch's token."""
        closeness = (
            ops.matmul(batch["patches"][:, 1:, PULSE], self._codebook.T) - (self._codebook**2).sum(1) / 2
        )
        losses = ops.sparse_categorical_crossentropy(
            ops.argmax(closeness, -1), logits[:, :-1], from_logits=True
        )
        return ops.mean(losses * batch["is_present"][:, 1:])

    def _waveform(self, drawn: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Draw the current patch, which the recipe sometimes hides."""
        return masked_smooth_l1(drawn, batch["patches"][:, :, PULSE], batch["is_present"][:, :, None])

    def _scaffolds(self, estimates: tf.Tensor, batch: Tensors) -> tf.Tensor:
        return masked_smooth_l1(estimates, (batch["scaffolds"] - _SCAFFOLD_CENTRES) / _SCAFFOLD_SCALES)

    def _arrival(self, estimates: tf.Tensor, batch: Tensors) -> tf.Tensor:
        return masked_smooth_l1(estimates, 2 * ops.log(batch["arrival_s"] / 0.3))

    def _contrast(self, projected: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Match each window with the other one of the same person."""
        pooled = ops.normalize(ops.sum(projected * batch["is_present"][:, :, None], axis=1))
        logits = ops.matmul(pooled[:PAIRS], ops.transpose(pooled[PAIRS:])) / _TEMPERATURE
        same = ops.cast(batch["person"][:, None] == batch["person"], "float32")
        return ops.mean(ops.categorical_crossentropy(same / ops.sum(same, 1, True), logits, from_logits=True))
