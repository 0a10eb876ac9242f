"""Histories of made-up readings, so that a night takes no time."""

from types import SimpleNamespace

import numpy as np

from edge_ppg.analysis.overview.history import gather
from edge_ppg.calibration.curve import MAXIM
from edge_ppg.calibration.stored import PUBLISHED, Calibration
from edge_ppg.io.bands.readings import BandReading
from edge_ppg.monitor import Monitor
from edge_ppg.reading import Reading, Reason
from edge_ppg.recordings.replay import Replay
from tests.calibration.shown import shown_pct

FROM_90_PCT = Calibration(MAXIM, (float(MAXIM.ratio(99)), float(MAXIM.ratio(90))))
"""It gives values down to about 86%."""
_NEVER = dict.fromkeys(["rmssd_ms", "sdnn_ms", "breaths_per_min", "perfusion_pct"], Reason.POOR_SIGNAL)


def dips(count, depth_pct, resting_pct=96.0):
    """A minute each: 20 s at rest, 30 s down and 10 s up."""
    return np.tile(np.interp(np.arange(60), [20, 50, 60], resting_pct - np.array([0, depth_pct, 0])), count)


def replay_of(spo2_pct, calibration=PUBLISHED["maxim"], fields=lambda time_s: {}, oximeter_pct=None):
    """NaN is motion."""
    monitor = SimpleNamespace(
        rate_hz=100.0, channels=("red", "ir"), calibration=calibration, pulse_trace=lambda: np.zeros(200)
    )
    monitor.host = Monitor(100, monitor.channels).host

    def reading(time_s, ratio):
        shown = Reason.UNCALIBRATED if not calibration else shown_pct(calibration, ratio)
        values = {"spo2_pct": shown, "spo2_ratio": ratio}
        values = _NEVER | (values if ratio == ratio else dict.fromkeys(values, Reason.MOTION))
        values |= {"heart_rate_bpm": 60.0} | fields(time_s)
        withheld = {name: value for name, value in values.items() if isinstance(value, Reason)}
        return Reading(time_s, beats_s=[], quality=1, withheld=withheld, **values | dict.fromkeys(withheld))

    def context(time_s):
        return {} if oximeter_pct is None else {"reference_spo2_pct": oximeter_pct[time_s - 1]}

    ratios = enumerate(MAXIM.ratio(np.asarray(spo2_pct, float)).tolist(), 1)
    return Replay((BandReading(0, monitor, reading(*each), context(each[0])) for each in ratios), None)


def history_of(*arguments, **options):
    replay = replay_of(*arguments, **options)
    return gather(replay.readings, replay.band_name)[0]
