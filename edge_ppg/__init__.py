"""Heart rate, beats, HRV, breathing rate and SpO2 from raw PPG, once a second."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edge_ppg.errors import BundleError, EdgePpgError, InputError
from edge_ppg.reading import ForecastBeat, Reading, Reason

if TYPE_CHECKING:
    from edge_ppg.analysis.analyse import Analysis, analyse
    from edge_ppg.embedder import Embedder
    from edge_ppg.io.bands.async_readings import read_band
    from edge_ppg.monitor import Monitor
    from firmware_bridge.errors import LinkError

__all__ = [
    "Analysis",
    "BundleError",
    "EdgePpgError",
    "Embedder",
    "ForecastBeat",
    "InputError",
    "LinkError",
    "Monitor",
    "Reading",
    "Reason",
    "analyse",
    "read_band",
]

_HOMES = {
    "Analysis": "edge_ppg.analysis.analyse",
    "Embedder": "edge_ppg.embedder",
    "LinkError": "firmware_bridge.errors",
    "Monitor": "edge_ppg.monitor",
    "analyse": "edge_ppg.analysis.analyse",
    "read_band": "edge_ppg.io.bands.async_readings",
}


def __getattr__(name: str) -> Any:
    """Import these on first use: the command line must limit numpy's threads before numpy loads."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
