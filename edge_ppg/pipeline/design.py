"""The numbers that the stages take from training, besides the networks. A bundle's manifest holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edge_ppg.pipeline.filters import Sections, block_matrix, from_steps
from edge_ppg.pipeline.grid import GRID_RATE_HZ

BAND_RATE_HZ = 50
SPO2_BAND = "spo2_band"


@dataclass(frozen=True)
class Design:
    """scipy designs the filters, so that no device has to import it."""

    filters: Mapping[str, Sections]
    judge: Sequence[Any] = ()
    """The weights and biases of each layer of the pulse's judge."""

    @cached_property
    def low_pass(self) -> np.ndarray:
        return block_matrix(self.filters["low_pass"])

    @cached_property
    def high_pass(self) -> np.ndarray:
        return from_steps(self.filters["high_pass"], GRID_RATE_HZ // BAND_RATE_HZ)

    @cached_property
    def spo2_band(self) -> np.ndarray:
        return from_steps(self.filters[SPO2_BAND])

    @cached_property
    def delay_s(self) -> float:
        """Of the low-pass filter."""
        return float(self.low_pass[0, :GRID_RATE_HZ] @ np.arange(GRID_RATE_HZ)) / GRID_RATE_HZ

    @cached_property
    def judge_layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.array(weights), np.array(biases)) for weights, biases in self.judge]
