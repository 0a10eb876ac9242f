"""Trains a copy of the encoder together with a head and its decay rate. Only this needs TensorFlow."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from edge_ppg.pipeline.encoder_input import FEATURE_COUNT, STEPS_PER_UNIT
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.training.biomarker.cache import Embedded
from edge_ppg.training.biomarker.embedding import PATCHES_SUFFIX, read_segments
from edge_ppg.training.biomarker.examples import Examples
from edge_ppg.training.biomarker.head import LinearHead
from edge_ppg.training.biomarker.joint import PARAMETER_COUNT, Batch, Joint
from edge_ppg.training.encoder.network import REACH_S, from_rest, load_network
from edge_ppg.training.optimizer import warm_cosine_adamw
from edge_ppg.training.weights import save_weights

_REACH_S = SEGMENT_S - 1 + REACH_S  # all that a segment's embedding can depend on
_BATCH_SIZE = 32
_ENCODER_LEARNING_RATE = 1e-4
_HEAD_LEARNING_RATE = 3e-3


class Tuner:
    """One serves every biomarker and fold of a cohort, since tracing it takes longer than a training."""

    def __init__(self, embedded: Sequence[Embedded], steps: int, weights_folder: Path) -> None:
        tf.config.experimental.enable_op_determinism()
        self._patch_files = [each.segments.with_suffix(PATCHES_SUFFIX) for each in embedded]
        self._steps = steps
        self._length_s = min(
            _REACH_S, max(int(read_segments(each.segments)["age_s"].max()) for each in embedded)
        )
        self._network, self._saved = load_network(weights_folder, self._length_s)
        self._variables = self._network.trainable_variables
        self._parameters = keras.Variable(np.zeros(PARAMETER_COUNT), dtype="float32")
        self._optimizer = warm_cosine_adamw(self._variables, steps, _ENCODER_LEARNING_RATE, 0.0)
        self._head_optimizer = warm_cosine_adamw([self._parameters], steps, _HEAD_LEARNING_RATE, 0.0)
        moving = (*self._variables, *self._optimizer.variables, *self._head_optimizer.variables)
        self._fresh = [(variable, variable.numpy()) for variable in moving]
        self._embed, self._descend = tf.function(self._pooled), tf.function(self._step)
        self._now: tuple[Joint, Batch]

    def tune(self, examples: Examples, rows: np.ndarray, joint: Joint, seed: int) -> LinearHead:
        """`rows` are the lessons'. It starts from the pretrained weights, so no fold sees another's."""
        for variable, value in [*self._fresh, (self._parameters, joint.start)]:
            variable.assign(value)
        for batch in joint.batches(self._steps, _BATCH_SIZE, seed):
            self._now = joint, batch
            self._descend(*self._inputs(examples, rows[batch.lessons]))
        return joint.head(self._parameters.numpy())

    def embeddings(self, examples: Examples, rows: np.ndarray) -> np.ndarray:
        """From the encoder as it now stands."""
        batches = np.split(rows, range(_BATCH_SIZE, len(rows), _BATCH_SIZE))
        return np.concatenate([self._embed(*self._inputs(examples, each)).numpy() for each in batches])[
            : len(rows)
        ]

    def window(self, examples: Examples, row: int) -> np.ndarray:
        """The int8 patches up to a segment's end, from the last restart or from as far back as matters."""
        segment, path = examples.segments[row], self._patch_files[examples.matches["recording"][row]]
        length_s = min(int(segment["age_s"]), _REACH_S)
        start_s = int(segment["end_s"]) - length_s
        patches = np.fromfile(path, np.int8, length_s * FEATURE_COUNT, offset=start_s * FEATURE_COUNT)
        return patches.reshape(length_s, FEATURE_COUNT)

    def save(self, folder: Path) -> None:
        """Write the encoder as it now stands."""
        folder.mkdir(exist_ok=True)
        training = self._saved["training"] | {"tuning_steps": self._steps}
        save_weights(folder, "encoder", self._network, training, self._saved["filters"])

    def _inputs(self, examples: Examples, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Patches, padded at the end, which a causal network cannot see; and each second's share."""
        patches = np.zeros((_BATCH_SIZE, self._length_s, FEATURE_COUNT), np.int8)
        pooling = np.zeros((_BATCH_SIZE, self._length_s, 1), np.float32)
        for index, row in enumerate(rows):
            window = self.window(examples, row)
            patches[index, : len(window)] = window
            pooling[index, len(window) - SEGMENT_S : len(window)] = 1 / SEGMENT_S
        return patches, pooling

    def _pooled(self, patches: tf.Tensor, pooling: tf.Tensor) -> tf.Tensor:
        outputs = from_rest(self._network, tf.cast(patches, tf.float32) / STEPS_PER_UNIT)
        return tf.reduce_sum(outputs["embedding"] * pooling, axis=1)

    def _gradients(self, parameters: np.ndarray, pooled: np.ndarray) -> list[np.ndarray]:
        joint, batch = self._now
        return [each.astype(np.float32) for each in joint.gradients(parameters, pooled, batch)]

    def _step(self, patches: tf.Tensor, pooling: tf.Tensor) -> None:
        """The losses are written once, in numpy, and their gradient is carried on from the embedding."""
        with tf.GradientTape() as tape:
            pooled = self._pooled(patches, pooling)
        by_parameters, by_pooled = tf.numpy_function(
            self._gradients, [self._parameters.value, pooled], [tf.float32] * 2
        )
        sources = [variable.value for variable in self._variables]
        gradients = tape.gradient(pooled, sources, tf.ensure_shape(by_pooled, pooled.shape))
        used = [pair for pair in zip(gradients, self._variables, strict=True) if pair[0] is not None]
        self._optimizer.apply_gradients(used)
        self._head_optimizer.apply([tf.ensure_shape(by_parameters, [PARAMETER_COUNT])], [self._parameters])
