"""The encoder recipe's settings, apart from the recipe so that `--help` needs no TensorFlow."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

AUXILIARY_OBJECTIVES = ("tokens", "waveform", "scaffolds", "contrast", "arrival", "ponder", "restart")
OBJECTIVES = ("forecast", *AUXILIARY_OBJECTIVES)


@dataclass(frozen=True)
class Settings:
    """The defaults made the shipped weights."""

    seed: int = 0
    steps: int = 4000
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


def stored_settings(training: Mapping[str, Any]) -> Settings | None:
    """None for an encoder from 0.2.0, whose recipe gives no shape."""
    stored = training.get("settings", {})
    names = {field.name for field in fields(Settings)} & set(stored)
    return Settings(**{name: stored[name] for name in names}) if "width" in names else None
