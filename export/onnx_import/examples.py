"""Draws, from the user's recordings, the windows that quantize a model and the others that check it."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file
from edge_ppg.model_windows import Preprocessing
from edge_ppg.training.corpus import Recording, Split, own_corpus
from export.onnx_import.settings import Settings

log = logging.getLogger(__name__)

_MOST_WINDOWS = 300
_FEWEST_CHECKED = 6
_FEWEST_WINDOWS = 3 * _FEWEST_CHECKED


class Examples(NamedTuple):
    """No sample is in both sets."""

    calibration: np.ndarray
    check: np.ndarray
    held_out: str
    """What sets the second apart from the first."""


def prepared_examples(settings: Settings) -> Examples:
    """From an array of windows, in the order of time or of people."""
    try:
        windows = np.lib.format.open_memmap(settings.recordings, "r")
    except ValueError as error:
        raise InputError(f"{settings.recordings} is not an array of numbers from numpy.save") from error
    if windows.ndim < 2 or windows.dtype.kind not in "fiu":
        raise InputError(
            f"{settings.recordings} must hold a row of numbers for each window, "
            f"not {windows.dtype} of shape {windows.shape}"
        )
    return _split_in_order(_whole(_spread(windows, 2 * _MOST_WINDOWS)), settings)


def recorded_examples(settings: Settings, preprocessing: Preprocessing) -> Examples:
    """The check is on other people where there are several, and otherwise on later windows."""
    path = settings.recordings
    if path.is_dir():
        recordings = own_corpus(path, settings.rate_hz, settings.columns)
    elif path.suffix.lower() == ".sqlite":
        raise InputError(f"{path} holds a band's packets: make a table of it with `edge-ppg convert`")
    else:
        recordings = [
            Recording("own", "", str(path), partial(open_file, path, settings.rate_hz, settings.columns))
        ]
    refusals: dict[str, InputError] = {}
    calibration, check = (
        _draw([r for r in recordings if r.split is split], preprocessing, settings, refusals)
        for split in (Split.TRAIN, Split.VALIDATION)
    )
    if len(refusals) == len(recordings):
        raise refusals[min(refusals)]
    for name, error in sorted(refusals.items()):
        log.warning("skipping %s: %s", name, error)
    if len(calibration) >= 2 * _FEWEST_CHECKED and len(check) >= _FEWEST_CHECKED:
        return Examples(calibration, check, "other people")
    return _split_in_order(np.concatenate([calibration, check]), settings)


def _draw(
    recordings: Sequence[Recording],
    preprocessing: Preprocessing,
    settings: Settings,
    refusals: dict[str, InputError],
) -> np.ndarray:
    """An equal share from each recording, so that one long night does not set every range."""
    drawn = [np.empty((0, preprocessing.length), np.float32)]
    wanted = _MOST_WINDOWS
    for done, index in enumerate(np.random.default_rng(0).permutation(len(recordings))):
        if not wanted:
            break
        try:
            windows = _windows_of(recordings[index], preprocessing, settings)
        except InputError as error:
            refusals[recordings[index].name] = error
            continue
        drawn.append(_spread(windows, math.ceil(wanted / (len(recordings) - done))))
        wanted -= len(drawn[-1])
    return np.concatenate(drawn)


def _windows_of(recording: Recording, preprocessing: Preprocessing, settings: Settings) -> np.ndarray:
    source = recording.open()
    optical = [name for name in OPTICAL_CHANNELS if name in source.channels]
    column = source.channels.index(min(optical, key=lambda name: name not in settings.columns))
    samples = np.concatenate([np.empty(0), *(block[:, column].copy() for block in source.blocks)])
    return _whole(preprocessing.windows(samples, source.rate_hz))


def _split_in_order(windows: np.ndarray, settings: Settings) -> Examples:
    if len(windows) < _FEWEST_WINDOWS:
        raise InputError(
            f"{settings.recordings} gives {len(windows)} windows of unbroken signal, "
            f"and quantizing and checking need at least {_FEWEST_WINDOWS}"
        )
    calibration, check = np.split(windows, [2 * len(windows) // 3])
    return Examples(calibration, check, "the last third")


def _spread(windows: np.ndarray, most: int) -> np.ndarray:
    return windows[np.linspace(0, len(windows) - 1, min(most, len(windows))).round().astype(int)]


def _whole(windows: np.ndarray) -> np.ndarray:
    return np.asarray(windows[np.isfinite(windows).all(axis=tuple(range(1, windows.ndim)))], np.float32)
