"""From the beat network's verdicts to the polarity and to beats, each timed on the signal itself."""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import (
    FAR,
    Array,
    Memory,
    appended,
    first_position,
    pick,
    shifted,
    sigmoid,
    weighted_mean,
    with_previous,
)
from edge_ppg.pipeline.beat_features import (
    FRAME_LENGTH,
    FRAMES_PER_S,
    LOOK_AHEADS,
    TYPICAL_ERROR_S,
    VERDICT_WIDTH,
)
from edge_ppg.pipeline.counting import count_beats
from edge_ppg.pipeline.front_end import Signal
from edge_ppg.pipeline.grid import DAMAGE_CELLS, GRID_RATE_HZ
from edge_ppg.pipeline.rate_belief import NO_ESTIMATE, Estimate, may_rest
from edge_ppg.pipeline.repair import Damage
from edge_ppg.pipeline.upstrokes import peak_after, slopes_of, upstroke_near

SLOTS = 6
"""The most beats that one second can bring."""
WAVE_LENGTH = 5 * GRID_RATE_HZ

# Each frame as judged with the most hindsight so far. The first second of them is final.
_JUDGED = [(frame, LOOK_AHEADS - 1) for frame in range(FRAMES_PER_S)]
_JUDGED += [(FRAMES_PER_S - 1, back) for back in reversed(range(LOOK_AHEADS - 1))]
_STARTS = np.array(
    [frame * (LOOK_AHEADS * VERDICT_WIDTH + 2) + back * VERDICT_WIDTH for frame, back in _JUDGED]
)
_LOGITS = (_STARTS[:, None] + np.arange(FRAME_LENGTH)).ravel()
_LOG_ERRORS = _STARTS + FRAME_LENGTH
_CELLS = np.arange(len(_LOGITS))
_IS_FINAL = _CELLS < FRAMES_PER_S * FRAME_LENGTH
_CELL_LENGTH = GRID_RATE_HZ // (FRAMES_PER_S * FRAME_LENGTH)
_POSITIONS = WAVE_LENGTH - GRID_RATE_HZ + _CELL_LENGTH * (_CELLS - LOOK_AHEADS * FRAME_LENGTH)
_REFRACTORY_CELLS = 8
_LEAST_PROBABILITY = np.where(_IS_FINAL, 0.4, 0.8)

_POLARITY_MEMORY_S = 12
_POLARITY_MARGIN = 2.0  # in logits, summed over seconds
_LONGEST_INTERVAL_S = 3.8
_UPSTROKE_REACH_S = 0.15
_PEAK_LEEWAY = 9  # grid samples
_RISE_MEMORY_BEATS = 16


class Beats(NamedTuple):
    """A slot per new beat, filled from the first. Times are from the end of this second."""

    is_found: Array
    time_s: Array
    """Of its upstroke, which noise moves least, plus the running mean rise, but close to its own peak."""
    interval_s: Array
    """From the upstroke before. Zero if the signal broke off since."""
    probability: Array
    error_s: Array
    """The mean error that the network expects in its time."""
    doubt: Array
    """How likely it is that a beat was passed over since the one before."""
    is_sound: Array
    """Whether it has an undamaged upstroke, the way up that the network sees it."""
    follows_damage: Array
    peak: Array
    """Its own systolic peak, as a position in the upright wave. Zero if it has none."""


class Polarity(NamedTuple):
    sign: Array
    """What turns the mix upright."""
    is_known: Array
    has_turned: Array
    agreement: Array
    """The logit that the network gives that way up in this second."""


def find_beats(
    memory: Memory, verdicts: Array, signal: Signal, turn: Array, estimate: Estimate = NO_ESTIMATE
) -> dict[str, Array]:
    """A clear beat is given as soon as it has peaked, and any other half a second after its upstroke."""
    kept = memory.part(
        "beats",
        wave=WAVE_LENGTH,
        damaged=WAVE_LENGTH * DAMAGE_CELLS // GRID_RATE_HZ,
        near=(),
        upstroke=(),
        is_linked=(),
        doubt=(),
    )
    verdicts = verdicts.reshape(FRAMES_PER_S, -1)
    pulse_logit = verdicts[-1, -1]
    chances = sigmoid(verdicts.reshape(-1).take(_LOGITS)) - 1e-6 * _CELLS  # int8 makes ties
    polarity = _follow_polarity(memory, turn * verdicts[-1, -2], chances.max(), signal)
    kept.wave, kept.damaged = appended(kept.wave, signal.wave), appended(kept.damaged, signal.damaged)
    wave, verdicts = polarity.sign * kept.wave, verdicts.reshape(-1)

    is_top = (chances >= shifted(chances, _REFRACTORY_CELLS).max(0)) & (kept.near < _POSITIONS)
    probabilities = chances * is_top * polarity.is_known
    is_beat = probabilities > _LEAST_PROBABILITY
    cell = (is_beat.cumsum(-1) < np.arange(1, SLOTS + 1)[:, None]).sum(-1)
    near = _POSITIONS[0] + _CELL_LENGTH * cell
    upstroke, steepest = upstroke_near(slopes_of(wave), near)
    steps = np.concatenate([np.zeros(1), wave[1:] - wave[:-1]])
    peak, has_peak = peak_after(steps, upstroke)
    is_found = (cell < _IS_FINAL.sum()) | ((cell < len(_CELLS)) & has_peak)
    last = first_position(~is_found)
    is_found = np.arange(SLOTS) < last

    previous = with_previous(kept.upstroke - GRID_RATE_HZ, upstroke)
    interval_s = (upstroke - previous) / GRID_RATE_HZ
    is_unbroken = (signal.damaged_s[Damage.LONG_GAP, -2:].sum() + polarity.has_turned) <= 0
    is_linked = with_previous(kept.is_linked, is_found) * (interval_s < _LONGEST_INTERVAL_S) * is_unbroken
    doubts = kept.doubt + (probabilities * ~is_beat).cumsum(-1)
    doubt_so_far = pick(doubts, cell)

    damage, cells_per_s = kept.damaged.cumsum(-1), DAMAGE_CELLS
    reach = _UPSTROKE_REACH_S * GRID_RATE_HZ
    edges = np.stack([previous, upstroke - reach, upstroke + reach]) * (cells_per_s / GRID_RATE_HZ)
    damage = pick(damage, edges - signal.delay_s * cells_per_s)
    is_sound = (damage[2] <= damage[1]) & (steepest > 0) & (polarity.agreement > -1)
    rise = _mean_rise(memory, peak - upstroke, is_found & is_sound & has_peak)
    leeway = np.where(has_peak, _PEAK_LEEWAY, FAR)
    position = np.clip(upstroke + rise, peak - leeway, peak + leeway)
    beats = Beats(
        is_found=is_found,
        time_s=(position - WAVE_LENGTH) / GRID_RATE_HZ - signal.delay_s,
        interval_s=np.maximum(interval_s, 0) * is_linked * is_found,
        probability=pick(probabilities, cell) * is_found,
        error_s=TYPICAL_ERROR_S * np.exp(pick(verdicts.take(_LOG_ERRORS), (cell + 0.5) / FRAME_LENGTH)),
        doubt=(doubt_so_far - with_previous(np.zeros(()), doubt_so_far)) * is_found,
        is_sound=is_sound & is_found,
        follows_damage=damage[1] > damage[0],
        peak=peak * has_peak,
    )

    earlier = np.stack([kept.near, np.maximum(kept.upstroke - GRID_RATE_HZ, -FAR), np.zeros(())])
    news = np.stack([near + _REFRACTORY_CELLS * _CELL_LENGTH, upstroke, doubt_so_far], -1)
    newest = pick(np.concatenate([earlier[None], news]), last)
    kept.near, kept.upstroke = np.maximum(newest[0] - GRID_RATE_HZ, 0), newest[1]
    kept.doubt = np.clip(doubts[_IS_FINAL.sum() - 1] - newest[2], 0, 3)
    kept.is_linked = (kept.is_linked + last > 0) & is_unbroken
    count = count_beats(
        memory, beats, (WAVE_LENGTH - kept.upstroke) / GRID_RATE_HZ, kept.doubt, pulse_logit, estimate.bpm
    )
    return {
        "beats": beats,
        "upright": wave,
        "polarity": polarity,
        "count": count,
        "needs_spectrum": ~may_rest(memory, beats.interval_s, count, signal, estimate),
    }


def _follow_polarity(memory: Memory, logit: Array, clarity: Array, signal: Signal) -> Polarity:
    """A second counts by the square of its clearest beat's probability.

    Turning over discards the history of every output, so a burst of motion must not do it.
    """
    kept = memory.part("polarity", evidence=(), sign=(), is_known=())
    stays, before, weight = 1 - signal.has_new_leader, kept.sign, clarity * clarity
    kept.evidence = (1 - weight / _POLARITY_MEMORY_S) * stays * kept.evidence + weight * logit
    is_clear = abs(kept.evidence) > _POLARITY_MARGIN
    kept.update(is_clear | (stays * kept.is_known < 1), sign=np.where(kept.evidence < 0, -1, 1))
    kept.is_known = np.maximum(stays * kept.is_known, is_clear)
    has_turned = np.maximum(signal.has_new_leader, before * kept.sign < 0)
    return Polarity(kept.sign, kept.is_known, has_turned, kept.sign * logit)


def _mean_rise(memory: Memory, rises: Array, is_known: Array) -> Array:
    kept, count = memory.part("rise", mean=(), count=()), is_known.sum()
    kept.count = np.minimum(kept.count + count, _RISE_MEMORY_BEATS)
    kept.mean = kept.mean + (weighted_mean(rises, is_known) - kept.mean) * count / np.maximum(kept.count, 1)
    return kept.mean
