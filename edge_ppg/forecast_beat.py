"""One beat of a reading's forecast."""

from typing import NamedTuple


class ForecastBeat(NamedTuple):
    """Heights are in the unit of the leading optical channel, with the pulse upright."""

    interval_s: float
    """From the systolic peak before."""
    amplitude: float
    """From onset to peak."""
    rise_time_s: float
    steepest_rise_per_s: float
    width_s: float
    """At half height."""
    steepest_fall_per_s: float
    area: float
    """Height times seconds, from this onset to the next."""
    area_ratio: float
    """The area after the peak over the area before it."""
    late_height: float
    """The height 0.25 s after the peak, over the peak's."""
