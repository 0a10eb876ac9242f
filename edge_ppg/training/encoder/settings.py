"""The encoder recipe's settings, apart from the recipe so that `--help` needs no TensorFlow."""

from dataclasses import dataclass

AUXILIARY_OBJECTIVES = ("tokens", "waveform", "scaffolds", "contrast", "arrival")
OBJECTIVES = ("forecast", *AUXILIARY_OBJECTIVES)


@dataclass(frozen=True)
class Settings:
    """The defaults made the shipped weights."""

    seed: int = 0
    steps: int = 8000
    simulated: int = 900
    speeds: tuple[float, ...] = (0.84, 1.16)
    """Each training recording is also played at these speeds."""
    objectives: tuple[str, ...] = ("forecast", "tokens", "scaffolds", "contrast")
    """Without "forecast", the head is still trained, but on an encoder that it cannot change."""
    has_curriculum: bool = True
    shuffles_targets: bool = False
    """A control: each cutoff gets the future of another."""
