"""The settings of the beats and the judge, apart from the recipes so that `--help` needs no TensorFlow."""

from dataclasses import dataclass

HELD_OUT = ("P04", "s3", "s5", *(f"S{number:02}" for number in range(4, 19, 4)))
"""The people of the wrist sets that the shipped weights never saw."""


@dataclass(frozen=True)
class Settings:
    """The defaults made the shipped weights."""

    seed: int = 0
    episodes: int = 20000
    steps: int = 18000
    held_out: tuple[str, ...] = HELD_OUT


@dataclass(frozen=True)
class JudgeSettings:
    """The defaults made the shipped judge."""

    seed: int = 0
    clips: int = 8000
