"""The next four beats, and when the beats so far are fit to forecast from."""

import math
from functools import cache

import numpy as np

from edge_ppg.dsp.beat_history import BeatHistory
from edge_ppg.dsp.beat_shapes import AMPLITUDE, HAS_UNIT, INTERVAL
from edge_ppg.dsp.encoder_input import HORIZONS, EncoderInput
from edge_ppg.estimators.encoder import Encoder
from edge_ppg.reading import ForecastBeat, Reason

_LEAST_BEATS = 12
_WARM_UP_S = 25
_LEAST_WHOLE_SHARE = 0.75
_LONGEST_SILENCE = 2.0  # in intervals
_MOST_INTERVAL_SPREAD = 0.12  # breathing stays below this, and fibrillation mostly above
_MOST_RATE_MISMATCH = 0.2
_DECIMALS = 4


def forecast_beats(encoder: Encoder, heart_rate: float | Reason) -> list[ForecastBeat] | Reason:
    """The forecast from the encoder's newest step, or why it is withheld."""
    if encoder.model is None:
        return Reason.NO_MODEL
    history = encoder.input.history
    if isinstance(heart_rate, Reason):
        return heart_rate
    if reason := forecast_obstacle(encoder.input) or pulse_obstacle(history, heart_rate):
        return reason
    return decode_forecast(encoder.model.output("forecast"), history)


def decode_forecast(residuals: np.ndarray, history: BeatHistory) -> list[ForecastBeat]:
    """The network works in spreads from the trailing median, because int8 is too coarse for the values."""
    transformed = residuals.reshape(HORIZONS, -1) * history.spread + history.median
    beats = np.exp(transformed, dtype=float)
    beats[:, -1] = transformed[:, -1]
    steps = _steps_per_unit(math.floor(history.median.item(AMPLITUDE) / math.log(10)))
    return list(map(ForecastBeat._make, (np.rint(beats * steps) / steps).tolist()))


def forecast_obstacle(encoder_input: EncoderInput) -> Reason | None:
    """Why no forecast should be shown, if the beats themselves give a reason."""
    history, wave = encoder_input.history, encoder_input.wave
    if history.count < _LEAST_BEATS:
        return Reason.WARMING_UP if wave.age_s < _WARM_UP_S else Reason.POOR_SIGNAL
    silence_s = wave.front_end.time_s - history.peaks_s[-1]
    is_late = silence_s > _LONGEST_SILENCE * math.exp(history.median.item(INTERVAL))
    if is_late or history.whole_share < _LEAST_WHOLE_SHARE:
        return Reason.POOR_SIGNAL
    return Reason.IRREGULAR if history.spread.item(INTERVAL) > _MOST_INTERVAL_SPREAD else None


def pulse_obstacle(history: BeatHistory, heart_rate: float | Reason) -> Reason | None:
    """Why the beats may not be the heart's: steps can be as regular as a pulse."""
    if isinstance(heart_rate, Reason):
        return heart_rate
    if history.spread.item(INTERVAL) > _MOST_INTERVAL_SPREAD:
        return None  # not steps, and the median of such intervals need not match their mean
    mismatch = history.median.item(INTERVAL) - math.log(60 / heart_rate)
    return Reason.POOR_SIGNAL if abs(mismatch) > _MOST_RATE_MISMATCH else None


@cache
def _steps_per_unit(amplitude_exponent: int) -> np.ndarray:
    """Rounds heights to as many digits as the rest, whatever their unit."""
    return 10.0 ** np.where(HAS_UNIT, max(0, _DECIMALS - amplitude_exponent), _DECIMALS)
