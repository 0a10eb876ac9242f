"""The validation as one page, with a Bland-Altman plot for each field."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge_ppg.analysis.overview.history import Series
from edge_ppg.analysis.report.cards import card
from edge_ppg.analysis.report.charts import HEIGHT, Axis, Trend, key, path, stretchy_svg, trend_chart
from edge_ppg.analysis.report.markup import Content, Html, table, tag
from edge_ppg.analysis.report.page import whole_page
from edge_ppg.analysis.report.times import Timeline, span
from edge_ppg.analysis.validation.scores import (
    INTERVAL,
    MOVING_G,
    RATE,
    RMSSD,
    SPO2,
    Group,
    Validation,
    score,
)
from edge_ppg.analysis.validation.tables import HEADINGS, LEGEND, limits_text, rows_of
from edge_ppg.calibration.pairing import Pair
from edge_ppg.fields import Quantity
from firmware_bridge.text import printable

_STYLES = {RATE: "heart", INTERVAL: "breath", RMSSD: "hrv", SPO2: "oxygen"}
_WIDTH = 3 * HEIGHT
_DOT = 2  # values that fall within this many units of the drawing share a dot, which bounds the page's size
_CROWDS = {"few": (1, 3), "many": (3, 10), "most": (10, np.inf)}
_LEAST_SPAN = 4
_CSS = """
.scatter svg { height: 17rem; }
.scatter .plot { margin-left: 2.6rem; margin-bottom: 1.6rem; }
.scatter .x { top: calc(100% + .2rem); transform: translateX(-50%); }
.scatter .note { text-align: center; margin-bottom: .8rem; }
.dots { stroke-width: 4.5; stroke-linecap: round; }
.dots.few { opacity: .55; }
.dots.many { opacity: .8; }
.bias { stroke: var(--ink); }
.guide { stroke: var(--ink); }
.key i.bias, .key i.limits { width: 1.1rem; height: 0; vertical-align: middle; }
.key i.bias { border-top: 1px solid var(--ink); }
.key i.limits { border-top: 1px dashed var(--ink); }
td:first-child { white-space: normal; overflow-wrap: anywhere; min-width: 5rem; }
td small { padding-left: 1rem; font-size: inherit; }
figcaption b { overflow-wrap: anywhere; }
"""


def validation_page(validation: Validation, notices: Sequence[str], bundle_name: str | None = None) -> str:
    pairs = validation.pairs
    title = pairs[0].session.person if len(pairs) == 1 else f"{len(pairs)} recordings"
    people = len({pair.session.person for pair in pairs})
    duration_s = sum(pair.session.duration_s for pair in pairs)
    extent = f"{span(duration_s)} of {f'{people} people' if people > 1 else 'one person'}"
    sections = {quantity.label: _section(quantity, group) for quantity, group in validation.fields.items()}
    if RATE in validation.fields:
        sections["Heart rate over time"] = map(_trend, pairs)
    content = tag(
        "article",
        tag("p.extent", tag("b", extent)),
        tag("div.cards", (_headline(quantity, group) for quantity, group in validation.fields.items())),
        (tag("section", tag("h2", heading), parts) for heading, parts in sections.items()),
    )
    footer = (
        f"with {f'the models in {printable(bundle_name)}' if bundle_name else 'its own models'}. {LEGEND} "
        f"Moving means over {MOVING_G} g of acceleration in a value's window. The limits are "
        "the bias \N{PLUS-MINUS SIGN} 1.96 standard deviations, and speak only for the people measured. "
    )
    return whole_page("Validation against a reference", title, notices, content, footer, _CSS)


def _unit(quantity: Quantity) -> str:
    """Of a difference."""
    return "points" if quantity is SPO2 else quantity.unit


def _headline(quantity: Quantity, group: Group) -> Html:
    found, style = score(group.values), _STYLES[quantity]
    if not found.limits:
        return card(quantity.label, style, None, "", "never shown")
    lines = (
        f"mean error, {found.shown_pct:.1f}% shown",
        f"bias {found.bias:+z.1f}",
        f"limits {limits_text(found.limits)}",
    )
    return card(quantity.label, style, f"{found.mae:.1f}", _unit(quantity), *lines)


def _section(quantity: Quantity, group: Group) -> Iterator[Content]:
    if len(group.values.shown.ours):
        yield _bland_altman(quantity, group)
    rows = ([tag("small" if is_part else "b", name), *cells] for is_part, (name, *cells) in rows_of(group))
    yield table((f"In {_unit(quantity)}", *HEADINGS), rows)


def _bland_altman(quantity: Quantity, group: Group) -> Html:
    shown, found = group.values.shown, score(group.values)
    assert found.limits
    assert found.bias is not None
    means, differences = (shown.ours + shown.theirs) / 2, shown.ours - shown.theirs
    across, up = Axis(means, _LEAST_SPAN), Axis(np.r_[differences, found.limits, 0], _LEAST_SPAN)

    def x(value: np.ndarray | float) -> np.ndarray:
        return _WIDTH * (1 - across.y(value) / HEIGHT)

    def level(value: float) -> str:
        return f"M0 {up.y(value):.1f}H{_WIDTH}"

    is_moving, style = shown.movement_g > MOVING_G, _STYLES[quantity]
    points = np.column_stack([x(means), up.y(differences)])
    drawing = [
        path("rule", [*map(level, up.ticks), *(f"M{x(tick):.0f} 0V{HEIGHT}" for tick in across.ticks)]),
        _dots(points[is_moving], "motion"),
        _dots(points[~is_moving], style),
        path("bias", [level(found.bias)]),
        path("guide", map(level, found.limits)),
    ]
    plot = tag(
        "div.plot",
        stretchy_svg(_WIDTH, f"Bland-Altman plot of {quantity.label}", drawing),
        (tag("span.y", f"{tick:g}", style=f"top:{100 * up.y(tick) / HEIGHT:.1f}%") for tick in up.ticks),
        (tag("span.x", f"{tick:g}", style=f"left:{100 * x(tick) / _WIDTH:.1f}%") for tick in across.ticks),
    )
    keys = [
        [key(style, "at rest"), key("motion", "moving")] if is_moving.any() else None,
        key("bias", f"bias {found.bias:+z.1f}"),
        key("limits", f"95% limits {limits_text(found.limits)}"),
    ]
    caption = tag("figcaption", tag("b", "Band minus reference ", tag("small", _unit(quantity))), keys)
    return tag("figure.scatter", caption, plot, tag("p.note", f"Mean of band and reference, {quantity.unit}"))


def _dots(points: np.ndarray, style: str) -> Iterator[Html | None]:
    places, counts = np.unique(np.rint(points / _DOT).astype(int) * _DOT, axis=0, return_counts=True)
    for crowd, (least, most) in _CROWDS.items():
        chosen = places[(counts >= least) & (counts < most)].tolist()
        yield path(f"dots.{crowd}.{style}", (f"M{x} {y}h0" for x, y in chosen))


def _trend(pair: Pair) -> Html:
    """Shows at a glance whether the two were lined up."""
    ours, session = pair.readings[RATE.field], pair.session
    series = Series(ours, np.zeros(len(ours), int))
    trend = Trend(printable(session.name), RATE.unit, "heart", series, 20, reference=pair.reference_bpm)
    return trend_chart(trend, Timeline(session.start_utc, session.duration_s))
