"""The causal transformer and its forecast head. The cached step is the same code at length one."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from edge_ppg.pipeline.beat_history import FITS
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS
from edge_ppg.pipeline.encoder_input import BEAT_VIEWS, FEATURE_COUNT, HORIZONS, LINEAR_FORECASTS

BAND_S = 30
WIDTH = 64
REGISTER_WIDTH = 32
EMBEDDING_WIDTH = WIDTH + REGISTER_WIDTH
HEAD_WIDTH = 64
_LAYERS = 2
_HEADS = 4
_REGISTERS = 4
_MEMORY_WIDTH = 24
MEMORY_SHAPE = (BAND_S - 1, (_LAYERS + 1) * _MEMORY_WIDTH)
"""What earlier seconds leave for each layer and for the registers. All zero at a restart."""
_CONTEXT_DROPOUT = 0.3
_HIDDEN = -1e9  # outside the band. A single step has no such positions, so int8 never meets it

Tensors = dict[str, tf.Tensor]


class BandAttention(layers.Layer):
    """Queries read the last `BAND_S` seconds, with a learned bias per query and age.

    All queries share one narrow row per second as both key and value, which keeps the cache small.
    """

    def __init__(self, queries: int) -> None:
        super().__init__()
        self._queries = queries

    def build(self, *_shapes: object) -> None:
        reach_s = np.geomspace(1.5, BAND_S, self._queries)[:, None]
        nearer_first = -np.arange(BAND_S) / reach_s
        self.bias = self.add_weight(nearer_first.shape, lambda *_, **__: ops.cast(nearer_first, "float32"))

    def call(self, queries: tf.Tensor, rows: tf.Tensor, past: tf.Tensor) -> tf.Tensor:
        length = rows.shape[1]
        age_s = np.arange(length)[:, None] + BAND_S - 1 - np.arange(length + BAND_S - 1)
        column = np.where((age_s >= 0) & (age_s < BAND_S), age_s, BAND_S)
        biases = ops.pad(self.bias, ((0, 0), (0, 1)), constant_values=_HIDDEN)
        bias = ops.reshape(ops.transpose(tf.gather(biases, column, axis=1), (1, 0, 2)), (-1, column.shape[1]))

        memory = ops.concatenate([past, rows], axis=1)
        queries = ops.reshape(queries, (-1, length * self._queries, _MEMORY_WIDTH))
        weights = ops.softmax(tf.matmul(queries, memory, transpose_b=True) + bias)
        return ops.reshape(tf.matmul(weights, memory), (-1, length, self._queries * _MEMORY_WIDTH))

    def compute_output_shape(self, queries_shape: tuple[int, ...]) -> tuple[int, ...]:
        return queries_shape


class HorizonEmbedding(layers.Layer):
    """Adds a learned vector per horizon."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.vectors = self.add_weight(shape[-2:], keras.initializers.RandomNormal(stddev=0.3))

    def call(self, values: tf.Tensor) -> tf.Tensor:
        return values + self.vectors


def build_network(
    length: int, batch_size: int | None = None, *, freezes_context: bool = False
) -> keras.Model:
    """`length` patches and the memory before them in; an embedding and a forecast per patch out.

    Weights do not depend on `length`. `freezes_context` keeps the forecast's gradient out of the encoder.
    There are no normalisation layers: two blocks train without them, and each would add seven ops to a step.
    """
    patches = keras.Input((length, FEATURE_COUNT), batch_size, name="patches")
    memory = keras.Input(MEMORY_SHAPE, batch_size, name="memory")
    rows: list[keras.KerasTensor] = []

    def dense(
        values: keras.KerasTensor, width: int, gain: float = 1.0, relu: bool = False
    ) -> keras.KerasTensor:
        start = keras.initializers.VarianceScaling(gain**2)
        return layers.Dense(width, "relu" if relu else None, kernel_initializer=start)(values)

    def attend(state: keras.KerasTensor, queries: int) -> keras.KerasTensor:
        past = memory[:, :, len(rows) * _MEMORY_WIDTH : (len(rows) + 1) * _MEMORY_WIDTH]
        rows.append(dense(state, _MEMORY_WIDTH))
        return BandAttention(queries)(dense(state, queries * _MEMORY_WIDTH, 0.2), rows[-1], past)

    state = dense(dense(patches, 2 * WIDTH, relu=True), WIDTH)
    for _ in range(_LAYERS):
        state = state + dense(attend(state, _HEADS), WIDTH, 0.5)
        state = state + dense(dense(state, 2 * WIDTH, relu=True), WIDTH, 0.5)
    # The registers read the finished states, and nothing that they compute goes into the memory.
    registers = dense(dense(attend(state, _REGISTERS), WIDTH, relu=True), REGISTER_WIDTH)
    embedding = ops.concatenate([state, registers], axis=-1)

    context = ops.stop_gradient(embedding) if freezes_context else embedding
    context = layers.Dropout(_CONTEXT_DROPOUT)(context)
    context = dense(context, 2 * HEAD_WIDTH, 0.5) + dense(patches[:, :, BEAT_VIEWS], 2 * HEAD_WIDTH)
    linear = ops.reshape(patches[:, :, LINEAR_FORECASTS], (-1, HORIZONS, FITS * len(DESCRIPTORS)))
    conditioned = HorizonEmbedding()(dense(linear, 2 * HEAD_WIDTH)) + ops.reshape(
        context, (-1, 1, 2 * HEAD_WIDTH)
    )
    hidden = dense(ops.relu(conditioned), HEAD_WIDTH, 1.4, relu=True)
    # The head says how far to trust each running linear fit, and adds what they cannot see.
    trusted = linear * dense(hidden, FITS * len(DESCRIPTORS), 0.1)
    forecast = (
        dense(hidden, len(DESCRIPTORS), 0.1)
        + trusted[:, :, : len(DESCRIPTORS)]
        + trusted[:, :, len(DESCRIPTORS) :]
    )
    outputs = {
        "embedding": embedding,
        "forecast": ops.reshape(forecast, (-1, length, HORIZONS * len(DESCRIPTORS))),
        "memory_rows": ops.concatenate(rows, axis=-1),
    }
    # Joining the two is also what makes the converter give memory one int8 scale, coming and going.
    outputs["next_memory"] = ops.concatenate([memory, outputs["memory_rows"]], axis=1)[:, length:]
    return keras.Model({"patches": patches, "memory": memory}, outputs)


def from_rest(network: keras.Model, patches: tf.Tensor, *, training: bool = False) -> Tensors:
    """Run sequences that each begin at a restart."""
    return network(
        {"patches": patches, "memory": tf.zeros((tf.shape(patches)[0], *MEMORY_SHAPE))}, training=training
    )
