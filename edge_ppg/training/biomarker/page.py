"""The report as one page, with each biomarker's ROC and decay drawn."""

from collections.abc import Iterator, Mapping

import numpy as np

from edge_ppg.analysis.report.charts import HEIGHT, Axis, key, path, plot
from edge_ppg.analysis.report.markup import Content, Html, table, tag
from edge_ppg.analysis.report.page import whole_page
from edge_ppg.training.biomarker import report as text
from edge_ppg.training.biomarker.cache import EmbeddedCohort
from edge_ppg.training.biomarker.losses import LOSSES
from edge_ppg.training.biomarker.scoring import roc
from edge_ppg.training.biomarker.settings import Settings
from edge_ppg.training.biomarker.study import AGE_AND_SEX, FOREST, HEAD, Finding
from firmware_bridge.text import printable

_STYLES = {AGE_AND_SEX: "plain", FOREST: "oxygen", HEAD: "heart"}
_SHARES = Axis(np.array([0.0, 1.0]), 1, (0, 1))
_PLACES = np.linspace(0, 1, 7)
_CURVE_PLACES = np.linspace(0, 1, 61) ** 2  # closer where a fast decay falls
_CSS = """
.square .plot { margin-bottom: 1.5rem; }
.square .note { text-align: center; }
.line.heart { stroke-width: 2.4; }
h2, td:first-child { white-space: normal; overflow-wrap: anywhere; }
"""


def report_page(
    report: Mapping[str, text.Entry],
    findings: Mapping[str, Finding],
    settings: Settings,
    embedded: EmbeddedCohort,
) -> str:
    """It names no participant."""
    sections = (
        tag("section", tag("h2", printable(name)), _section(entry, findings[name], settings))
        for name, entry in report.items()
        if entry["auroc"] is not None
    )
    method = tag("p.note", " ".join(text.method_lines(settings, embedded)))
    content = tag("article", method, _table(text.summary_rows(report)), sections)
    return whole_page("Biomarkers", text.QUESTION, (), content, "from a cohort's recordings. ", _CSS)


def _table(rows: text.Rows) -> Html:
    return table(rows[0], rows[1:])


def _section(entry: text.Entry, found: Finding, settings: Settings) -> Iterator[Content]:
    yield tag("p", tag("b", text.verdict(entry).capitalize()), f". {text.people_line(entry)}.")
    yield _table(text.model_rows(entry))
    yield tag("p.note", " ".join([f"{text.p_line(entry)}.", *text.decay_lines(entry)]))
    yield tag("div.pair.square", _roc_chart(found), entry["decay"] and _decay_chart(entry["decay"], settings))


def _roc_chart(found: Finding) -> Html:
    models = {name: style for name, style in _STYLES.items() if name in found.scored}
    lines = [_line(f"line.{style}", *roc(found.scored[name])) for name, style in models.items()]
    keys = [key(models[name], text.MODEL_TITLES.get(name, "Head")) for name in reversed(models)]
    labels = [(tick, f"{tick:g}") for tick in _SHARES.ticks]
    chart = plot(HEIGHT, "ROC curves", _SHARES, labels, [_line("guide", _PLACES, _PLACES), lines])
    return _figure("ROC", keys, chart, "Share of high people found, by the share of low ones taken for high")


def _decay_chart(decay: text.Entry, settings: Settings) -> Html:
    def curve(style: str, rate_per_day: float) -> Html | None:
        weights = LOSSES[settings.loss].weights(rate_per_day, settings.window_days * _CURVE_PLACES)
        return _line(f"line.{style}", _CURVE_PLACES, weights)

    lines = [
        *(curve("plain", rate) for rate in decay["fold_rates_per_day"]),
        curve("heart", decay["rate_per_day"]),
    ]
    labels = [(place, f"{settings.window_days * place:.3g}") for place in _PLACES]
    chart = plot(HEIGHT, "Learned decay", _SHARES, labels, lines)
    keys = [key("heart", "Median"), key("plain", "Folds")]
    return _figure("Decay", keys, chart, "How much of a label is left, by the days from its result")


def _figure(title: str, keys: Content, chart: Html, across: str) -> Html:
    return tag("figure", tag("figcaption", tag("b", title), keys), chart, tag("p.note", across))


def _line(classes: str, across: np.ndarray, up: np.ndarray) -> Html | None:
    """Both run from 0 to 1."""
    points = dict.fromkeys(map("{:.1f} {:.1f}".format, HEIGHT * across, _SHARES.y(up)))
    return path(classes, ["M", "L".join(points)])
