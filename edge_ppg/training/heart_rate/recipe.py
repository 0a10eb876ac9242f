"""Trains the spectral network on simulation, or further on real wrists."""

from dataclasses import asdict
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.front_end import RATE_WINDOW_S
from edge_ppg.pipeline.rate_belief import RATES_BPM
from edge_ppg.pipeline.wiring import HEART_RATE
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.beats.clips import Sources
from edge_ppg.training.beats.recordings import WRIST_SETS
from edge_ppg.training.beats.settings import HELD_OUT
from edge_ppg.training.filter_design import design_filters
from edge_ppg.training.heart_rate.episodes import (
    EPISODE_S,
    Episode,
    episode_store,
    make_episode,
    rated_episode,
    stacked_episodes,
)
from edge_ppg.training.heart_rate.network import build_network
from edge_ppg.training.heart_rate.playback import Outputs, Playback, track
from edge_ppg.training.heart_rate.settings import Settings
from edge_ppg.training.heart_rate.wrists import rated_sources
from edge_ppg.training.optimizer import warm_cosine_adamw
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.weights import DEFAULT_WEIGHTS, load_weights, save_weights

_BATCH_SIZE = 96
_PEAK_LEARNING_RATE, _WRISTS_RATE = 3e-3, 2e-3
_TARGET_WIDTH_BPM = 1.0
_TARGET_FLOOR = 1e-3  # keeps every rate within reach of new evidence, and the logits within int8's range
_WRONG_BELIEF_SHARE = 0.001  # teaches the network to let go of a track that the evidence has left
_HARMONIC_BELIEF_SHARE = 0.005  # the same for a harmonic, which the evidence never leaves
_PULSE_WEIGHT = 2.0
_PULSELESS_RATE_WEIGHT = 0.3  # teaches it to carry a belief across a gap
_VALIDATION_EPISODES = 300


def train(folder: Path, settings: Settings, wrists: Path | None = None) -> dict[str, float]:
    """Train, or go on training, in `folder`. Leave the weights there and return validation scores.

    With `wrists`, the folder of public data, it starts from the shipped weights and learns from those too.
    """
    design, seed = Design(design_filters()), settings.seed
    recipe = asdict(settings) | ({"sources": [*WRIST_SETS, "challenge-2015", "simulated"]} if wrists else {})
    run, network = TrainingRun(folder, HEART_RATE, recipe, seed), build_network()
    sources: Sources = {}
    if wrists:
        load_weights(DEFAULT_WEIGHTS, HEART_RATE, network)
        sources = rated_sources(wrists, HELD_OUT, Bundle.load())

    def make(index: int) -> Episode:
        return (
            rated_episode((seed, index, 2), design, sources)
            if wrists
            else make_episode((seed, index), design)
        )

    episodes = episode_store(run.scratch / "episodes.npy", settings.episodes, make)
    fit(run, network, episodes, settings.steps, _WRISTS_RATE if wrists else _PEAK_LEARNING_RATE, seed)

    unseen = range(settings.episodes, settings.episodes + min(_VALIDATION_EPISODES, settings.episodes))
    scores = _validate(network, stacked_episodes(seed, unseen, design))
    save_weights(folder, HEART_RATE, network, {"settings": recipe, "validation": scores}, design.filters)
    del episodes  # Windows cannot delete a mapped file
    run.finish()
    return scores


def fit(
    run: TrainingRun, network: keras.Model, episodes: Episode, steps: int, peak_rate: float, seed: int
) -> None:
    """Each episode keeps the network's belief between batches, so it learns from its own feedback."""
    count = len(episodes.features)
    playback = Playback(episodes, np.random.default_rng(seed).integers(EPISODE_S, size=count))
    optimizer = warm_cosine_adamw(network.trainable_variables, steps, peak_rate, weight_decay=0.05)

    @tf.function
    def descend(evidence: tf.Tensor, rate_bpm: tf.Tensor, has_pulse: tf.Tensor) -> tuple[tf.Tensor, Outputs]:
        with tf.GradientTape() as tape:
            outputs = network({"evidence": evidence})
            loss = _loss(outputs, rate_bpm, has_pulse)
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return loss, outputs

    def step(rng: np.random.Generator) -> float:
        chosen = rng.choice(count, min(_BATCH_SIZE, count), replace=False)
        misled = chosen[rng.random(len(chosen)) < _WRONG_BELIEF_SHARE]
        playback.beliefs[misled] = playback.beliefs[rng.integers(count, size=len(misled))]
        now = chosen, playback.seconds[chosen]
        on_harmonic = episodes.feels_no_movement[now] & (rng.random(len(chosen)) < _HARMONIC_BELIEF_SHARE)
        for episode, rate_bpm in zip(chosen[on_harmonic], episodes.rate_bpm[now][on_harmonic], strict=True):
            if (harmonic_bpm := rate_bpm * rng.choice((2, 2, 3))) < RATES_BPM[-1]:
                playback.convince(episode, harmonic_bpm, int(rng.integers(1, 60)))
        loss, outputs = descend(playback.evidence(chosen), episodes.rate_bpm[now], episodes.has_pulse[now])
        playback.advance(chosen, outputs)
        return float(loss)

    carried = [playback.seconds, playback.beliefs]
    run.fit(step, steps, [*network.variables, *optimizer.variables], carried)


def _loss(outputs: Outputs, rate_bpm: tf.Tensor, has_pulse: tf.Tensor) -> tf.Tensor:
    logits, has_pulse = outputs["rate_logits"], ops.cast(has_pulse, "float32")
    is_known = ops.isfinite(rate_bpm)
    rate_bpm = ops.where(is_known, rate_bpm, 0.0)
    target = ops.softmax(-0.5 * ((RATES_BPM - rate_bpm[:, None]) / _TARGET_WIDTH_BPM) ** 2)
    target = (1 - _TARGET_FLOOR) * target + _TARGET_FLOOR / len(RATES_BPM)
    rate_loss = ops.where(is_known, ops.categorical_crossentropy(target, logits, from_logits=True), 0.0)
    pulse_target = (1 - 2 * _TARGET_FLOOR) * has_pulse + _TARGET_FLOOR
    pulse_loss = ops.binary_crossentropy(pulse_target, outputs["pulse_logit"][:, 0], from_logits=True)
    offset_loss = 1e-3 * ops.logsumexp(logits, axis=-1) ** 2  # a wandering offset would waste int8 steps
    return ops.mean(
        ops.maximum(has_pulse, _PULSELESS_RATE_WEIGHT) * rate_loss + _PULSE_WEIGHT * pulse_loss + offset_loss
    )


def _validate(network: keras.Model, episodes: Episode) -> dict[str, float]:
    """Scores on simulated episodes that were not trained on, with nothing withheld."""
    rate_bpm, _, finds_pulse = track(
        episodes, lambda evidence: network.predict_on_batch({"evidence": evidence})
    )
    is_full = np.arange(1, EPISODE_S + 1) >= RATE_WINDOW_S
    error_bpm = np.abs(rate_bpm - episodes.rate_bpm)[episodes.has_pulse & is_full]
    return {
        "mean_error_bpm": round(float(error_bpm.mean()), 3),
        "share_within_5_bpm": round(float(np.mean(error_bpm <= 5)), 4),
        "pulse_accuracy": round(float(np.mean((finds_pulse == episodes.has_pulse)[:, is_full])), 4),
    }
