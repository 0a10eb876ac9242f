"""Places a beat between samples. Positions are in grid samples."""

import numpy as np

_CREST_REACH = 15


def crest_centre(slope: np.ndarray, index: int, depth: float) -> float:
    """The centre of mass of a crest's top `depth`. It averages out noise that would move the very top."""
    values = slope[index - _CREST_REACH : index + _CREST_REACH + 1].tolist()
    cut = values[_CREST_REACH] - depth
    mass, moment = depth, 0.0
    for direction in (-1, 1):
        for offset in range(direction, (_CREST_REACH + 1) * direction, direction):
            above = values[_CREST_REACH + offset] - cut
            if above <= 0:
                break
            mass += above
            moment += above * offset
    return index + moment / mass


def next_peak(wave: np.ndarray, index: int, period: int) -> float | None:
    """Where the wave first stops rising faster than its baseline, which is its trend over the last period."""
    trend = (wave.item(index) - wave.item(index - period)) / period
    values = wave[index:].tolist()
    before = 0.0
    for step in range(len(values) - 1):
        after = values[step + 1] - values[step] - trend
        if after <= 0 < before:
            return index + step - 0.5 + before / (before - after)
        before = after
    return None
