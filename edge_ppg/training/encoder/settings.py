"""The encoder recipe's settings, apart from the recipe so that `--help` needs no TensorFlow."""

from dataclasses import dataclass

AUXILIARY_OBJECTIVES = ("tokens", "waveform", "scaffolds", "contrast", "arrival", "ponder", "restart")
OBJECTIVES = ("forecast", *AUXILIARY_OBJECTIVES)


@dataclass(frozen=True)
class Settings:
    """The defaults made the shipped weights."""

    seed: int = 0
    steps: int = 16000
    simulated: int = 600
    speeds: tuple[float, ...] = (0.84, 1.16)
    """Each training recording is played once more, at each of these speeds in turn."""
    objectives: tuple[str, ...] = ("forecast", "tokens", "scaffolds", "contrast", "restart")
    """Without "forecast", the head is still trained, but on an encoder that it cannot change."""
    width: int = 96
    has_type_bias: bool = True
    has_linear_fits: bool = True
    averages_weights: bool = True
    has_curriculum: bool = True
    shuffles_targets: bool = False
    """A control: each cutoff gets the future of another."""
