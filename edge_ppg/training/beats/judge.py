"""Fits the judge: which of the two rates is right, if either, and whether there is a pulse."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy import ndimage
from tqdm import tqdm

from edge_ppg.pipeline.front_end import RATE_WINDOW_S
from edge_ppg.pipeline.wiring import BEATS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.beats.clips import Sources, coloured_clip, extreme_clip, faint_clip, random_clip
from edge_ppg.training.beats.marks import MASK_RATE_HZ, Marked
from edge_ppg.training.beats.recordings import marked_sources
from edge_ppg.training.beats.settings import HELD_OUT, JudgeSettings
from edge_ppg.training.weights import JUDGE, save_weights

_CLIP_S = 90
_COLOURED_SHARE, _FAINT_SHARE, _EXTREME_SHARE = 0.13, 0.06, 0.06
_WIDTHS = (48, 24, 4)
_RIGHT_BPM, _RIGHT_SHARE = 7.0, 0.06
_EPOCHS, _BATCH_SIZE = 8, 512


def train(folder: Path, settings: JudgeSettings, data: Path | None, bundle: Bundle) -> None:
    """On what the bundle's int8 networks make of new clips, of the people that they learnt from."""
    held_out = bundle.descriptions[BEATS]["training"].get("settings", {}).get("held_out", HELD_OUT)
    sources = marked_sources(data, held_out) if data else {}
    draws = (np.random.default_rng((settings.seed, index, 1)) for index in range(settings.clips))
    clips = (_any_clip(rng, sources) for rng in draws)
    keras.utils.set_random_seed(settings.seed)
    network = fit_judge(*judged_seconds(clips, settings.clips, bundle))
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
    hidden = [keras.layers.Dense(width, "relu") for width in _WIDTHS[:-1]]
    network = keras.Sequential([keras.Input(mean.shape), *hidden, keras.layers.Dense(_WIDTHS[-1])])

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
    if (kind := rng.random()) < _COLOURED_SHARE:
        return coloured_clip(rng, _CLIP_S)
    if kind < _COLOURED_SHARE + _FAINT_SHARE:
        return faint_clip(rng, _CLIP_S)
    return extreme_clip(rng, _CLIP_S) if kind > 1 - _EXTREME_SHARE else random_clip(rng, sources, _CLIP_S)


def _answers(clip: Marked, rates_bpm: np.ndarray) -> np.ndarray:
    end_s = np.arange(1, len(rates_bpm) + 1)

    def share_of_last(mask: np.ndarray, seconds: int) -> np.ndarray:
        each = mask[: len(end_s) * MASK_RATE_HZ].reshape(len(end_s), -1).mean(axis=1)
        return ndimage.uniform_filter1d(each, seconds, mode="nearest", origin=(seconds - 1) // 2)

    has_pulse = share_of_last(clip.has_pulse, 2) > 0.3
    is_right, count_is_closer = np.full(rates_bpm.shape, np.nan), np.full(len(end_s), np.nan)
    # A device's own beats are marked only where they are easy, so they would teach it to be sure.
    if np.isfinite(clip.reference_s).sum() > 2:
        edges_s = np.array([np.maximum(end_s - RATE_WINDOW_S, 0), end_s])
        beats = np.interp(edges_s, clip.upstrokes_s, np.arange(len(clip.upstrokes_s)))
        true_bpm = 60 * np.diff(beats, axis=0).T / np.diff(edges_s, axis=0).T
        errors_bpm = abs(rates_bpm - true_bpm)
        is_right = 1.0 * (errors_bpm < np.maximum(_RIGHT_BPM, _RIGHT_SHARE * true_bpm))
        is_right[share_of_last(clip.is_marked, RATE_WINDOW_S) < 0.99] = np.nan
        count_is_closer = np.where(
            is_right.min(axis=1) * has_pulse > 0, errors_bpm[:, 0] < errors_bpm[:, 1], np.nan
        )
    is_right[~has_pulse] = 0
    return np.column_stack([is_right, has_pulse, count_is_closer])
