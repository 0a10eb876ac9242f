"""The table of outputs. The monitor, the outlets, the report and the export all read it."""

from collections.abc import Collection
from dataclasses import dataclass

from edge_ppg.errors import InputError
from edge_ppg.reading import Reading, Reason


@dataclass(frozen=True)
class Quantity:
    """A number in a `Reading`."""

    field: str
    label: str
    unit: str = ""
    decimals: int = 0
    """As shown to a person."""
    kept_decimals: int = 1
    """As a `Reading` holds it."""
    tolerance: float = 1.0
    """How far another runtime may be from the monitor."""
    output: str | None = None
    """The name that switches it off in `without`."""

    def digits(self, value: float) -> str:
        return f"{value:.{self.decimals}f}"

    def with_unit(self, value: float) -> str:
        return f"{self.digits(value)} {self.unit}".rstrip()


HEART_RATE = Quantity("heart_rate_bpm", "Heart rate", "bpm")
QUANTITIES = (
    HEART_RATE,
    Quantity("rmssd_ms", "HRV RMSSD", "ms", tolerance=2.0, output="hrv"),
    Quantity("sdnn_ms", "HRV SDNN", "ms", tolerance=2.0, output="hrv"),
    Quantity("breaths_per_min", "Breathing", "a minute", output="breathing"),
    Quantity("quality", "Quality", decimals=2, kept_decimals=2, tolerance=0.05),
    Quantity("spo2_pct", "SpO2", "%", output="spo2"),
    Quantity("spo2_ratio", "Red/IR", decimals=2, kept_decimals=4, tolerance=0.03, output="spo2"),
    Quantity("perfusion_pct", "Perfusion", "%", decimals=2, kept_decimals=3, tolerance=0.05, output="spo2"),
)
OPTIONAL_OUTPUTS = ("biomarkers", "breathing", "forecast", "hrv", "spo2")


def quantities_in(reading: Reading) -> list[Quantity]:
    """Without those that the source's channels can never give."""
    return [
        quantity
        for quantity in QUANTITIES
        if getattr(reading, quantity.field) is not None
        or reading.withheld.get(quantity.field) not in (None, Reason.NO_RED_IR)
    ]


def check_without(without: Collection[str]) -> None:
    """Raise `InputError` unless each name can be switched off."""
    if not set(without) <= set(OPTIONAL_OUTPUTS):
        raise InputError(f"without must be a list from {', '.join(OPTIONAL_OUTPUTS)}, not {without!r}")
