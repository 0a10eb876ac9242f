"""The boundary audit: nothing at or before a cutoff may depend on a raw sample after it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from benchmarks.accuracy.forecasts import transformed_forecasts
from benchmarks.accuracy.held_out import held_out_sources
from benchmarks.encoder.subject import Subject
from edge_ppg import Embedder, Monitor
from edge_ppg.pipeline.encoder_input import STEPS_PER_UNIT
from edge_ppg.pipeline.seconds import samples_before
from edge_ppg.training.corpus import Recording, in_memory
from edge_ppg.training.encoder.network import from_rest
from edge_ppg.training.encoder.skill import from_residuals

EXCERPT_S = 60
_CUTOFFS_S = (24, 37, 50)
_RECORDINGS_PER_SOURCE = 2

CHANGES: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "zeros": lambda future, _: np.zeros_like(future),
    "noise": lambda future, rng: rng.normal(np.nanmean(future, 0), 10 * np.nanstd(future, 0), future.shape),
    "reversed": lambda future, _: future[::-1],
    "inverted and amplified": lambda future, _: -100 * future,
    "lost": lambda future, _: np.full_like(future, np.nan),
}


class Excerpt(NamedTuple):
    """`EXCERPT_S` of raw samples."""

    rate_hz: float
    samples: np.ndarray
    channels: tuple[str, ...]


Pipeline = Callable[[Excerpt], np.ndarray]
"""Raw samples to a row per second, of the embedding and the forecast. It is handed the future too."""


def audit(data: Path, subject: Subject) -> Iterator[dict[str, str]]:
    """The largest change in any embedding or forecast up to a cutoff, when later raw samples change."""
    excerpts: list[Excerpt] = []
    for recordings in held_out_sources(data).values():
        excerpts += islice(filter(None, map(_excerpt, recordings)), _RECORDINGS_PER_SOURCE)
    network = subject.in_float(EXCERPT_S)
    for form, pipeline in {"float": in_float(subject, network), "int8": in_int8(subject)}.items():
        for name, (before, after) in largest_changes(pipeline, excerpts).items():
            yield _row(form, name, len(excerpts), before, after)
        yield _row(form, "finite difference", len(excerpts), *largest_slopes(pipeline, excerpts))
    patches = np.array([_seconds(subject, excerpt)["patch"] for excerpt in excerpts])
    yield _row("float", "gradient to patches", len(excerpts), *largest_gradients(network, patches))


def in_float(subject: Subject, network: keras.Model) -> Pipeline:
    """The training path. The network takes the whole excerpt at once, so only its mask hides the future."""

    def run(excerpt: Excerpt) -> np.ndarray:
        seconds = _seconds(subject, excerpt)
        patches = seconds["patch"][None] * np.float32(1 / STEPS_PER_UNIT)
        memory = np.zeros((1, *network.input["memory"].shape[1:]), np.float32)
        outputs = network.predict_on_batch({"patch": patches, "memory": memory})
        forecast = from_residuals(seconds, outputs["forecast"][0])
        return np.hstack([outputs["embedding"][0], forecast.reshape(EXCERPT_S, -1)])

    return run


def in_int8(subject: Subject) -> Pipeline:
    """The public interfaces, given the whole excerpt in one push."""

    def run(excerpt: Excerpt) -> np.ndarray:
        layout = excerpt.rate_hz, excerpt.channels, subject.bundle
        forecast = transformed_forecasts(Monitor(*layout).push(excerpt.samples))
        return np.hstack([Embedder(*layout).push(excerpt.samples), forecast.reshape(EXCERPT_S, -1)])

    return run


def largest_changes(pipeline: Pipeline, excerpts: Sequence[Excerpt]) -> dict[str, tuple[float, float]]:
    """Per kind of change: the largest effect up to the cutoff, and after it, where there has to be one."""
    return {name: _effects(pipeline, excerpts, change) for name, change in CHANGES.items()}


def largest_slopes(pipeline: Pipeline, excerpts: Sequence[Excerpt]) -> tuple[float, float]:
    """The same for a small step in a random direction. The stages before the network have no autodiff."""
    return _effects(
        pipeline,
        excerpts,
        lambda future, rng: future + rng.normal(0, 0.01 * np.nanstd(future, 0), future.shape),
    )


def largest_gradients(
    network: Callable[..., dict[str, tf.Tensor]], patches: np.ndarray
) -> tuple[float, float]:
    """The gradient of a random mix of the outputs up to a cutoff: to later patches, and to earlier ones."""
    inputs, sizes = tf.constant(patches / STEPS_PER_UNIT, tf.float32), []
    for cutoff_s in _CUTOFFS_S:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = from_rest(network, inputs)
            seen = tf.concat([outputs["embedding"], outputs["forecast"]], axis=-1)[:, :cutoff_s]
            mix = tf.reduce_sum(
                seen * np.random.default_rng(cutoff_s).normal(size=seen.shape).astype(np.float32)
            )
        gradient = np.abs(tape.gradient(mix, inputs))
        sizes.append((gradient[:, cutoff_s:].max(), gradient[:, :cutoff_s].max()))
    return tuple(np.max(sizes, axis=0).tolist())


def _effects(
    pipeline: Pipeline,
    excerpts: Sequence[Excerpt],
    change: Callable[[np.ndarray, np.random.Generator], np.ndarray],
) -> tuple[float, float]:
    rng, sizes = np.random.default_rng(0), []
    for excerpt in excerpts:
        original = pipeline(excerpt)
        for cutoff_s in _CUTOFFS_S:
            past, future = np.split(excerpt.samples, [samples_before(cutoff_s, excerpt.rate_hz)])
            changed = pipeline(excerpt._replace(samples=np.concatenate([past, change(future, rng)])))
            # A value that appears or vanishes is a change too.
            moved = np.where(
                np.isnan(changed) != np.isnan(original), np.inf, np.nan_to_num(abs(changed - original))
            )
            sizes.append((moved[:cutoff_s].max(), moved[cutoff_s:].max()))
    return tuple(np.max(sizes, axis=0).tolist())


def _row(form: str, name: str, excerpts: int, leak: float, control: float) -> dict[str, str]:
    return {
        "form": form,
        "change": name,
        "cutoffs": str(excerpts * len(_CUTOFFS_S)),
        "across the cutoff": f"{leak:.3g}",
        "acts where it may": "yes" if control > 0 else "no",
        "verdict": "sealed" if leak == 0 else "LEAK",
    }


def _seconds(subject: Subject, excerpt: Excerpt) -> np.ndarray:
    return np.concatenate(subject.stretches(in_memory(*excerpt)))


def _excerpt(recording: Recording) -> Excerpt | None:
    source = recording.open()
    samples, count = np.concatenate(list(source.blocks)), samples_before(EXCERPT_S, source.rate_hz)
    return Excerpt(source.rate_hz, samples[:count], source.channels) if len(samples) >= count else None
