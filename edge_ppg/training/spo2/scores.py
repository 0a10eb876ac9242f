"""The paper's error measures."""

from typing import NamedTuple

import numpy as np


class Errors(NamedTuple):
    """In points of SpO2. Subject figures are means over people; segment figures pool all windows."""

    subject_mae: float
    subject_rmse: float
    segment_mae: float
    segment_rmse: float

    @classmethod
    def of(cls, estimated_pct: np.ndarray, reference_pct: np.ndarray, person: np.ndarray) -> "Errors":
        """All three have one value per window."""
        error = np.abs(estimated_pct - reference_pct).astype(float)
        _, index, counts = np.unique(person, return_inverse=True, return_counts=True)
        subject_mae = (np.bincount(index, error) / counts).mean()
        subject_rmse = np.sqrt(np.bincount(index, error**2) / counts).mean()
        return cls(*map(float, (subject_mae, subject_rmse, error.mean(), np.sqrt(np.mean(error**2)))))

    def cells(self) -> dict[str, str]:
        """For a table."""
        titles = ("subject MAE", "subject RMSE", "segment MAE", "segment RMSE")
        return {title: f"{value:.2f}" for title, value in zip(titles, self, strict=True)}
