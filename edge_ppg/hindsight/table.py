"""A recording's beats, as columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from edge_ppg.pipeline.beat_shapes import DESCRIPTORS
from edge_ppg.reading import Reason

SHAPES = DESCRIPTORS[1:]
"""Those of a forecast, less its interval from peak to peak."""
BEAT = np.dtype(
    [
        *((name, float) for name in ("time_s", "interval_s", "error_s", "peak_s", *SHAPES)),
        *((name, bool) for name in ("is_trusted", "is_premature", "is_slow")),
    ]
)
"""`interval_s` is NaN unless trusted, `error_s` is a mean error, and `peak_s` is its own peak, if trusted.

A beat `is_slow` if its sensor was. It then has no interval, error or shape.
"""


class Kind(StrEnum):
    NORMAL = "normal"
    PREMATURE = "premature"
    DOUBTFUL = "doubtful"


@dataclass(frozen=True)
class BeatTable:
    rows: np.ndarray
    """Of `BEAT`, in order of time."""

    def within(self, start_s: float, end_s: float) -> "BeatTable":
        """The first beat loses its interval, which began before the span."""
        rows = self.rows[slice(*np.searchsorted(self.rows["time_s"], [start_s, end_s]))].copy()
        rows["interval_s"][:1] = np.nan
        return BeatTable(rows)

    @property
    def kinds(self) -> np.ndarray:
        rows = self.rows
        return np.select(
            [~rows["is_trusted"], rows["is_premature"]], [Kind.DOUBTFUL, Kind.PREMATURE], Kind.NORMAL
        )

    @property
    def normal_intervals_s(self) -> np.ndarray:
        """For each beat, its interval if that is from a normal beat to a normal beat, or else NaN."""
        is_premature = self.rows["is_premature"]
        return np.where(is_premature | np.roll(is_premature, 1), np.nan, self.rows["interval_s"])

    @property
    def intervals_s(self) -> np.ndarray:
        """The trusted ones, as rows of the time at which one ends and its length."""
        rows = self.rows[np.isfinite(self.rows["interval_s"])]
        return np.column_stack([rows["time_s"], rows["interval_s"]])

    def lack(self, otherwise: Reason) -> Reason:
        """The reason to give where there are too few intervals."""
        return Reason.SLOW_SENSOR if self.rows["is_slow"].any() else otherwise

    def columns(self) -> dict[str, Any]:
        """As users get them, with NaN where a value is not known."""
        rows = self.rows
        return {
            "time_s": rows["time_s"].round(4),
            "interval_ms": (1000 * rows["interval_s"]).round(1),
            "kind": self.kinds,
            "timing_error_ms": (1000 * rows["error_s"]).round(1),
        } | {name: significant(rows[name]) for name in SHAPES}

    def records(self) -> Iterator[dict[str, Any]]:
        """The same by rows, in plain types and with None for NaN."""
        columns = self.columns()
        for values in zip(*(column.tolist() for column in columns.values()), strict=True):
            yield {
                name: value if value == value else None for name, value in zip(columns, values, strict=True)
            }


def significant(values: np.ndarray) -> np.ndarray:
    """To four digits, since a height can be in any unit."""
    return np.array([float(f"{value:.4g}") for value in values.tolist()])
