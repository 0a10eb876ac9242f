"""Fits the beat network to episodes."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from edge_ppg.pipeline.beat_features import FRAME_LENGTH, LOOK_AHEADS, SIGNED_FEATURES, VERDICT_WIDTH
from edge_ppg.training.beats.network import MEMORY_SHAPE
from edge_ppg.training.optimizer import warm_cosine_adamw
from edge_ppg.training.run import TrainingRun

CROP_FRAMES = 250
_BATCH_SIZE = 24
_COLD_SHARE = 0.2  # of crops begin where their episode does
_TARGET_FLOOR = 2e-3  # keeps the logits within int8's range
_LOOK_AHEAD_WEIGHTS = np.array([0.15, 0.15, 0.15, 0.15, 0.6], np.float32)
_TIMING_WEIGHT, _POLARITY_WEIGHT, _PULSE_WEIGHT = 0.15, 0.12, 0.12


def fit(run: TrainingRun, network: keras.Model, episodes: np.ndarray, steps: int, peak_rate: float) -> None:
    """`network` takes `CROP_FRAMES` frames."""
    optimizer = warm_cosine_adamw(network.trainable_variables, steps, peak_rate, weight_decay=0.05)

    @tf.function(jit_compile=True)
    def descend(batch: dict[str, tf.Tensor]) -> tf.Tensor:
        with tf.GradientTape() as tape:
            memory = tf.zeros((_BATCH_SIZE, *MEMORY_SHAPE))
            loss = _loss(network({"frames": batch["features"], "memory": memory})["verdicts"], batch)
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return loss

    def step(rng: np.random.Generator) -> float:
        starts = rng.integers(episodes.shape[1] - CROP_FRAMES + 1, size=(_BATCH_SIZE, 1))
        starts *= rng.random(starts.shape) > _COLD_SHARE
        crops = episodes[rng.integers(len(episodes), size=starts.shape), starts + np.arange(CROP_FRAMES)]
        batch = {name: crops[name].astype(np.float32) for name in crops.dtype.names}
        is_turned = (rng.random(_BATCH_SIZE) < 0.5) & ~crops["is_sine"][:, 0]
        batch["features"][is_turned, :, :SIGNED_FEATURES] *= -1
        batch["is_upright"][is_turned] = 1 - batch["is_upright"][is_turned]
        return float(descend(batch))

    run.fit(step, steps, [*network.variables, *optimizer.variables])


def _loss(verdicts: tf.Tensor, batch: dict[str, tf.Tensor]) -> tf.Tensor:
    def entropy(target: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return ops.binary_crossentropy(
            (1 - 2 * _TARGET_FLOOR) * target + _TARGET_FLOOR, logits, from_logits=True
        )

    def judged(name: str) -> tf.Tensor:
        """For each frame, the targets of those that it judges, the latest first."""
        return ops.stack(
            [batch[name][:, LOOK_AHEADS - back : -back] for back in range(1, LOOK_AHEADS + 1)], 2
        )

    own = ops.reshape(verdicts[:, LOOK_AHEADS:, :-2], (_BATCH_SIZE, -1, LOOK_AHEADS, VERDICT_WIDTH))
    beats = ops.mean(entropy(judged("upstrokes"), own[..., :FRAME_LENGTH]), -1) * judged("is_marked")
    error, log_error = judged("timing_error"), own[..., FRAME_LENGTH]
    laplace = ops.sign(error) * (error * ops.exp(-log_error) + log_error) + 1e-3 * log_error**2
    return (
        ops.mean((beats + _TIMING_WEIGHT * laplace) @ _LOOK_AHEAD_WEIGHTS[:, None])
        + _POLARITY_WEIGHT * ops.mean(entropy(batch["is_upright"], verdicts[..., -2]))
        + _PULSE_WEIGHT * ops.mean(entropy(batch["has_pulse"], verdicts[..., -1]))
    )
