"""Counts lost samples from the counter or the time stamp in a band's packets."""

from collections import deque
from statistics import median_low

from firmware_bridge.protocols.base import Frame

_REMEMBERED_STEPS = 9
_ARRIVAL_SLACK_S = 1.5  # by how much the packet before a gap may have been delayed


class StampSpacing:
    """The time between samples by a band's own stamps. A median, so gaps and clock changes do not count."""

    def __init__(self, nominal_rate_hz: float) -> None:
        self.period_s = 1 / nominal_rate_hz
        self._periods_s: deque[float] = deque(maxlen=_REMEMBERED_STEPS)
        self._stamp_s: float | None = None

    def add(self, stamp_s: float, sample_count: int) -> float | None:
        """Take the stamp of a packet's last sample, and return the time since the packet before."""
        step_s = None if self._stamp_s is None else stamp_s - self._stamp_s
        self._stamp_s = stamp_s
        if step_s is not None and step_s > 0:
            self._periods_s.append(step_s / sample_count)
            self.period_s = median_low(self._periods_s)
        return step_s


class Numbering:
    """Follows the counters or stamps of one connection."""

    def __init__(self, nominal_rate_hz: float, counter_modulus: int | None) -> None:
        self._spacing = StampSpacing(nominal_rate_hz)
        self._modulus = counter_modulus or 1
        self._previous: Frame | None = None

    def lost_before(self, frame: Frame, period_s: float) -> float | None:
        """Samples lost since the previous frame. None if the band does not say, or says the impossible."""
        previous, self._previous = self._previous, frame
        stamp_step_s = None if frame.stamp_s is None else self._spacing.add(frame.stamp_s, frame.sample_count)
        if previous is None:
            return 0
        if frame.counter is not None and previous.counter is not None:
            lost = (frame.counter - previous.counter - 1) % self._modulus * previous.sample_count
        elif stamp_step_s is not None and stamp_step_s > 0:
            period_s = self._spacing.period_s
            lost = round(stamp_step_s / period_s) - frame.sample_count
            if 2 * lost < min(frame.sample_count, previous.sample_count):  # jitter: no packet would fit
                return 0
        else:
            return None
        # A counter that restarts or a clock that is set would claim more time than has passed.
        return lost if lost * period_s < frame.arrival_s - previous.arrival_s + _ARRIVAL_SLACK_S else None
