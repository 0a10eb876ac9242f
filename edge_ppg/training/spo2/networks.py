"""The paper's two networks and the judge, in forms that convert to pure int8."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from edge_ppg.pipeline.oximetry.candidates import RATIOS
from edge_ppg.pipeline.oximetry.judgement import CANDIDATE_WIDTH, FACTS_WIDTH
from edge_ppg.pipeline.oximetry.patches import predictor_shape, reconstructor_width
from edge_ppg.pipeline.oximetry.window import PATCH_LENGTH, SPO2_WINDOW_S

_EMBEDDING_WIDTH = 48
_LSTM_WIDTH = 24
_HEAD_WIDTH = 64
_TRANSFORMER_WIDTH = 24
_TRANSFORMER_LAYERS = 4
_HEADS = 2
_JUDGE_WIDTH = 32


def build_predictor(
    colours: int, context_width: int, wave_steps: int | None = None, batch_size: int | None = None
) -> keras.Model:
    """A Bi-LSTM with attention. It gives a correction to the simple estimate, and its log expected error."""
    tokens = keras.Input(predictor_shape(colours, context_width, wave_steps), batch_size, name="tokens")
    embedded = layers.Dense(_EMBEDDING_WIDTH, "relu")(tokens)
    states = layers.Concatenate()([BidirectionalLstm(_LSTM_WIDTH)(embedded), embedded])
    attention = layers.Softmax()(layers.Flatten()(layers.Dense(1)(layers.Dense(_LSTM_WIDTH, "tanh")(states))))
    summary = layers.Flatten()(ops.matmul(layers.Reshape((1, -1))(attention), states))
    hidden = layers.Dense(_HEAD_WIDTH, "relu")(layers.Dense(_HEAD_WIDTH, "relu")(summary))
    outputs = {name: layers.Dense(1)(hidden) for name in ("correction", "log_error")}
    return keras.Model({"tokens": tokens}, outputs)


def build_reconstructor(colours: int, batch_size: int | None = None) -> keras.Model:
    """A linear projection, learned positions, four transformer encoder layers and a projection back."""
    tokens = keras.Input((SPO2_WINDOW_S, reconstructor_width(colours)), batch_size, name="tokens")
    hidden = Positions()(layers.Dense(_TRANSFORMER_WIDTH)(tokens))
    for _ in range(_TRANSFORMER_LAYERS):
        hidden = hidden + _self_attention(Normalization()(hidden))
        widened = layers.Dense(2 * _TRANSFORMER_WIDTH, "relu")(Normalization()(hidden))
        hidden = hidden + layers.Dense(_TRANSFORMER_WIDTH)(widened)
    small = keras.initializers.RandomNormal(stddev=0.01)  # so that training starts from the harmonic guess
    patches = layers.Dense(colours * PATCH_LENGTH, kernel_initializer=small)(hidden)
    return keras.Model({"tokens": tokens}, {"patches": patches})


def build_judge(batch_size: int | None = None) -> keras.Model:
    """Scores each candidate ratio from its own evidence, its neighbours' and the strongest of all.

    It also says whether the wave's size is the pulse's own.
    """
    candidates = keras.Input((len(RATIOS), CANDIDATE_WIDTH), batch_size, name="candidates")
    facts = keras.Input((FACTS_WIDTH,), batch_size, name="facts")

    def dense(values: Any, activation: str | None = None) -> Any:
        return layers.Dense(_JUDGE_WIDTH, activation)(values)

    def overall(hidden: Any) -> Any:
        return dense(layers.Concatenate()([ops.max(hidden, 1), facts]), "relu")

    hidden = ops.relu(dense(candidates) + layers.Reshape((1, -1))(dense(facts)))
    for reach in 1, 2:
        padded = layers.ZeroPadding1D(reach)(hidden)
        around = layers.Concatenate()([padded[:, : len(RATIOS)], hidden, padded[:, -len(RATIOS) :]])
        hidden = hidden + ops.relu(dense(around) + layers.Reshape((1, -1))(dense(overall(hidden))))
    outputs = {
        "ratio_logits": layers.Flatten()(layers.Dense(1, name="score")(dense(hidden, "relu"))),
        "size_logit": layers.Dense(1)(overall(hidden)),
    }
    return keras.Model([candidates, facts], outputs)


def _self_attention(hidden: keras.KerasTensor) -> keras.KerasTensor:
    head_width = _TRANSFORMER_WIDTH // _HEADS

    def heads(order: tuple[int, ...]) -> keras.KerasTensor:
        projected = layers.Dense(_TRANSFORMER_WIDTH)(hidden)
        return layers.Permute(order)(layers.Reshape((SPO2_WINDOW_S, _HEADS, head_width))(projected))

    queries, keys, values = heads((2, 1, 3)), heads((2, 3, 1)), heads((2, 1, 3))
    mixed = ops.matmul(ops.softmax(ops.matmul(queries, keys) * head_width**-0.5), values)
    return layers.Dense(_TRANSFORMER_WIDTH)(
        layers.Reshape((SPO2_WINDOW_S, -1))(layers.Permute((2, 1, 3))(mixed))
    )


class BidirectionalLstm(layers.Layer):
    """Unrolled by hand for export, because Keras's own becomes a WHILE op or keeps a float one.

    Both directions step together as one cell, with no weights between them, which halves the ops.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self._width = width

    def build(self, shape: tuple[int, ...]) -> None:
        def within_directions(rows: int) -> np.ndarray:
            return np.tile(np.kron(np.eye(2), np.ones((rows, self._width))), 4).astype(np.float32)

        self._kernel_mask, self._recurrent_mask = within_directions(shape[-1]), within_directions(self._width)
        self.kernel = self.add_weight(self._kernel_mask.shape, "glorot_uniform")
        self.recurrent = self.add_weight(self._recurrent_mask.shape, "glorot_uniform")
        self.bias = self.add_weight((8 * self._width,), "zeros")

    def call(self, sequence: Any) -> Any:
        steps, width, both = sequence.shape[1], self._width, 2 * self._width
        is_looped = (
            steps > SPO2_WINDOW_S and sequence.shape[0] != 1
        )  # so long a graph takes minutes to compile
        reverse = (lambda values: values[:, ::-1]) if is_looped else _reversed
        opposed = ops.concatenate([sequence, reverse(sequence)], -1)
        driven = ops.matmul(opposed, self.kernel * self._kernel_mask) + self.bias
        recurrent = self.recurrent * self._recurrent_mask

        def advance(last: tuple[Any, Any] | None, total: Any) -> tuple[Any, Any]:
            total = total + ops.matmul(last[0], recurrent) if last else total
            gates = ops.sigmoid(total[:, : 3 * both])
            entering = gates[:, :both] * ops.tanh(total[:, 3 * both :])
            cell = gates[:, both : 2 * both] * last[1] + entering if last else entering
            return gates[:, 2 * both :] * ops.tanh(cell), cell

        if is_looped:
            zeros = ops.zeros_like(driven[:, 0, :both])
            stacked = ops.swapaxes(tf.scan(advance, ops.swapaxes(driven, 0, 1), (zeros, zeros))[0], 0, 1)
        else:
            driven, last, states = ops.reshape(driven, (-1, steps * 4 * both)), None, []
            for step in range(steps):
                last = advance(last, driven[:, step * 4 * both : (step + 1) * 4 * both])
                states.append(last[0])
            stacked = ops.reshape(ops.concatenate(states, -1), (-1, steps, both))
        return ops.concatenate([stacked[..., :width], reverse(stacked[..., width:])], -1)


def _reversed(sequence: Any) -> Any:
    return ops.concatenate([sequence[:, step : step + 1] for step in reversed(range(sequence.shape[1]))], 1)


class Positions(layers.Layer):
    """Adds a learned vector to each token."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.positions = self.add_weight(shape[1:], keras.initializers.RandomNormal(stddev=0.3))

    def call(self, tokens: Any) -> Any:
        return tokens + self.positions


class Normalization(layers.Layer):
    """Layer normalization. Keras's own leaves a float op behind, and the next dense layer can scale."""

    def call(self, values: Any) -> Any:
        centred = values - ops.mean(values, -1, keepdims=True)
        return centred * ops.rsqrt(ops.mean(centred * centred, -1, keepdims=True) + 1e-2)
