"""The breathing recipe's settings, apart from the recipe so that `--help` needs no TensorFlow."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The defaults made the shipped weights."""

    seed: int = 0
    episodes: int = 7000
    steps: int = 36000
