"""The pulse with its beats by kind, and the intervals below."""

import math
from typing import Any

import numpy as np

from edge_ppg.analysis.overview.history import History
from edge_ppg.errors import MissingExtraError
from edge_ppg.hindsight.table import Kind
from edge_ppg.pipeline.grid import GRID_RATE_HZ

_LOOKS = {Kind.NORMAL: ("o", "#1463c2"), Kind.PREMATURE: ("^", "#d4451b"), Kind.DOUBTFUL: ("x", "#8a929c")}
_MOST_POINTS = 400_000
_CLOSE_UP_BEATS = 150


def plot_beats(history: History, start_s: float | None, end_s: float | None) -> Any:
    """A matplotlib figure. It is pyplot's, so that a notebook and `pyplot.show` both show it."""
    start_s, end_s = history.span_s(start_s, end_s)
    try:
        from matplotlib import pyplot
    except ImportError:
        raise MissingExtraError("Plotting", "plot") from None
    figure, (above, below) = pyplot.subplots(
        2, sharex=True, figsize=(11, 5.5), layout="constrained", height_ratios=(3, 2)
    )
    stretch = history.tape.stretch(int(start_s), math.ceil(end_s) + 1)
    time_s = stretch.start_s + np.arange(len(stretch.wave)) / GRID_RATE_HZ
    above.plot(*_outline(time_s, stretch.wave), color="#3a424d", linewidth=0.8)

    beats = history.beats.within(start_s, end_s)
    rows, intervals_ms = beats.rows, 1000 * beats.rows["interval_s"]
    peaks_s = np.where(np.isfinite(rows["peak_s"]), rows["peak_s"], rows["time_s"])
    heights = np.interp(peaks_s, time_s, stretch.wave)
    below.plot(rows["time_s"], intervals_ms, color=_LOOKS[Kind.NORMAL][1], linewidth=0.7, alpha=0.6)
    for kind, (marker, colour) in _LOOKS.items():
        chosen = beats.kinds == kind
        size = 5 if len(rows) < _CLOSE_UP_BEATS or kind is Kind.PREMATURE else 2
        style = {"marker": marker, "color": colour, "markersize": size, "linestyle": ""}
        above.plot(peaks_s[chosen], heights[chosen], label=f"{kind} ({chosen.sum():,})", **style)
        below.plot(rows["time_s"][chosen], intervals_ms[chosen], **style)

    if len(amplitudes := rows["amplitude"][np.isfinite(rows["amplitude"])]):
        reach = 3 * np.percentile(amplitudes, 90)  # or one jolt would flatten the pulse
        above.set_ylim(np.clip(above.get_ylim(), *(np.median(stretch.wave) + np.array([-reach, reach]))))
    above.set(ylabel="Pulse, upright", xlim=(start_s, end_s))
    above.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(_LOOKS), frameon=False, borderaxespad=0)
    below.set(ylabel="Trusted interval, ms", xlabel="Time from the start, s")
    for axes in above, below:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.align_ylabels()
    return figure


def _outline(time_s: np.ndarray, wave: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A long wave as the lowest and highest of each group of samples, which draws the same."""
    if len(wave) <= _MOST_POINTS:
        return time_s, wave
    starts = np.arange(0, len(wave), 2 * math.ceil(len(wave) / _MOST_POINTS))
    ends = np.column_stack([np.minimum.reduceat(wave, starts), np.maximum.reduceat(wave, starts)])
    return time_s[starts].repeat(2), ends.ravel()
