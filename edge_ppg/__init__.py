"""Heart rate, beats and HRV from raw PPG, once a second."""

from typing import TYPE_CHECKING, Any

from edge_ppg.errors import BundleError, EdgePpgError, InputError
from edge_ppg.reading import Reading, Reason

if TYPE_CHECKING:
    from edge_ppg.monitor import Monitor

__all__ = ["BundleError", "EdgePpgError", "InputError", "Monitor", "Reading", "Reason"]


def __getattr__(name: str) -> Any:
    """Import `Monitor` on first use: the command line must limit numpy's threads before numpy loads."""
    if name != "Monitor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from edge_ppg.monitor import Monitor

    return Monitor
