"""What an app does before the models, by the monitor's own code: cut, repair, resample and lay out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from edge_ppg.dsp.repair import Repairer

from edge_ppg.calibration.stored import PUBLISHED
from edge_ppg.channels import CHANNELS, OPTICAL_CHANNELS
from edge_ppg.pipeline.grid import GRID_RATE_HZ, Resampler
from edge_ppg.pipeline.seconds import SecondCollector

CALIBRATION = PUBLISHED["maxim"]
"""The curve of the simulated band."""
CALIBRATION_INPUT = (*CALIBRATION.curve, 0, 0)


class HostSecond(NamedTuple):
    """The stages of one second. Arrays have a row for each of the sensor's channels, in the models' order."""

    raw: np.ndarray
    repaired: np.ndarray
    inputs: dict[str, np.ndarray]
    """For the models, with a row for every channel that there can be."""


def host_seconds(rate_hz: float, channels: Sequence[str], samples: np.ndarray) -> Iterator[HostSecond]:
    """Each whole second of samples of shape (n, channels)."""
    rows = [row for row, name in enumerate(CHANNELS) if name in channels]
    optical_rows = [row for row in rows if row < len(OPTICAL_CHANNELS)]
    columns = [channels.index(CHANNELS[row]) for row in rows]
    repair, resample = Repairer(rate_hz, len(rows), len(optical_rows)), Resampler(rate_hz, len(rows))
    done = 0
    for second in SecondCollector(rate_hz, len(channels)).push(samples):
        raw, count = second.T[columns], len(second)
        repaired, faults = repair(raw.copy())
        inputs = {
            "samples": np.zeros((len(CHANNELS), GRID_RATE_HZ)),
            "damage": np.zeros((len(OPTICAL_CHANNELS), GRID_RATE_HZ)),
            "levels": np.zeros(len(OPTICAL_CHANNELS)),
            "has_channel": np.isin(CHANNELS, channels),
            "delay_s": np.array([resample.delay_s]),
            "calibration": np.array(CALIBRATION_INPUT),
        }
        inputs["samples"][rows] = resample(repaired)
        inputs["levels"][optical_rows] = np.ma.masked_invalid(raw[: len(optical_rows)]).mean(1).filled(np.nan)
        for fault in faults:
            start, end = (max(0, round(time_s * rate_hz) - done) for time_s in (fault.start_s, fault.end_s))
            first, last = start * GRID_RATE_HZ // count, -(-max(end, 1) * GRID_RATE_HZ // count)
            cells = inputs["damage"][rows[fault.row], first:last]
            np.maximum(cells, fault.damage.value, out=cells)
        done += count
        yield HostSecond(raw, repaired.copy(), {name: v.astype(np.float32) for name, v in inputs.items()})
