"""Trains the encoder and its forecast head."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from edge_ppg.pipeline.encoder_input import FEATURE_COUNT, HORIZONS, PATCH_LENGTH, PULSE, WAVE_VIEWS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.corpus import Recording, Split, at_speed
from edge_ppg.training.encoder.batches import SEQUENCE_S, Batches
from edge_ppg.training.encoder.network import Tensors, build_network, from_rest
from edge_ppg.training.encoder.objectives import Objectives, fit_codebook
from edge_ppg.training.encoder.playback import play
from edge_ppg.training.encoder.settings import Settings
from edge_ppg.training.encoder.skill import absolute_errors, from_residuals, interval_skill, skill
from edge_ppg.training.encoder.store import Store, simulated_corpus
from edge_ppg.training.optimizer import warm_cosine_adamw
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.weights import save_weights

_PEAK_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.1
_CURRICULUM_SHARE = 0.15  # of the steps, by the end of which every horizon is active
_HIDDEN_PATCH_SHARE = 0.1
_CODEBOOK_BATCHES = 8
_VALIDATION_S = 3600  # of each stretch
_VALIDATION_STRETCHES = 300
_WAVE_COLUMNS = (np.arange(FEATURE_COUNT) < WAVE_VIEWS.stop).astype(np.float32)


def train(folder: Path, settings: Settings, recordings: Sequence[Recording]) -> dict[str, float]:
    """Train, or go on training, in `folder`. Leave the float weights there and return the scores."""
    corpus = {
        "sources": sorted({recording.source for recording in recordings}),
        "names_crc32": zlib.crc32(json.dumps([recording.name for recording in recordings]).encode()),
    }
    recipe = json.loads(json.dumps(asdict(settings) | corpus))
    run = TrainingRun(folder, "encoder", recipe, settings.seed)
    store = build_store(run.scratch, settings, recordings, Bundle.load())
    network = fit(run, store, settings)
    scores = validate(network, store)
    save_weights(
        folder, "encoder", network, {"settings": recipe, "validation": scores}, Bundle.load().filters
    )
    del store  # Windows cannot delete a mapped file
    run.finish()
    return scores


def build_store(folder: Path, settings: Settings, recordings: Sequence[Recording], bundle: Bundle) -> Store:
    """Test people are not even read."""
    seen = [recording for recording in recordings if recording.split is not Split.TEST]
    seen += [at_speed(r, speed) for r in seen if r.split is Split.TRAIN for speed in settings.speeds]
    return Store(folder, seen + simulated_corpus(settings.seed, settings.simulated), bundle)


def fit(run: TrainingRun, store: Store, settings: Settings) -> keras.Model:
    """The trained network, for sequences of `SEQUENCE_S`."""
    batches, rng = Batches(store), np.random.default_rng(settings.seed)
    pulses = np.array([batches.draw(rng)["patches"][..., PULSE] for _ in range(_CODEBOOK_BATCHES)])
    network = build_network(SEQUENCE_S, freezes_context="forecast" not in settings.objectives)
    objectives = Objectives(settings.objectives, fit_codebook(pulses.reshape(-1, PATCH_LENGTH), rng))
    variables = [*network.trainable_variables, *objectives.variables]
    optimizer = warm_cosine_adamw(variables, settings.steps, _PEAK_LEARNING_RATE, _WEIGHT_DECAY)

    @tf.function(jit_compile=True)
    def descend(batch: Tensors) -> tf.Tensor:
        progress = tf.cast(optimizer.iterations, tf.float32) / (_CURRICULUM_SHARE * settings.steps)
        is_active = np.linspace(0, settings.has_curriculum, HORIZONS, dtype=np.float32) <= progress
        with tf.GradientTape() as tape:
            outputs = from_rest(
                network, batch["patches"] * (1 - batch["is_hidden"] * _WAVE_COLUMNS), training=True
            )
            loss = objectives(outputs, batch, tf.cast(is_active, tf.float32))
        optimizer.apply(tape.gradient(loss, variables), variables)
        return loss

    def step(rng: np.random.Generator) -> float:
        batch = batches.draw(rng)
        hidden_share = _HIDDEN_PATCH_SHARE * ("waveform" in settings.objectives)
        batch["is_hidden"] = (rng.random((*batch["weights"].shape, 1)) < hidden_share).astype(np.float32)
        if settings.shuffles_targets:
            rng.shuffle(batch["residuals"].reshape(batch["weights"].size, -1))
        return float(descend(batch))

    run.fit(step, settings.steps, [*network.variables, *objectives.variables, *optimizer.variables])
    return network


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
