"""Adds the deployable biomarker heads to a bundle, beside the very encoder that they were trained on."""

import logging
from pathlib import Path
from typing import Any

import keras
import numpy as np
from scipy.special import expit

from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S, SEGMENT_VERSION
from edge_ppg.pipeline.wiring import ENCODER
from edge_ppg.runtime.bundle import HEAD_KEY, Bundle
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.biomarker.guard import OUT_STRIKES, Guard
from edge_ppg.training.biomarker.saved import (
    BIOMARKERS,
    SavedHead,
    SavedHeads,
    fingerprint,
    head_key,
    own_encoder_key,
)
from edge_ppg.training.encoder.playback import play_int8
from export.description import describe
from export.encoder import export_encoder
from export.gates import ExportError, Tolerance, check_model
from export.quantize import quantize, with_listed_inputs
from export.released.encoders import has_made, released_encoder

log = logging.getLogger(__name__)

_TOLERANCE = Tolerance(0.1, "of the score", least_share=0.95, largest_mean=0.03)
_GUARD_TOLERANCE = Tolerance(0.1, "of the limit", least_share=0.95, largest_mean=0.05)
_FURTHEST = 2.0  # distances saturate here, well beyond the limit
_HEADROOM = 1.25  # people outside the cohort reach beyond its examples
_UNITS = {
    "embedding": f"the encoder's, averaged over a good segment of {SEGMENT_S} s",
    "setup": "1 at the sensor's rate, at its colour and at the form of its samples",
    "logit": "of the top quartile against the bottom one",
    "distance": "from the head's cohort, which ends at 1",
}


def with_biomarkers(bundle: Bundle, weights_folder: Path) -> Bundle:
    """The bundle as it is, unless `edge-ppg train biomarker` left heads in the folder."""
    if not (weights_folder / f"{BIOMARKERS}.npz").exists():
        return bundle
    saved = SavedHeads.load(weights_folder)
    if saved.left_out:
        log.warning(f"not deployable, so left out: {', '.join(saved.left_out)}")
    if not saved.heads:
        return bundle
    if saved.segment_version != SEGMENT_VERSION or not all(
        np.allclose(saved.filters[name], bundle.filters[name]) for name in ("low_pass", "high_pass")
    ):
        raise ExportError("the biomarker heads were trained behind another gate or filter; train them again")

    flatbuffers, descriptions = {}, {}
    if not all(head.windows for head in saved.heads):
        source = _bundle_with_encoder(saved, bundle, weights_folder)
        flatbuffers[ENCODER] = source.flatbuffers[ENCODER]
        descriptions[ENCODER] = source.descriptions[ENCODER]
    for index, head in enumerate(saved.heads):
        key, encoder, embeddings = head_key(index), ENCODER, head.examples
        if head.windows:
            encoder = own_encoder_key(index)
            flatbuffers[encoder], descriptions[encoder], _ = export_encoder(weights_folder / encoder)
            played = play_int8(Int8Model(flatbuffers[encoder]), head.windows, "embedding")
            embeddings = np.array([seconds[-SEGMENT_S:].mean(axis=0) for seconds in played])
        flatbuffers[key], description = _export_head(key, head, embeddings)
        tie = {"name": head.name, "encoder": encoder, "segment_version": SEGMENT_VERSION}
        if head.guard:
            tie["guard"] = guard = f"{key}_guard"
            flatbuffers[guard], descriptions[guard] = quantized_guard(head.guard, embeddings)
        descriptions[key] = {HEAD_KEY: tie} | description
    return bundle.with_networks(flatbuffers, descriptions)


def _bundle_with_encoder(saved: SavedHeads, exported: Bundle, weights_folder: Path) -> Bundle:
    """Another TensorFlow may quantize the shipped weights differently, so the shipped files count too."""
    has_own = (weights_folder / f"{ENCODER}.npz").exists()
    for bundle in [exported] if has_own else [exported, Bundle.load(), released_encoder()]:
        if fingerprint(bundle.flatbuffers[ENCODER]) == saved.encoder_sha256:
            return bundle
    # 0.2.0 set the int8 ranges on other inputs, so the same weights gave it another file.
    frozen = [head for head in saved.heads if not head.windows]
    if has_own and all(head.guard is None and has_made(weights_folder, head.examples) for head in frozen):
        return exported
    raise ExportError(
        "the biomarker heads were trained on another encoder than this bundle's; put that encoder's weights "
        f"in {weights_folder}, or train the heads again with --bundle naming a bundle of this one"
    )


def _export_head(key: str, head: SavedHead, embeddings: np.ndarray) -> tuple[bytes, dict[str, Any]]:
    """`embeddings` are the head's examples as the int8 encoder gives them."""
    embedding, dense = keras.Input((len(head.weights),), 1, name="embedding"), keras.layers.Dense(1)
    network = keras.Model({"embedding": embedding}, {"logit": dense(embedding)})
    centre, weights = embeddings.mean(axis=0), _in_int8_steps(head.weights)
    dense.set_weights([weights[:, None], np.array([head.bias + centre @ (head.weights - weights)])])
    widened = (centre + _HEADROOM * (embeddings - centre)).astype(np.float32)
    flatbuffer = quantize(network, [{"embedding": example[None]} for example in widened])
    check_model(key, flatbuffer)

    model = Int8Model(flatbuffer)
    in_int8 = [model(embedding=example[None])["logit"].item() for example in embeddings]
    differences = expit(in_int8) - expit(head.examples @ head.weights + head.bias)
    error = _TOLERANCE.check(head.name, differences, "train it on more people")
    return flatbuffer, describe(
        flatbuffer,
        units=_UNITS,
        runs_hz=1 / SEGMENT_S,
        parameters=network.count_params(),
        error=error,
        training=head.training,
    )


def _in_int8_steps(weights: np.ndarray) -> np.ndarray:
    """As the converter will round them, so that a bias can cancel the error: a cohort lies far from zero."""
    step = np.abs(weights).max() / 127
    return np.rint(weights / step) * step


def quantized_guard(guard: Guard, embeddings: np.ndarray) -> tuple[bytes, dict[str, Any]]:
    """`Guard.distances` as dense layers, plus 1 for a setup that is out; and its description."""

    def dense(inputs: keras.KerasTensor, weights: np.ndarray, biases: np.ndarray) -> keras.KerasTensor:
        layer = keras.layers.Dense(len(biases), "relu")
        outputs = layer(inputs)
        layer.set_weights([weights, biases])
        return outputs

    axes = _in_int8_steps(np.hstack([guard.axes, -guard.axes]))
    embedding, setup = (
        keras.Input((len(axes),), 1, name="embedding"),
        keras.Input(guard.strikes.shape, 1, name="setup"),
    )
    sides = dense(embedding, axes, -guard.centre @ axes)
    distance = dense(sides, np.full((axes.shape[1], 1), 2 / axes.shape[1]), np.zeros(1))
    is_out = dense(setup, 2 * guard.strikes[:, None], np.array([1 - 2 * OUT_STRIKES]))
    network = keras.Model({"embedding": embedding, "setup": setup}, {"distance": distance + is_out})

    distances, no_setup = guard.distances(embeddings), np.zeros(len(guard.strikes), np.float32)
    far = guard.centre + (embeddings - guard.centre) * _FURTHEST / distances[:, None]
    far = far.clip(_HEADROOM * embeddings.min(), _HEADROOM * embeddings.max())  # keeps the input's steps fine
    foreign = np.eye(len(no_setup), dtype=np.float32)[None, guard.strikes.argmax()]
    calibration = [{"embedding": example[None], "setup": foreign} for example in far.astype(np.float32)]
    flatbuffer = quantize(with_listed_inputs(network, "distance"), calibration)
    check_model("guard", flatbuffer)

    model = Int8Model(flatbuffer)
    in_int8 = [model(embedding=example, setup=no_setup)["distance"].item() for example in embeddings]
    error = _GUARD_TOLERANCE.check("guard", in_int8 - np.minimum(distances, _FURTHEST))
    parameters = network.count_params()
    return flatbuffer, describe(
        flatbuffer, units=_UNITS, runs_hz=1 / SEGMENT_S, parameters=parameters, error=error, training={}
    )
