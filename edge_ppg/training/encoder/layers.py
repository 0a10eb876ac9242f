"""The parts that the encoder is built of."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

BAND_S = 30
ROW_WIDTH = 24
QUERIES = 4
_HIDDEN = -1e9  # outside the band. A single step has no such positions, so int8 never meets it
_FIRST_TYPE_BIAS = 4.0
_FILTER_S, _FILTERED_WIDTH = 14, 6


def dense(values: keras.KerasTensor, width: int, gain: float = 1.0, relu: bool = False) -> keras.KerasTensor:
    """A new dense layer, whose first weights are scaled by `gain`."""
    start = keras.initializers.VarianceScaling(gain**2)
    return layers.Dense(width, "relu" if relu else None, kernel_initializer=start)(values)


def summed(values: keras.KerasTensor, width: int) -> keras.KerasTensor:
    """A new dense layer, which starts as the sum of the groups of `width` values."""
    start = np.tile(np.eye(width), (values.shape[-1] // width, 1))
    return layers.Dense(width, kernel_initializer=lambda *_, **__: ops.cast(start, "float32"))(values)


class BandAttention(layers.Layer):
    """Queries read the last `BAND_S` seconds, with a learned bias per query and age.

    All queries share one narrow row per second as both key and value, which keeps the cache small.
    """

    def build(self, *_shapes: object) -> None:
        reach_s = np.geomspace(1.5, BAND_S, QUERIES)[:, None]
        nearer_first = -np.arange(BAND_S) / reach_s
        self.bias = self.add_weight(nearer_first.shape, lambda *_, **__: ops.cast(nearer_first, "float32"))

    def call(self, queries: tf.Tensor, rows: tf.Tensor, past: tf.Tensor) -> tf.Tensor:
        length = rows.shape[1]
        age_s = np.arange(length)[:, None] + BAND_S - 1 - np.arange(length + BAND_S - 1)
        column = np.where((age_s >= 0) & (age_s < BAND_S), age_s, BAND_S)
        biases = ops.pad(self.bias, ((0, 0), (0, 1)), constant_values=_HIDDEN)
        bias = ops.reshape(ops.transpose(tf.gather(biases, column, axis=1), (1, 0, 2)), (-1, column.shape[1]))

        memory = ops.concatenate([past, rows], axis=1)
        queries = ops.reshape(queries, (-1, length * QUERIES, ROW_WIDTH))
        weights = ops.softmax(tf.matmul(queries, memory, transpose_b=True) + bias)
        return ops.reshape(tf.matmul(weights, memory), (-1, length, QUERIES * ROW_WIDTH))

    def compute_output_shape(self, queries_shape: tuple[int, ...]) -> tuple[int, ...]:
        return queries_shape


class HorizonEmbedding(layers.Layer):
    """Adds a learned vector per horizon."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.vectors = self.add_weight(shape[-2:], keras.initializers.RandomNormal(stddev=0.3))

    def call(self, values: tf.Tensor) -> tf.Tensor:
        return values + self.vectors


class TypePairBias(layers.Layer):
    """A learned score for each query, its second's type and the type of the second that it reads.

    A row ends in its type, so the bias is a term of the query and needs no product of its own. Empty memory
    has no type, which lets attention pass over it after a restart.
    """

    def build(self, shape: tuple[int, ...]) -> None:
        start = keras.initializers.Constant(_FIRST_TYPE_BIAS)
        self.table = self.add_weight((shape[-1], QUERIES, shape[-1]), start)

    def call(self, types: tf.Tensor) -> tf.Tensor:
        count = types.shape[-1]
        padded = ops.pad(self.table, ((0, 0), (0, 0), (ROW_WIDTH - count, 0)))
        return ops.matmul(types, ops.reshape(padded, (count, -1)))


class Cache:
    """Gives each attention its share of the memory, and gathers the rows that they add to it."""

    def __init__(self, memory: keras.KerasTensor, types: keras.KerasTensor | None = None) -> None:
        self._memory, self._types = memory, types
        self.rows: list[keras.KerasTensor] = []

    def attend(self, state: keras.KerasTensor) -> keras.KerasTensor:
        """One more attention, over this state and those before it."""
        past = self._memory[:, :, len(self.rows) * ROW_WIDTH : (len(self.rows) + 1) * ROW_WIDTH]
        queries = dense(state, QUERIES * ROW_WIDTH, 0.2)
        if self._types is None:
            self.rows.append(dense(state, ROW_WIDTH))
        else:
            queries += TypePairBias()(self._types)
            content = dense(state, ROW_WIDTH - self._types.shape[-1])
            self.rows.append(ops.concatenate([content, self._types], axis=-1))
        return BandAttention()(queries, self.rows[-1], past)

    def convolve(self, width: int) -> keras.KerasTensor:
        """Filters along the first attention's rows. They find a breath's period, which averaging cannot."""
        past = self._memory[:, 1 - _FILTER_S :, :_FILTERED_WIDTH]
        series = ops.concatenate([past, self.rows[0][:, :, :_FILTERED_WIDTH]], axis=1)
        return layers.Conv1D(width, _FILTER_S, activation="relu", kernel_initializer="lecun_normal")(series)
