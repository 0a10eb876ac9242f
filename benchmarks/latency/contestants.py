"""The code that is timed."""

from types import ModuleType

import numpy as np

from benchmarks.latency.timing import cpu_ms
from benchmarks.latency.workload import WARM_UP_S, Layout
from edge_ppg.monitor import Monitor
from edge_ppg.reading import Reading

NEUROKIT_WINDOW_S = 30


class StreamedMonitor:
    """Every call to `Monitor.push` that a second of signal takes."""

    def __init__(self, layout: Layout, timed_s: int) -> None:
        self._layout = layout
        self._simulation = layout.simulate(timed_s)
        self._monitor = Monitor(layout.rate_hz, layout.channels, without=layout.without)
        self._readings: list[Reading] = []

    def time_second(self, second: int) -> float:
        chunks = self._layout.chunks_in_second(self._simulation.samples, second)
        start_ms = cpu_ms()
        for chunk in chunks:
            self._readings += self._monitor.push(chunk)
        return cpu_ms() - start_ms

    def shown_fraction(self) -> float:
        """The share of the timed readings that held a heart rate. Withholding can be cheaper than showing."""
        return float(np.mean([reading.heart_rate_bpm is not None for reading in self._readings[WARM_UP_S:]]))


class WindowedNeuroKit:
    """NeuroKit2 keeps no state, so live use means running it each second on the latest window."""

    def __init__(self, neurokit: ModuleType, layout: Layout, timed_s: int) -> None:
        self._neurokit = neurokit
        self._rate_hz = layout.rate_hz
        self._upright = -layout.simulate(timed_s).samples[:, 0]

    def time_second(self, second: int) -> float:
        end = max(second + 1, NEUROKIT_WINDOW_S) * self._rate_hz
        window = self._upright[end - NEUROKIT_WINDOW_S * self._rate_hz : end]
        start_ms = cpu_ms()
        cleaned = self._neurokit.ppg_clean(window, sampling_rate=self._rate_hz)
        self._neurokit.ppg_peaks(cleaned, sampling_rate=self._rate_hz)
        return cpu_ms() - start_ms
