"""Template matching, made causal."""

import math

import numpy as np

_MEMORY_BEATS = 10


class BeatTemplate:
    """Scores each beat by its Pearson correlation with the mean shape of the beats before it.

    The offline method takes the mean of a whole window, later beats included. Noise can score 0.6 and rhythmic
    motion 1.0, so a score says how alike beats are, not whether they are beats.
    """

    def __init__(self) -> None:
        self._shape: np.ndarray | None = None
        self._beats = 0

    def match(self, beat: np.ndarray) -> float | None:
        """Score a beat, then learn from it. The first has nothing to be compared with."""
        beat = beat - beat.sum() / len(beat)
        size = math.sqrt(beat.dot(beat))
        if size == 0:
            return 0.0
        beat /= size
        self._beats += 1
        if self._shape is None:
            self._shape = beat
            return None
        score = float(beat.dot(self._shape)) / math.sqrt(self._shape.dot(self._shape))
        self._shape += (beat - self._shape) / min(self._beats, _MEMORY_BEATS)
        return score
