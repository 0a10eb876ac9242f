"""The one stage whose shapes depend on the sensor: raw samples in, repaired steps on a fixed grid out."""

import math
from collections.abc import Sequence

import numpy as np

from edge_ppg.channels import AMBIENT, CHANNELS, OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import Array, Memory, pick
from edge_ppg.pipeline.repair import Damage, repair

GRID_RATE_HZ = 100
DAMAGE_CELLS = 50
"""The parts of a second in which damage is placed."""
SAMPLING_CHECK_S = 4

_LOBES = 3
_PHASES = 512
_OPTICAL_COUNT = len(OPTICAL_CHANNELS)
_NO_DAMAGE = np.zeros((_OPTICAL_COUNT, DAMAGE_CELLS + len(Damage)), np.float32)


class Grid:
    """Resamples with a Lanczos kernel, widened when the rate goes down so that lamp flicker does not alias.

    The output runs `delay_s` behind the input, which is what makes it causal.
    """

    def __init__(self, rate_hz: float, channels: Sequence[str]) -> None:
        self.rate_hz = rate_hz
        self.length = math.ceil(rate_hz)
        """The rows of the longest second."""
        present = [name for name in CHANNELS if name in channels]
        self._has_ambient = AMBIENT in channels
        self._columns = np.array([channels.index(name) for name in present + [AMBIENT] * self._has_ambient])
        self._placing = np.equal.outer(CHANNELS, present).astype(float)
        self._optical_rows = sum(name in OPTICAL_CHANNELS for name in present)
        self._optical_placing = self._placing[:_OPTICAL_COUNT, : self._optical_rows]
        per_cell = self.length / DAMAGE_CELLS
        self._cells = (np.arange(math.ceil(per_cell))[:, None] + per_cell * np.arange(DAMAGE_CELLS)).astype(
            int
        )

        widening = max(1.0, rate_hz / GRID_RATE_HZ)
        reach = math.ceil(_LOBES * widening)
        self.delay_s = 0.0 if rate_hz == GRID_RATE_HZ else reach / rate_hz
        self._sensor = np.append(self._placing.sum(1), self.delay_s).astype(np.float32)
        self._sensor_hz = np.array(rate_hz, np.float32)
        self._taps = np.arange(2 * reach)
        distance = (self._taps + 1 - reach - np.linspace(0, 1, _PHASES + 1)[:, None]) / widening
        kernels = np.sinc(distance) * np.sinc(distance / _LOBES) * (np.abs(distance) < _LOBES)
        self._kernels = kernels / kernels.sum(axis=1, keepdims=True)
        self._whole_plan = self._plan(0.0) if rate_hz == self.length else None

    def __call__(self, memory: Memory, samples: Array, timing: Array) -> dict[str, Array]:
        """Takes the two parts of a `Second`."""
        rows = samples.T.take(self._columns, 0)
        repaired = repair(memory, rows, self.rate_hz, self._optical_rows, has_ambient=self._has_ambient)
        steps = repaired.steps if self.delay_s == 0 else self._resampled(memory, repaired.steps, timing)
        damage = _NO_DAMAGE
        if repaired.damage:
            masks = np.stack(list(repaired.damage.values()))
            shares = masks.mean(-1).T @ np.eye(len(Damage))[list(repaired.damage)]
            own = np.concatenate([masks.sum(0).take(self._cells, -1, mode="clip").sum(-2), shares], -1)
            damage = self._optical_placing @ own
        clock = memory.part("clock", wait_s=())
        is_due = clock.wait_s < 1
        clock.wait_s = clock.wait_s + SAMPLING_CHECK_S * is_due - 1
        return {
            "steps": self._placing @ steps,
            "levels": self._placing @ repaired.levels,
            "damage": damage,
            "sensor": self._sensor,
            "sensor_hz": self._sensor_hz,
            "held": self._optical_placing @ repaired.is_held,
            "sampling_is_due": 1.0 * is_due,
        }

    def _resampled(self, memory: Memory, steps: Array, timing: Array) -> Array:
        rows, taps = len(steps), len(self._taps)
        kept = memory.part("resampler", steps=(rows, taps), last=rows)
        joined = np.concatenate([kept.steps, steps], -1)
        heights = joined.cumsum(-1)
        positions, weights = self._whole_plan or self._plan(timing[1])
        on_grid = (pick(heights, positions, -1) * weights).sum(-2)
        grid_steps = on_grid - np.concatenate([kept.last[:, None], on_grid[:, :-1]], -1)
        kept.steps = pick(joined, timing[0] + self._taps, -1)
        kept.last = on_grid[:, -1] - pick(heights, timing[0] - 1, -1)
        # What is left where nothing moved is rounding, which must not pass for a faint signal.
        return grid_steps * (abs(joined).max(-1, keepdims=True) > 0)

    def _plan(self, lateness: Array) -> tuple[Array, Array]:
        position = np.arange(GRID_RATE_HZ) * (self.rate_hz / GRID_RATE_HZ) + 1 - lateness
        whole = np.floor(position)
        return whole + self._taps[:, None], pick(self._kernels, (position - whole) * _PHASES + 0.5).T
