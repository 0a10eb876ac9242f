"""Muon (Jordan et al. 2024) for the matrices, and AdamW for the rest."""

import keras
import tensorflow as tf

_LEAST_SIDE = 16
_MOMENTUM = 0.9
_STEP_SIZE = 0.2  # the RMS of a usual AdamW step, so that one rate serves both
_ITERATIONS = 4
_POLYNOMIAL = (3.4445, -4.775, 2.0315)


class Muon(keras.optimizers.AdamW):
    """A matrix moves equally far along each direction of its momentum, so rare ones are learned early."""

    def update_step(self, gradient: tf.Tensor, variable: keras.Variable, learning_rate: tf.Tensor) -> None:
        if len(variable.shape) != 2 or min(variable.shape) < _LEAST_SIDE:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        moved = _MOMENTUM * momentum + gradient
        self.assign(momentum, moved)
        size = learning_rate * _STEP_SIZE * max(variable.shape) ** 0.5
        self.assign_sub(variable, size * orthogonal(_MOMENTUM * moved + gradient))


def orthogonal(matrix: tf.Tensor) -> tf.Tensor:
    """With every singular value brought near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return tf.transpose(orthogonal(tf.transpose(matrix)))
    linear, cubic, quintic = _POLYNOMIAL
    matrix /= tf.norm(matrix) + 1e-12
    for _ in range(_ITERATIONS):
        gram = tf.matmul(matrix, matrix, transpose_b=True)
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
