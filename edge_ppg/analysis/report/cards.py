"""The figures at the top of the report."""

import math
from collections.abc import Iterator, Sequence

from edge_ppg.analysis.overview.history import History
from edge_ppg.analysis.overview.oxygen import DEPTHS_PCT, LEAST_SCORED_S, LOW_PCT, Oxygen
from edge_ppg.analysis.report.markup import Content, Html, tag
from edge_ppg.analysis.report.times import Timeline, share, span
from edge_ppg.fields import QUANTITIES, Quantity
from edge_ppg.outlets.summary import why_none
from edge_ppg.reading import Reason

BY_FIELD = {quantity.field: quantity for quantity in QUANTITIES}
_ROUNDING_PCT = 0.05
_STYLES = {"heart_rate_bpm": "heart", "rmssd_ms": "hrv", "breaths_per_min": "breath"}


def headline_cards(history: History, oxygens: Sequence[Oxygen], timeline: Timeline) -> Html:
    """The first of `oxygens` gets all its figures, and any other its median."""
    first, *others = oxygens
    return tag(
        "div.cards",
        (_median_card(history, BY_FIELD[name], style) for name, style in _STYLES.items()),
        _spo2_card(first),
        _oxygen_cards(first, timeline) if first.has_enough else None,
        map(_spo2_card, others),
    )


def named(title: str, oxygen: Oxygen) -> str:
    """So that nobody takes an oximeter's figure for the band's."""
    return f"{title}, by {oxygen.oximeter}" if oxygen.oximeter else title


def spo2_digits(oxygen: Oxygen, value: float | Reason) -> str:
    """A value that is outside the calibrated range is given as a bound."""
    if value is Reason.BELOW_CALIBRATION:
        return f"<{math.ceil(oxygen.floor_pct - _ROUNDING_PCT)}"
    if value is Reason.ABOVE_CALIBRATION:
        return f">{math.floor(oxygen.ceiling_pct + _ROUNDING_PCT)}"
    return "\N{EN DASH}" if isinstance(value, Reason) else f"{value:.0f}"


def card(title: str, style: str, value: str | None, unit: str, *lines: Content) -> Html:
    figure = (
        tag("p.value.none", "no value") if value is None else tag("p.value", value, " ", tag("small", unit))
    )
    return tag(f"div.card.{style}", tag("h3", title), figure, (tag("p", line) for line in lines))


def _mostly(low: str, high: str) -> str:
    return f"mostly {low}" if low == high else f"mostly {low} to {high}"


def _empty_card(title: str, style: str, reason: Reason, shown_s: int) -> Html:
    too_few = [f"shown for only {span(shown_s)}"] if shown_s else []
    return card(title, style, None, "", why_none(reason), *too_few)


def _median_card(history: History, quantity: Quantity, style: str) -> Html:
    series = history[quantity.field]
    if not series.has_enough:
        return _empty_card(quantity.label, style, series.main_reason(), series.shown_s)
    low, median, high = (quantity.digits(float(series.percentile(percent))) for percent in (5, 50, 95))
    shown = f"shown {share(series.shown_s, history.duration_s)} of the time"
    return card(quantity.label, style, median, quantity.unit, _mostly(low, high), shown)


def _spo2_card(oxygen: Oxygen) -> Html:
    title = named("SpO2", oxygen)
    if not oxygen.has_enough:
        return _empty_card(title, "oxygen", oxygen.main_reason(), oxygen.valid_s)
    low, median, high = (spo2_digits(oxygen, oxygen.percentile(percent)) for percent in (5, 50, 95))
    valid = f"valid {share(oxygen.valid_s, len(oxygen.is_valid))} of the time"
    return card(title, "oxygen", median, "%", _mostly(low, high), valid)


def _oxygen_cards(oxygen: Oxygen, timeline: Timeline) -> Iterator[Html]:
    for depth in DEPTHS_PCT:
        title = named(f"{depth}% desaturations", oxygen)
        count, index = len(oxygen.dips_of(depth)), oxygen.index(depth)
        found = f"{count:,} in {span(oxygen.scored_s)} scored"
        if index is not None:
            yield card(title, "oxygen", f"{index:.1f}", "an hour", found)
        elif oxygen.scored_s:
            needs = f"an index needs {span(LEAST_SCORED_S)}"
            yield card(title, "oxygen", str(count), f"in {span(oxygen.scored_s)}", needs)
        else:
            yield card(title, "oxygen", None, "", "needs an unbroken minute of valid SpO2")
    of_valid = f"{span(oxygen.low_s)} of {span(oxygen.valid_s)} valid"
    percent = share(oxygen.low_s, oxygen.valid_s).removesuffix("%")
    yield card(named(f"Time under {LOW_PCT}%", oxygen), "oxygen", percent, "%", of_valid)
    lowest, when = spo2_digits(oxygen, oxygen.percentile(0)), timeline.reading_label(oxygen.lowest_index)
    note = "below the calibrated range" if oxygen.below_s else "in any one reading"
    yield card(named("Lowest SpO2", oxygen), "oxygen", lowest, "%", f"at {when}", note)
