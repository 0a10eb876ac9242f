"""How fast and how evenly a file's first stamps advance."""

import math
from dataclasses import astuple, dataclass, replace

import numpy as np

from edge_ppg.io.files.blocks import quantile

_LEAST_JITTER_S = 0.005
_JITTER_SPAN_S = 3
_COARSE_TICK_S = 0.5
_SMALL_PACKET_S = 0.1  # smaller losses can be spread over their tick without moving the heart rate
_TICKS_SUMMED = _LEAST_SKIPS = 8


@dataclass(frozen=True)
class Cadence:
    """How stamps advance, in their own unit."""

    period: float
    """From one sample to the next."""
    batch: float
    """From one delivery of samples to the next. It equals the period if each row has a true stamp."""
    jitter: float = 0.0
    """How much later one delivery may be stamped than another, where that is enough to matter."""
    least_loss: float = math.inf
    """On a coarse clock, the shortfall of rows in one tick that shows a loss."""
    least_doubt: float = math.inf
    """The shortfall that may be one, somewhere in its tick. Zero if any tick may hide a loss."""

    def scaled(self, unit: float) -> "Cadence":
        return Cadence(*(unit * value for value in astuple(self)))


def measure_cadence(stamps: np.ndarray) -> Cadence | None:
    """The cadence, undisturbed by pauses and lost samples. None if the stamps do not advance."""
    rows = np.flatnonzero(np.isfinite(stamps))
    steps = np.diff(stamps[rows])
    rises = np.sort(steps[steps > 0])
    if len(rises) < 2:
        return None
    # The batch step is the one in which most time passes. It recurs, unlike a pause.
    rises = np.minimum(rises, rises[max(len(rises) - 4, (len(rises) - 1) // 2)])
    elapsed = np.cumsum(rises)
    batch = float(rises[np.searchsorted(elapsed, elapsed[-1] / 2)])

    batch_starts = rows[1:][steps >= batch / 2]
    counts, spans = np.diff(batch_starts), np.diff(stamps[batch_starts])
    usual_period = quantile(spans / counts, 0.5)
    excess = spans - counts * usual_period
    scatter = 6 * quantile(np.abs(excess), 0.75)
    unbroken = (excess <= max(0.6 * usual_period, 0.25 * batch, scatter)) & (
        excess >= -max(2 * batch, scatter)
    )
    advance = float(spans[unbroken].sum())
    # Values that go down about as much as up are not a clock.
    if not advance > 0.1 * elapsed[-1]:
        return None
    period = advance / int(counts[unbroken].sum())
    return Cadence(period, max(batch, period))


def with_unevenness(stamps: np.ndarray, cadence: Cadence, unit_s: float) -> Cadence:
    """Tell jitter from loss, and measure the period again in the light of either."""
    rows = np.flatnonzero(np.isfinite(stamps))
    starts = rows[1:][np.diff(stamps[rows]) >= cadence.batch / 2]
    counts, spans = np.diff(starts), np.diff(stamps[starts])
    ticks = spans / cadence.batch
    if cadence.batch * unit_s >= _COARSE_TICK_S and np.sum(np.abs(ticks - 1) < 1e-4) > max(
        3, 0.7 * len(ticks)
    ):
        # One empty tick may be a late packet. More are a pause.
        counts = np.insert(np.where(ticks < 2.5, counts, -1), np.flatnonzero(ticks.round() == 2) + 1, 0)
        return _on_coarse_clock(counts[counts >= 0], cadence, unit_s)

    apart = max(1, len(starts) // 5)
    overall = quantile(
        (stamps[starts[apart:]] - stamps[starts[:-apart]]) / (starts[apart:] - starts[:-apart]), 0.5
    )
    # A clock whose tick is near the period skips ticks, which looks like loss but keeps to a straight line.
    if np.count_nonzero(spans - counts * cadence.period > 0.6 * cadence.period) >= _LEAST_SKIPS:
        off_line = stamps[starts] - starts * overall
        if 0 < (jitter := _spread(off_line[apart:] - off_line[:-apart])) < 1.5 * cadence.batch:
            return Cadence(overall, max(overall, cadence.batch), jitter)

    # Loss only ever adds to the stamps' lag behind the rows, so its falls show the jitter.
    lag = stamps[starts] - starts * cadence.period
    span = max(6, round(_JITTER_SPAN_S / unit_s / cadence.batch))
    parts = np.array_split(lag, max(1, len(lag) // span))
    falls = quantile(np.array([(np.maximum.accumulate(part) - part).max() for part in parts]), 0.5)
    jitter = min(falls, 6 * quantile(np.abs(np.diff(lag)), 0.75))
    # Lateness is soon made up. A camera that really samples unevenly wanders further and further.
    near, far = (_spread(lag[steps:] - lag[:-steps]) for steps in (1, _TICKS_SUMMED))
    if not jitter * unit_s > _LEAST_JITTER_S or far > 2.2 * near:
        return cadence
    if jitter < 0.1 * cadence.batch:
        return replace(cadence, jitter=jitter)
    period = overall if 0.7 < overall / cadence.period < 1.4 else cadence.period
    return Cadence(period, cadence.batch, jitter)


def _spread(values: np.ndarray) -> float:
    return quantile(values, 0.9) - quantile(values, 0.1)


def _on_coarse_clock(counts: np.ndarray, cadence: Cadence, unit_s: float) -> Cadence:
    """From the number of rows in each tick."""
    tick, totals = cadence.batch, np.cumsum(counts)
    if np.ptp(counts) <= 2:
        return replace(cadence, least_loss=2.5 * cadence.period, least_doubt=2.5 * cadence.period)
    # Late rows can overfill one tick, but hardly two in a row.
    full = np.sort(np.minimum(counts[1:], counts[:-1]))[-2]
    is_full = np.abs(counts - full) <= 1
    is_prompt = quantile(counts.astype(float), 0.97) <= full + 1
    # Single samples that are lost here and there leave the rest evenly spread, so only packets make gaps.
    packet_rows = counts.var() / max(np.abs(full - counts).mean(), 1e-9)
    is_in_packets = packet_rows > max(1.6, 0.035 * full)

    # Rows that miss their tick come in the next, so their total keeps to a line. Lost rows never come.
    ticks = np.arange(len(counts))
    slope = np.polyfit(ticks, totals, 1)[0]
    off_line_rows, fewest = np.ptp(totals - slope * ticks), quantile(counts.astype(float), 0.15)
    late_rows = max(counts.max() - slope, slope - fewest)
    is_steady = is_prompt and fewest >= full - 1
    if not is_steady and off_line_rows <= 1.3 * late_rows + 1:
        period = tick / slope
        return Cadence(period, tick, min(np.ptp(counts) * period, tick) / 2, least_doubt=1.5 * period)
    is_shortfall_loss = is_steady or off_line_rows > 2.5 * late_rows
    if is_in_packets and is_prompt and is_shortfall_loss and is_full.mean() > 0.3:
        period = tick / counts[is_full].mean()
        return Cadence(period, tick, least_loss=1.5 * period, least_doubt=1.5 * period)

    # From here on, a late packet can hide a lost one.
    if packet_rows * tick * unit_s / full < _SMALL_PACKET_S:
        return Cadence(tick / counts.mean(), tick, least_doubt=0)
    # The sensor is at least as fast as any stretch shows, less the rows that came late into it.
    spare_rows = counts.max() - full if is_shortfall_loss else max(counts.max() - full, full - fewest)
    period = tick / max(((totals[span:] - totals[:-span]).max() - spare_rows) / span for span in ticks[1:])
    return Cadence(period, tick, least_loss=1.5 * period, least_doubt=0)
