"""Runs the front end in numpy, for the networks that need nothing later, and so no bundle."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.front_end import front_end
from edge_ppg.pipeline.grid import Grid
from edge_ppg.pipeline.seconds import SecondCollector
from edge_ppg.pipeline.stages import run_stage


def front_end_seconds(
    rate_hz: float, channels: Sequence[str], samples: np.ndarray, design: Design
) -> Iterator[dict[str, Array]]:
    """Its results for each whole second."""
    grid, memory = Grid(rate_hz, channels), Memory()
    for second in SecondCollector(rate_hz, len(channels)).push(samples):
        yield run_stage(front_end, memory, design, grid(memory, *second).get)
