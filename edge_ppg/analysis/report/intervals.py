"""What the report shows of the beat table: conditions, a tachogram, a Poincaré plot and the spectrum."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from edge_ppg.analysis.hrv.figures import Variability, variability_of
from edge_ppg.analysis.hrv.spectrum import FREQUENCIES_HZ, HF_HZ, LF_HZ, Spectrum
from edge_ppg.analysis.overview.history import History
from edge_ppg.analysis.overview.runs import runs_of
from edge_ppg.analysis.report.charts import (
    HEIGHT,
    MOST_COLUMNS,
    Axis,
    curve,
    key,
    path,
    plot,
    reason_name,
    time_labels,
)
from edge_ppg.analysis.report.markup import Content, Html, table, tag
from edge_ppg.analysis.report.times import Timeline, span
from edge_ppg.analysis.study.conditions import condition_rows
from edge_ppg.analysis.study.events import Condition
from edge_ppg.hindsight.table import BeatTable
from firmware_bridge.text import printable

_HEADINGS = {
    "heart_rate_bpm": ("Heart rate, bpm", 0),
    "mean_nn_ms": ("Mean NN, ms", 0),
    "sdnn_ms": ("SDNN, ms", 0),
    "rmssd_ms": ("RMSSD, ms", 0),
    "pnn50_pct": ("pNN50, %", 1),
    "lf_ms2": ("LF, ms²", 0),
    "hf_ms2": ("HF, ms²", 0),
    "lf_hf": ("LF/HF", 2),
    "coverage_pct": ("Covered, %", 0),
}
_MOST_CONDITIONS, _MOST_NUMBERED = 60, 24
_DASH = "\N{EN DASH}"


def interval_parts(
    history: History, conditions: Sequence[Condition], timeline: Timeline
) -> Iterator[Content]:
    beats = history.beats
    if not len(beats.intervals_s):
        return
    whole = variability_of(history)
    yield tag(
        "p.note",
        "From a second pass over the whole recording. The figures use only intervals between normal beats, "
        "and have timing noise taken off.",
    )
    yield _figures_table([("", whole.figures())], "")
    yield _tachogram(beats, conditions, timeline)
    charts = [_poincare(whole) if whole.has_enough else None, whole.spectrum and _spectrum(whole.spectrum)]
    yield tag("div.pair.square", charts) if any(charts) else None


def condition_parts(
    history: History, conditions: Sequence[Condition], timeline: Timeline
) -> Iterator[Content]:
    rows = condition_rows(history, conditions[:_MOST_CONDITIONS])
    if not rows:
        return

    def title(number: int, row: Mapping[str, Any]) -> Content:
        start = timeline.label(round(min(max(row["start_s"], 0), history.duration_s)))
        extent = (
            printable(row["warnings"] or "") or f"{span(round(row['end_s'] - row['start_s']))} from {start}"
        )
        return [f"{number}. {printable(row['condition'])}", tag("small", extent)]

    yield _figures_table([(title(number, row), row) for number, row in enumerate(rows, 1)], "Condition")
    if len(conditions) > len(rows):
        yield tag(
            "p.note", f"There are {len(conditions) - len(rows):,} more; 'edge-ppg study' lists them all."
        )


def _figures_table(rows: Sequence[tuple[Content, Mapping[str, Any]]], heading: str) -> Content:
    names = [name for name in _HEADINGS if name in rows[0][1]]
    cells = (
        [
            title or "Whole recording",
            *(_DASH if row[n] is None else f"{row[n]:.{_HEADINGS[n][1]}f}" for n in names),
        ]
        for title, row in rows
    )
    reasons = dict.fromkeys(
        reason_name(row["withheld"][n]) for _, row in rows for n in names if row[n] is None
    )
    return [
        table([heading, *(_HEADINGS[name][0] for name in names)], cells, "periods.spans"),
        tag("p.note", f"{_DASH} is withheld: {', '.join(reasons)}.") if reasons else None,
    ]


def _tachogram(beats: BeatTable, conditions: Sequence[Condition], timeline: Timeline) -> Html:
    rows, duration_s = beats.rows, timeline.duration_s
    axis = Axis(1000 * rows["interval_s"], 200, (0, np.inf))
    places = np.clip(rows["time_s"] / duration_s * MOST_COLUMNS, 0, MOST_COLUMNS - 1)
    heights, normal = axis.y(1000 * rows["interval_s"]), axis.y(1000 * beats.normal_intervals_s)
    if len(rows) > 3 * MOST_COLUMNS:
        columns = places.astype(int)
        order = np.arange(len(rows)) - np.searchsorted(columns, columns)
        grid = np.full((MOST_COLUMNS, order.max() + 1), np.nan)
        grid[columns, order] = normal
        lines = curve(grid, "hrv")
    else:
        runs = (_line(places[a:b], normal[a:b]) + "h0" for a, b in runs_of(np.isfinite(normal)))
        lines = [path("line.hrv", runs)]
    others = np.isfinite(heights) & np.isnan(normal)

    inside = [
        (number, max(c.start_s, 0) / duration_s, min(c.end_s / duration_s, 1))
        for number, c in enumerate(conditions if len(conditions) <= _MOST_NUMBERED else (), 1)
        if c.start_s < duration_s and c.end_s > 0
    ]
    bands = (
        f"M{MOST_COLUMNS * a:.1f} 0H{MOST_COLUMNS * b:.1f}V{HEIGHT}H{MOST_COLUMNS * a:.1f}z"
        for _, a, b in inside
    )
    numbers = [tag("span.number", str(n), style=f"left:{50 * (a + b):.2f}%") for n, a, b in inside]
    drawing = [path("condition", bands), lines, _dots("heart", places[others], heights[others])]
    keys = [key("heart", "before or after a premature beat") if others.any() else None]
    keys.append(key("condition", "condition, by its number") if inside else None)
    caption = tag("figcaption", tag("b", "Tachogram ", tag("small", "trusted intervals, ms")), keys)
    labels = time_labels(timeline, 0, duration_s)
    return tag(
        "figure.trend",
        caption,
        plot(MOST_COLUMNS, "Intervals over time", axis, labels, drawing, above=numbers),
    )


def _poincare(whole: Variability) -> Html:
    pairs_ms = whole.series.runs_ms(2)
    axis, figures = Axis(pairs_ms.ravel(), 200, (0, np.inf)), whole.figures()
    before, after = axis.y(pairs_ms).T
    drawing = [path("guide", [f"M0 {HEIGHT}L{HEIGHT} 0"]), _dots("hrv", HEIGHT - before, after, 2)]
    labels = [(1 - float(axis.y(tick)) / HEIGHT, f"{tick:g}") for tick in axis.ticks]
    spreads = ", ".join(f"{n[:3].upper()} {figures[n]:.0f}" for n in ("sd1_ms", "sd2_ms") if figures[n])
    caption = tag("figcaption", tag("b", "Poincaré plot ", tag("small", "ms")), tag("span.key", spreads))
    return tag("figure.trend", caption, plot(HEIGHT, "Poincaré plot", axis, labels, drawing))


def _spectrum(spectrum: Spectrum) -> Html:
    density = np.maximum(gaussian_filter1d(spectrum.measured - spectrum.noise, 2), 0) / 1000
    is_shown = (LF_HZ[0] - 0.002 < FREQUENCIES_HZ) & (HF_HZ[1] + 0.002 > FREQUENCIES_HZ)
    axis = Axis(np.r_[0, density[is_shown]], 0.01, (0, np.inf))
    drawing = []
    for style, band_hz in ("hrv", LF_HZ), ("breath", HF_HZ):
        at_hz = np.linspace(*band_hz, 120)
        outline = _line(at_hz / HF_HZ[1] * HEIGHT, axis.y(np.interp(at_hz, FREQUENCIES_HZ, density)))
        drawing.append(path(f"range.{style}", [f"{outline}V{HEIGHT}H{band_hz[0] / HF_HZ[1] * HEIGHT:.1f}z"]))
    labels = [(tenths / 10 / HF_HZ[1], f"{tenths / 10:g} Hz") for tenths in (1, 2, 3)]
    title = tag("b", "Spectrum ", tag("small", "1,000 ms² a hertz"))
    caption = tag("figcaption", title, key("hrv", "LF"), key("breath", "HF"))
    return tag("figure.trend", caption, plot(HEIGHT, "Spectrum of the intervals", axis, labels, drawing))


def _line(places: np.ndarray, heights: np.ndarray) -> str:
    return "M" + " ".join(f"{x:.1f} {y:.0f}" for x, y in zip(places.tolist(), heights.tolist(), strict=True))


def _dots(style: str, places: np.ndarray, heights: np.ndarray, step: int = 1) -> Html | None:
    """Those that would cover one another are drawn once."""
    points = step * np.unique(np.rint(np.column_stack([places, heights]) / step).astype(int), axis=0)
    return path(f"dots.{style}", (f"M{x} {y}h.01" for x, y in points.tolist()))
