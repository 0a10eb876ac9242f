"""Heart rate, beats, HRV, breathing rate and SpO2 from raw PPG, once a second."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edge_ppg.errors import BundleError, EdgePpgError, InputError
from edge_ppg.forecast_beat import ForecastBeat
from edge_ppg.reading import Reading, Reason

if TYPE_CHECKING:
    from edge_ppg.embedder import Embedder
    from edge_ppg.monitor import Monitor

__all__ = [
    "BundleError",
    "EdgePpgError",
    "Embedder",
    "ForecastBeat",
    "InputError",
    "Monitor",
    "Reading",
    "Reason",
]


def __getattr__(name: str) -> Any:
    """Import these two on first use: the command line must limit numpy's threads before numpy loads."""
    if name not in ("Embedder", "Monitor"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"edge_ppg.{name.lower()}"), name)
