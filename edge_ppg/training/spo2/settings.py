"""The SpO2 recipe's settings, apart from the recipe so that `--help` needs no TensorFlow."""

from dataclasses import dataclass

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
