"""Acceleration in g, from whatever unit a file uses."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.io.files.blocks import Blocks, peek, quantile
from edge_ppg.io.files.columns import Column, roles_of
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
_MOST_BLANK_ROWS = 100_000


def with_acceleration_in_g(tracks: Sequence[Track], columns: Mapping[str, Column]) -> list[Track]:
    """The tracks with their axes converted, or without them if the unit cannot be told."""
    axis = next((columns[name] for name in ACCELERATION_CHANNELS if name in columns), None)
    if axis is None:
        return list(tracks)
    peeked, wanted = list(tracks), _PREVIEW_ROWS
    # An accelerometer may start late. A live pipe, whose length is unknown, cannot wait long for it.
    most_rows = _MOST_BLANK_ROWS if tracks[0].fraction_read else 10 * tracks[0].rate_hz
    while True:
        heads = []
        for at, track in enumerate(peeked):
            if _is_axis(track).any():
                head, blocks = peek(track.blocks, wanted)
                heads.append(head[:, _is_axis(track)] if len(head) else head[:, :0])
                peeked[at] = replace(track, blocks=blocks)
        first = np.hstack([head[: min(map(len, heads))] for head in heads])
        rows = first[np.abs(first).sum(axis=1) > 0][:_PREVIEW_ROWS]
        if len(rows) == _PREVIEW_ROWS or len(first) < wanted or wanted > most_rows or _stated_unit(axis):
            break
        wanted *= 2

    is_all_zero = len(first) < wanted and not first.any()
    units_per_g = find_units_per_g(axis, rows) if len(rows) or _stated_unit(axis) or is_all_zero else None
    if not units_per_g:
        cause = f"cannot tell the unit of {axis.label!r}" if len(rows) else "an axis starts blank for long"
        log.warning(f"{cause}, so acceleration is not used; name its unit, as in 'acc_x (mg)'")
        return without_axes(peeked)
    unit = _stated_unit(axis) or f"1/{units_per_g:g} g".removeprefix("1/1 ") + " (judged by gravity)"
    return [
        replace(
            track,
            blocks=_converted(track, units_per_g),
            facts={k: f"{v}, in {unit}" if k in ACCELERATION_CHANNELS else v for k, v in track.facts.items()},
        )
        for track in peeked
    ]


def warn_of_missing_axes(columns: Sequence[Column]) -> None:
    """For a file from which no acceleration is taken. A lone "x" or "y" is more often a plot's axis."""
    axes = [
        c.label for c, role in zip(columns, roles_of(columns), strict=True) if role in ACCELERATION_CHANNELS
    ]
    if any(len(label) > 1 for label in axes):
        log.warning(
            f"acceleration is not used, as {' and '.join(map(repr, axes[:3]))} are not three readable axes; "
            "name them with --channel acc_x=COLUMN and so on"
        )


def unnamed_axes(values: np.ndarray, candidates: Sequence[int]) -> list[int]:
    """Three neighbouring columns that add up to gravity. A stride in them would pass for a pulse."""
    for axes in ([first, first + 1, first + 2] for first in candidates):
        if set(axes) <= set(candidates) and len(
            rows := values[np.isfinite(values[:, axes].sum(axis=1))][:, axes]
        ):
            size = np.linalg.norm(rows, axis=1)
            usual = quantile(size, 0.5)
            is_gravity = any(0.85 < usual / units < 1.2 for units in _USUAL_UNITS_PER_G)
            # Light is never negative, and a filtered pulse wave passes through 0.
            if is_gravity and rows.min() < 0 and quantile(size, 0.1) > 0.5 * usual:
                return axes
    return []


def without_axes(tracks: Sequence[Track]) -> list[Track]:
    return [_without_axes(track) for track in tracks if not all(_is_axis(track)[1:])]


def _is_axis(track: Track) -> np.ndarray:
    return np.array([False, *(name in ACCELERATION_CHANNELS for name in track.channels)])


def _without_axes(track: Track) -> Track:
    channels = tuple(name for name in track.channels if name not in ACCELERATION_CHANNELS)
    facts = {k: f"not used: {v}" if k in ACCELERATION_CHANNELS else v for k, v in track.facts.items()}
    blocks = (block[:, ~_is_axis(track)] for block in track.blocks)
    return replace(track, channels=channels, blocks=blocks, facts=facts)


def _converted(track: Track, units_per_g: float) -> Blocks:
    is_axis = _is_axis(track)
    for block in track.blocks:
        block[:, is_axis] = _to_g(block[:, is_axis], units_per_g)
        yield block


def _to_g(values: np.ndarray, units_per_g: float) -> np.ndarray:
    # Some We-Be exports read the signed 16-bit thousandths of a g as unsigned.
    wrap = 65.536 if units_per_g == 1 else 65536
    return np.where(values >= wrap / 2, values - wrap, values) / units_per_g


def _stated_unit(axis: Column) -> str:
    return next((unit for unit in axis.units if unit in _STATED_UNITS_PER_G), "")


def find_units_per_g(axis: Column, first_rows: np.ndarray) -> float | None:
    """The stated unit, or else the usual one in which gravity comes to about 1 g."""
    if unit := _stated_unit(axis):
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
