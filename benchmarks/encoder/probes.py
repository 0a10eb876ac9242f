"""Linear probes and fine-tuning. Whatever is fitted here is scored and thrown away."""

from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from benchmarks.encoder.tasks import Task
from edge_ppg.pipeline.encoder_input import EMBEDDING_WIDTH, FEATURE_COUNT, STEPS_PER_UNIT
from edge_ppg.training.encoder.network import from_rest
from edge_ppg.training.optimizer import warm_cosine_adamw

POOLED_S = 5
_FOLDS = 4
_PENALTIES = np.logspace(-1, 5, 7)
_TUNING_STEPS = 100
_TUNING_BATCH_SIZE = 32
_TUNING_RATE = 5e-4

Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Fits to the examples at the first indices, and predicts those at the second."""


def score(task: Task, predict: Predictor) -> float:
    """Mean absolute error, or AUROC for a binary task, over the held-out predictions."""
    labels, people = _labels_and_people(task)
    is_test = np.array([example.is_test for example in task.examples])
    folds = GroupKFold(_FOLDS).split(labels, groups=people)
    if is_test.any():
        folds = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    results = [(labels[held], predict(fitted, held)) for fitted, held in folds]
    if task.is_binary:  # by fold, since scores from different fits are not comparable
        return float(np.mean([roc_auc_score(*result) for result in results if np.ptp(result[0])]))
    return float(np.abs(np.subtract(*np.hstack(results))).mean())


def trivial(task: Task) -> Predictor:
    """The median label, or one score for all."""
    labels, _ = _labels_and_people(task)
    return lambda fitted, held: np.full(len(held), 0.5 if task.is_binary else np.median(labels[fitted]))


def pooled(embeddings: Sequence[np.ndarray]) -> np.ndarray:
    """The mean over the end of each clip."""
    return np.array([clip[-POOLED_S:].mean(axis=0) for clip in embeddings])


def linear_probe(task: Task, features: np.ndarray) -> Predictor:
    """Ridge regression, with its penalty chosen in folds of the people that it is fitted to."""
    labels, people = _labels_and_people(task)

    def predict(fitted: np.ndarray, held: np.ndarray) -> np.ndarray:
        scaled = StandardScaler().fit(features[fitted]).transform(features.astype(float))
        folds = list(GroupKFold(3).split(fitted, groups=people[fitted]))
        ridge = RidgeCV(_PENALTIES, cv=folds, scoring="neg_mean_squared_error")
        return ridge.fit(scaled[fitted], labels[fitted]).predict(scaled[held])

    return predict


def fine_tuning(task: Task, network: keras.Model) -> Predictor:
    """Trains every weight under a new linear head. Each fold starts from the network's present weights."""
    labels, _ = _labels_and_people(task)
    patches = np.zeros((len(labels), network.input["patch"].shape[1], FEATURE_COUNT), np.float32)
    pooling = np.zeros((*patches.shape[:2], 1), np.float32)
    for row, (seconds, *_) in enumerate(task.examples):
        patches[row, : len(seconds)] = seconds["patch"] / STEPS_PER_UNIT
        pooling[row, : len(seconds)][-POOLED_S:] = 1 / min(len(seconds), POOLED_S)
    head = keras.layers.Dense(1, kernel_initializer="zeros")
    head.build((None, EMBEDDING_WIDTH))
    variables = [*network.trainable_variables, *head.variables]
    optimizer = warm_cosine_adamw(variables, _TUNING_STEPS, _TUNING_RATE, weight_decay=0.0)
    start = [(variable, variable.numpy()) for variable in [*variables, *optimizer.variables]]

    def estimate(clips: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        return 3 * head(tf.reduce_sum(from_rest(network, clips)["embedding"] * weights, axis=1))[:, 0]

    @tf.function
    def descend(clips: tf.Tensor, weights: tf.Tensor, targets: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = keras.losses.huber(targets, estimate(clips, weights))
        optimizer.apply(
            tape.gradient(loss, [v.value for v in variables], unconnected_gradients="zero"), variables
        )

    def predict(fitted: np.ndarray, held: np.ndarray) -> np.ndarray:
        for variable, value in start:
            variable.assign(value)
        mean, spread = labels[fitted].mean(), labels[fitted].std()
        for chosen in np.random.default_rng(0).choice(fitted, (_TUNING_STEPS, _TUNING_BATCH_SIZE)):
            descend(patches[chosen], pooling[chosen], ((labels[chosen] - mean) / spread).astype(np.float32))
        return mean + spread * estimate(tf.constant(patches[held]), pooling[held]).numpy()

    return predict


def _labels_and_people(task: Task) -> tuple[np.ndarray, np.ndarray]:
    return np.array([e.label for e in task.examples]), np.array([e.person for e in task.examples])
