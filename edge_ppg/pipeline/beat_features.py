"""What the beat network sees and says, ten frames a second."""

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory, appended, first_position, pick
from edge_ppg.pipeline.design import BAND_RATE_HZ

FRAMES_PER_S = 10
FRAME_LENGTH = BAND_RATE_HZ // FRAMES_PER_S
SIGNED_FEATURES = 2 * FRAME_LENGTH
"""The first features are the wave and its slope, and change sign with the pulse."""
FRAME_FEATURES = SIGNED_FEATURES + 4
FEATURE_LIMIT = 4.0
LOOK_AHEADS = 5
"""At each frame the network judges each of the five before it, so that a clear beat need not wait."""
VERDICT_WIDTH = FRAME_LENGTH + 1
"""For a judged frame: the logit of an upstroke at each sample, and the log of its timing error."""
TYPICAL_ERROR_S = 0.008
"""The unit of that error."""

_SIZE_FRAMES = 30
_LEVEL_MEMORY_S = 20
_LARGEST_LEVEL = 3.0
_SILENCE = 1e-12


def _size_weights() -> np.ndarray:
    """Takes each frame's size to a fading mean that ends, so that a burst is soon forgotten."""
    age = np.arange(FRAMES_PER_S) + _SIZE_FRAMES - np.arange(_SIZE_FRAMES + FRAMES_PER_S)[:, None]
    weights = (age >= 0) * np.maximum(0, 1 - age / _SIZE_FRAMES)
    return weights / weights.sum(axis=0)


_SIZE_WEIGHTS = _size_weights()


def beat_frames(
    memory: Memory, band: Array, steps: Array, damaged: Array, movement: Array
) -> dict[str, Array]:
    """From a second of the mix: band-passed at 50 Hz, and its steps on the grid. None depends on its unit."""
    kept = memory.part("frames", sizes=(2, len(_SIZE_WEIGHTS)), log_size=(), seconds=(), turn=())
    # Either way up will do. Taking it from the first step gives a signal and its inverse the same readings.
    first_step = pick(steps, first_position(abs(steps) > _SILENCE))
    kept.update(kept.sizes[1].max() < _SILENCE, turn=(first_step > 0) * 1.0 - (first_step < 0))
    views = kept.turn * np.stack([band, steps.reshape(BAND_RATE_HZ, -1).sum(-1)])
    views = views.reshape(2, FRAMES_PER_S, FRAME_LENGTH)
    kept.sizes = appended(kept.sizes, abs(views).mean(-1))
    sizes = kept.sizes @ _SIZE_WEIGHTS + _SILENCE
    views, log_sizes = views * (0.7 / sizes[:, :, None]), np.log(sizes)

    kept.seconds = np.minimum(kept.seconds + 1, _LEVEL_MEMORY_S)
    newest = log_sizes[1, -1]
    level = np.clip((newest - kept.log_size) * (1 - 1 / kept.seconds), -_LARGEST_LEVEL, _LARGEST_LEVEL)
    kept.log_size = newest - level
    levels = [
        log_sizes[1] - kept.log_size,
        2 * (log_sizes[1] - log_sizes[0]) + 3,
        2 * np.minimum(damaged.reshape(FRAMES_PER_S, -1).max(-1), 1),
        movement * np.full(FRAMES_PER_S, 3.0),
    ]
    frames = np.concatenate([views[0], views[1], np.stack(levels, -1)], -1)
    return {"frames": np.clip(frames, -FEATURE_LIMIT, FEATURE_LIMIT), "turn": kept.turn}
