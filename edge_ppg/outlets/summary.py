"""What a run's readings add up to."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate

from edge_ppg.fields import HEART_RATE, QUANTITIES, quantities_in
from edge_ppg.reading import Reading, Reason

_ENOUGH_SHARE, _ENOUGH_S = 0.1, 300


def is_enough(shown_s: int, duration_s: int) -> bool:
    """Whether a value was shown for long enough that its median can stand for the whole time."""
    return shown_s > 0 and shown_s >= min(_ENOUGH_SHARE * duration_s, _ENOUGH_S)


@dataclass
class Tally:
    """The seconds that one quantity spent at each value, and withheld for each reason."""

    shown_s: Counter[float] = field(default_factory=Counter)
    withheld_s: Counter[Reason] = field(default_factory=Counter)

    def percentile(self, percent: float) -> float:
        """The lowest shown value that this share of the shown values does not exceed."""
        values = sorted(self.shown_s)
        up_to_s = list(accumulate(self.shown_s[value] for value in values))
        return values[bisect_left(up_to_s, percent * up_to_s[-1] / 100)]

    def main_reason(self) -> Reason:
        """The commonest reason for withholding. Every run warms up, so that counts only if it is alone."""
        return max(
            self.withheld_s, key=lambda reason: (reason is not Reason.WARMING_UP, self.withheld_s[reason])
        )


def why_none(reason: Reason) -> str:
    """In words, why a whole recording has no value, given its main reason."""
    is_short = reason is Reason.WARMING_UP
    return "the recording is too short; record a minute or more" if is_short else reason.explanation


class Summary:
    """Values are counted at the precision they are displayed, so memory does not grow with time."""

    def __init__(self) -> None:
        self.duration_s = 0
        self.beat_count = 0
        self.tallies = {quantity: Tally() for quantity in QUANTITIES}
        self.biomarkers: dict[str, float] = {}
        """The last scores that were shown."""

    def add(self, reading: Reading) -> None:
        self.duration_s += 1
        self.beat_count += len(reading.beats_s)
        self.biomarkers = reading.biomarkers or self.biomarkers
        for quantity in quantities_in(reading):
            tally = self.tallies[quantity]
            value = getattr(reading, quantity.field)
            if value is None:
                tally.withheld_s[reading.withheld[quantity.field]] += 1
            else:
                tally.shown_s[round(value, quantity.decimals)] += 1

    def warning(self) -> str | None:
        """Why none of the readings held a heart rate, if that is so."""
        tally = self.tallies[HEART_RATE]
        if tally.shown_s or not self.duration_s:
            return None
        if tally.main_reason() is Reason.WARMING_UP:
            return f"{self.duration_s} s of signal is too short for a heart rate"
        return f"no heart rate in {self.duration_s} s of signal: {tally.main_reason().explanation}"
