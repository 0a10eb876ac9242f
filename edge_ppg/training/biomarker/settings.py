"""What a user can choose. The command line reads this without loading numpy."""

from dataclasses import dataclass

DATE_ORDERS = ("day-first", "month-first")
PUBLIC_SETS = ("hb-ppg", "hb-max30102")
PAPER_LOSSES = ("linear", "exponential", "inverse", "cosine")
LOSS_NAMES = ("held-out", "mixture", *PAPER_LOSSES, "fixed", "plain")
TUNING_STEPS = 200
LEAST_RATE_HZ = 25
CLOCK_TOLERANCE = 0.04
"""A sensor's own clock can be off by this share."""


@dataclass(frozen=True)
class Settings:
    """How heads are trained and scored."""

    loss: str = "held-out"
    window_days: float = 30.0
    """A segment further than this from every lab result is not used."""
    seed: int = 0
    tuning_steps: int = 0
    """With any, each head and its rate are trained together with an encoder of its own."""


@dataclass(frozen=True)
class SimulatedSize:
    """How large a simulated cohort is."""

    people: int = 200
    recordings: int = 20
    """For each person."""
    recording_s: int = 24
