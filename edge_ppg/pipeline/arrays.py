"""What the stages are written in.

A stage is plain numpy, from its memory and one second to its results. Export runs the same code on arrays
that record each operation, and so gets a graph. That sets three rules: shapes are fixed, no value steers
Python except through `may`, and all memory starts as zeros.
"""

from typing import Any

import numpy as np

Array = Any
"""A numpy array or number, or its stand-in while a stage is traced."""

FAR = 1e4
"""Stands in for infinity as a time or a position. Unlike it, it can be multiplied by a mask."""
TINY = 1e-20


class Kept:
    """Arrays that last from one second to the next, as attributes. A mask comes back as 0 or 1."""

    def __getattr__(self, name: str) -> Array:
        raise AttributeError(name)

    def __setattr__(self, name: str, value: Array) -> None:
        vars(self)[name] = value * 1.0

    def update(self, condition: Array, **values: Array) -> None:
        """Assign only if the condition holds."""
        for name, value in values.items():
            setattr(self, name, np.where(condition, value, getattr(self, name)))


class Memory:
    """All that one stage keeps."""

    def __init__(self) -> None:
        self.parts: dict[str, Kept] = {}

    def part(self, name: str, **shapes: int | tuple[int, ...]) -> Kept:
        """The arrays under this name, which are zeros of these shapes at first."""
        if name not in self.parts:
            self.parts[name] = Kept()
            vars(self.parts[name]).update({key: self.initial(shape) for key, shape in shapes.items()})
        return self.parts[name]

    def initial(self, shape: int | tuple[int, ...]) -> Array:
        return np.zeros(shape)[()]


def may(mask: Array) -> bool:
    """Whether any element can be set. It lets numpy pass over work that a graph does every time."""
    return hasattr(mask, "pick_from") or bool(np.count_nonzero(mask))


def pick(values: Array, positions: Array, axis: int = 0) -> Array:
    """`take` at positions that are floats, each rounded down and held within bounds."""
    if hasattr(positions, "pick_from"):
        return positions.pick_from(values, axis)
    return values.take(np.asarray(positions).astype(np.intp), axis, mode="clip")


def pick_in_rows(values: Array, positions: Array) -> Array:
    """The same with a row of positions for each row of values."""
    rows, length = values.shape
    return pick(values.reshape(-1), np.clip(positions, 0, length - 1) + length * np.arange(rows)[:, None])


def appended(history: Array, newest: Array) -> Array:
    """Moves a history along its last axis."""
    return np.concatenate([history[..., newest.shape[-1] :], newest], -1)


def with_previous(last: Array, values: Array) -> Array:
    """For each element, the one before it. `last` comes before the first."""
    return np.concatenate([last[..., None], values[..., :-1]], -1)


def first_position(mask: Array) -> Array:
    """Along the last axis, how many elements precede the first that is set."""
    return np.concatenate([1.0 * mask, np.ones((*mask.shape[:-1], 1))], -1).argmax(-1)


def shifted(values: Array, reach: int) -> Array:
    """A row for each shift up to `reach` either way, with zeros beyond the ends. It takes only copying."""
    padded, count = np.concatenate([np.zeros(reach), values, np.zeros(reach)]), 2 * reach + 1
    return np.concatenate([*[padded] * count, np.zeros(count)]).reshape(count, -1)[:, : len(values)]


def set_around(mask: Array) -> tuple[Array, Array]:
    """For each element, the nearest set position at or before it, and at or after it.

    Where there is none, they are -1 and the length.
    """
    length = mask.shape[-1]
    counted = np.arange(1, length + 1)
    behind, ahead = (np.maximum.accumulate(each * counted, -1) for each in (mask, mask[..., ::-1]))
    return behind - 1, length - ahead[..., ::-1]


def weighted_mean(values: Array, weights: Array) -> Array:
    """Over the last axis. Zero if there is no weight."""
    return (values * weights).sum(-1) / np.maximum(weights.sum(-1), TINY)


def softmax(logits: Array) -> Array:
    """Over the last axis."""
    shares = np.exp(logits - logits.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def standardised(shapes: Array) -> Array:
    """Each with zero mean and unit length, so that a dot product is a Pearson correlation."""
    centred = shapes - shapes.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).sum(-1, keepdims=True) + 1e-30)


def median(values: Array) -> Array:
    """Over the last axis, whose length is even."""
    middle = values.shape[-1] // 2
    return np.sort(values)[..., middle - 1 : middle + 1].mean(-1)


def solved(matrices: Array, targets: Array, steps: int) -> Array:
    """X where `matrices` @ X = `targets`, for a ridge regression, by Newton-Schulz steps.

    Each doubles the condition number that is solved for. Beyond that, X only comes out a little more shrunk.
    """
    identity = np.eye(matrices.shape[-1])
    inverse = identity / abs(matrices).sum(-1, keepdims=True).max(-2, keepdims=True)
    for _ in range(steps):
        inverse = inverse @ (2 * identity - matrices @ inverse)
    return inverse @ targets
