"""One second on the grid in; filtered histories and the channel mix out.

Only differences between samples pass the first op. Raw counts have an offset thousands of times the pulse,
which a float32 filter would turn into noise.
"""

import numpy as np

from edge_ppg.channels import CHANNELS, OPTICAL_CHANNELS
from edge_ppg.dsp import front_end
from edge_ppg.dsp.front_end import RATE_WINDOW_S, WINDOW_LENGTH, WINDOW_RATE_HZ, Filters
from edge_ppg.dsp.motion_canceller import ACCELERATION_LENGTH
from edge_ppg.dsp.repair import Damage
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from export.mobile.stages.channel_mixer import ChannelMixer
from export.mobile.tracing import values as xp
from export.mobile.tracing.idioms import appended, with_previous
from export.mobile.tracing.program import Program
from export.mobile.tracing.values import Value

OPTICAL_COUNT = len(OPTICAL_CHANNELS)
LARGEST_SAMPLE = 1e15
"""Beyond this a sample counts as lost, because its powers would overflow."""

_DAMAGE_LENGTH = RATE_WINDOW_S * GRID_RATE_HZ
_SMOOTH_LENGTH = 5 * GRID_RATE_HZ


class Sensor:
    """The inputs that every model which reads samples shares."""

    def __init__(self, program: Program, filters: Filters) -> None:
        rows = len(CHANNELS)
        samples = program.input("samples", (rows, GRID_RATE_HZ), "one second, a row per channel, repaired")
        damage = program.input(
            "damage", (OPTICAL_COUNT, GRID_RATE_HZ), "per optical sample, a position in `damage_kinds`"
        )
        self.has_channel = program.input("has_channel", (rows,), "1 for each row that the sensor fills") > 0

        memory = program.memory(last=np.zeros(rows), had_last=np.zeros(rows, bool))
        is_sample = (abs(samples) < LARGEST_SAMPLE) & self.has_channel[:, None]
        samples = xp.where(is_sample, samples, 0)
        is_pair = is_sample & with_previous(memory.had_last, is_sample)
        steps = xp.where(is_pair, samples - with_previous(memory.last, samples), 0)
        memory.last, memory.had_last = samples[:, -1], is_sample[:, -1]

        self.smooth_steps = _filtered(program, steps, filters.low_pass, slice(None))
        """The differences of each low-passed row."""
        self.damage = xp.where(is_sample[:OPTICAL_COUNT], damage, Damage.LONG_GAP.value)


class FrontEnd:
    """Follows a sensor over the window."""

    def __init__(self, program: Program, filters: Filters) -> None:
        sensor = Sensor(program, filters)
        self.time_s = program.time_s
        self.delay_s = program.input("delay_s", (1,), "how far resampling holds `samples` back")[0]
        self.delay_s += filters.delay_s
        self.axis_count = sensor.has_channel[OPTICAL_COUNT:].sum()

        memory = program.memory(
            smooth_steps=np.zeros((OPTICAL_COUNT, _SMOOTH_LENGTH)),
            band=np.zeros((len(CHANNELS), ACCELERATION_LENGTH)),
            damage=np.zeros((OPTICAL_COUNT, _DAMAGE_LENGTH)),
        )
        memory.smooth_steps = appended(memory.smooth_steps, sensor.smooth_steps[:OPTICAL_COUNT])
        step = GRID_RATE_HZ // WINDOW_RATE_HZ
        band = band_passed(program, sensor.smooth_steps, filters.high_pass, slice(step - 1, None, step))
        memory.band = appended(memory.band, band)
        memory.damage = appended(memory.damage, sensor.damage)

        self.optical_window = memory.band[:OPTICAL_COUNT, -WINDOW_LENGTH:]
        self.acceleration_g = memory.band[OPTICAL_COUNT:]
        is_damaged = {kind: memory.damage.equals(kind.value) for kind in Damage}
        unusable_s = xp.stack([is_damaged[kind].sum() for kind in front_end._UNUSABLE]).sum(0) / GRID_RATE_HZ
        self.mixer = ChannelMixer(
            program, sensor.has_channel[:OPTICAL_COUNT], self.optical_window, unusable_s
        )
        self.smooth_steps = self.mixer.weights @ memory.smooth_steps
        """The differences of the mix, low-passed only."""
        self._damaged_rows = {kind: self.mixer.is_used @ mask for kind, mask in is_damaged.items()}
        self.any_damage = self.mixer.is_used @ (memory.damage > 0)
        """For each sample of the window, how many of the channels in use are damaged."""

    def smooth_pulse(self, count: int) -> Value:
        """The newest `count` samples of the mix, less the last of them."""
        return -self.smooth_steps[-count:].cumsum(exclusive=True, reverse=True)

    def damage_of(self, kind: Damage) -> Value:
        """As `any_damage`, for one kind."""
        return self._damaged_rows[kind]

    def damaged_s(self, kind: Damage, last_s: int = RATE_WINDOW_S) -> Value:
        """How much of the last seconds has this damage, averaged over the channels in use."""
        return self.damage_of(kind)[-last_s * GRID_RATE_HZ :].sum() / (GRID_RATE_HZ * self.mixer.count)


def is_touched(damage: Value, start_s: Value, end_s: Value) -> Value:
    """For each stretch, whether any of the window's damage falls in it."""
    before = xp.concatenate([[0], damage.cumsum()])
    first, end = xp.floor(start_s * GRID_RATE_HZ), -xp.floor(end_s * -GRID_RATE_HZ)
    return xp.take(before, end + _DAMAGE_LENGTH) > xp.take(before, first + _DAMAGE_LENGTH)


def band_passed(program: Program, steps: Value, matrix: np.ndarray, kept: slice) -> Value:
    """Some samples of a filter that passes no offset, from the differences of its input.

    Its state is held relative to where it would settle at the last sample's level, so it stays small.
    """
    length = GRID_RATE_HZ
    feed, recurrence = matrix[:length, length:], matrix[length:, length:]
    settled = np.linalg.solve(np.eye(len(recurrence)) - recurrence.T, feed.sum(axis=0))
    on_steps = matrix.copy()
    on_steps[:length] = np.tri(length).T @ matrix[:length]
    on_steps[:length, length:] -= settled
    return _filtered(program, steps, on_steps, kept)


def _filtered(program: Program, block: Value, matrix: np.ndarray, kept: slice) -> Value:
    state_columns = np.arange(GRID_RATE_HZ, len(matrix))
    memory = program.memory(state=np.zeros((len(block), len(state_columns))))
    columns = np.concatenate([np.arange(GRID_RATE_HZ)[kept], state_columns])
    both = xp.concatenate([block, memory.state], -1) @ matrix[:, columns]
    memory.state = both[:, -len(state_columns) :]
    return both[:, : -len(state_columns)]
