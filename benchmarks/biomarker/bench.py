"""What the tables share. A cohort is written, read and embedded as the commands do it, and only once."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edge_ppg.runtime.bundle import DEFAULT_BUNDLE
from edge_ppg.training.biomarker.cache import Embedded, Workers, embed_cohort
from edge_ppg.training.biomarker.cohort import Cohort, read_cohort
from edge_ppg.training.biomarker.settings import TUNING_STEPS, SimulatedSize
from edge_ppg.training.biomarker.simulated import write_simulated_cohort
from edge_ppg.training.environment import prepare_tensorflow
from edge_ppg.training.weights import DEFAULT_WEIGHTS

if TYPE_CHECKING:
    from edge_ppg.training.biomarker.tuning import Tuner

Tables = Iterator[tuple[str, list[dict[str, str]]]]
"""Titles and rows."""


@dataclass(frozen=True)
class Bench:
    """The command's options."""

    work: Path
    data: Path | None
    seeds: range
    people: int
    shuffles: int
    hours: int
    jobs: int
    steps: int = TUNING_STEPS

    def simulated(self, seed: int) -> tuple[Cohort, list[Embedded]]:
        """What `edge-ppg cohort simulate` gives for this seed and number of people."""
        folder = self.work / f"{self.people}-{seed}"
        if not folder.exists():
            write_simulated_cohort(folder, SimulatedSize(self.people), seed)
        cohort = read_cohort(folder)
        return cohort, embed_cohort(
            cohort.recordings, folder / "cache", DEFAULT_BUNDLE, {}, Workers(self.jobs), keeps_patches=True
        ).usable

    def tuner(self, embedded: list[Embedded]) -> "Tuner":
        prepare_tensorflow("Joint training")
        from edge_ppg.training.biomarker.tuning import Tuner

        return Tuner(embedded, self.steps, DEFAULT_WEIGHTS)
