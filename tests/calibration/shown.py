"""What the monitor shows for a ratio."""

import numpy as np

from edge_ppg.pipeline.outputs.spo2 import calibrated
from edge_ppg.pipeline.reasons import REASONS


def shown_pct(calibration, ratio):
    """The percentage, or the reason that there is none."""
    spo2_pct, reason = calibrated(np.array(calibration.terms), ratio)
    return REASONS[int(reason)] or float(spo2_pct)
