"""From a cohort folder to a report, and to a head for each biomarker that passes."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from edge_ppg.errors import InputError
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.training.biomarker.cache import NO_CLEAN_PULSE, EmbeddedCohort, Workers, embed_cohort
from edge_ppg.training.biomarker.cohort import Cohort
from edge_ppg.training.biomarker.examples import gather
from edge_ppg.training.biomarker.guard import Guard, fit_guard
from edge_ppg.training.biomarker.page import report_page
from edge_ppg.training.biomarker.report import entry_of, readable_report, write_scores
from edge_ppg.training.biomarker.saved import SavedHead, SavedHeads, fingerprint, own_encoder_key
from edge_ppg.training.biomarker.settings import Settings
from edge_ppg.training.biomarker.study import Study, judge
from edge_ppg.training.encoder.settings import stored_settings
from edge_ppg.training.weights import DEFAULT_WEIGHTS

log = logging.getLogger(__name__)

REPORT, READABLE_REPORT, PAGE, SCORES = "report.json", "report.txt", "report.html", "scores.csv"

_EXPORT_EXAMPLES = 256
_GUARD_EXAMPLES = 5000
_MOST_SKIPS_SHOWN = 5


@dataclass(frozen=True)
class Sources:
    """Where the embeddings come from."""

    cache: Path
    bundle: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    workers: Workers = field(default_factory=Workers)


def train(cohort: Cohort, out: Path, settings: Settings, sources: Sources) -> dict[str, dict[str, Any]]:
    """Write the reports and the deployable heads into `out`, and return what `report.json` holds."""
    has_own_encoder = (out / "encoder.npz").exists()
    if settings.tuning_steps and bool(sources.bundle) != has_own_encoder:
        raise InputError(
            f"to fine-tune your own encoder, give its bundle with --bundle and put its weights in {out}"
        )
    weights = out if has_own_encoder else DEFAULT_WEIGHTS
    bundle_folder = sources.bundle or DEFAULT_BUNDLE
    bundle = Bundle.load(bundle_folder)
    out.mkdir(parents=True, exist_ok=True)
    embedded = embed_cohort(
        cohort.recordings,
        sources.cache,
        bundle_folder,
        sources.columns,
        sources.workers,
        bool(settings.tuning_steps),
    )
    _report_skips(embedded, out)
    if not stored_settings(bundle.descriptions["encoder"]["training"]):
        log.warning(
            "this encoder is from 0.2.0, and its embedding shifts during a run's first four minutes, so a "
            "head from shorter recordings can read high or low in long wear; train the encoder again"
        )

    tuner = None
    if settings.tuning_steps:
        from edge_ppg.training.biomarker.tuning import Tuner

        tuner = Tuner(embedded.usable, settings.tuning_steps, weights)

    def study_of(name: str) -> Study:
        """Made again when needed, so that only one biomarker's segments are in memory."""
        examples = gather(embedded.usable, cohort.labs[name], settings.window_days, settings.seed)
        return Study(examples, settings, tuner)

    findings = {}
    for name in tqdm(cohort.labs, "scoring", unit="biomarker", disable=None, leave=False):
        findings[name] = study_of(name).cross_validate(cohort.people, jobs=sources.workers.jobs)

    heads: list[SavedHead] = []
    report = {}
    for name, found in judge(findings).items():
        report[name] = entry_of(found, settings)
        if found.obstacle is None:
            study, encoder_folder = study_of(name), out / own_encoder_key(len(heads))
            heads.append(_final_head(name, study, report[name], encoder_folder))
    left_out = [name for name, entry in report.items() if not entry["deployable"]]
    SavedHeads(heads, left_out, fingerprint(bundle.flatbuffers["encoder"]), dict(bundle.filters)).save(out)
    (out / REPORT).write_text(json.dumps(report, indent=1, allow_nan=False) + "\n")
    (out / READABLE_REPORT).write_text(readable_report(report, settings, embedded), encoding="utf-8")
    (out / PAGE).write_text(report_page(report, findings, settings, embedded), encoding="utf-8")
    write_scores(out / SCORES, findings, cohort.spellings)
    return report


def _report_skips(embedded: EmbeddedCohort, out: Path) -> None:
    skipped = embedded.skipped
    if not embedded.usable:
        raise InputError(
            f"none of the {len(skipped):,} recordings can be used; {skipped[0][0]}: {skipped[0][1]}"
        )
    for name, reason in sorted(skipped, key=lambda skip: skip[1] == NO_CLEAN_PULSE)[:_MOST_SKIPS_SHOWN]:
        log.warning(f"skipped {name}: {reason}")
    if len(skipped) > _MOST_SKIPS_SHOWN:
        log.warning(
            f"skipped {len(skipped) - _MOST_SKIPS_SHOWN:,} more; {out / READABLE_REPORT} lists them all"
        )


def _final_head(name: str, study: Study, entry: Mapping[str, Any], encoder_folder: Path) -> SavedHead:
    """Trained on everybody. Its figures are those of the cross-validation."""
    split = study.examples.split()
    head = study.train(split.train)
    rows = np.random.default_rng(study.settings.seed).permutation(split.train.rows)[:_EXPORT_EXAMPLES]
    if study.tuner:
        study.tuner.save(encoder_folder)
    training = {
        "settings": asdict(study.settings),
        "low_is_at_most": split.quartiles[0],
        "high_is_at_least": split.quartiles[1],
        "validation": {key: entry[key] for key in ("auroc", "auroc_ci", "auprc", "people")},
    }
    windows = [study.tuner.window(study.examples, row) for row in rows] if study.tuner else []
    guard = _guard(study)
    return SavedHead(name, head.weights, head.bias, study.embeddings(rows), training, windows, guard)


def _guard(study: Study) -> Guard:
    """Of everybody alike, whatever their lab value."""
    matches = study.examples.matches
    place = np.arange(len(matches)) - np.searchsorted(matches["person"], matches["person"])
    rows = np.argsort(place, kind="stable")[:_GUARD_EXAMPLES]
    setups, chosen = study.examples.segments["setup"][rows], matches[rows]
    return fit_guard(study.embeddings(rows), setups, chosen["person"], chosen["recording"])
