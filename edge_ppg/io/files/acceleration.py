"""Acceleration in g, from whatever unit a file uses."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.io.files.blocks import Blocks, peek, quantile
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.tracks import Track

log = logging.getLogger(__name__)

_GRAVITY_M_S2 = 9.80665
_STATED_UNITS_PER_G = {
    "g": 1.0,
    "mg": 1000.0,
    **dict.fromkeys(["m/s2", "m/s^2", "m/s²", "m/s/s"], _GRAVITY_M_S2),
}
_USUAL_UNITS_PER_G = (1.0, _GRAVITY_M_S2, 64.0, 256.0, 512.0, 1000.0, 2048.0, 4096.0, 8192.0, 16384.0)
_PREVIEW_ROWS = 100


def with_acceleration_in_g(tracks: Sequence[Track], columns: Mapping[str, Column]) -> list[Track]:
    """The tracks with their axes converted, or without them if the unit cannot be told."""
    axis = next((columns[name] for name in ACCELERATION_CHANNELS if name in columns), None)
    if axis is None:
        return list(tracks)
    heads, peeked = [], []
    for track in tracks:
        head, blocks = peek(track.blocks, _PREVIEW_ROWS)
        heads.append(head[:, _is_axis(track)] if len(head) else head[:, :0])
        peeked.append(replace(track, blocks=blocks))
    rows = min(map(len, heads))
    units_per_g = _find_units_per_g(axis, np.hstack([head[:rows] for head in heads]))
    if units_per_g:
        return [replace(track, blocks=_converted(track, units_per_g)) for track in peeked]
    log.warning(f"cannot tell the unit of {axis.label!r}, so acceleration is not used; convert it to g")
    return [_without_axes(track) for track in peeked if not all(_is_axis(track)[1:])]


def _is_axis(track: Track) -> np.ndarray:
    return np.array([False, *(name in ACCELERATION_CHANNELS for name in track.channels)])


def _without_axes(track: Track) -> Track:
    channels = tuple(name for name in track.channels if name not in ACCELERATION_CHANNELS)
    return replace(track, channels=channels, blocks=(block[:, ~_is_axis(track)] for block in track.blocks))


def _converted(track: Track, units_per_g: float) -> Blocks:
    is_axis = _is_axis(track)
    for block in track.blocks:
        block[:, is_axis] = _to_g(block[:, is_axis], units_per_g)
        yield block


def _to_g(values: np.ndarray, units_per_g: float) -> np.ndarray:
    # Some We-Be exports read the signed 16-bit thousandths of a g as unsigned.
    wrap = 65.536 if units_per_g == 1 else 65536
    return np.where(values >= wrap / 2, values - wrap, values) / units_per_g


def _find_units_per_g(axis: Column, first_rows: np.ndarray) -> float | None:
    """The stated unit, or else the usual one in which gravity comes to about 1 g."""
    for unit in axis.units:
        if unit in _STATED_UNITS_PER_G:
            return _STATED_UNITS_PER_G[unit]
    rows = first_rows[np.abs(first_rows).sum(axis=1) > 0]
    # Small values are in g, even if gravity has been filtered out or the wearer is running.
    if not len(rows) or np.abs(rows).mean() < 1.5:
        return 1.0

    def misfit(units_per_g: float) -> float:
        gravity_g = quantile(np.linalg.norm(_to_g(rows, units_per_g), axis=1), 0.5)
        return max(gravity_g, 1 / max(gravity_g, 1e-9))

    best = min(_USUAL_UNITS_PER_G, key=misfit)
    return best if misfit(best) < 2.5 else None
