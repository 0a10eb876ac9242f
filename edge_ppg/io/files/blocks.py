"""Array helpers for streams of row blocks. No result depends on where the blocks were cut."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

Blocks = Iterator[np.ndarray]


def peek(blocks: Blocks, rows: int) -> tuple[np.ndarray, Blocks]:
    """The first `rows` rows (fewer if the stream ends), and the whole stream again."""
    taken = []
    count = 0
    while count < rows and (block := next(blocks, None)) is not None:
        taken.append(block)
        count += len(block)
    if not taken:
        return np.empty((0, 1)), blocks
    joined = np.concatenate(taken)
    return joined[:rows], chain([joined], blocks)


def with_context(blocks: Blocks, rows: int) -> Iterator[tuple[np.ndarray, slice]]:
    """Each row once, as `window[part]`, with `rows` rows on both sides where the stream has them."""
    window = None
    start = 0
    for block in blocks:
        window = block if window is None else np.concatenate([window, block])
        stop = len(window) - rows
        # Working through the whole context for every line of a live pipe would be wasteful.
        if stop > start + rows // 16:
            yield window, slice(start, stop)
            start = min(stop, rows)
            window = window[stop - start :]
    if window is not None and len(window) > start:
        yield window, slice(start, len(window))


def fill_forward(values: np.ndarray, first: float) -> np.ndarray:
    """Replace each NaN with the last number before it, or with `first`."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    latest = np.maximum.accumulate(np.where(missing, 0, np.arange(1, len(values) + 1)))
    return np.concatenate([[first], values])[latest]


def quantile(values: np.ndarray, share: float) -> float:
    """One of the finite values, never a blend of a usual one and an outlier. NaN if there are none."""
    values = np.sort(values[np.isfinite(values)])
    return float(values[int(share * (len(values) - 1))]) if len(values) else np.nan


def nan_if_unusable(values: np.ndarray) -> np.ndarray:
    """NaN for infinities, and for the largest floats, which some programs write for "no value"."""
    return np.where(np.abs(values) < 1e30, values, np.nan)
