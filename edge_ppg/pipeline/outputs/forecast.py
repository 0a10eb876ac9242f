"""The next four beats, and when the beats so far are fit to forecast from."""

import numpy as np

from edge_ppg.pipeline.arrays import Array
from edge_ppg.pipeline.beat_history import MOST_INTERVAL_SPREAD, History
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, HAS_UNIT, INTERVAL
from edge_ppg.pipeline.encoder_input import HORIZONS
from edge_ppg.pipeline.front_end import Signal
from edge_ppg.pipeline.pulse import Pulse
from edge_ppg.pipeline.reasons import first_reason, shown
from edge_ppg.reading import Reason

_LEAST_BEATS = 12
_WARM_UP_S = 25
_LEAST_WHOLE_SHARE = 0.75
_LONGEST_SILENCE = 2.0  # in intervals


def forecast(
    residuals: Array, history: History, pulse: Pulse, signal: Signal, slow_reason: Array
) -> dict[str, Array]:
    """The network works in spreads from the trailing median, because int8 is too coarse for the values."""
    transformed = residuals.reshape(HORIZONS, -1) * history.spread + history.median
    sizes = np.exp(np.minimum(transformed[:, :-1] + HAS_UNIT[:-1] * np.log(signal.unit), 80))
    beats = np.concatenate([sizes, transformed[:, len(DESCRIPTORS) - 1 :]], -1)
    reason = first_reason(slow_reason, pulse.reason, forecast_obstacle(history), history.obstacle)
    return {"forecast": shown(beats, reason)}


def forecast_obstacle(history: History) -> Array:
    """Why no forecast should be shown, if the beats themselves give a reason."""
    is_short = history.beat_count < _LEAST_BEATS
    is_late = history.silence_s > _LONGEST_SILENCE * np.exp(history.median[INTERVAL])
    return first_reason(
        (is_short & (history.age_s < _WARM_UP_S), Reason.WARMING_UP),
        (is_short | is_late | (history.whole_share < _LEAST_WHOLE_SHARE), Reason.POOR_SIGNAL),
        (history.spread[INTERVAL] > MOST_INTERVAL_SPREAD, Reason.IRREGULAR),
    )
