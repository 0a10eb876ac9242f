"""The parts of one band's report, from top to bottom."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from edge_ppg.analysis.overview.desaturations import BASELINE_S, LEAST_DURATION_S, LEAST_STRETCH_S
from edge_ppg.analysis.overview.history import History, Series
from edge_ppg.analysis.overview.oxygen import DEPTHS_PCT, LOW_PCT, Oxygen
from edge_ppg.analysis.report.cards import BY_FIELD, headline_cards, named, spo2_digits
from edge_ppg.analysis.report.charts import MOST_COLUMNS, Trend, key, reason_name, trend_chart
from edge_ppg.analysis.report.intervals import condition_parts, interval_parts
from edge_ppg.analysis.report.markup import Content, Html, table, tag
from edge_ppg.analysis.report.times import Timeline, share, span
from edge_ppg.analysis.report.trends import trends_of
from edge_ppg.analysis.report.waveforms import Traces, sample_waveforms
from edge_ppg.analysis.study.events import Condition
from edge_ppg.outlets.summary import why_none
from edge_ppg.reading import Reason
from edge_ppg.wording import biomarker_score
from firmware_bridge.text import printable

_HRV = ("rmssd_ms", "sdnn_ms")
_COVERED = ("heart_rate_bpm", "rmssd_ms", "breaths_per_min", "spo2_pct")
_REFERENCE_SPO2 = "reference_spo2_pct"
_CLOSE_UP_S = 600
_HOUR_S = 3600
_MOST_PERIODS = 26
_LEAST_PERIOD_S = 300
_WELL_SCORED = 0.7
_DASH = "\N{EN DASH}"
_DEFINITION = (
    f"A desaturation is a fall of at least {' or '.join(map(str, DEPTHS_PCT))} points from the highest SpO2 "
    f"of the {span(BASELINE_S)} before, lasting {span(LEAST_DURATION_S)} or more. The indices are per hour "
    f"of valid SpO2 in stretches of {span(LEAST_STRETCH_S)} or more, awake or asleep. "
)
_BAND_LIMITS = (
    "A reading spans 10 s, so brief dips read shallower than on a bedside oximeter. "
    "Movement can make false ones."
)


class BandReport:
    """Where the band has too little SpO2 and a reference oximeter has enough, its figures are given."""

    def __init__(
        self, history: History, traces: Traces, reference_name: str = "", conditions: Sequence[Condition] = ()
    ) -> None:
        self._conditions = conditions
        self._history = history
        self._traces = traces
        reference_name = reference_name or "the reference device"
        self._band_oxygen = Oxygen(history)
        self._oxygens = [self._band_oxygen]
        if _REFERENCE_SPO2 in history and history[_REFERENCE_SPO2].shown_s:
            self._oxygens.append(Oxygen(history, reference_name))
            self._oxygens.sort(key=lambda oxygen: not oxygen.has_enough)
        self._oxygen = self._oxygens[0]
        self._timeline = Timeline(history.start_utc, history.duration_s)
        self._trends = trends_of(history, self._oxygen, reference_name)

    def html(self) -> Html:
        history = self._history
        signal = f"{', '.join(history.channels)} at {history.rate_hz:.4g} Hz"
        sections = {
            "Conditions": condition_parts(history, self._conditions, self._timeline),
            "Trends": self._main_trends(),
            named("Desaturations", self._oxygen): self._desaturations(),
            "Heart-rate variability": self._variability(),
            "Beat-to-beat intervals": interval_parts(history, self._conditions, self._timeline),
            "Biomarker scores": self._biomarkers(),
            "Through the recording": self._periods(),
        }
        has_figures = history["heart_rate_bpm"].has_enough or self._oxygen.has_enough
        if not has_figures:  # each would only repeat the caution
            sections = {"Trends": sections["Trends"]}
        sections |= {"Coverage": self._coverage(), "Sample waveforms": self._waveforms()}
        return tag(
            "article",
            tag("h2.band", history.band) if history.band else None,
            tag("p.extent", tag("b", self._timeline.describe()), tag("span", signal)),
            self._cautions(),
            headline_cards(history, self._oxygens, self._timeline) if has_figures else None,
            (
                tag("section", tag("h2", title), content)
                for title, parts in sections.items()
                if (content := list(parts))
            ),
        )

    def _cautions(self) -> Iterator[Html]:
        oxygen, duration_s = self._band_oxygen, self._history.duration_s
        if not (heart := self._history["heart_rate_bpm"]).has_enough:
            extent = f"A heart rate for only {span(heart.shown_s)}" if heart.shown_s else "No heart rate"
            yield tag("p.notice", tag("b", f"{extent}: "), why_none(heart.main_reason()))
        if change := self._timeline.clock_change():
            yield tag("p.note", change)
        if oxygen.below_s:
            bound = spo2_digits(oxygen, Reason.BELOW_CALIBRATION)
            yield tag(
                "p.alert",
                tag("b", f"SpO2 was {bound}% for {span(oxygen.below_s)}, "),
                "which is below the range that was calibrated, so it has no value there. That time counts as "
                f"valid and as under {LOW_PCT}%. Its desaturations are estimated from the red/IR ratio.",
            )
        oxygen = self._oxygen
        if oxygen.has_enough and duration_s >= _CLOSE_UP_S and oxygen.scored_s < _WELL_SCORED * duration_s:
            valid = f"was valid for {span(oxygen.valid_s)}, {share(oxygen.valid_s, duration_s)} of the time. "
            unbroken = span(oxygen.scored_s) if oxygen.scored_s else "none"
            scored = f"Desaturations need {span(LEAST_STRETCH_S)} unbroken, so {unbroken} of it was scored. "
            yield tag(
                "p.notice",
                tag("b", f"The oximeter's SpO2 {valid}" if oxygen.oximeter else f"SpO2 {valid}"),
                scored if span(oxygen.scored_s) != span(oxygen.valid_s) else None,
                "The oxygen figures say nothing of the rest, which may have been worse.",
            )

    def _main_trends(self) -> Iterator[Content]:
        if not self._trends:
            return
        text = "Shading marks the time for which a value was withheld, by its reason."
        if self._history.duration_s > MOST_COLUMNS:
            text += " The line is the median, and the band around it reaches the lowest and highest readings."
        if not self._timeline.has_clock:
            text += " Times are from the start."
        yield tag("p.note", text)
        yield [trend_chart(trend, self._timeline) for name, trend in self._trends.items() if name not in _HRV]

    def _desaturations(self) -> Iterator[Content]:
        oxygen, duration_s = self._oxygen, self._history.duration_s
        if not oxygen.valid_s:
            yield tag("p.note", f"Not scored. There is no SpO2: {_why(oxygen.main_reason())}")
            return
        if not oxygen.scored_s:
            yield tag("p.note", f"Not scored, as SpO2 was never valid for {span(LEAST_STRETCH_S)} on end.")
            return
        yield tag("p.note", _DEFINITION, None if oxygen.oximeter else _BAND_LIMITS)
        if not oxygen.dips:
            yield tag("p", f"There were none in the {span(oxygen.scored_s)} that could be scored.")
        if oxygen.dips:
            depths_pct = [dip.baseline_pct - dip.nadir_pct for dip in oxygen.dips]
            lengths_s = [dip.end_s - dip.start_s for dip in oxygen.dips]
            deepest = oxygen.dips[int(np.argmax(depths_pct))]
            rough = "about " if oxygen.below_s else ""
            typical = f"{rough}{np.median(depths_pct):.0f} points over {span(int(np.median(lengths_s)))}"
            yield tag(
                "p",
                f"The median one fell {typical}. " if len(oxygen.dips) > 1 else None,
                f"The deepest fell {rough}{max(depths_pct):.0f} points, at ",
                f"{self._timeline.reading_label(deepest.nadir_s)}.",
            )
            if duration_s > MOST_COLUMNS:
                start_s = min(max(deepest.nadir_s - _CLOSE_UP_S // 2, 0), duration_s - _CLOSE_UP_S)
                yield tag("p.note", f"The {span(_CLOSE_UP_S)} around it, second by second:")
                for name in filter(self._trends.__contains__, ("spo2_pct", "heart_rate_bpm")):
                    yield trend_chart(self._trends[name], self._timeline, start_s, start_s + _CLOSE_UP_S)

    def _variability(self) -> Iterator[Content]:
        if not (rmssd := self._history["rmssd_ms"]).has_enough:
            yield tag("p.note", f"No value: {_why(rmssd.main_reason())}")
            return
        yield tag(
            "p.note", "Each value is from the trusted beats of one minute. It is the pulse's, not the ECG's."
        )
        headings = ["", "5th percentile", "Median", "95th percentile"]
        rows = (
            [BY_FIELD[name].label, *(f"{self._history[name].percentile(p):.0f} ms" for p in (5, 50, 95))]
            for name in _HRV
        )
        yield table(headings, rows)
        yield [trend_chart(self._trends[name], self._timeline) for name in _HRV]

    def _biomarkers(self) -> Iterator[Content]:
        if (reason := self._history.why_no_biomarkers()) and reason is not Reason.SWITCHED_OFF:
            yield tag("p.note", f"No value: {_why(reason)}")
        for name, series in self._history.biomarkers().items():
            score = series.percentile(50)
            median = why_none(score) if isinstance(score, Reason) else f"median {biomarker_score(score)}"
            yield trend_chart(Trend(printable(name), median, "plain", series, 2, (0, 1)), self._timeline)

    def _periods(self) -> Iterator[Content]:
        duration_s, oxygen = self._history.duration_s, self._oxygen
        if duration_s < 2 * _HOUR_S:
            return
        # A few minutes at either end join their neighbour.
        inner_s = self._timeline.round_times(
            _LEAST_PERIOD_S, duration_s - _LEAST_PERIOD_S, _MOST_PERIODS, _HOUR_S
        )
        periods = [slice(*edges_s) for edges_s in pairwise([0, *inner_s, duration_s])]
        heart = self._history["heart_rate_bpm"]
        columns = {"From": [self._timeline.label(period.start) for period in periods]}
        for name in "heart_rate_bpm", "rmssd_ms", "breaths_per_min":
            heading = f"{BY_FIELD[name].label}, {BY_FIELD[name].unit}"
            series = self._history[name]
            columns[heading] = [_whole(series[period].percentile(50)) for period in periods]
        if oxygen.valid_s:
            for heading, percent in ("SpO2, %", 50), ("Lowest SpO2, %", 0):
                columns[heading] = [spo2_digits(oxygen, oxygen.percentile(percent, p)) for p in periods]
            columns[f"{DEPTHS_PCT[0]}% dips"] = [
                str(sum(p.start <= dip.nadir_s < p.stop for dip in oxygen.dips))
                if oxygen.is_scored[p].any()
                else _DASH
                for p in periods
            ]
        columns["Pulse shown"] = [share(heart[p].shown_s, p.stop - p.start) for p in periods]
        yield tag("p.note", "Medians of each period.", oxygen.oximeter and f" SpO2 is by {oxygen.oximeter}.")
        yield table(columns, zip(*columns.values(), strict=True), "periods")

    def _coverage(self) -> Iterator[Content]:
        names = [*_COVERED]
        if self._band_oxygen.series.is_withheld_for(Reason.UNCALIBRATED).all():
            names[-1] = "spo2_ratio"
        if self._band_oxygen.series.is_withheld_for(Reason.NO_RED_IR).all():
            names.pop()
        yield tag("div.pair", (_coverage_of(BY_FIELD[name].label, self._history[name]) for name in names))

    def _waveforms(self) -> Iterator[Content]:
        if figures := sample_waveforms(self._history, self._oxygen, self._traces, self._timeline):
            text = "Each is 8 s of the filtered pulse, upright and scaled to fit. Dots mark beats."
            yield tag("p.note", text, self._extremes())
            yield tag("div.pair.waves", figures)

    def _extremes(self) -> str | None:
        if not (heart := self._history["heart_rate_bpm"]).has_enough:
            return None
        lowest, highest = (
            f"{heart.values[index]:.0f} bpm at {self._timeline.reading_label(int(index))}"
            for index in (np.nanargmin(heart.values), np.nanargmax(heart.values))
        )
        return f" The heart rate ran from {lowest} to {highest}."


def _why(reason: Reason) -> str:
    """Ends a sentence."""
    words = why_none(reason)
    return words if words.endswith("?") else f"{words}."


def _whole(value: float | Reason) -> str:
    return _DASH if isinstance(value, Reason) else f"{value:.0f}"


def _coverage_of(label: str, series: Series) -> Html:
    total_s, reasons = len(series.values), series.withheld_s.most_common()
    bar = tag(
        "div.bar",
        tag("i.shown", style=f"flex:{series.shown_s}"),
        (tag(f"i.why.{reason}", style=f"flex:{seconds}") for reason, seconds in reasons),
    )
    rows = (
        tag(
            "tr",
            tag("td", key(f"why.{reason}", reason_name(reason)), " ", tag("small", reason.explanation)),
            tag("td", span(seconds)),
            tag("td", share(seconds, total_s)),
        )
        for reason, seconds in reasons
    )
    shown = tag("span.key", f"shown for {span(series.shown_s)}, {share(series.shown_s, total_s)}")
    return tag("figure.coverage", tag("figcaption", tag("b", label), shown), bar, tag("table", rows))
