"""Trains the encoder and its forecast head."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from itertools import cycle
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from edge_ppg.pipeline.encoder_input import EMBEDDING_WIDTH, FEATURE_COUNT, HORIZONS, WAVE_VIEWS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.corpus import Recording, Split, at_speed
from edge_ppg.training.encoder.batches import SEQUENCE_S, Batch, Batches
from edge_ppg.training.encoder.descent import Average, descent, local_replicas
from edge_ppg.training.encoder.muon import Muon
from edge_ppg.training.encoder.network import Tensors, build_network, from_rest
from edge_ppg.training.encoder.objectives import Objectives
from edge_ppg.training.encoder.playback import play
from edge_ppg.training.encoder.recordings import simulated_corpus
from edge_ppg.training.encoder.settings import Settings
from edge_ppg.training.encoder.skill import absolute_errors, from_residuals, interval_skill, skill
from edge_ppg.training.encoder.store import Store
from edge_ppg.training.encoder.tokenizer import Tokenizer
from edge_ppg.training.optimizer import warm_cosine_adamw
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.weights import save_weights

_PEAK_LEARNING_RATE = 5e-3
_WEIGHT_DECAY = 0.15
_CURRICULUM_SHARE = 0.15  # of the steps, by the end of which every horizon is active
_HIDDEN_PATCH_SHARE = 0.1
_EMBEDDING_NOISE = 0.15
_MOST_TOKENIZER_STEPS = 800
_TOKENIZER_RATE = 1e-2
_VALIDATION_S = 3600  # of each stretch
_VALIDATION_STRETCHES = 300
_WAVE_COLUMNS = (np.arange(FEATURE_COUNT) < WAVE_VIEWS.stop).astype(np.float32)


def train(
    folder: Path,
    settings: Settings,
    recordings: Sequence[Recording],
    strategy: tf.distribute.Strategy | None = None,
) -> dict[str, float]:
    """Train, or go on training, in `folder`. Leave the float weights there and return the scores.

    Under a `strategy`, each worker needs its own folder, and reads only its share of the people.
    """
    strategy = strategy or tf.distribute.get_strategy()
    corpus = {
        "sources": sorted({recording.source for recording in recordings}),
        "names_crc32": zlib.crc32(json.dumps([recording.name for recording in recordings]).encode()),
        "replicas": strategy.num_replicas_in_sync,
    }
    recipe = json.loads(json.dumps(asdict(settings) | corpus))
    run = TrainingRun(folder, "encoder", recipe, settings.seed)
    store = build_store(run.scratch, settings, recordings, Bundle.load(), strategy)
    network, tokenizer_scores = fit(run, store, settings, strategy)
    scores = validate(network, store)
    training = {"settings": recipe, "tokenizer": tokenizer_scores, "validation": scores}
    save_weights(folder, "encoder", network, training, Bundle.load().filters)
    del store  # Windows cannot delete a mapped file
    run.finish()
    return scores


def build_store(
    folder: Path,
    settings: Settings,
    recordings: Sequence[Recording],
    bundle: Bundle,
    strategy: tf.distribute.Strategy,
) -> Store:
    """Test people are not even read."""
    taught = [recording for recording in recordings if recording.split is Split.TRAIN]
    copies = map(
        at_speed, [recording for recording in taught if recording.varies_speed], cycle(settings.speeds)
    )
    taught = [*taught, *simulated_corpus(settings.seed, settings.simulated), *copies]
    people = dict.fromkeys((r.source, r.person) for r in taught)
    replicas = dict(zip(people, cycle(range(strategy.num_replicas_in_sync)), strict=False))
    own = local_replicas(strategy)
    checked = [recording for recording in recordings if recording.split is Split.VALIDATION]
    return Store(folder, checked + [r for r in taught if replicas[r.source, r.person] in own], bundle)


def fit(
    run: TrainingRun, store: Store, settings: Settings, strategy: tf.distribute.Strategy
) -> tuple[keras.Model, dict[str, float]]:
    """The trained network, for sequences of `SEQUENCE_S`, and its tokenizer's scores if it had one."""
    batches = Batches(store)
    with strategy.scope():
        tokenizer, network = Tokenizer(), build_network(SEQUENCE_S, settings)
        objectives = Objectives(settings.objectives, network, tokenizer)
        variables = [*network.weights, *objectives.variables]
        optimizer = warm_cosine_adamw(variables, settings.steps, _PEAK_LEARNING_RATE, _WEIGHT_DECAY, Muon)
    scores = _fit_tokenizer(tokenizer, batches, settings, strategy) if "tokens" in settings.objectives else {}
    average = Average(network.weights, settings.steps)

    def draw(rng: np.random.Generator) -> Batch:
        batch = batches.draw(rng)
        rows, seconds = batch["is_present"].shape
        progress = int(optimizer.iterations.numpy()) / (_CURRICULUM_SHARE * settings.steps)
        batch["horizons"] = (np.linspace(0, settings.has_curriculum, HORIZONS) <= progress).astype(np.float32)
        batch["noise"] = _EMBEDDING_NOISE * rng.standard_normal((rows, 1, EMBEDDING_WIDTH), np.float32)
        if "waveform" in settings.objectives:
            batch["is_hidden"] = (rng.random((rows, seconds, 1)) < _HIDDEN_PATCH_SHARE).astype(np.float32)
        if settings.shuffles_targets:
            rng.shuffle(batch["residuals"].reshape(rows * seconds, -1))
        return batch

    def loss_of(batch: Tensors) -> tf.Tensor:
        patches = batch["patches"]
        if "is_hidden" in batch:
            patches *= 1 - batch["is_hidden"] * _WAVE_COLUMNS
        return objectives(from_rest(network, patches, training=True), batch)

    descend = descent(loss_of, draw, variables, optimizer, strategy)

    def step(rng: np.random.Generator) -> float:
        loss = descend(rng)
        average.follow(int(optimizer.iterations.numpy()))
        return loss

    run.fit(
        step,
        settings.steps,
        [*network.variables, *objectives.variables, *optimizer.variables],
        average.values,
    )
    # A copy that belongs to no strategy, so that a worker can use it alone.
    trained = build_network(SEQUENCE_S, settings)
    trained.set_weights(average.values if settings.averages_weights else network.get_weights())
    return trained, scores


def _fit_tokenizer(
    tokenizer: Tokenizer, batches: Batches, settings: Settings, strategy: tf.distribute.Strategy
) -> dict[str, float]:
    """It takes seconds, so a resumed run just fits it again."""
    steps, rng = min(_MOST_TOKENIZER_STEPS, settings.steps), np.random.default_rng(settings.seed)
    with strategy.scope():
        optimizer = warm_cosine_adamw(tokenizer.variables, steps, _TOKENIZER_RATE, weight_decay=0.0)

    def draw(rng: np.random.Generator) -> Batch:
        return {"patches": batches.draw(rng)["patches"][:, ::2]}

    step = descent(
        lambda batch: tokenizer.loss(batch["patches"]), draw, tokenizer.variables, optimizer, strategy
    )
    for _ in range(steps):
        step(rng)
    return tokenizer.scores(draw(rng)["patches"])


def validate(network: keras.Model, store: Store) -> dict[str, float]:
    """Skill on the validation people's regular seconds, as a mean over sources. Empty if there are none."""
    stretches = store.of(Split.VALIDATION)
    stretches = stretches[:: 1 + len(stretches) // _VALIDATION_STRETCHES]
    scores = []
    for source in sorted({stretch.source for stretch in stretches}):
        parts = [store.seconds(stretch)[:_VALIDATION_S] for stretch in stretches if stretch.source == source]
        residuals = np.concatenate(play(network, [part["patch"] for part in parts], "forecast"))
        seconds = np.concatenate(parts)
        errors = absolute_errors(seconds, from_residuals(seconds, residuals))[:, seconds["is_regular"]]
        scores.append([*skill(errors), *interval_skill(errors)])
    names = ("over_persistence", "over_median", "interval_over_persistence", "interval_over_median")
    return dict(zip(names, np.mean(scores, axis=0).round(4).tolist(), strict=True)) if scores else {}
