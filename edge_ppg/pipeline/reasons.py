"""Why a value is withheld, as a number that a graph can hold."""

import numpy as np

from edge_ppg.pipeline.arrays import Array
from edge_ppg.reading import Reason

SHOWN = 0.0
REASONS = (
    None,
    Reason.WARMING_UP,
    Reason.NO_PULSE,
    Reason.GAP,
    Reason.CLIPPED,
    Reason.MOTION,
    Reason.POOR_SIGNAL,
    Reason.IRREGULAR,
    Reason.UNCLEAR_BREATHING,
    Reason.NO_RED_IR,
    Reason.DARK_LED,
    Reason.IMPLAUSIBLE_RATIO,
    Reason.UNCALIBRATED,
    Reason.BELOW_CALIBRATION,
    Reason.ABOVE_CALIBRATION,
    Reason.OUT_OF_RANGE,
    Reason.UNLIKE_COHORT,
    Reason.SLOW_SENSOR,
)
"""By code. Apps hold these numbers, so a new reason goes at the end."""

Why = Reason | Array


def code(reason: Why) -> Array:
    """The number of a reason. A number stays as it is."""
    return float(REASONS.index(reason)) if isinstance(reason, Reason) else reason


def first_reason(*rules: tuple[Array, Why] | Why) -> Array:
    """The first that applies, or `SHOWN`. A rule is a condition with its reason, a code, or a default."""
    *earlier, last = rules
    result = last[0] * code(last[1]) if isinstance(last, tuple) else code(last)
    for rule in reversed(earlier):
        condition, reason = rule if isinstance(rule, tuple) else (code(rule) > SHOWN, rule)
        result = np.where(condition, code(reason), result)
    return result


def is_without_signal(reason: Array) -> Array:
    """Whether there is no pulse to work on, rather than a doubtful one."""
    return abs(reason - (code(Reason.NO_PULSE) + code(Reason.GAP)) / 2) < 1


def shown(value: Array, reason: Array) -> Array:
    """A field as a stage gives it: its reason, then its numbers, which are NaN if there is a reason."""
    return np.concatenate([reason[None], np.where(reason > SHOWN, np.nan, value.reshape(-1))])
