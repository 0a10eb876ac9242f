"""Decides where on the host's time axis each frame belongs, and where samples are missing.

A packet that arrives on time proves that nothing before it was lost, so it is passed on at once. Late packets
are held: either one on time follows, and they were only delayed, or the lateness stays, and is the length of
a gap. Counters and stamps, where a band has them, account for losses before this test.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from firmware_bridge.protocols.base import BandProtocol, Frame, is_led
from firmware_bridge.timing.clock import SampleClock, envelope_period_s
from firmware_bridge.timing.numbering import Numbering
from firmware_bridge.timing.seams import BROKEN, seam_scores

_ACQUISITION_S = 4.0  # held at the start of a connection, to measure its rate and phase
_CONFIRMATION_S = 2.0  # for which lateness must last
_PAUSE_COUNTS_S = 0.5  # towards those two: a stalled link is no evidence
_MAX_HELD_FRAMES = 4000
_FIRST_LATE_FAVOUR = 1.0  # in seam score: with no other sign, the loss was where the lateness began
_NUMBERED_TOLERANCE_S = 0.3
_MIN_TOLERANCE_S = 0.035  # the jitter that a connection interval alone can cause
_CREEP = 1.4  # drift takes lateness only just past the tolerance, where a loss takes it to twice that
_NOMINAL_RATE_DOUBT = 0.015
_OTHER_RATE = 0.03  # a relative difference that is too large to be learned as drift
_PROVEN_AFTER_S = 30
_SURPRISE_FADE = 0.9  # per second
_SURPRISE_LIMIT = 2.2


class Placed(NamedTuple):
    """A frame whose place is settled. `position` is that of its last sample, in the clock's count."""

    frame: Frame
    position: float
    lost_before: float
    follows_on: bool
    """False after a gap, and where it cannot be told whether the signal is continuous."""


@dataclass(slots=True)
class _Held:
    frame: Frame
    lost_before: float
    follows_on: bool


class Timeline:
    """Calls `deliver` with each frame once its place is settled, in order. It lasts across connections."""

    def __init__(self, protocol: BandProtocol, deliver: Callable[[Placed], None]) -> None:
        self.clock = SampleClock(1 / protocol.rate_hz)
        self.clock.set_period(1 / protocol.rate_hz, _NOMINAL_RATE_DOUBT)
        self._protocol = protocol
        self._deliver = deliver
        self._optical = [column for column, name in enumerate(protocol.channels) if is_led(name)]
        self._calm_s = 0
        self._position = 0.0  # of the last frame delivered
        self._held: list[_Held] = []
        self._begin_connection()

    def add(self, frame: Frame) -> None:
        self._frames_seen += 1
        self._mean_count += (frame.sample_count - self._mean_count) / min(self._frames_seen, 100)
        self._numbered = frame.counter is not None or frame.stamp_s is not None
        if self._numbered:
            lost = self._numbering.lost_before(frame, self.clock.period_s)
            if lost and not self._acquiring:
                taken_s = self.clock.time_at(self._position + self._held_samples + lost + frame.sample_count)
                if frame.arrival_s < taken_s - self._tolerance_s:  # it would be from the future
                    lost = None
            self._todo.append(_Held(frame, lost or 0, lost == 0 and self._frames_seen > 1))
        else:
            self._todo.append(_Held(frame, 0, self._frames_seen > 1))
        self._work()

    def end_connection(self) -> None:
        """Settle what is held on the evidence so far."""
        while self._held:
            self._settle()
            self._work()
        self._begin_connection()

    def _begin_connection(self) -> None:
        self._numbering = Numbering(self._protocol.rate_hz, self._protocol.counter_modulus)
        self._numbered = False
        self._frames_seen: int = 0
        self._mean_count: float = 0.0
        self._todo: deque[_Held] = deque()
        self._last_records = b""
        self._begin_acquisition()
        self._take_held()

    def _begin_acquisition(self) -> None:
        self._acquiring = True
        self._surprises = 0.0
        self._second_began_s: float | None = None
        self._least_late = (np.inf, 0.0, 0.0)  # lateness, position and arrival, within this second

    def _take_held(self) -> list[_Held]:
        held, self._held = self._held, []
        self._held_samples = self._evidence_s = 0.0
        self._catching_up_from_s = np.inf
        return held

    @property
    def _packet_s(self) -> float:
        return self._mean_count * self.clock.period_s

    @property
    def _tolerance_s(self) -> float:
        if self._numbered:
            return _NUMBERED_TOLERANCE_S
        return max(_MIN_TOLERANCE_S, self._packet_s / 2)

    def _work(self) -> None:
        while self._todo:
            item = self._todo.popleft()
            arrival_s = item.frame.arrival_s
            if self._held:
                pause_s = arrival_s - self._held[-1].frame.arrival_s
                self._evidence_s += min(pause_s, max(_PAUSE_COUNTS_S, self._packet_s))
            self._held.append(item)
            self._held_samples += item.lost_before + item.frame.sample_count
            if not self._acquiring:
                lateness_s = arrival_s - self.clock.time_at(self._position + self._held_samples)
                tolerance_s = self._tolerance_s
                if lateness_s < tolerance_s + min(0.0, self.clock.bias_s):
                    self._release(self._take_held())
                    continue
                if lateness_s < self._catching_up_from_s - tolerance_s:  # a backlog is still draining
                    self._catching_up_from_s, self._evidence_s = lateness_s, 0.0
            needed_s = _ACQUISITION_S if self._acquiring else _CONFIRMATION_S
            if self._evidence_s >= needed_s or len(self._held) >= _MAX_HELD_FRAMES:
                self._settle()

    def _settle(self) -> None:
        """Explain the held frames by a new line or by a gap, and queue them to be judged again."""
        held = self._take_held()
        positions = self._position + np.cumsum([item.lost_before + item.frame.sample_count for item in held])
        arrivals_s = np.array([item.frame.arrival_s for item in held])
        if self._acquiring:
            self._acquire(held, positions, arrivals_s)
            return
        lateness_s = arrivals_s - self.clock.time_at(0) - positions * self.clock.period_s
        least = int(lateness_s.argmin())
        packets = max(1, round(lateness_s[least] / self._packet_s))
        # The loss is before the least late frame, unless that was only delayed and a later seam shows it.
        last = np.flatnonzero(lateness_s <= max(lateness_s[least], (packets + 0.5) * self._packet_s))[-1]
        scores = self._seam_scores(held, last + 1)
        scores[least + 1 :] *= scores[least + 1 :] > BROKEN
        broken = scores.max() > BROKEN
        drift_s = min(4 * self.clock.doubt_at_s(positions[least]), _CREEP * self._tolerance_s)
        # A slow clock makes lateness creep up. If it is falling, the clock is fast, and it began as a step.
        period_s = envelope_period_s(positions.tolist(), arrivals_s.tolist()) or self.clock.period_s
        gained_s = max(0.0, self.clock.period_s - period_s) * (positions - positions[0])
        step_s = (lateness_s + gained_s).min() - min(0.0, self.clock.bias_s)
        if not broken and step_s < drift_s:
            # The line is still too uncertain to tell a loss from a slow clock, and the signal is whole.
            self.clock.observe(positions[least], arrivals_s[least])
            self._release(held[: least + 1])
            self._todo.extendleft(reversed(held[least + 1 :]))
            return
        at = self._insert_gap(held, packets, lateness_s, scores)
        if not broken:
            # It may have been anywhere before the link had caught up, so none of those joins is vouched for.
            caught_up = int(np.argmax(lateness_s < lateness_s[least] + self._tolerance_s))
            for item in held[: max(at, caught_up) + 1]:
                item.follows_on = False
        self._release(held[:at])
        self._todo.extendleft(reversed(held[at:]))
        if not broken:
            self._note_surprise()

    def _insert_gap(self, held: list[_Held], packets: int, lateness_s: np.ndarray, scores: np.ndarray) -> int:
        """Mark the first gap, which holds some or all of the lost `packets`, and return its index."""
        scores[0] += _FIRST_LATE_FAVOUR
        clearest, *others = np.argsort(-scores, kind="stable")[:packets].tolist()
        at, *later = sorted([clearest, *(other for other in others if scores[other] > BROKEN)])
        if later:
            packets = min(
                max(1, round(lateness_s[at : later[0]].min() / self._packet_s)), packets - len(later)
            )
        held[at].lost_before += packets * self._mean_count
        held[at].follows_on = False
        self.clock.loosen(self._packet_s / 6)
        return at

    def _seam_scores(self, held: list[_Held], count: int) -> np.ndarray:
        """How strongly each of the first `count` frames suggests an uncounted loss just before it."""
        if self._numbered:  # only where the numbering failed
            return np.array(
                [2 * BROKEN * (not item.follows_on and not item.lost_before) for item in held[:count]]
            )
        samples = self._protocol.unpack(self._last_records + b"".join(item.frame.records for item in held))
        counts = [item.frame.sample_count for item in held]
        starts = np.array(list(accumulate(counts[: count - 1], initial=len(samples) - sum(counts))))
        return seam_scores(samples[:, self._optical], starts)

    def _acquire(self, held: list[_Held], positions: np.ndarray, arrivals_s: np.ndarray) -> None:
        """Check the rate, and put the line under the first frames."""
        half = len(held) // 2
        whole_s, *halves_s = (
            envelope_period_s(positions[part].tolist(), arrivals_s[part].tolist())
            for part in (slice(None), slice(half), slice(half, None))
        )
        if whole_s and arrivals_s[-1] - arrivals_s[0] >= _ACQUISITION_S:
            change = whole_s / self.clock.period_s - 1
            # An outage slows one half only. Scattered losses slow both, but break seams.
            steady = all(
                part_s and (part_s / self.clock.period_s - 1) / (change or 1) > 0.4 for part_s in halves_s
            )
            broken = np.count_nonzero(self._seam_scores(held, len(held)) > BROKEN)
            lossy = broken > max(1, len(held) * change / (1 + change) / 3)
            credible = change < 0 or not (lossy or self._calm_s >= _PROVEN_AFTER_S)
            if abs(change) > _OTHER_RATE and (self._numbered or (steady and credible)):
                self.clock.set_period(whole_s, 2 * _NOMINAL_RATE_DOUBT)
                self._calm_s = 0
        least = int((arrivals_s - positions * self.clock.period_s).argmin())
        self.clock.set_time(positions[least], arrivals_s[least])
        self._acquiring = False
        self._release(held[: least + 1], learn=False)
        self.clock.observe(positions[least], arrivals_s[least])
        self._todo.extendleft(reversed(held[least + 1 :]))

    def _release(self, held: list[_Held], *, learn: bool = True) -> None:
        for item in held:
            frame = item.frame
            self._position += item.lost_before + frame.sample_count
            self._last_records = frame.records
            if learn:
                lateness_s = frame.arrival_s - self.clock.time_at(self._position)
                if lateness_s < self._least_late[0]:
                    self._least_late = (lateness_s, self._position, frame.arrival_s)
            self._deliver(Placed(frame, self._position, item.lost_before, item.follows_on))
        if learn and held:
            arrival_s = held[-1].frame.arrival_s
            if self._second_began_s is None:
                self._second_began_s = arrival_s
            elif arrival_s - self._second_began_s >= 1:
                self._second_began_s = arrival_s
                self._learn()

    def _learn(self) -> None:
        lateness_s, position, arrival_s = self._least_late
        self._least_late = (np.inf, 0.0, 0.0)
        self._surprises *= _SURPRISE_FADE
        if lateness_s < -max(self._tolerance_s, 4 * self.clock.doubt_at_s(position)):
            self.clock.set_time(position, arrival_s)  # no packet can be early, so the line was wrong
            self.clock.observe(position, arrival_s)
            self._note_surprise()
        elif lateness_s < np.inf:
            self.clock.observe(position, arrival_s)
            self._calm_s += self._surprises < 0.5

    def _note_surprise(self) -> None:
        """Corrections that keep coming, with no jump in the signal to show for them, mean a wrong rate."""
        self._surprises += 1
        if self._surprises > _SURPRISE_LIMIT:
            if self._calm_s < _PROVEN_AFTER_S:
                self.clock.set_period(self.clock.period_s, _NOMINAL_RATE_DOUBT)
            self._begin_acquisition()
