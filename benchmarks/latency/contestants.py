"""The code that is timed."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np

from benchmarks.latency.timing import TURN_S, cpu_ms, place_in_turn
from benchmarks.latency.workload import WARM_UP_S, Layout
from edge_ppg.monitor import Monitor

PEER_WINDOW_S = 30
_SLOW_CALLS_PER_TURN = 4
_SHOWN_FIELDS = ("heart_rate_bpm", "spo2_pct", "forecast")
_BRAINFLOW_FFT_SAMPLES = 2048  # the most that fits the window


class StreamedMonitor:
    """Every call to `Monitor.push` that a second of signal takes."""

    def __init__(self, layout: Layout, timed_s: int, bundle: Path | None = None) -> None:
        self._layout = layout
        self._samples = layout.samples(timed_s)
        self.monitor = Monitor(layout.rate_hz, layout.channels, bundle, "maxim", layout.without)
        self._shown: list[list[bool]] = []

    def time_second(self, second: int) -> float:
        chunks = self._layout.chunks_in_second(self._samples, second)
        start_ms = cpu_ms()
        for chunk in chunks:
            readings = self.monitor.push(chunk)
        elapsed_ms = cpu_ms() - start_ms
        self._shown.append([getattr(readings[0], field) is not None for field in _SHOWN_FIELDS])
        return elapsed_ms

    def shown_pct(self) -> list[int]:
        """How often heart rate, SpO2 and the forecast were shown. Withholding can be cheaper than showing."""
        return [round(100 * share) for share in np.mean(self._shown[WARM_UP_S:], axis=0).tolist()]


class WindowedPeer:
    """No peer keeps state, so live use means running it each second on the latest window."""

    calls_per_turn = TURN_S
    """A slow peer sits out most seconds, which without state changes nothing."""

    def __init__(self, package: ModuleType, layout: Layout, timed_s: int) -> None:
        self._package = package
        self._rate_hz = layout.rate_hz
        self._channels = dict(zip(layout.channels, layout.samples(timed_s).T.copy(), strict=True))
        self._answers: list[bool] = []

    def time_second(self, second: int) -> float | None:
        if second < PEER_WINDOW_S or place_in_turn(second) >= self.calls_per_turn:
            return None
        window = slice((second + 1 - PEER_WINDOW_S) * self._rate_hz, (second + 1) * self._rate_hz)
        call = self._call_on(**{name: values[window] for name, values in self._channels.items()})
        start_ms = cpu_ms()
        try:
            call()
            has_answered = True
        except Exception:  # raising is how each of them refuses a window
            has_answered = False
        elapsed_ms = cpu_ms() - start_ms
        self._answers.append(has_answered)
        return elapsed_ms

    def answered_pct(self) -> int:
        """Refusing a window can be cheaper than answering."""
        return round(100 * sum(self._answers) / len(self._answers))

    def _call_on(self, **window: np.ndarray) -> Callable[[], object]:
        """The work that is timed. Turning the pulse upright is not."""
        raise NotImplementedError


class WindowedNeuroKit(WindowedPeer):
    def _call_on(self, **window: np.ndarray) -> Callable[[], object]:
        neurokit, rate_hz, upright = self._package, self._rate_hz, -window["green"]
        return lambda: neurokit.ppg_peaks(neurokit.ppg_clean(upright, rate_hz), rate_hz)


class WindowedNeuroKitProcess(WindowedPeer):
    calls_per_turn = _SLOW_CALLS_PER_TURN

    def _call_on(self, **window: np.ndarray) -> Callable[[], object]:
        upright = -window["green"]
        return lambda: self._package.ppg_process(upright, self._rate_hz)


class WindowedHeartPy(WindowedPeer):
    calls_per_turn = _SLOW_CALLS_PER_TURN

    def _call_on(self, **window: np.ndarray) -> Callable[[], object]:
        heartpy, rate_hz, upright = self._package, self._rate_hz, -window["green"]
        return lambda: heartpy.process(
            heartpy.filter_signal(upright, [0.7, 3.5], rate_hz, order=3, filtertype="bandpass"), rate_hz
        )


class WindowedBrainFlow(WindowedPeer):
    def __init__(self, package: ModuleType, layout: Layout, timed_s: int) -> None:
        super().__init__(package, layout, timed_s)
        package.DataFilter.disable_data_logger()

    def _call_on(self, **window: np.ndarray) -> Callable[[], object]:
        calls, arguments = self._package.DataFilter, (window["ir"], window["red"], self._rate_hz)
        return lambda: (
            calls.get_heart_rate(*arguments, _BRAINFLOW_FFT_SAMPLES),
            calls.get_oxygen_level(*arguments),
        )
