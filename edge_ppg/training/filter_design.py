"""Designs the front end's filters. The coefficients travel with the weights, so no device has to."""

from scipy import signal

from edge_ppg.pipeline.grid import GRID_RATE_HZ


def design_filters() -> dict[str, list[list[float]]]:
    """Butterworth second-order sections for the grid rate."""
    return {
        # Fourth order, because the heart-rate window takes every fourth sample of it.
        "low_pass": signal.butter(4, 8.0, "lowpass", fs=GRID_RATE_HZ, output="sos").tolist(),
        # Third order, because breathing moves a wrist's baseline by many times the pulse.
        "high_pass": signal.butter(3, 0.45, "highpass", fs=GRID_RATE_HZ, output="sos").tolist(),
    }
