"""The heart-rate recipe's settings, apart from the recipe so that `--help` needs no TensorFlow."""

from dataclasses import dataclass

TUNING_EPISODES, TUNING_STEPS = 300, 600
"""In place of the defaults below, to fine-tune."""


@dataclass(frozen=True)
class Settings:
    """The defaults made the shipped weights."""

    seed: int = 0
    episodes: int = 14000
    steps: int = 42000
