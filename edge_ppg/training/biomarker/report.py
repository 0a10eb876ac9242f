"""Findings as JSON for programs, and as plain text for people, and each person's score as CSV."""

import io
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from edge_ppg.outlets.writers import CsvWriter
from edge_ppg.private_files import create_private
from edge_ppg.training.biomarker.cache import EmbeddedCohort
from edge_ppg.training.biomarker.examples import FOLDS
from edge_ppg.training.biomarker.losses import LOSSES
from edge_ppg.training.biomarker.scoring import Estimate
from edge_ppg.training.biomarker.settings import Settings
from edge_ppg.training.biomarker.study import AGE_AND_SEX, ALPHA, COMBINED, FOREST, HEAD, Finding
from firmware_bridge.text import printable

QUESTION = "Does the pulse tell the top quarter of lab values from the bottom quarter?"
MODEL_TITLES = {FOREST: "Random forest", AGE_AND_SEX: "Age and sex", COMBINED: "Head with age and sex"}
_CURVE_SHARES = np.array([0, 1, 2, 4, 7, 14, 21, 30]) / 30  # of the window
_BAR_CHARS = 40
_SCORE_COLUMNS = ("biomarker", "subject", "quarter", "score", "logit")

Entry = Mapping[str, Any]
Rows = Sequence[Sequence[str]]
"""The headings come first."""


def entry_of(found: Finding, settings: Settings) -> dict[str, Any]:
    """One biomarker in `report.json`."""
    return {
        **_areas(found.areas.get(HEAD)),
        "deployable": found.obstacle is None,
        "reason": found.obstacle,
        "people": {"high": found.high_people, "low": found.low_people},
        "segments": found.segments,
        "p_chance": found.p_chance,
        "p_age_and_sex": found.p_age_and_sex,
        "p_adjusted": found.p_adjusted,
        "baselines": {name: _areas(both) for name, both in found.areas.items() if name != HEAD},
        "loss": settings.loss,
        "decay": _decay(found.fold_rates_per_day, settings),
    }


def write_scores(path: Path, findings: Mapping[str, Finding], spellings: Mapping[str, str]) -> None:
    """The held-out people behind each AUROC. They are participants' data, so only the owner can read them."""
    path.unlink(missing_ok=True)
    with io.TextIOWrapper(create_private(path), "utf-8", newline="") as file:
        writer = CsvWriter(file)
        writer.write_header(_SCORE_COLUMNS)
        for name, found in findings.items():
            for person, is_high, logit in zip(*found.scored.get(HEAD, ()), strict=True):
                subject, quarter = spellings[found.subjects[person]], "high" if is_high else "low"
                cells = name, subject, quarter, round(expit(logit), 4), round(logit, 6)
                writer.write(dict(zip(_SCORE_COLUMNS, cells, strict=True)))


def summary_rows(report: Mapping[str, Entry]) -> Rows:
    """A row for each biomarker."""
    rows = [("Biomarker", "People", "AUROC (95% CI)", "Forest", "Age, sex", "Verdict")]
    for name, entry in report.items():
        baselines = (entry["baselines"].get(model) for model in (FOREST, AGE_AND_SEX))
        forest, known = (f"{areas['auroc']:.2f}" if areas else "-" for areas in baselines)
        people = str(sum(entry["people"].values()))
        rows.append((printable(name), people, with_interval(entry, "auroc"), forest, known, verdict(entry)))
    return rows


def summary_table(report: Mapping[str, Entry]) -> str:
    return "\n".join(_aligned(summary_rows(report)))


def method_lines(settings: Settings, embedded: EmbeddedCohort) -> list[str]:
    encoder = f"trained jointly for {settings.tuning_steps} steps" if settings.tuning_steps else "frozen"
    return [
        f"{len(embedded.usable):,} recordings used and {len(embedded.skipped):,} skipped. Encoder {encoder}; "
        f"{settings.loss} loss; {settings.window_days:g}-day window; seed {settings.seed}.",
        f"Figures are for people not trained on, in {FOLDS} folds. Values in the middle are not assessed.",
        f"Deployable needs p <= {ALPHA} against chance and beyond age and sex, over all biomarkers tried.",
    ]


def readable_report(report: Mapping[str, Entry], settings: Settings, embedded: EmbeddedCohort) -> str:
    """The summary, then each biomarker in full, then the files that were skipped."""
    lines = [QUESTION, "", *method_lines(settings, embedded), "", summary_table(report)]
    for name, entry in report.items():
        lines += ["", "", f"{printable(name)}: {verdict(entry)}"]
        lines += (f"  {line}".rstrip() for line in _details(entry))
    if embedded.skipped:
        lines += ["", "", "Skipped", *(printable(f"  {name}: {reason}") for name, reason in embedded.skipped)]
    return "\n".join(lines) + "\n"


def people_line(entry: Entry) -> str:
    return "{high} people high and {low} low; {:,} segments".format(entry["segments"], **entry["people"])


def model_rows(entry: Entry) -> Rows:
    models = {"Head": entry} | {MODEL_TITLES[name]: areas for name, areas in entry["baselines"].items()}
    rows = [
        (name, with_interval(areas, "auroc"), with_interval(areas, "auprc")) for name, areas in models.items()
    ]
    return [("", "AUROC (95% CI)", "AUPRC (95% CI)"), *rows]


def p_line(entry: Entry) -> str:
    p_known = entry["p_age_and_sex"]
    beyond = "age and sex were not given" if p_known is None else f"{p_known:.2g} beyond age and sex"
    return f"p = {entry['p_chance']:.2g} against chance; {beyond}; {entry['p_adjusted']:.2g} over all"


def decay_lines(entry: Entry) -> Iterator[str]:
    if (decay := entry["decay"]) is None:
        yield "No decay was learned: the loss has none, or the gaps to the lab results do not vary."
        return
    if entry["p_chance"] > ALPHA:
        yield "The head may have no skill to fade, so the decay below may mean nothing."
    rates = decay["fold_rates_per_day"]
    yield f"Decay: {decay['rate_per_day']:.2g} a day, and {min(rates):.2g} to {max(rates):.2g} in the folds."


def _areas(both: tuple[Estimate, Estimate] | None) -> dict[str, Any]:
    areas: dict[str, Any] = dict.fromkeys(("auroc", "auroc_ci", "auprc", "auprc_ci"))
    for name, (value, *interval) in zip(("auroc", "auprc"), both or (), strict=False):
        areas |= {name: round(value, 4), f"{name}_ci": [round(end, 4) for end in interval]}
    return areas


def _decay(rates_per_day: Sequence[float], settings: Settings) -> dict[str, Any] | None:
    if not rates_per_day:
        return None
    rate_per_day, days = statistics.median(rates_per_day), settings.window_days * _CURVE_SHARES
    weights = LOSSES[settings.loss].weights(rate_per_day, days)
    return {
        "rate_per_day": round(rate_per_day, 4),
        "fold_rates_per_day": [round(rate, 4) for rate in rates_per_day],
        "curve": np.column_stack([days, weights]).round(3).tolist(),
    }


def _details(entry: Entry) -> Iterator[str]:
    if entry["auroc"] is None:
        return
    yield from (
        people_line(entry),
        "",
        *_aligned(model_rows(entry)),
        "",
        p_line(entry),
        "",
        *decay_lines(entry),
    )
    if entry["decay"]:
        yield "How much of a label is left, by its gap:"
        for days, weight in entry["decay"]["curve"]:
            yield f"{days:5.3g} days  {weight:.2f}  {'#' * round(_BAR_CHARS * weight)}"


def verdict(entry: Entry) -> str:
    return "deployable" if entry["deployable"] else f"not deployable: {entry['reason']}"


def with_interval(areas: Entry, name: str) -> str:
    return "-" if areas[name] is None else "{:.2f} ({:.2f}-{:.2f})".format(areas[name], *areas[f"{name}_ci"])


def _aligned(rows: Rows) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
