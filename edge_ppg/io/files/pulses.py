"""Which column holds a pulse, going by the signal itself."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import quantile
from edge_ppg.io.files.columns import Column, describe_column, unknown_pulse

log = logging.getLogger(__name__)

_LOWEST_BPM, _HIGHEST_BPM = 25, 230
_SHORTEST_BEAT_S, _LONGEST_BEAT_S = 0.27, 2.0
_LEAST_LIKENESS = 0.35
_CLEARLY_BETTER = 0.2
_WAVE_FULLNESS = 0.55
_SAME_RATE = 1.12
_WINDOW_S = 6
_JUDGED_RATE_HZ = 25
_LEAST_LEVELS = 6  # fewer make a trigger or a flag
# The sensor may be put on late, so a longer look follows one that finds nothing.
LOOKS_S = (18, 300)

Heads = Callable[[int, float], tuple[np.ndarray, float]]
"""A column's index and a number of seconds -> its first values, and their rate."""


class Pulse(NamedTuple):
    likeness: float
    """Of the slope to itself one beat later, up to 1."""
    beat_s: float


def is_in_bpm_range(values: np.ndarray) -> bool:
    values = values[np.isfinite(values) & (values != 0)]  # Devices write 0 until they have a rate.
    return len(values) > 0 and bool(values.min() >= _LOWEST_BPM and values.max() <= _HIGHEST_BPM)


def find_pulse(values: np.ndarray, rate_hz: float) -> Pulse | None:
    """How the slope recurs after one plausible beat, if it does in a third of the windows."""
    group = max(1, int(rate_hz / _JUDGED_RATE_HZ))
    count = max(1, int(len(values) / rate_hz / _WINDOW_S))
    windows = np.array_split(values, count)
    found = [pulse for window in windows if (pulse := _window_pulse(window, group, rate_hz / group))]
    if 3 * len(found) < count:
        return None
    likeness, beats_s = np.array(found).T
    return Pulse(likeness.sum() / count, quantile(beats_s, 0.5))


def _window_pulse(values: np.ndarray, group: int, rate_hz: float) -> Pulse | None:
    means = values[: len(values) // group * group].reshape(-1, group).mean(axis=1)
    step = max(1, round(rate_hz / 12))
    slope = np.nan_to_num(means[step:] - means[:-step])
    is_ramp = len(slope) and np.mean(np.diff(values) > 0) > 0.9  # a clock or counter that wraps
    if is_ramp or not slope.any() or len(set(values[np.isfinite(values)].tolist())) < _LEAST_LEVELS:
        return None
    # One jump, as the sensor is put on, must not outweigh the beats.
    slope = np.clip(slope, -(most := quantile(np.abs(slope), 0.97) or np.inf), most)
    likeness = np.correlate(slope, slope, "full")[len(slope) - 1 :][: round(_LONGEST_BEAT_S * rate_hz) + 1]
    likeness = likeness / (likeness[0] or 1)
    # A slow trend is like itself at every lag. A pulse is unlike itself first.
    is_beat = np.logical_or.accumulate(likeness < 0)
    likeness[~is_beat | (np.arange(len(likeness)) < _SHORTEST_BEAT_S * rate_hz)] = 0
    if (best := likeness.max()) <= _LEAST_LIKENESS:
        return None
    first = int(np.argmax(likeness > 0.8 * best))
    # An ECG repeats as well as a pulse wave does, but is level between its spikes.
    fullness = min(1.0, np.abs(slope).mean() ** 2 / np.mean(slope**2) / _WAVE_FULLNESS)
    return Pulse(best * fullness**2, (first + likeness[first : first + first // 3].argmax()) / rate_hz)


def _pulses_in(indices: Sequence[int], heads: Heads, looks_s: Sequence[float]) -> dict[int, Pulse]:
    for look_s in looks_s:
        if found := {index: pulse for index in indices if (pulse := find_pulse(*heads(index, look_s)))}:
            return found
    return {}


def choose_pulse(
    columns: Sequence[Column], rivals: Sequence[int], heads: Heads, looks_s: Sequence[float] = LOOKS_S
) -> int:
    """The first of the rivals, unless another has a clearly better pulse.

    Unless their names say that they are PPG, one must hold a pulse, and all that do must agree on its rate:
    the others could be a stride or another person.
    """
    if len(rivals) == 1:
        return rivals[0]
    pulses = _pulses_in(rivals, heads, looks_s)
    beats_s = [pulse.beat_s for pulse in pulses.values()]
    agree = bool(pulses) and max(beats_s) < _SAME_RATE * min(beats_s)
    if not agree and columns[rivals[0]].role != "ppg":
        raise unknown_pulse(columns)
    best = max((pulse.likeness for pulse in pulses.values()), default=0)
    chosen = next((i for i, pulse in pulses.items() if pulse.likeness > best - _CLEARLY_BETTER), rivals[0])
    others = ", ".join(describe_column(columns, index) for index in rivals if index != chosen)
    log.log(
        logging.INFO if agree and chosen == rivals[0] and columns[chosen].role == "ppg" else logging.WARNING,
        f"the pulse is read from {describe_column(columns, chosen)}, not {others}; "
        "--channel NAME=COLUMN chooses otherwise",
    )
    return chosen


def warn_of_pulse_elsewhere(
    columns: Sequence[Column], optical: Mapping[str, int], others: Sequence[int], heads: Heads
) -> None:
    """A name that is wrong must not pass for a sensor that is off."""
    if not others or _pulses_in(list(optical.values()), heads, LOOKS_S[:1]):
        return
    if (pulses := _pulses_in(others, heads, LOOKS_S[:1])) and not _pulses_in(
        list(optical.values()), heads, LOOKS_S[1:]
    ):
        best = max(pulses, key=pulses.__getitem__)
        log.warning(
            f"{describe_column(columns, next(iter(optical.values())))} starts with no pulse, but "
            f"{describe_column(columns, best)} seems to hold one; to read it, give --channel ppg={best + 1}"
        )


def refuse_alternating(values: np.ndarray, column: str) -> None:
    """Two or three LEDs that take turns in one column would halve the heart rate, or worse."""
    neighbours, *turns = (quantile(np.abs(values[lag:] - values[:-lag]), 0.75) for lag in (1, 2, 3))
    if len(values) > 50 and 0 < 20 * min(turns) < neighbours:
        raise InputError(
            f"{column} alternates between signals, and no column says which; give each its own column, "
            "or insist with --channel ppg=COLUMN"
        )
