"""Trains the breathing network on simulation and, if it is at hand, BIDMC's training people."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from scipy.special import softmax
from tqdm import tqdm

from edge_ppg.errors import InputError
from edge_ppg.pipeline.outputs.breath_features import BREATH_FEATURE_COUNT, CANDIDATES_PER_MIN
from edge_ppg.pipeline.outputs.breathing import middle_rate
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.breathing.examples import bidmc_windows, edge_windows, simulated_windows
from edge_ppg.training.breathing.network import build_network
from edge_ppg.training.breathing.settings import Settings
from edge_ppg.training.corpus import Split, bidmc
from edge_ppg.training.heart_rate.episodes import FEATURE_STEPS
from edge_ppg.training.optimizer import warm_cosine_adamw
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.weights import save_weights

_BATCH_SIZE = 96
_REAL_PER_BATCH, _EDGES_PER_BATCH = 14, 12
_SPEEDS = (0.6, 0.72, 0.85, 1.0, 1.15, 1.35, 1.6)
_PEAK_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.1
_TARGET_WIDTH_PER_MIN = 0.6
_TARGET_FLOOR = 2e-3  # keeps the logits within int8's range
_VALIDATION_EPISODES = 300


def train(folder: Path, settings: Settings, data: Path | None) -> dict[str, float]:
    """Train, or go on training, in `folder`. Leave the float weights there and return the scores."""
    bundle = Bundle.load()
    people = {split: [r for r in bidmc(data) if r.split is split] for split in Split} if data else {}
    if data and not people[Split.VALIDATION]:
        raise InputError(f"{data} holds no open/bidmc; docs/models/breathing.md describes it")
    recipe = asdict(settings) | {"sources": ["bidmc", "simulated"] if data else ["simulated"]}
    run = TrainingRun(folder, "breathing", recipe, settings.seed)

    def cached(name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        path = run.scratch / f"{name}.npy"
        if not path.exists():
            np.save(path.with_stem("partial"), make())
            path.with_stem("partial").replace(path)
        return np.load(path, mmap_mode="r")

    episodes = range(settings.episodes + min(settings.episodes, _VALIDATION_EPISODES))
    trained, unseen = episodes[: settings.episodes], episodes[settings.episodes :]
    simulated = cached(
        "simulated", lambda: simulated_windows(settings.seed, tqdm(trained, "simulating"), bundle)
    )
    real = (
        cached("real", lambda: bidmc_windows(data, people[Split.TRAIN], _SPEEDS, bundle))
        if data
        else simulated
    )
    edges = cached("edges", lambda: edge_windows(settings.seed, trained[::6], bundle))
    shares = [(real, _REAL_PER_BATCH), (edges, _EDGES_PER_BATCH)]
    network = _fit(
        run, settings.steps, [(simulated, _BATCH_SIZE - _REAL_PER_BATCH - _EDGES_PER_BATCH), *shares]
    )

    held_out = {"simulated": simulated_windows(settings.seed, unseen, bundle)}
    if data:
        held_out["bidmc"] = bidmc_windows(data, people[Split.VALIDATION], [1.0], bundle)
    scores = {f"{name}_error_per_min": _mean_error(network, windows) for name, windows in held_out.items()}
    save_weights(
        folder, "breathing", network, {"settings": recipe, "validation": scores}, Bundle.load().filters
    )
    del simulated, real, edges, shares  # Windows cannot delete a mapped file
    run.finish()
    return scores


def evidence_of(windows: np.ndarray) -> dict[str, np.ndarray]:
    """Stored windows as the network's inputs."""
    evidence, details = np.split(
        windows["features"] * np.float32(1 / FEATURE_STEPS), [BREATH_FEATURE_COUNT], -1
    )
    return {"evidence": evidence, "breath_details": details}


def rates_per_min(logits: np.ndarray) -> np.ndarray:
    """The rate and its confidence for each row of logits."""
    return np.transpose([middle_rate(row) for row in softmax(logits, axis=1)])


def _fit(run: TrainingRun, steps: int, shares: list[tuple[np.ndarray, int]]) -> keras.Model:
    """`shares` has each pool of windows, and how many of them go into a batch."""
    network = build_network()
    optimizer = warm_cosine_adamw(network.trainable_variables, steps, _PEAK_LEARNING_RATE, _WEIGHT_DECAY)

    @tf.function
    def descend(evidence: dict[str, tf.Tensor], per_min: tf.Tensor) -> tf.Tensor:
        target = ops.softmax(-0.5 * ((CANDIDATES_PER_MIN - per_min[:, None]) / _TARGET_WIDTH_PER_MIN) ** 2)
        target = (1 - _TARGET_FLOOR) * target + _TARGET_FLOOR / len(CANDIDATES_PER_MIN)
        with tf.GradientTape() as tape:
            logits = network(evidence)["rate_logits"]
            offset_loss = (
                1e-3 * ops.logsumexp(logits, axis=-1) ** 2
            )  # a wandering offset would waste int8 steps
            loss = ops.mean(ops.categorical_crossentropy(target, logits, from_logits=True) + offset_loss)
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return loss

    def step(rng: np.random.Generator) -> float:
        windows = np.concatenate([pool.take(rng.integers(len(pool), size=count)) for pool, count in shares])
        return float(descend(evidence_of(windows), windows["per_min"].copy()))

    run.fit(step, steps, [*network.variables, *optimizer.variables])
    return network


def _mean_error(network: keras.Model, windows: np.ndarray) -> float:
    logits = network.predict_on_batch(evidence_of(windows))["rate_logits"]
    return round(float(np.abs(rates_per_min(logits)[0] - windows["per_min"]).mean()), 3)
