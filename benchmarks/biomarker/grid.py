"""Every loss on every kind of simulated biomarker."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from benchmarks.biomarker.bench import Bench, Tables
from edge_ppg.training.biomarker.examples import gather
from edge_ppg.training.biomarker.settings import LOSS_NAMES, PAPER_LOSSES, Settings
from edge_ppg.training.biomarker.simulated import SHARES, TRAITS
from edge_ppg.training.biomarker.study import FOREST, HEAD, Study

CELLS = [f"{strength}_{trait}" for strength in SHARES for trait in TRAITS]
_DEFAULT, _PAPER, _PLAIN = Settings.loss, "linear", "plain"
_AUROC, _AUPRC, _RATE = range(3)

Results = Mapping[str, np.ndarray]
"""By model: for each cell and seed, the AUROC, the AUPRC and the learned rate."""


def grid(bench: Bench) -> Tables:
    """All models of a seed have the same folds."""
    results = _measure(bench)
    yield "AUROC, and the default's lead with its standard error over the seeds", _cells(results)
    yield "Learned rate per day: the median, and the range over the seeds", _rates(results)
    yield "Decay families, as means over all cells", _means(results, PAPER_LOSSES)
    yield (
        "Ablations and variants, as means over all cells",
        _means(results, [_DEFAULT, "mixture", _PAPER, "fixed", _PLAIN, FOREST]),
    )


def lead_of(by_seed: np.ndarray) -> str:
    """The mean and its standard error."""
    return f"{by_seed.mean():+.3f} ± {by_seed.std() / np.sqrt(max(1, len(by_seed) - 1)):.3f}"


def _measure(bench: Bench) -> Results:
    results: dict[str, np.ndarray] = defaultdict(lambda: np.full((len(CELLS), len(bench.seeds), 3), np.nan))
    for column, seed in enumerate(bench.seeds):
        cohort, embedded = bench.simulated(seed)
        for row, cell in enumerate(CELLS):
            examples = gather(embedded, cohort.labs[cell], Settings.window_days, seed)
            for loss in LOSS_NAMES:
                found = Study(examples, Settings(loss, seed=seed)).cross_validate(
                    {}, loss == _PLAIN, bench.jobs
                )
                for model, (auroc, auprc) in found.areas.items():
                    rate = np.median(found.fold_rates_per_day or [np.nan])
                    results[loss if model == HEAD else model][row, column] = auroc.value, auprc.value, rate
    return results


def _cells(results: Results) -> list[dict[str, str]]:
    rows = []
    for index, cell in enumerate(CELLS):
        auroc = {model: values[index, :, _AUROC] for model, values in results.items()}
        row = {"Biomarker": cell} | {
            m: f"{auroc[m].mean():.3f}" for m in (FOREST, _PLAIN, _PAPER, "mixture", _DEFAULT)
        }
        for rival in (_PLAIN, _PAPER):
            row[f"over {rival}"] = lead_of(auroc[_DEFAULT] - auroc[rival])
        rows.append(row)
    return rows


def _rates(results: Results) -> list[dict[str, str]]:
    rows = []
    for index, cell in enumerate(CELLS):
        row = {"Biomarker": cell, "True": f"{TRAITS[cell.partition('_')[2]].rate_per_day:g}"}
        for loss in (_DEFAULT, "mixture", _PAPER):
            row[loss] = "{:.3f} ({:.3f}-{:.3f})".format(
                *np.percentile(results[loss][index, :, _RATE], [50, 0, 100])
            )
        rows.append(row)
    return rows


def _means(results: Results, models: Sequence[str]) -> list[dict[str, str]]:
    return [
        {
            "Model": model,
            "AUROC": f"{results[model][..., _AUROC].mean():.3f}",
            "AUPRC": f"{results[model][..., _AUPRC].mean():.3f}",
        }
        for model in models
    ]
