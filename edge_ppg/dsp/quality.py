"""Template matching, made causal."""

import math

import numpy as np

_MEMORY_BEATS = 10


def standardised(beat: np.ndarray) -> np.ndarray:
    """A beat with zero mean and unit length, so that a dot product is a Pearson correlation."""
    centred = beat - np.add.reduce(beat) / len(beat)
    return centred / (math.sqrt(centred.dot(centred)) or 1.0)


class BeatTemplate:
    """Scores standardised beats by their correlation with the mean shape of the beats before them.

    The offline method takes the mean of a whole window, later beats included. Noise can score 0.6 and
    rhythmic motion 1.0, so a score says how alike beats are, not whether they are beats.
    """

    def __init__(self, length: int) -> None:
        self._sum = np.zeros(length)
        self._size = 0.0

    def match(self, beat: np.ndarray) -> float | None:
        """The score, or None before any beat has been learnt."""
        return float(beat.dot(self._sum)) / self._size if self._size else None

    def learn(self, beat: np.ndarray) -> None:
        """Add a beat to the template, in which older ones fade."""
        self._sum = self._sum * (1 - 1 / _MEMORY_BEATS) + beat
        self._size = math.sqrt(self._sum.dot(self._sum))
