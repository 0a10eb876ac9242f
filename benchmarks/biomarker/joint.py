"""Encoder, head and decay rate trained together, beside the same head on the frozen encoder."""

from collections import defaultdict
from itertools import product

import numpy as np

from benchmarks.biomarker.bench import Bench, Tables
from benchmarks.biomarker.grid import lead_of
from edge_ppg.training.biomarker.examples import gather
from edge_ppg.training.biomarker.settings import Settings
from edge_ppg.training.biomarker.study import HEAD, Study

CELLS = ("strong_fast_drift", "strong_slow_drift", "weak_fast_drift", "weak_steady")
_LOSSES = (Settings.loss, "linear")


def joint(bench: Bench) -> Tables:
    """On the cohorts and folds of the grid."""
    results = defaultdict(list)
    for seed in bench.seeds:
        cohort, embedded = bench.simulated(seed)
        tuner = bench.tuner(embedded)
        for cell, loss in product(CELLS, _LOSSES):
            examples = gather(embedded, cohort.labs[cell], Settings.window_days, seed)
            studies = (Study(examples, Settings(loss, seed=seed), each) for each in (None, tuner))
            findings = [study.cross_validate({}, has_forest=False) for study in studies]
            results[cell, loss].append(
                [(each.areas[HEAD][0].value, np.median(each.fold_rates_per_day)) for each in findings]
            )
    rows = []
    for (cell, loss), by_seed in results.items():
        (frozen, tuned), rates = np.transpose(by_seed)
        row = {
            "Biomarker": cell,
            "Loss": loss,
            "Frozen": f"{frozen.mean():.3f}",
            "Joint": f"{tuned.mean():.3f}",
        }
        row["Joint's lead"] = lead_of(tuned - frozen)
        rows.append(row | {"Rate, frozen and joint": "{:.3f}, {:.3f}".format(*np.median(rates, axis=1))})
    yield f"AUROC and the learned rate per day, after {bench.steps} steps", rows
