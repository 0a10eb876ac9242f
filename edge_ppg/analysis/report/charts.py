"""Trend charts. The drawing stretches to any width, while its labels are HTML and keep their size."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge_ppg.analysis.overview.history import REASONS, Series
from edge_ppg.analysis.overview.runs import runs_of
from edge_ppg.analysis.report.markup import Content, Html, tag
from edge_ppg.analysis.report.times import Timeline
from edge_ppg.reading import Reason

HEIGHT = 300
MOST_COLUMNS = 900
_MOST_TIME_LABELS = 10
_SHADES = {"some": (0, 0.2), "much": (0.2, 0.8), "all": (0.8, 1)}  # by the share of a column that is withheld


@dataclass(frozen=True)
class Trend:
    """What one chart shows. `style` is a class that gives it its colour."""

    title: str
    unit: str
    style: str
    series: Series
    least_span: float
    """Keeps the noise of a steady value from filling the chart."""
    limits: tuple[float, float] = (0, math.inf)
    guide: float | None = None
    """A level that is ruled and always in view."""
    reference: np.ndarray | None = None
    reference_name: str = "reference device"
    marks_s: Sequence[tuple[int, int]] = ()


def trend_chart(trend: Trend, timeline: Timeline, start_s: int = 0, stop_s: int | None = None) -> Html:
    """Where a column covers several seconds, it is filled from their lowest to their highest value."""
    stop_s = stop_s or timeline.duration_s
    series = trend.series[start_s:stop_s]
    reference = np.empty(0) if trend.reference is None else trend.reference[start_s:stop_s]
    axis = Axis(np.r_[series.values, reference], trend.least_span, trend.limits, trend.guide)
    column_s = math.ceil(len(series.values) / MOST_COLUMNS)
    width = len(series.values) / column_s
    spans = (np.clip(np.reshape(trend.marks_s, (-1, 2)), start_s, stop_s) - start_s) / column_s
    marks = [f"M{first:.1f} {HEIGHT}H{last:.1f}" for first, last in spans if last > first]
    shading = _shading(_in_columns(series.codes, column_s))
    drawing = [
        None if trend.guide is None else path("guide", [f"M0 {axis.y(trend.guide):.0f}H{width:g}"]),
        curve(axis.y(_in_columns(reference, column_s)), "reference"),
        curve(axis.y(_in_columns(series.values, column_s)), trend.style),
        path("marks", marks),
    ]
    labels = time_labels(timeline, start_s, stop_s)
    chart = plot(width, f"{trend.title} over time", axis, labels, drawing, below=shading)
    keys = [
        key("reference", trend.reference_name) if np.isfinite(reference).any() else None,
        key("marks", "desaturation") if marks else None,
        (key(f"why.{reason}", reason_name(reason)) for reason, _ in series.withheld_s.most_common()),
    ]
    caption = tag("figcaption", tag("b", trend.title, " ", tag("small", trend.unit)), keys)
    return tag("figure.trend", caption, chart)


def time_labels(timeline: Timeline, start_s: int, stop_s: int) -> list[tuple[float, str]]:
    times_s = timeline.round_times(start_s, stop_s, _MOST_TIME_LABELS)
    return [((time_s - start_s) / (stop_s - start_s), timeline.label(time_s)) for time_s in times_s]


def plot(
    width: float,
    description: str,
    axis: "Axis",
    labels: Sequence[tuple[float, str]],
    drawing: Content,
    *,
    below: Content = None,
    above: Content = None,
) -> Html:
    """A ruled frame. Each label has its place from 0 to 1. `below` is under the rules; `above` is HTML."""
    rules = [f"M0 {axis.y(tick):.0f}H{width:g}" for tick in axis.ticks]
    rules += [f"M{place * width:.1f} 0V{HEIGHT}" for place, _ in labels]
    return tag(
        "div.plot",
        stretchy_svg(width, description, [below, path("rule", rules), drawing]),
        (tag("span.y", f"{tick:g}", style=f"top:{100 * axis.y(tick) / HEIGHT:.1f}%") for tick in axis.ticks),
        (tag("time", label, style=f"left:{100 * place:.2f}%") for place, label in labels),
        above,
    )


def stretchy_svg(width: float, description: str, drawing: Content) -> Html:
    box = f"0 0 {width:g} {HEIGHT}"
    return tag("svg", drawing, viewBox=box, preserveAspectRatio="none", role="img", aria_label=description)


def path(classes: str, steps: Iterable[str]) -> Html | None:
    return tag(f"path.{classes}", d=outline) if (outline := "".join(steps)) else None


def key(classes: str, *label: Content) -> Html:
    return tag("span.key", tag(f"i.{classes}"), label)


def reason_name(reason: str) -> str:
    return reason.replace("_", " ")


class Axis:
    """Covers every value, so that nothing is cut off. The other arguments are as in a `Trend`."""

    def __init__(
        self,
        values: np.ndarray,
        least_span: float,
        limits: tuple[float, float] = (-math.inf, math.inf),
        guide: float | None = None,
    ) -> None:
        known = np.r_[values[np.isfinite(values)], [] if guide is None else [guide]]
        low, high = (known.min(), known.max()) if len(known) else (max(limits[0], 0),) * 2
        margin = max(least_span - (high - low), 0.16 * (high - low)) / 2
        low, high = max(low - margin, min(low, limits[0])), min(high + margin, max(high, limits[1]))
        decade = 10 ** math.floor(math.log10((high - low) / 4))
        step = next(size * decade for size in (1, 2, 5, 10) if size * decade >= (high - low) / 4.5)
        self._low, self._high = low, high
        counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        self.ticks = [count * step for count in counts]

    def y(self, value: np.ndarray | float) -> np.ndarray:
        return np.asarray(HEIGHT * (self._high - value) / (self._high - self._low))


def _in_columns(values: np.ndarray, column_s: int) -> np.ndarray:
    """A row for each column of the chart. The last is filled up with its own last second."""
    return np.pad(values, (0, -len(values) % column_s), "edge").reshape(-1, column_s)


def curve(heights: np.ndarray, style: str) -> list[Html | None]:
    """From a row for each column: their medians as a line, and their ranges filled."""
    ranges, lines = [], []
    for start, stop in runs_of(np.isfinite(heights).any(axis=1)):
        ordered = np.sort(heights[start:stop], axis=1)  # NaN goes last
        rows, counts = np.arange(stop - start), np.isfinite(ordered).sum(axis=1)
        top, middle, bottom = (
            np.rint(ordered[rows, place]).astype(int) for place in (0, counts // 2, counts - 1)
        )
        lines.append(f"M{start}.5 {middle[0]}h0{_steps(middle, 1)}")
        if heights.shape[1] > 1:
            ranges.append(f"M{start}.5 {top[0]}{_steps(top, 1)}V{bottom[-1]}{_steps(bottom[::-1], -1)}z")
    return [path(f"range.{style}", ranges), path(f"line.{style}", lines)]


def _steps(heights: np.ndarray, direction: int) -> str:
    steps = " ".join(f"{direction} {change}" for change in np.diff(heights).tolist())
    return steps and f"l{steps}".replace(" -", "-")


def _shading(codes: np.ndarray) -> Iterator[Html | None]:
    """Each column by its commonest reason, and darker the more of it is withheld. Low SpO2 always shows."""
    counts = np.column_stack([(codes == code).sum(axis=1) for code in range(len(REASONS))])
    withheld = 1 - counts[:, 0] / codes.shape[1]
    counts[:, 0] = 0
    counts[:, REASONS.index(Reason.BELOW_CALIBRATION)] *= codes.shape[1]
    commonest = counts.argmax(axis=1)
    for code in np.unique(commonest[commonest > 0]):
        for shade, (least, most) in _SHADES.items():
            runs = runs_of((commonest == code) & (withheld > least) & (withheld <= most))
            yield path(f"why.{REASONS[code]}.{shade}", (f"M{a} 0H{b}V{HEIGHT}H{a}z" for a, b in runs))
