"""The causal transformer and its forecast head. The cached step is the same code at length one."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from edge_ppg.pipeline.beat_history import FITS, LAGS, LEVELS
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS
from edge_ppg.pipeline.encoder_input import (
    BEAT_VIEWS,
    EMBEDDING_WIDTH,
    FEATURE_COUNT,
    FIT_TRAITS,
    HORIZONS,
    LEVEL_RESIDUALS,
    LINEAR_FORECASTS,
    RECENT,
    SHORT_FEATURE_COUNT,
    TOKEN_TYPES,
    TRUNK_VIEWS,
)
from edge_ppg.pipeline.wiring import ENCODER
from edge_ppg.training.encoder.layers import BAND_S, ROW_WIDTH, Cache, HorizonEmbedding, dense, summed
from edge_ppg.training.encoder.settings import Settings, stored_settings
from edge_ppg.training.weights import load_recipe, load_weights

FIRST_WIDTH = 64
"""Of the state in 0.2.0, which began its embedding. The rest were registers."""
_BLOCKS = 2
_REGISTER_WIDTH = 128
_HEAD_WIDTH = 64
_STATE_DROPOUT = 0.5
_COUNT = len(DESCRIPTORS)
_OFFERS = LAGS + 2 * LEVELS
MEMORY_SHAPE = (BAND_S - 1, (_BLOCKS + 1) * ROW_WIDTH)
"""What earlier seconds leave for each block and for the registers. All zero at a restart."""
REACH_S = 1 + (_BLOCKS + 1) * (BAND_S - 1)
"""The most patches that one embedding can depend on."""

Tensors = dict[str, tf.Tensor]
_Symbols = dict[str, keras.KerasTensor]


def build_network(
    length: int, settings: Settings | None = None, batch_size: int | None = None
) -> keras.Model:
    """`length` patches and the memory before them in; an embedding and a forecast per patch out.

    Weights do not depend on `length`. With no `settings` it is the network of 0.2.0.
    There are no normalisation layers: two blocks train without them, and each would add seven ops to a step.
    """
    patch = keras.Input((length, FEATURE_COUNT), batch_size, name="patch")
    memory = keras.Input(MEMORY_SHAPE, batch_size, name="memory")
    cache = Cache(memory, patch[:, :, TOKEN_TYPES] if settings and settings.has_type_bias else None)
    outputs = _network(patch, cache, settings) if settings else _first_network(patch, cache)
    outputs["forecast"] = ops.reshape(outputs["forecast"], (-1, length, HORIZONS * _COUNT))
    outputs["memory_rows"] = ops.concatenate(cache.rows, axis=-1)
    # Joining the two is also what makes the converter give memory one int8 scale, coming and going.
    outputs["next_memory"] = ops.concatenate([memory, outputs["memory_rows"]], axis=1)[:, length:]
    return keras.Model({"patch": patch, "memory": memory}, outputs)


def load_network(
    folder: Path, length: int, batch_size: int | None = None
) -> tuple[keras.Model, dict[str, Any]]:
    """The encoder in a weights folder, in the shape that it was trained in, and its recipe."""
    network = build_network(length, stored_settings(load_recipe(folder, ENCODER)["training"]), batch_size)
    return network, load_weights(folder, ENCODER, network)


def from_rest(network: keras.Model, patches: tf.Tensor, *, training: bool = False) -> Tensors:
    """Run sequences that each begin at a restart."""
    memory = tf.zeros((tf.shape(patches)[0], *MEMORY_SHAPE))
    return network({"patch": patches, "memory": memory}, training=training)


def _network(patch: keras.KerasTensor, cache: Cache, settings: Settings) -> _Symbols:
    def views(*parts: slice) -> keras.KerasTensor:
        return ops.concatenate([patch[:, :, part] for part in parts], axis=-1)

    early, state = _blocks(views(*TRUNK_VIEWS), cache, settings.width, has_filters=True)
    outputs = {}
    if "ponder" in settings.objectives:
        outputs["halting"] = ops.sigmoid(dense(early, 1, 0.1))
        state = state + outputs["halting"] * (early - state)
    # The registers read the finished states, and nothing that they compute goes into the memory.
    registers = ops.relu(dense(cache.attend(state), _REGISTER_WIDTH) + dense(state, _REGISTER_WIDTH, 0.5))
    embedding = dense(registers, EMBEDDING_WIDTH)

    seen = [state, embedding]
    if "forecast" not in settings.objectives:
        seen = [ops.stop_gradient(each) for each in seen]
    has_fits = settings.has_linear_fits
    history = views(BEAT_VIEWS, LEVEL_RESIDUALS, *[FIT_TRAITS] * has_fits, TRUNK_VIEWS[-1])
    # The trunk could learn each training second's future by heart.
    context = dense(
        keras.layers.Dropout(_STATE_DROPOUT)(ops.concatenate(seen, axis=-1)), 2 * _HEAD_WIDTH, 0.3
    )
    context = context + dense(history, 2 * _HEAD_WIDTH)
    hidden, linear = _horizons(patch, context, has_fits)
    # The head weighs what the past offers for each descriptor, and adds what none of it shows.
    offers = ops.reshape(views(RECENT, LEVEL_RESIDUALS), (-1, 1, _OFFERS * _COUNT))
    forecast = dense(hidden, _COUNT, 0.1)
    for offer in (offers, *[linear] * has_fits):
        forecast = forecast + summed(offer * dense(hidden, offer.shape[-1], 0.05), _COUNT)
    return outputs | {"embedding": embedding, "state": state, "forecast": forecast}


def _first_network(patch: keras.KerasTensor, cache: Cache) -> _Symbols:
    state = _blocks(patch[:, :, :SHORT_FEATURE_COUNT], cache, FIRST_WIDTH, has_filters=False)[-1]
    registers = dense(dense(cache.attend(state), FIRST_WIDTH, relu=True), EMBEDDING_WIDTH - FIRST_WIDTH)
    embedding = ops.concatenate([state, registers], axis=-1)
    # Weights are stored in the order of their depth in the graph, and a dropout layer stood here.
    context = dense(keras.layers.Identity()(embedding), 2 * _HEAD_WIDTH)
    context = context + dense(patch[:, :, BEAT_VIEWS], 2 * _HEAD_WIDTH)
    hidden, linear = _horizons(patch, context, has_fits=True)
    trusted = linear * dense(hidden, FITS * _COUNT, 0.1)
    forecast = dense(hidden, _COUNT, 0.1) + trusted[:, :, :_COUNT] + trusted[:, :, _COUNT:]
    return {"embedding": embedding, "forecast": forecast}


def _blocks(views: keras.KerasTensor, cache: Cache, width: int, has_filters: bool) -> list[keras.KerasTensor]:
    """The state after each."""
    states = [dense(dense(views, 2 * width, relu=True), width)]
    for block in range(_BLOCKS):
        read = cache.attend(states[-1])
        if has_filters and block == 0:
            read = ops.concatenate([read, cache.convolve(width)], axis=-1)
        state = states[-1] + dense(read, width, 0.5)
        states.append(state + dense(dense(state, 2 * width, relu=True), width, 0.5))
    return states[1:]


def _horizons(
    patch: keras.KerasTensor, context: keras.KerasTensor, has_fits: bool
) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """One head's hidden values for every horizon, and the linear fits' forecasts for it."""
    linear = ops.reshape(patch[:, :, LINEAR_FORECASTS], (-1, HORIZONS, FITS * _COUNT))
    if not has_fits:
        linear = 0 * linear
    conditioned = HorizonEmbedding()(dense(linear, 2 * _HEAD_WIDTH))
    conditioned = conditioned + ops.reshape(context, (-1, 1, 2 * _HEAD_WIDTH))
    return dense(ops.relu(conditioned), _HEAD_WIDTH, 1.4, relu=True), linear
