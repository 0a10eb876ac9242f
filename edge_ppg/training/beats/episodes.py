"""Training episodes: clips passed through the front end, with what the network should say of each frame."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from tqdm import tqdm

from edge_ppg.pipeline.beat_features import FRAME_FEATURES, FRAME_LENGTH, FRAMES_PER_S, TYPICAL_ERROR_S
from edge_ppg.pipeline.design import BAND_RATE_HZ, Design
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.pipeline.upstrokes import slopes_of, upstroke_near
from edge_ppg.training.beats.clips import Sources, random_clip
from edge_ppg.training.beats.marks import MASK_RATE_HZ, Marked
from edge_ppg.training.front_end import front_end_seconds

EPISODE_S = 50
FRAME = np.dtype(
    [
        ("features", np.float16, FRAME_FEATURES),
        ("upstrokes", np.float16, FRAME_LENGTH),
        ("timing_error", np.float16),
        ("is_marked", bool),
        ("has_pulse", bool),
        ("is_upright", bool),
        ("is_sine", bool),
    ]
)
"""`timing_error` is in units of `TYPICAL_ERROR_S`, and 0 where no beat is near or it is unknown."""

_TARGET_WIDTH_S = 0.05
_LAGS = np.arange(-12, 17)  # how far a device's own filters can move an upstroke, in grid samples
_ERRORS_S = (0.0005, 0.06)


def make_episode(seed: tuple[int, ...], sources: Sources, design: Design) -> np.ndarray:
    """The frames that belong to a seed."""
    clip = random_clip(np.random.default_rng(seed), sources, EPISODE_S)
    seconds = list(front_end_seconds(clip.rate_hz, clip.channels, clip.samples, design))
    frames = np.zeros(EPISODE_S * FRAMES_PER_S, FRAME)
    frames["features"] = np.concatenate([second["frames"] for second in seconds])
    if not clip.sign:  # whichever way up the network sees it counts as upright, or it could never choose
        frames["is_sine"], turn = True, seconds[-1]["turn"]
        clip = replace(
            clip, sign=turn, upstrokes_s=clip.upstrokes_s + (turn < 0) * np.diff(clip.upstrokes_s)[0] / 2
        )
    frames["is_upright"] = np.repeat([clip.sign * second["turn"] > 0 for second in seconds], FRAMES_PER_S)
    delay_s = seconds[0]["signal"].delay_s
    cells = ((np.arange(len(frames)) + 0.5) / FRAMES_PER_S - delay_s) * MASK_RATE_HZ
    frames["has_pulse"] = clip.has_pulse.take(cells.astype(int), mode="clip")
    frames["is_marked"] = clip.is_marked.take(cells.astype(int), mode="clip") | ~frames["has_pulse"]
    if len(clip.upstrokes_s) > 2:
        _mark(
            frames, clip, clip.sign * np.concatenate([second["signal"].wave for second in seconds]), delay_s
        )
    return frames


def _mark(frames: np.ndarray, clip: Marked, wave: np.ndarray, delay_s: float) -> None:
    slopes = slopes_of(wave)
    levelled = slopes / (ndimage.uniform_filter1d(abs(slopes), 2 * GRID_RATE_HZ) + 1e-12)
    near = np.rint((clip.upstrokes_s + delay_s) * GRID_RATE_HZ).astype(int)
    met = levelled.take(near[:, None] + _LAGS, mode="clip").mean(axis=0)
    lag = _LAGS[np.argmax(met - 0.01 * abs(_LAGS))]
    upstrokes_s = clip.upstrokes_s + delay_s + lag / GRID_RATE_HZ

    time_s = (np.arange(len(frames) * FRAME_LENGTH) + 0.25) / BAND_RATE_HZ
    nearest = np.searchsorted((upstrokes_s[1:] + upstrokes_s[:-1]) / 2, time_s)
    width_s = np.minimum(_TARGET_WIDTH_S, 0.15 * np.gradient(upstrokes_s).clip(0.1))[nearest]
    target = np.exp(-0.5 * ((time_s - upstrokes_s[nearest]) / width_s) ** 2).reshape(len(frames), -1)
    frames["upstrokes"] = target * frames["has_pulse"][:, None]

    # What RMSSD would gain from these errors, which leaves out any slow drift of the pulse's arrival.
    departures_s = upstroke_near(slopes, near + float(lag))[0] / GRID_RATE_HZ - clip.reference_s
    errors_s = np.pad(abs(np.diff(departures_s, 2)) / np.sqrt(6), 1, constant_values=np.nan)
    is_marked = ndimage.minimum_filter1d(frames["is_marked"] & frames["has_pulse"], 21, mode="constant")
    errors = np.nan_to_num(errors_s.clip(*_ERRORS_S))[nearest[FRAME_LENGTH // 2 :: FRAME_LENGTH]]
    frames["timing_error"] = errors / TYPICAL_ERROR_S * is_marked * (target.max(axis=1) > 0.5)


def episode_store(path: Path, count: int, seed: int, sources: Sources, design: Design) -> np.ndarray:
    """A row of frames per episode, mapped from disk. An interrupted build goes on."""
    shape = (count, EPISODE_S * FRAMES_PER_S)
    store = np.lib.format.open_memmap(path, "r+" if path.exists() else "w+", FRAME, shape)
    missing = np.flatnonzero(~store["features"][:, -1].any(axis=1)).tolist()
    for index in tqdm(missing, "making episodes", total=count, initial=count - len(missing), unit="episode"):
        store[index] = make_episode((seed, index), sources, design)
    return np.asarray(store)
