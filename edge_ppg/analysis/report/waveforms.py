"""Keeps the pulse wave, and draws the few pieces of it that say most about a recording."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge_ppg.analysis.overview.history import History
from edge_ppg.analysis.overview.oxygen import Oxygen
from edge_ppg.analysis.overview.runs import runs_of
from edge_ppg.analysis.report.cards import named, spo2_digits
from edge_ppg.analysis.report.charts import HEIGHT, path, reason_name, stretchy_svg
from edge_ppg.analysis.report.markup import Html, tag
from edge_ppg.analysis.report.times import Timeline
from edge_ppg.io.bands.readings import BandReading
from edge_ppg.reading import Reason

_TRACE_S, _TRACE_RATE_HZ = 8, 25  # of `Monitor.pulse_trace`
_TRACE_LENGTH = _TRACE_S * _TRACE_RATE_HZ
_EVERY_S = _TRACE_S // 2
_LEAST_EVENNESS = 0.55
_MOST_PIECES = 6
_FILTER_DELAY_SAMPLES = 8  # the most by which the trace lags the times of the beats, at the lowest rate
_NOTHING_TO_SEE = (Reason.WARMING_UP, Reason.GAP)


class _Piece(NamedTuple):
    title: str
    index_s: int
    """Of the reading that it is about."""


class Traces:
    """The monitor's trace at every fourth second, scaled to bytes: 50 bytes a second."""

    def __init__(self) -> None:
        self._heights = bytearray()

    def add(self, taken: BandReading) -> None:
        if taken.reading.time_s >= _TRACE_S and taken.reading.time_s % _EVERY_S == 0:
            trace = taken.monitor.pulse_trace()
            low, size = trace.min(), np.ptp(trace)
            scaled = (trace - low) / size if size > 0 else np.full(len(trace), 0.5)
            self._heights += np.rint(255 * scaled).astype(np.uint8).tobytes()

    def __getitem__(self, number: int) -> np.ndarray:
        return np.array(self._heights[number * _TRACE_LENGTH : (number + 1) * _TRACE_LENGTH], int)

    @property
    def ends_s(self) -> np.ndarray:
        return _TRACE_S + _EVERY_S * np.arange(len(self._heights) // _TRACE_LENGTH)

    def numbers_at(self, indices_s: np.ndarray | int) -> np.ndarray:
        """For each reading, the first trace that reaches it, or else the last."""
        return np.minimum(np.searchsorted(self.ends_s, indices_s + 1), len(self.ends_s) - 1)

    def evenness(self) -> np.ndarray:
        """The height of each trace's smallest quarter, of 1. An artefact dwarfs the pulses beside it."""
        quarters = np.array(self._heights, np.uint8).reshape(-1, 4, _TRACE_LENGTH // 4)
        return np.ptp(quarters, axis=2).min(axis=1) / 255


def sample_waveforms(history: History, oxygen: Oxygen, traces: Traces, timeline: Timeline) -> list[Html]:
    """No two overlap. They are in order of time."""
    chosen: list[_Piece] = []
    for piece in _candidates(history, oxygen, traces) if len(traces.ends_s) else ():
        if all(abs(piece.index_s - other.index_s) >= _TRACE_S for other in chosen):
            chosen.append(piece)
    pieces = sorted(chosen[:_MOST_PIECES], key=lambda piece: piece.index_s)
    return [_figure(piece, history, oxygen, traces, timeline) for piece in pieces]


def _candidates(history: History, oxygen: Oxygen, traces: Traces) -> Iterator[_Piece]:
    """The most telling first."""
    heart = history["heart_rate_bpm"]
    if oxygen.has_enough and np.nanmin(oxygen.levels_pct) < np.nanmax(oxygen.levels_pct) - 3:
        yield _Piece(named("Lowest SpO2", oxygen), oxygen.lowest_index)
    clarity = _clarity(history, traces)
    clear_bpm = np.where(clarity >= _LEAST_EVENNESS, heart.values, np.nan)
    has_clear = heart.has_enough and bool(np.isfinite(clear_bpm).any())
    if has_clear:
        oddness = np.abs(clear_bpm / np.nanmedian(heart.values) - 1)
        yield _Piece("Typical", int(np.nanargmin(3 * (oddness - clarity) - history["quality"].values)))
    reasons = [reason for reason, _ in heart.withheld_s.most_common() if reason not in _NOTHING_TO_SEE]
    for reason in reasons[:2] if has_clear else reasons:
        start, stop = max(runs_of(heart.is_withheld_for(reason)), key=lambda run: run[1] - run[0])
        yield _Piece(f"Withheld: {reason_name(reason)}", (start + stop) // 2)
    for title, find in (("Fastest", np.nanargmax), ("Slowest", np.nanargmin)) if has_clear else ():
        index_s = int(find(clear_bpm))
        is_extreme = index_s == find(heart.values)
        yield _Piece(title if is_extreme else f"{title} with clear beats", index_s)


def _clarity(history: History, traces: Traces) -> np.ndarray:
    """For each reading, the evenness of its trace, or 0 if that lacks beats."""
    numbers = traces.numbers_at(np.arange(history.duration_s))
    ends_s, beats_s = traces.ends_s[numbers], np.asarray(history.beats_s)
    found = np.searchsorted(beats_s, ends_s) - np.searchsorted(beats_s, ends_s - _TRACE_S)
    expected = history["heart_rate_bpm"].values * _TRACE_S / 60
    return traces.evenness()[numbers] * (np.abs(found - expected) <= 1)


def _figure(piece: _Piece, history: History, oxygen: Oxygen, traces: Traces, timeline: Timeline) -> Html:
    number = int(traces.numbers_at(piece.index_s))
    end_s, trace = int(traces.ends_s[number]), traces[number]
    heights = (HEIGHT + 255) // 2 - trace
    # A spline through the samples, because at 25 Hz straight lines would give the wave corners.
    handles = np.rint(heights - np.gradient(heights) / 3).astype(int)
    curve = (f"S{3 * x - 1} {handles[x]} {3 * x} {heights[x]}" for x in range(1, _TRACE_LENGTH))
    places = np.rint((np.asarray(history.beats_s) - end_s + _TRACE_S) * _TRACE_RATE_HZ).astype(int) - 1
    places = places[(places >= 0) & (places < _TRACE_LENGTH)]
    crests = [place + int(trace[place : place + _FILTER_DELAY_SAMPLES].argmax()) for place in places]
    rate_bpm = history["heart_rate_bpm"].values[piece.index_s]
    spo2 = spo2_digits(oxygen, oxygen.percentile(0, slice(piece.index_s, piece.index_s + 1)))
    drawing = [
        path("rule", (f"M{3 * _TRACE_RATE_HZ * second} 0V{HEIGHT}" for second in range(1, _TRACE_S))),
        path("line.pulse" if np.isfinite(rate_bpm) else "line.reference", [f"M0 {heights[0]}", *curve]),
        path(
            "beats", (f"M{3 * crest} {heights[crest]}h.01" for crest in crests if crest < _TRACE_LENGTH - 1)
        ),
    ]
    facts = [
        timeline.reading_label(piece.index_s),
        *([f"{rate_bpm:.0f} bpm"] if np.isfinite(rate_bpm) else []),
        *([f"SpO2 {spo2}%"] if oxygen.is_valid[piece.index_s] else []),
    ]
    caption = tag("figcaption", tag("b", piece.title), tag("span.key", " \N{MIDDLE DOT} ".join(facts)))
    return tag("figure", caption, stretchy_svg(3 * (_TRACE_LENGTH - 1), "Pulse wave", drawing))
