"""Runs of seconds that have something in common."""

import numpy as np


def runs_of(is_set: np.ndarray, bridge: int = 0) -> list[tuple[int, int]]:
    """The start and stop of each run of true values. A hole of up to `bridge` values does not end one."""
    indices = np.flatnonzero(is_set)
    if not len(indices):
        return []
    breaks = np.flatnonzero(np.diff(indices) > bridge + 1)
    starts, stops = indices[np.r_[0, breaks + 1]], indices[np.r_[breaks, -1]] + 1
    return list(zip(starts.tolist(), stops.tolist(), strict=True))
