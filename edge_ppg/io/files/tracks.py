"""Timed samples from any reader, merged onto one even grid."""

import logging
import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from edge_ppg.channels import (
    ACCELERATION_CHANNELS,
    DETAIL_RATE_HZ,
    MAX_RATE_HZ,
    MIN_RATE_HZ,
    OPTICAL_CHANNELS,
    SENSOR_CHANNELS,
)
from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks
from edge_ppg.io.files.columns import REFERENCES
from edge_ppg.io.files.dates import unix_utc
from edge_ppg.io.source import SampleSource

log = logging.getLogger(__name__)

MAX_PAUSE_S = 24 * 3600
BLOCK_ROWS = 8192
# Each second of a pause gives a reading, so a small file must not be able to claim years of them.
MAX_PAUSES_S, MAX_PAUSE_PER_SIGNAL = 2 * MAX_PAUSE_S, 300
_LONG_PAUSE_S, _ROWS_READ_AHEAD = 6 * 3600, 200_000
_REPEATS_WORTH_A_WARNING_S = 0.5
# A step this short is still a usable rate, so it is interpolated and not marked as lost.
_LONGEST_STEP_S = 1.5 / DETAIL_RATE_HZ
# Times within this share of a period are the same instant; it absorbs the rounding of Unix stamps.
_SAME_INSTANT = 2e-3


@dataclass(frozen=True)
class Track:
    """Channels that share their sample times."""

    channels: tuple[str, ...]
    rate_hz: float
    blocks: Blocks
    """Each row is a time in seconds, then the channels. The first optical sample is at or near 0."""
    start_utc: datetime | None = None
    fraction_read: Callable[[], float] | None = None
    rate_advice: str = ""
    """Ends the message that refuses this track's rate or its pauses."""
    origin_s: float | None = None
    """Time 0 on the file's own clock, if it has one."""
    facts: Mapping[str, str] = field(default_factory=dict)

    def on_clock_of(self, other: "Track") -> "Track":
        """With times that count from the other's start, if both have a clock."""
        if self.origin_s is None or other.origin_s is None:
            return self
        shift_s = np.array([self.origin_s - other.origin_s, *[0] * len(self.channels)])
        blocks = (block + shift_s for block in self.blocks)
        return replace(self, blocks=blocks, origin_s=other.origin_s, start_utc=other.start_utc)


def timed(values: np.ndarray, first_row: int, rate_hz: float) -> np.ndarray:
    """Evenly spaced rows, with their times in front."""
    return np.column_stack([np.arange(first_row, first_row + len(values)) / rate_hz, values])


def rates_differ(one_hz: float, other_hz: float) -> bool:
    return abs(one_hz / other_hz - 1) > 0.02


def warn_if_rates_differ(file_hz: float, declared_hz: float | None) -> None:
    """The file's own timing always wins: a wrong rate would scale every heart rate."""
    if declared_hz and rates_differ(file_hz, declared_hz):
        log.warning(f"the file's own timing gives {file_hz:.4g} Hz, not {declared_hz:g}; using the file's")


def merge_tracks(tracks: Sequence[Track]) -> SampleSource:
    """Put all tracks on the grid of the fastest optical one, which also sets the start and the end."""
    lead = max(tracks, key=lambda track: (track.channels[0] in OPTICAL_CHANNELS, track.rate_hz))
    # A band that is nominally at a limit may measure slightly past it.
    if lead.rate_hz < 0.95 * MIN_RATE_HZ:
        raise InputError(
            f"the rate is {lead.rate_hz:.3g} Hz: too slow for raw PPG, which needs {MIN_RATE_HZ}, and heart "
            f"rates (bpm) or beat intervals cannot be used{lead.rate_advice}"
        )
    if lead.rate_hz > 1.05 * MAX_RATE_HZ:
        raise InputError(
            f"the rate is {lead.rate_hz:g} Hz; resample to {MAX_RATE_HZ} or less{lead.rate_advice}"
        )
    rate_hz = float(min(max(lead.rate_hz, MIN_RATE_HZ), MAX_RATE_HZ))
    tracks = [lead, *(track for track in tracks if track is not lead)]
    names = [name for track in tracks for name in track.channels]
    channels = tuple(name for name in SENSOR_CHANNELS if name in names)
    order = [names.index(name) for name in (*channels, *REFERENCES) if name in names]
    blocks = _on_grid([_Sampler(track) for track in tracks], rate_hz, order)
    if channels[-1] in ACCELERATION_CHANNELS:
        blocks = _noting_lost_axes(blocks, len(channels) - 1)
    facts = {topic: text for track in reversed(tracks) for topic, text in track.facts.items()}
    source = SampleSource(rate_hz, channels, blocks, lead.start_utc, lead.fraction_read, facts=facts)
    if not lead.start_utc and (on_the_wall := unix_utc(lead.origin_s or 0)):
        source = replace(source, start_local=on_the_wall.replace(tzinfo=None))
    return _with_reference(source) if len(order) > len(channels) else source


def _noting_lost_axes(blocks: Blocks, axis: int) -> Blocks:
    pulses = covered = 0
    for block in blocks:
        has_pulse = np.isfinite(block[:, 0])
        pulses += int(has_pulse.sum())
        covered += int(np.isfinite(block[has_pulse, axis]).sum())
        yield block
    if covered < 0.75 * pulses:
        log.warning(f"there is acceleration for only {covered / pulses:.0%} of the pulse wave")


def _with_reference(source: SampleSource) -> SampleSource:
    """Take the reference's columns off the end of each block, and keep the latest of them."""
    width, recent = len(source.channels), deque[tuple[int, np.ndarray]](maxlen=64)

    def blocks() -> Blocks:
        done = 0
        for block in source.blocks:
            recent.appendleft((done, block[:, width:]))
            done += len(block)
            yield block[:, :width]

    def reference_at(time_s: float) -> tuple[float | None, float | None]:
        row = max(0, round(time_s * source.rate_hz) - 1)
        rows = (values[min(row - first, len(values) - 1)] for first, values in recent if first <= row)
        spo2_pct, pulse_bpm = (round(v, 1) if v > 0 else None for v in next(rows, np.zeros(2)).tolist())
        return spo2_pct, pulse_bpm

    return replace(source, blocks=blocks(), reference_at=reference_at)


def _within_pause_limits(track: Track) -> Blocks:
    """After a long pause, a file is read ahead, so that a refusal comes before days of empty readings."""
    end_s, paused_s, rows = math.nan, 0.0, 0
    held: list[np.ndarray] = []
    held_until_row = 0
    for block in track.blocks:
        latest_s = np.fmax.accumulate(np.concatenate([[end_s], block[:, 0]]))
        pauses_s = (steps_s := np.diff(latest_s))[steps_s > 1]
        end_s, paused_s, rows = latest_s[-1], paused_s + pauses_s.sum(), rows + len(block)
        if (longest_s := pauses_s.max(initial=0)) > MAX_PAUSE_S:
            raise InputError(
                f"the times jump ahead by {longest_s / 3600:,.0f} hours, past the limit of "
                f"{MAX_PAUSE_S // 3600}; split the file there{track.rate_advice}"
            )
        if paused_s > MAX_PAUSES_S + MAX_PAUSE_PER_SIGNAL * rows / track.rate_hz:
            raise InputError(
                f"the pauses add up to {paused_s / 3600:,.0f} hours, past the limit for so little signal; "
                f"split the file at them{track.rate_advice}"
            )
        if longest_s > _LONG_PAUSE_S and track.fraction_read and not held:
            held_until_row = rows + _ROWS_READ_AHEAD
        held.append(block)
        if rows >= held_until_row:
            yield from held
            held = []
    yield from held


class _Sampler:
    """A track's values at rising times: linear between close samples, NaN elsewhere."""

    def __init__(self, track: Track) -> None:
        self._blocks = _within_pause_limits(track)
        self._period_s = 1 / track.rate_hz
        self._rows = np.empty((0, 1 + len(track.channels)))
        self._repeats = 0
        self.end_s = -math.inf

    def read(self, keep_from_s: float) -> bool:
        """Take in one more block, and forget what is no longer needed. False at the end."""
        block = next(self._blocks, None)
        if block is None:
            return False
        latest_s = np.maximum.accumulate(np.concatenate([[self.end_s], block[:, 0]]))
        is_new = np.diff(latest_s) > 0
        self._note_repeats(block[~is_new, 1])
        first_kept = max(0, int(np.searchsorted(self._rows[:, 0], keep_from_s)) - 1)
        self._rows = np.concatenate([self._rows[first_kept:], block if is_new.all() else block[is_new]])
        self.end_s = latest_s[-1]
        return True

    def _note_repeats(self, values: np.ndarray) -> None:
        before, self._repeats = self._repeats, self._repeats + int(np.isfinite(values).sum())
        if before <= _REPEATS_WORTH_A_WARNING_S / self._period_s < self._repeats:
            log.warning("some time stamps cover time that has already passed; those rows are left out")

    def at(self, times_s: np.ndarray) -> np.ndarray:
        tolerance_s = _SAME_INSTANT * self._period_s
        while self.end_s < times_s[-1] - tolerance_s and self.read(times_s[0]):
            pass
        known_s, values = self._rows[:, 0], self._rows[:, 1:]
        if not len(known_s):
            return np.full((len(times_s), values.shape[1]), np.nan)

        first = int(np.searchsorted(known_s, times_s[0] - tolerance_s))
        run = slice(first, first + len(times_s))
        if len(known_s[run]) == len(times_s) and np.abs(known_s[run] - times_s).max() <= tolerance_s:
            return values[run]

        after = np.minimum(np.searchsorted(known_s, times_s - tolerance_s), len(known_s) - 1)
        before = np.maximum(after - 1, 0)
        since_s, until_s = times_s - known_s[before], known_s[after] - times_s
        step_s = since_s + until_s
        between = (since_s > 0) & (until_s > tolerance_s)
        between &= step_s <= max(1.5 * self._period_s, _LONGEST_STEP_S)
        weight = np.divide(since_s, step_s, out=np.full(len(times_s), np.nan), where=between)
        result = values[before] + weight[:, None] * (values[after] - values[before])

        # Beside a gap or a NaN, the nearest sample still stands for its own half period.
        nearest = np.where(np.abs(since_s) < np.abs(until_s), before, after)
        is_near = np.abs(known_s[nearest] - times_s) <= self._period_s / 2
        return np.where(np.isnan(result) & is_near[:, None], values[nearest], result)


def _on_grid(samplers: list[_Sampler], rate_hz: float, order: list[int]) -> Blocks:
    lead = samplers[0]
    done, is_open = 0, True
    while is_open:
        is_open = lead.read(done / rate_hz)
        # The last sample may round up to the next point of the grid.
        ready = math.floor(max(lead.end_s, -1) * rate_hz + (_SAME_INSTANT / 2 if is_open else 0.49)) + 1
        while done < ready:
            times_s = np.arange(done, min(ready, done + BLOCK_ROWS)) / rate_hz
            yield np.hstack([sampler.at(times_s) for sampler in samplers])[:, order]
            done += len(times_s)
