"""The Event-VQ tokenizer. It is trained first, on training people, then frozen, and only training uses it."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from edge_ppg.pipeline.encoder_input import PATCH_LENGTH
from edge_ppg.training.encoder.layers import dense

CODES = 128
CODED = slice(0, 2 * PATCH_LENGTH)
"""The pulse and its slope. The slope makes a code spend itself on events: upstrokes, peaks and notches."""
_WIDTH = 96
_CODE_WIDTH = 8
_COMMITMENT = 0.25
_TEMPERATURE = 0.1
_USAGE_WEIGHT = 0.1


class Tokenizer:
    """An encoder, a codebook of directions and a decoder."""

    def __init__(self) -> None:
        def network(inputs: int, outputs: int) -> keras.Model:
            values = keras.Input((None, inputs))
            return keras.Model(values, dense(dense(values, _WIDTH, relu=True), outputs))

        self._encoder, self._decoder = network(CODED.stop, _CODE_WIDTH), network(_CODE_WIDTH, CODED.stop)
        self._codebook = keras.Variable(keras.initializers.RandomNormal(stddev=0.3), (CODES, _CODE_WIDTH))
        self.variables = [*self._encoder.variables, self._codebook, *self._decoder.variables]

    def tokens(self, patches: tf.Tensor) -> tf.Tensor:
        """Each patch's nearest code."""
        return ops.argmax(self._encoded(patches)[1], axis=-1)

    def loss(self, patches: tf.Tensor) -> tf.Tensor:
        """The gradient passes straight through the rounding. A reward for even use keeps codes alive."""
        latent, closeness = self._encoded(patches)
        code = ops.matmul(ops.one_hot(ops.argmax(closeness, -1), CODES), ops.normalize(self._codebook))
        rebuilt = self._decoder(latent + ops.stop_gradient(code - latent))
        to_code, to_latent = ops.stop_gradient(code) - latent, ops.stop_gradient(latent) - code
        usage = ops.mean(ops.softmax(closeness / _TEMPERATURE), axis=(0, 1))
        return (
            ops.mean(ops.square(rebuilt - patches[..., CODED]))
            + ops.mean(to_latent**2 + _COMMITMENT * to_code**2)
            + _USAGE_WEIGHT * ops.sum(usage * ops.log(CODES * usage + 1e-6))
        )

    def scores(self, patches: np.ndarray) -> dict[str, float]:
        """How many codes these patches use, and the share of their variance that the codes give back."""
        tokens, coded = np.array(self.tokens(patches)), patches[..., CODED]
        rebuilt = np.array(self._decoder(ops.normalize(self._codebook)[None]))[0, tokens]
        explained = 1 - np.square(rebuilt - coded).mean() / coded.var(axis=(0, 1)).mean()
        return {"codes_used": len(np.unique(tokens)), "variance_explained": round(float(explained), 3)}

    def _encoded(self, patches: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        latent = self._encoder(patches[..., CODED])
        latent *= ops.rsqrt(ops.sum(latent * latent, -1, keepdims=True) + 1e-4)  # an empty patch has no size
        return latent, ops.matmul(latent, ops.transpose(ops.normalize(self._codebook)))
