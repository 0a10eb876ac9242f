"""Trains through the stages and scores on held-out windows: the paper's tables, for any data."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from edge_ppg.calibration.curve import MAXIM, Curve
from edge_ppg.pipeline.oximetry.masks import LONGEST_MASK_S, PAPER_MASK_S
from edge_ppg.training.spo2.inference import Networks, estimate_pct
from edge_ppg.training.spo2.scores import Errors
from edge_ppg.training.spo2.settings import Settings
from edge_ppg.training.spo2.stages import Objective, Plan, Trainer
from edge_ppg.training.spo2.windows import Windows

Row = dict[str, str]
FINAL = "stage 4"


class Study:
    """Gathers estimates over any number of folds. Nothing is withheld."""

    def __init__(self, trainer: Trainer, scratch: Path, settings: Settings) -> None:
        self._trainer = trainer
        self._scratch = scratch
        self._settings = settings
        self._start = trainer.weights
        self._runs = 0
        self._results: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))

    def fold(
        self, training: Windows, held_out: Mapping[str, Windows], plan: Plan, curve: Curve = MAXIM
    ) -> None:
        """Train from the first weights, leaving the full model in the trainer. `curve` is `held_out`'s."""
        trainer = self._trainer

        def score(method: str, length_s: int | None = plan.mask_s) -> None:
            self.score(method, trainer.networks, held_out, length_s, curve)

        is_ablated = self._settings.ablations and bool(held_out)
        if is_ablated:
            trainer.fit_predictor_alone(self._restart(), training, plan)
            score("predictor trained alone", 0)
        for objective in reversed(Objective) if is_ablated else [Objective.FULL]:
            name = objective.name.lower().replace("_", " ")
            for stage in trainer.stages(self._restart(), training, plan._replace(objective=objective)):
                if objective is Objective.FULL:
                    score(f"stage {stage}", 0 if stage == 1 else plan.mask_s)
            if objective is not Objective.FULL:
                score(name)
            swept = range(LONGEST_MASK_S + 1) if self._settings.sweep else [PAPER_MASK_S]
            for length_s in swept:
                score(f"{name}, worst {length_s} s masked", length_s)

    def score(
        self,
        method: str,
        networks: Networks,
        held_out: Mapping[str, Windows],
        length_s: int | None,
        curve: Curve,
    ) -> None:
        """Add what some networks make of each set."""
        for title, windows in held_out.items():
            self.add(title, method, estimate_pct(networks, windows, length_s, curve), windows)

    def add(self, title: str, method: str, spo2_pct: np.ndarray, windows: Windows) -> None:
        """Add one estimate for each window."""
        self._results[title][method].append(
            np.array([np.minimum(spo2_pct, 100), windows.spo2_pct, windows.person])
        )

    def add_simple_methods(self, held_out: Mapping[str, Windows], curve: Curve) -> None:
        """The two that need no network."""
        for title, windows in held_out.items():
            self.add(title, "plain ratio", curve.spo2_pct(windows.plain_ratio), windows)
            self.add(title, "median of ratios", curve.spo2_pct(windows.ratios[:, 0]), windows)

    def results(self, title: str, method: str) -> np.ndarray:
        """The estimates, references and people of all folds."""
        return np.hstack(self._results[title][method])

    def rows(self) -> list[Row]:
        """One for each set and method."""
        return [
            {"data": title, "method": method} | Errors.of(*self.results(title, method)).cells()
            for title, methods in self._results.items()
            for method in methods
        ]

    def _restart(self) -> Path:
        self._trainer.weights = self._start
        self._runs += 1
        return self._scratch / f"run-{self._runs}"
