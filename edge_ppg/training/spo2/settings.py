"""The SpO2 recipe's settings, apart from the recipe so that `--help` needs no TensorFlow."""

from dataclasses import dataclass

from edge_ppg.pipeline.wiring import WAVEFORM, WORST_MASK

PREDICTORS, MASKS = ("statistics", WAVEFORM), ("adaptive", WORST_MASK)
PARTS = ("predictor", "judge")
CALIBRATION_NAME = "calibration.json"
FINE_TUNING_STEPS = 1500


@dataclass(frozen=True)
class Settings:
    """The defaults, with the open data sets, made the shipped weights."""

    seed: int = 0
    pairs: int = 7000
    steps: int = 10000
    ablations: bool = False
    sweep: bool = False
    predictor: str = PREDICTORS[0]
    mask: str = MASKS[0]
    only: str | None = None
    """One of `PARTS`, if the other is to stay the shipped one. The reconstructor goes with the predictor."""

    @property
    def has_shipped_predictor(self) -> bool:
        """Whether there are weights to fine-tune."""
        return self.predictor == PREDICTORS[0]

    @property
    def method(self) -> list[str]:
        """As a bundle names it."""
        return [self.predictor, self.mask]
