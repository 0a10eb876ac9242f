"""Fine-tunes a copy of the encoder for one biomarker. Only this part of the study needs TensorFlow."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from edge_ppg.pipeline.encoder_input import FEATURE_COUNT, STEPS_PER_UNIT
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.training.biomarker.cache import Embedded
from edge_ppg.training.biomarker.embedding import PATCHES_SUFFIX
from edge_ppg.training.biomarker.examples import Examples, Labelled
from edge_ppg.training.biomarker.head import LinearHead
from edge_ppg.training.biomarker.losses import LOSSES, class_shares, raw_rate_of
from edge_ppg.training.biomarker.settings import Settings
from edge_ppg.training.encoder.network import BAND_S, build_network, from_rest
from edge_ppg.training.optimizer import warm_cosine_adamw
from edge_ppg.training.weights import load_weights, save_weights

_REACH_S = SEGMENT_S + 3 * (BAND_S - 1)  # all that a segment's embedding can depend on, through three bands
_BATCH_SIZE = 32
_PEAK_LEARNING_RATE = 1e-4


class Tuner:
    """The head and its rate stand still while the encoder moves. The head is fitted again afterwards."""

    def __init__(
        self, examples: Examples, embedded: Sequence[Embedded], settings: Settings, weights_folder: Path
    ) -> None:
        tf.config.experimental.enable_op_determinism()
        self._examples, self._embedded, self._settings = examples, embedded, settings
        self._lengths_s = np.minimum(examples.segments["age_s"], _REACH_S)
        self._length_s = int(self._lengths_s.max(initial=SEGMENT_S))
        self._network = build_network(self._length_s)
        self._saved = load_weights(weights_folder, "encoder", self._network)
        self._variables = self._network.trainable_variables
        self._optimizer = warm_cosine_adamw(self._variables, settings.tuning_steps, _PEAK_LEARNING_RATE, 0.0)
        self._fresh = [(v, v.numpy()) for v in (*self._variables, *self._optimizer.variables)]
        self._embed, self._descend = tf.function(self._pooled), tf.function(self._step)

    def tune(self, labelled: Labelled, head: LinearHead) -> None:
        """Starts from the pretrained weights, so no fold sees what another learned."""
        for variable, value in self._fresh:
            variable.assign(value)
        rng, loss = np.random.default_rng(self._settings.seed), LOSSES[self._settings.loss]
        shares, even = class_shares(labelled.is_high), np.full(_BATCH_SIZE, 1 / _BATCH_SIZE)
        for drawn in rng.choice(len(shares), (self._settings.tuning_steps, _BATCH_SIZE), p=shares):
            rows = labelled.rows[drawn]
            batch, gap_days = self._batch(rows), self._examples.matches["gap_days"][rows]
            logits = head.logits(self._embed(*batch).numpy())
            _, by_logit, _ = loss(
                logits, raw_rate_of(head.rate_per_day), labelled.is_high[drawn], gap_days, even
            )
            self._descend(*batch, np.outer(by_logit, head.weights).astype(np.float32))

    def embeddings(self, rows: np.ndarray) -> np.ndarray:
        """From the encoder as it now stands."""
        batches = (
            self._batch(rows[first : first + _BATCH_SIZE]) for first in range(0, len(rows), _BATCH_SIZE)
        )
        return np.concatenate([self._embed(*batch).numpy() for batch in batches])[: len(rows)]

    def window(self, row: int) -> np.ndarray:
        """The int8 patches up to a segment's end, from the last restart or from as far back as matters."""
        path = self._embedded[self._examples.matches["recording"][row]].segments.with_suffix(PATCHES_SUFFIX)
        length_s = int(self._lengths_s[row])
        start_s = int(self._examples.segments["end_s"][row]) - length_s
        patches = np.fromfile(path, np.int8, length_s * FEATURE_COUNT, offset=start_s * FEATURE_COUNT)
        return patches.reshape(length_s, FEATURE_COUNT)

    def save(self, folder: Path) -> None:
        """Write the encoder as it now stands."""
        folder.mkdir(exist_ok=True)
        training = self._saved["training"] | {"tuning_steps": self._settings.tuning_steps}
        save_weights(folder, "encoder", self._network, training, self._saved["filters"])

    def _batch(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Patches, padded at the end, which a causal network cannot see; and each second's share."""
        patches = np.zeros((_BATCH_SIZE, self._length_s, FEATURE_COUNT), np.float32)
        pooling = np.zeros((_BATCH_SIZE, self._length_s, 1), np.float32)
        for index, window in enumerate(map(self.window, rows)):
            patches[index, : len(window)] = window / STEPS_PER_UNIT
            pooling[index, len(window) - SEGMENT_S : len(window)] = 1 / SEGMENT_S
        return patches, pooling

    def _pooled(self, patches: tf.Tensor, pooling: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(from_rest(self._network, patches)["embedding"] * pooling, axis=1)

    def _step(self, patches: tf.Tensor, pooling: tf.Tensor, by_embedding: tf.Tensor) -> None:
        """The losses are written once, in numpy, and their gradient is carried on from the embedding."""
        with tf.GradientTape() as tape:
            pooled = self._pooled(patches, pooling)
        sources = [variable.value for variable in self._variables]
        gradients = tape.gradient(pooled, sources, by_embedding, tf.UnconnectedGradients.ZERO)
        self._optimizer.apply(gradients, self._variables)
