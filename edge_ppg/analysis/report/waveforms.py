"""Keeps the pulse wave, and draws the few pieces of it that say most about a recording."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge_ppg.analysis.overview.history import History
from edge_ppg.analysis.overview.oxygen import Oxygen
from edge_ppg.analysis.overview.runs import runs_of
from edge_ppg.analysis.report.charts import HEIGHT, path, reason_name, stretchy_svg
from edge_ppg.analysis.report.markup import Html, tag
from edge_ppg.analysis.report.times import Timeline
from edge_ppg.dsp.front_end import RATE_WINDOW_S, WINDOW_LENGTH, WINDOW_RATE_HZ
from edge_ppg.io.bands.readings import BandReading
from edge_ppg.reading import Reason

_EVERY_S = RATE_WINDOW_S // 2
_MOST_PIECES = 6
_FILTER_DELAY_SAMPLES = 8  # the most by which the trace lags the times of the beats, at the lowest rate
_NOTHING_TO_SEE = (Reason.WARMING_UP, Reason.GAP)


class _Piece(NamedTuple):
    title: str
    number: int


class Traces:
    """The monitor's trace at every fourth second, scaled to bytes: 50 bytes a second."""

    def __init__(self) -> None:
        self._heights = bytearray()

    def add(self, taken: BandReading) -> None:
        if taken.reading.time_s >= RATE_WINDOW_S and taken.reading.time_s % _EVERY_S == 0:
            trace = taken.monitor.pulse_trace()
            low, size = trace.min(), np.ptp(trace)
            scaled = (trace - low) / size if size > 0 else np.full(len(trace), 0.5)
            self._heights += np.rint(255 * scaled).astype(np.uint8).tobytes()

    def __getitem__(self, number: int) -> np.ndarray:
        return np.array(self._heights[number * WINDOW_LENGTH : (number + 1) * WINDOW_LENGTH], int)

    @property
    def ends_s(self) -> np.ndarray:
        return RATE_WINDOW_S + _EVERY_S * np.arange(len(self._heights) // WINDOW_LENGTH)


def sample_waveforms(history: History, oxygen: Oxygen, traces: Traces, timeline: Timeline) -> list[Html]:
    """No two overlap. They are in order of time."""
    chosen: list[_Piece] = []
    for piece in _candidates(history, oxygen, traces.ends_s - 1):
        if all(abs(piece.number - other.number) * _EVERY_S >= RATE_WINDOW_S for other in chosen):
            chosen.append(piece)
    pieces = sorted(chosen[:_MOST_PIECES], key=lambda piece: piece.number)
    return [_figure(piece, history, traces, timeline) for piece in pieces]


def _candidates(history: History, oxygen: Oxygen, indices: np.ndarray) -> Iterator[_Piece]:
    """The most telling first. `indices` are those of the readings that the traces belong to."""
    heart = history["heart_rate_bpm"]
    rates_bpm, levels_pct = heart.values[indices], oxygen.levels_pct[indices]
    has_rate = bool(np.isfinite(rates_bpm).any())
    if np.nanmin(levels_pct, initial=np.inf) < np.nanmax(levels_pct, initial=-np.inf) - 3:
        yield _Piece("Lowest SpO2", int(np.nanargmin(levels_pct)))
    if has_rate:
        quality = history["quality"].values[indices]
        oddness = np.abs(quality - np.median(quality[np.isfinite(rates_bpm)]))
        oddness += np.abs(rates_bpm / np.nanmedian(rates_bpm) - 1)
        yield _Piece("Typical", int(np.nanargmin(oddness)))
    reasons = [reason for reason, _ in heart.withheld_s.most_common() if reason not in _NOTHING_TO_SEE]
    for reason in reasons[:2] if has_rate else reasons:
        if runs := runs_of(heart.is_withheld_for(reason)[indices]):
            start, stop = max(runs, key=lambda run: run[1] - run[0])
            yield _Piece(f"Withheld: {reason_name(reason)}", (start + stop) // 2)
    if has_rate:
        yield _Piece("Fastest", int(np.nanargmax(rates_bpm)))
        yield _Piece("Slowest", int(np.nanargmin(rates_bpm)))


def _figure(piece: _Piece, history: History, traces: Traces, timeline: Timeline) -> Html:
    end_s, trace = int(traces.ends_s[piece.number]), traces[piece.number]
    heights = (HEIGHT + 255) // 2 - trace
    # A spline through the samples, because at 25 Hz straight lines would give the wave corners.
    handles = np.rint(heights - np.gradient(heights) / 3).astype(int)
    curve = (f"S{3 * x - 1} {handles[x]} {3 * x} {heights[x]}" for x in range(1, WINDOW_LENGTH))
    places = np.rint((np.asarray(history.beats_s) - end_s + RATE_WINDOW_S) * WINDOW_RATE_HZ).astype(int) - 1
    places = places[(places >= 0) & (places < WINDOW_LENGTH)]
    crests = [place + int(trace[place : place + _FILTER_DELAY_SAMPLES].argmax()) for place in places]
    rate_bpm, spo2_pct = (history[name].values[end_s - 1] for name in ("heart_rate_bpm", "spo2_pct"))
    drawing = [
        path("rule", (f"M{3 * WINDOW_RATE_HZ * second} 0V{HEIGHT}" for second in range(1, RATE_WINDOW_S))),
        path("line.pulse" if np.isfinite(rate_bpm) else "line.reference", [f"M0 {heights[0]}", *curve]),
        path(
            "beats", (f"M{3 * crest} {heights[crest]}h.01" for crest in crests if crest < WINDOW_LENGTH - 1)
        ),
    ]
    facts = [
        timeline.label(end_s - RATE_WINDOW_S, exact=True),
        *([f"{rate_bpm:.0f} bpm"] if np.isfinite(rate_bpm) else []),
        *([f"SpO2 {spo2_pct:.0f}%"] if np.isfinite(spo2_pct) else []),
    ]
    caption = tag("figcaption", tag("b", piece.title), tag("span.key", " \N{MIDDLE DOT} ".join(facts)))
    return tag("figure", caption, stretchy_svg(3 * (WINDOW_LENGTH - 1), "Pulse wave", drawing))
