"""IIR filters over a second of the grid, each as one matrix product with its state."""

from collections.abc import Sequence

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory
from edge_ppg.pipeline.grid import GRID_RATE_HZ

Sections = Sequence[Sequence[float]]
"""Second-order sections, as scipy designs them."""


def block_matrix(sections: Sections) -> np.ndarray:
    """The matrix M with [inputs, state] @ M = [outputs, next state].

    Its rows are the filter's responses to each input sample and each state variable alone.
    """
    basis = np.eye(GRID_RATE_HZ + 2 * len(sections))
    signal, state = basis[:GRID_RATE_HZ], basis[GRID_RATE_HZ:]
    for index, (b0, b1, b2, _, a1, a2) in enumerate(sections):
        first, second = state[2 * index], state[2 * index + 1]
        for step in range(GRID_RATE_HZ):
            entering = signal[step].copy()
            signal[step] = leaving = b0 * entering + first
            first, second = b1 * entering - a1 * leaving + second, b2 * entering - a2 * leaving
        state[2 * index], state[2 * index + 1] = first, second
    return np.ascontiguousarray(basis.T)


def from_steps(sections: Sections, every: int = 1) -> np.ndarray:
    """The matrix of a filter that passes no offset, taking the steps of its input in place of the input.

    Its state is held relative to where it would settle at the last sample's level, so it stays small enough
    for float32. It gives the last of `every` so many outputs.
    """
    matrix, length = block_matrix(sections), GRID_RATE_HZ
    feed, recurrence = matrix[:length, length:], matrix[length:, length:]
    settled = np.linalg.solve(np.eye(len(recurrence)) - recurrence.T, feed.sum(axis=0))
    matrix[:length] = np.tri(length).T @ matrix[:length]
    matrix[:length, length:] -= settled
    return np.hstack([matrix[:, every - 1 : length : every], matrix[:, length:]])


def filtered(memory: Memory, name: str, block: Array, matrix: np.ndarray) -> Array:
    """The next second of each row. Equal to `scipy.signal.sosfilt` with its state carried over."""
    order = len(matrix) - GRID_RATE_HZ
    kept = memory.part(name, state=(*block.shape[:-1], order))
    both = np.concatenate([block, kept.state], -1) @ matrix
    kept.state = both[..., -order:]
    return both[..., :-order]
