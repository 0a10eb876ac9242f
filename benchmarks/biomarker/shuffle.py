"""How often a biomarker is called deployable when it should not be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.biomarker.bench import Bench, Tables
from edge_ppg.training.biomarker.cohort import Person
from edge_ppg.training.biomarker.examples import Examples, gather
from edge_ppg.training.biomarker.settings import Settings
from edge_ppg.training.biomarker.study import Finding, Study, judge

_SIZES = (40, 120)
_PANEL = 5
_SHUFFLES_A_JOINT_RUN = 10


def shuffle(bench: Bench) -> Tables:
    """Each run draws people from a simulated cohort. A shuffle gives each of them another one's lab value."""
    cohort, embedded = bench.simulated(bench.seeds[0])
    steady, weak = (
        gather(embedded, cohort.labs[name], Settings.window_days, 0)
        for name in ("strong_steady", "weak_steady")
    )
    # With the steady trait as age, the pulse shows age almost exactly, and nothing else of the weak one.
    aged = {subject: Person(labs[0].value - 45) for subject, labs in cohort.labs["strong_steady"].items()}

    def validated(examples: Examples, people: Mapping[str, Person]) -> Finding:
        return Study(examples, Settings()).cross_validate(people, has_forest=False)

    rng, rows = np.random.default_rng(0), []
    for size in _SIZES:
        drawn = [_some(steady, size, rng) for _ in range(bench.shuffles)]
        # Without age and sex there is only one hurdle, so this is the harder case.
        lone = [validated(_shuffled(examples, rng), {}) for examples in drawn]
        few = drawn[: max(1, bench.shuffles // _PANEL)]
        panels = [[validated(_shuffled(examples, rng), {}) for _ in range(_PANEL)] for examples in few]
        runs = {
            "shuffled, one biomarker": [[found] for found in lone],
            f"shuffled, any of {_PANEL}": panels,
            "follows age alone": [[validated(_some(weak, size, rng), aged)] for _ in few],
            "true labels, strong and steady": [[validated(examples, cohort.people)] for examples in few],
        }
        rows += [_row(labels, size, findings) for labels, findings in runs.items()]

    # The fewer the people, the better an encoder can learn them by heart.
    tuner, count = bench.tuner(embedded), max(1, bench.shuffles // _SHUFFLES_A_JOINT_RUN)
    shuffled = (_shuffled(_some(steady, _SIZES[0], rng), rng) for _ in range(count))
    studies = (Study(examples, Settings(), tuner) for examples in shuffled)
    joint = [[study.cross_validate({}, has_forest=False)] for study in studies]
    rows.append(_row("shuffled, trained jointly", _SIZES[0], joint))
    yield "Runs that are called deployable", rows


def _some(examples: Examples, count: int, rng: np.random.Generator) -> Examples:
    chosen = np.sort(rng.permutation(len(examples.subjects))[:count])
    is_kept = np.isin(examples.matches["person"], chosen)
    matches = examples.matches[is_kept]
    matches["person"] = np.searchsorted(chosen, matches["person"])
    return Examples([examples.subjects[index] for index in chosen], matches, examples.segments[is_kept])


def _shuffled(examples: Examples, rng: np.random.Generator) -> Examples:
    """Simulated people have one result each."""
    matches = examples.matches.copy()
    _, first = np.unique(matches["person"], return_index=True)
    matches["value"] = rng.permutation(matches["value"][first])[matches["person"]]
    return replace(examples, matches=matches)


def _row(labels: str, size: int, runs: Sequence[Sequence[Finding]]) -> dict[str, str]:
    verdicts = [judge({str(index): found for index, found in enumerate(run)}) for run in runs]
    passed = sum(any(found.obstacle is None for found in run.values()) for run in verdicts)
    auroc = np.mean([found.areas["head"][0].value for run in runs for found in run if found.areas])
    return {
        "Labels": labels,
        "People": str(size),
        "Mean AUROC": f"{auroc:.2f}",
        "Deployable": f"{passed} of {len(runs)}",
    }
