"""Fits the judge: which of the two rates is right, if either, and whether there is a pulse."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy import ndimage
from tqdm import tqdm

from edge_ppg.pipeline.front_end import RATE_WINDOW_S
from edge_ppg.pipeline.wave_traits import TRAIT_COUNT
from edge_ppg.pipeline.wiring import BEATS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.beats.clips import Sources, random_clip
from edge_ppg.training.beats.marks import MASK_RATE_HZ, Marked
from edge_ppg.training.beats.settings import HELD_OUT, JudgeSettings
from edge_ppg.training.beats.special_clips import (
    coloured_clip,
    extreme_clip,
    faint_clip,
    tone_clip,
    unworn_clip,
)
from edge_ppg.training.heart_rate.wrists import TAUGHT, rated_clip, rated_sources
from edge_ppg.training.weights import JUDGE, save_weights

_CLIP_S = 90
_SPECIAL_SHARES = {
    coloured_clip: 0.1,
    faint_clip: 0.035,
    extreme_clip: 0.04,
    unworn_clip: 0.07,
    tone_clip: 0.03,
}
_RATED_SHARE = 0.6  # of the rest
_WIDTHS = (64, 24, 4)
_RIGHT_BPM, _RIGHT_SHARE = 7.0, 0.06
_EPOCHS, _BATCH_SIZE = 20, 512
_NOISE = 0.3  # of each figure's spread. Without it, the judge is surer of new people than it should be


def train(folder: Path, settings: JudgeSettings, data: Path | None, bundle: Bundle) -> None:
    """On what the bundle's int8 networks make of new clips, of the people that they learnt from."""
    held_out = bundle.descriptions[BEATS]["training"].get("settings", {}).get("held_out", HELD_OUT)
    sources = rated_sources(data, held_out, bundle) if data else {}
    extra = settings.clips // 4
    draws = (np.random.default_rng((settings.seed, index, 1)) for index in range(settings.clips))
    clips = chain((_any_clip(rng, sources) for rng in draws), _weak_signals(settings.seed, range(extra)))
    keras.utils.set_random_seed(settings.seed)
    network = fit_judge(*judged_seconds(clips, settings.clips + extra, bundle))
    folder.mkdir(parents=True, exist_ok=True)
    save_weights(
        folder, JUDGE, network, {"settings": asdict(settings) | {"sources": [*sources, "simulated"]}}, {}
    )


def judged_seconds(clips: Iterable[Marked], count: int, bundle: Bundle) -> tuple[np.ndarray, np.ndarray]:
    """For each second, the judge's evidence and its four answers, which are NaN where unknown."""
    hosts: dict[Any, Host] = {}
    evidence, answers = [], []
    for clip in tqdm(clips, "judging", count, unit="clip"):
        if (sensor := (clip.rate_hz, clip.channels)) not in hosts:
            hosts[sensor] = Host(bundle, *sensor, ["pulse"])
        host = hosts[sensor]
        host.reset()
        seconds = [
            (host["evidence"], host["count"].bpm, host["estimate"].bpm) for _ in host.push(clip.samples)
        ]
        evidence.append(np.array([second[0] for second in seconds]))
        answers.append(_answers(clip, np.array([second[1:] for second in seconds])))
    return np.concatenate(evidence), np.concatenate(answers)


def fit_judge(evidence: np.ndarray, answers: np.ndarray) -> keras.Model:
    """Dense layers that take the evidence as it is."""
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0) + 0.05
    spread[-TRAIT_COUNT:] /= 5  # so that the noise leaves what sets a lamp apart
    hidden = [keras.layers.Dense(width, "relu") for width in _WIDTHS[:-1]]
    network = keras.Sequential(
        [
            keras.Input(mean.shape),
            keras.layers.GaussianNoise(_NOISE),
            *hidden,
            keras.layers.Dense(_WIDTHS[-1]),
        ]
    )

    def loss(truth: Any, logits: Any) -> Any:
        return ops.mean(
            ops.cast(truth >= 0, "float32") * ops.binary_crossentropy(ops.relu(truth), logits, True), axis=-1
        )

    steps = _EPOCHS * -(-len(evidence) // _BATCH_SIZE)
    optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.CosineDecay(5e-3, steps), weight_decay=0.05)
    network.compile(optimizer, loss, steps_per_execution=32)
    network.fit((evidence - mean) / spread, np.nan_to_num(answers, nan=-1), _BATCH_SIZE, _EPOCHS, verbose=0)
    first, bias, *rest = network.get_weights()
    first /= spread[:, None]
    network.set_weights([first, bias - mean @ first, *rest])
    return network


def _any_clip(rng: np.random.Generator, sources: Sources) -> Marked:
    kind = int(np.searchsorted(np.cumsum(list(_SPECIAL_SHARES.values())), rng.random()))
    if kind < len(_SPECIAL_SHARES):
        return list(_SPECIAL_SHARES)[kind](rng, _CLIP_S)
    if rng.random() < _RATED_SHARE:
        return rated_clip(rng, sources, _CLIP_S)
    return random_clip(rng, {name: each for name, each in sources.items() if name != TAUGHT}, _CLIP_S)


def _weak_signals(seed: int, indices: range) -> Iterator[Marked]:
    """More bands that nobody wears, since even one in a hundred is too many, and faint pulses beside them."""
    for index in indices:
        yield (unworn_clip if index % 4 else faint_clip)(np.random.default_rng((seed, index, 3)), _CLIP_S)


def _answers(clip: Marked, rates_bpm: np.ndarray) -> np.ndarray:
    end_s = np.arange(1, len(rates_bpm) + 1)

    def share_of_last(mask: np.ndarray, seconds: int) -> np.ndarray:
        each = mask[: len(end_s) * MASK_RATE_HZ].reshape(len(end_s), -1).mean(axis=1)
        return ndimage.uniform_filter1d(each, seconds, mode="nearest", origin=(seconds - 1) // 2)

    has_pulse = share_of_last(clip.has_pulse, 2) > 0.3
    true_bpm = clip.rates_bpm(RATE_WINDOW_S)[: len(end_s), None]
    errors_bpm = abs(rates_bpm - true_bpm)
    is_right = np.where(
        np.isnan(true_bpm), np.nan, errors_bpm < np.maximum(_RIGHT_BPM, _RIGHT_SHARE * true_bpm)
    )
    count_is_closer = np.where(
        is_right.min(axis=1) * has_pulse > 0, errors_bpm[:, 0] < errors_bpm[:, 1], np.nan
    )
    is_right[~has_pulse] = 0
    return np.column_stack([is_right, has_pulse, count_is_closer])
