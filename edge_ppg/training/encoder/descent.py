"""A step of gradient descent on every replica of a distribution strategy, and the average of the steps."""

from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from edge_ppg.errors import InputError
from edge_ppg.training.encoder.batches import Batch
from edge_ppg.training.encoder.network import Tensors

_AVERAGED_SHARE = 0.1  # of the run: the time constant
_AVERAGE_EVERY = 10


def descent(
    loss_of: Callable[[Tensors], tf.Tensor],
    draw: Callable[[np.random.Generator], Batch],
    variables: Sequence[keras.Variable],
    optimizer: keras.optimizers.Optimizer,
    strategy: tf.distribute.Strategy,
) -> Callable[[np.random.Generator], float]:
    """A step for `TrainingRun.fit`. Each replica draws its own batch, and their gradients are summed."""

    def descend(batch: Tensors) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = loss_of(batch)
        sources = [variable.value for variable in variables]
        optimizer.apply(tape.gradient(loss, sources, unconnected_gradients="zero"), variables)
        return loss

    # The exchange of gradients cannot be compiled.
    @tf.function(jit_compile=strategy.num_replicas_in_sync == 1)
    def descend_all(batches: Tensors) -> tf.Tensor:
        return strategy.experimental_local_results(strategy.run(descend, (batches,)))[0]

    def step(rng: np.random.Generator) -> float:
        rngs = rng.spawn(strategy.num_replicas_in_sync)
        batches = strategy.experimental_distribute_values_from_function(
            lambda replica: tf.nest.map_structure(tf.constant, draw(rngs[replica.replica_id_in_sync_group]))
        )
        return float(descend_all(batches))

    return step


def join_workers() -> tf.distribute.Strategy:
    """Waits for the others that TF_CONFIG lists. Call it before any other use of TensorFlow."""
    try:
        if not tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec():
            raise ValueError("it is not set, or has no cluster")
        return tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, TypeError) as error:
        raise InputError(f"TF_CONFIG must list the workers, as in docs/training.md: {error}") from error


def local_replicas(strategy: tf.distribute.Strategy) -> list[int]:
    """The numbers of the replicas that this process runs."""
    numbers = strategy.experimental_distribute_values_from_function(
        lambda replica: replica.replica_id_in_sync_group
    )
    return [int(number) for number in strategy.experimental_local_results(numbers)]


class Average:
    """An exponential moving average of the weights, which forgets faster while a run is young."""

    def __init__(self, variables: Sequence[keras.Variable], steps: int) -> None:
        self._variables, self._steps = variables, steps
        self.values = [np.array(variable) for variable in variables]

    def follow(self, done: int) -> None:
        """Call it after each step."""
        if done % _AVERAGE_EVERY == 0 or done == self._steps:
            share = min(1.0, _AVERAGE_EVERY / (_AVERAGED_SHARE * done))
            for values, variable in zip(self.values, self._variables, strict=True):
                values += share * (variable.numpy() - values)
