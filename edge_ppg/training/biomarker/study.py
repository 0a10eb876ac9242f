"""Cross-validates one biomarker, and decides which of several are deployable."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from edge_ppg.training.biomarker.baselines import demographic_logits, demographics_of, forest_scores
from edge_ppg.training.biomarker.cohort import Person
from edge_ppg.training.biomarker.examples import FOLDS, Examples, Labelled
from edge_ppg.training.biomarker.head import Lessons, LinearHead, fit_at_rate, fit_head, has_gaps
from edge_ppg.training.biomarker.joint import Joint
from edge_ppg.training.biomarker.losses import LOSSES
from edge_ppg.training.biomarker.scoring import (
    Estimate,
    Scored,
    by_person,
    estimates,
    holm,
    p_adds_to,
    p_beats_chance,
)
from edge_ppg.training.biomarker.settings import Settings

if TYPE_CHECKING:
    from edge_ppg.training.biomarker.tuning import Tuner

HEAD, FOREST, AGE_AND_SEX, COMBINED = "head", "random_forest", "age_and_sex", "head_with_age_and_sex"
ALPHA = 0.025
"""One-sided, like the lower end of a 95% interval, and over all the biomarkers together."""
LEAST_PEOPLE_A_SIDE = FOLDS


@dataclass(frozen=True)
class Finding:
    """What cross-validation showed of one biomarker."""

    high_people: int = 0
    low_people: int = 0
    segments: int = 0
    areas: dict[str, tuple[Estimate, Estimate]] = field(default_factory=dict)
    """AUROC and AUPRC by model. Empty if there were too few people."""
    fold_rates_per_day: list[float] = field(default_factory=list)
    p_chance: float = 1.0
    p_age_and_sex: float | None = None
    """None if the cohort gives neither."""
    p_adjusted: float = 1.0
    """The larger of the two, allowing for the other biomarkers."""
    obstacle: str | None = "not judged"
    """Why it is not deployable."""
    scored: dict[str, Scored] = field(default_factory=dict)
    """The held-out people, by model."""
    subjects: Sequence[str] = ()
    """What `Scored.person` indexes."""


@dataclass(frozen=True)
class Study:
    """One biomarker's examples, and how heads are trained on them."""

    examples: Examples
    settings: Settings
    tuner: "Tuner | None" = None

    def embeddings(self, rows: np.ndarray) -> np.ndarray:
        """With a tuner, they come from the encoder that the last `train` tuned."""
        if self.tuner:
            return self.tuner.embeddings(self.examples, rows)
        return self.examples.segments["embedding"][rows]

    def train(self, labelled: Labelled) -> LinearHead:
        """A tuner starts afresh, from the frozen encoder's head."""
        loss = LOSSES[self.settings.loss]
        lessons = self._lessons(labelled, self.examples.segments["embedding"][labelled.rows])
        head = fit_head(lessons, loss)
        if self.tuner:
            return self.tuner.tune(
                self.examples, labelled.rows, Joint(lessons, loss, head), self.settings.seed
            )
        return head

    def cross_validate(
        self, people: Mapping[str, Person], has_forest: bool = True, jobs: int | None = None
    ) -> Finding:
        """Every model is scored on the same folds, people and segments."""
        examples, seed, loss = self.examples, self.settings.seed, LOSSES[self.settings.loss]
        if len(examples.subjects) < 2 * LEAST_PEOPLE_A_SIDE:
            return Finding()
        person = examples.matches["person"]
        splits = [split for split in examples.folds(seed) if len(split.test.rows)]
        if not splits or any(len(set(split.train.is_high.tolist())) < 2 for split in splits):
            return Finding()
        rows, is_high = (np.concatenate(part) for part in zip(*(split.test for split in splits), strict=True))
        highs, lows = (len(np.unique(person[rows[is_high == side]])) for side in (True, False))
        if min(highs, lows) < LEAST_PEOPLE_A_SIDE:
            return Finding(highs, lows, len(rows))

        demographics = demographics_of(examples.subjects, people)
        logits, rates = defaultdict(list), []
        for split in splits:
            head = self.train(split.train)
            tested = self.embeddings(split.test.rows)
            logits[HEAD].append(head.logits(tested))
            if has_gaps(examples.matches["gap_days"][split.train.rows]) and self.settings.loss != "plain":
                rates.append(head.rate_per_day)
            if has_forest:
                logits[FOREST].append(forest_scores(examples, split, seed, jobs))
            if demographics:
                offsets = demographic_logits(examples, split, demographics)[person]
                lessons = self._lessons(split.train, self.embeddings(split.train.rows))
                added = fit_at_rate(lessons, loss, head.rate_per_day, offsets[split.train.rows])
                logits[AGE_AND_SEX].append(offsets[split.test.rows])
                logits[COMBINED].append(offsets[split.test.rows] + added.logits(tested))

        scored = {
            name: by_person(person[rows], is_high, np.concatenate(parts)) for name, parts in logits.items()
        }
        p_age_and_sex = None
        if demographics:
            complete = Scored(*(part[demographics.is_complete[scored[HEAD].person]] for part in scored[HEAD]))
            p_age_and_sex = p_adds_to(complete, demographics.columns[complete.person])
        areas = {name: estimates(entries, seed) for name, entries in scored.items()}
        found = Finding(highs, lows, len(rows), areas, rates, p_beats_chance(scored[HEAD]), p_age_and_sex)
        return replace(found, scored=scored, subjects=examples.subjects)

    def _lessons(self, labelled: Labelled, embeddings: np.ndarray) -> Lessons:
        gap_days, person = (self.examples.matches[name][labelled.rows] for name in ("gap_days", "person"))
        return Lessons(embeddings.astype(float), labelled.is_high, gap_days, person)


def judge(findings: Mapping[str, Finding]) -> dict[str, Finding]:
    """Give each its verdict, allowing for all that could be scored."""
    tried = {
        name: max(found.p_chance, found.p_age_and_sex or 0) for name, found in findings.items() if found.areas
    }
    adjusted = dict(zip(tried, holm(list(tried.values())), strict=True)) if tried else {}
    judged = {name: replace(found, p_adjusted=adjusted.get(name, 1.0)) for name, found in findings.items()}
    return {name: replace(found, obstacle=_obstacle(found, len(tried))) for name, found in judged.items()}


def _obstacle(found: Finding, tried: int) -> str | None:
    if not found.areas:
        return f"under {LEAST_PEOPLE_A_SIDE} high or low people have clean pulse near a result"
    if found.p_chance > ALPHA:
        return "does not clearly beat chance"
    if found.p_age_and_sex is not None:
        auroc = {name: both[0].value for name, both in found.areas.items()}
        if found.p_age_and_sex > ALPHA or max(auroc[HEAD], auroc[COMBINED]) <= auroc[AGE_AND_SEX]:
            return "does not clearly add to age and sex"
    return f"could be luck among {tried} biomarkers" if found.p_adjusted > ALPHA else None
