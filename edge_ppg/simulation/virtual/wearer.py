"""One simulated person, for as long as any device wants to look."""

from dataclasses import replace

import numpy as np

from edge_ppg.simulation import Scenario, Simulation, simulate

CHANNELS = ("green", "green2", "green3", "red", "ir", "ambient", "acc_x", "acc_y", "acc_z")
AT_REST = Scenario(duration_s=600, heart_rate_bpm=[(0, 72), (30, 72), (300, 84), (600, 72)])
_DIP_PCT = ((0, 98), (25, 98), (60, 84), (80, 84), (115, 98))
DESATURATING = replace(
    AT_REST, spo2_pct=[(start_s + at_s, pct) for start_s in range(0, 600, 120) for at_s, pct in _DIP_PCT]
)


class Wearer:
    """Lives the scenario over and over, each time with new randomness. The pulse jumps where two meet."""

    def __init__(self, scenario: Scenario = AT_REST, seed: int = 0) -> None:
        self._scenario = replace(scenario, channels=CHANNELS, rate_hz=200.0)
        self._seed = seed
        self._rounds: dict[int, Simulation] = {}

    def samples(self, times_s: np.ndarray, channels: tuple[str, ...]) -> np.ndarray:
        """The channels at any times, one row each."""
        rounds, within_s = np.divmod(times_s, self._scenario.duration_s)
        rows = np.empty((len(times_s), len(CHANNELS)))
        for number in np.unique(rounds):
            known, here = self._round(int(number)).samples, rounds == number
            place = np.minimum(within_s[here] * self._scenario.rate_hz, len(known) - 1.001)
            left = place.astype(int)
            rows[here] = known[left] + (place - left)[:, None] * (known[left + 1] - known[left])
        return rows[:, [CHANNELS.index(name) for name in channels]]

    def heart_rate_bpm(self, time_s: float) -> float:
        """The true mean over the 8 s before `time_s`."""
        number, within_s = divmod(time_s, self._scenario.duration_s)
        return float(self._round(int(number)).heart_rate_bpm(max(within_s, 2.0)))

    def spo2_pct(self, time_s: float) -> float:
        number, within_s = divmod(time_s, self._scenario.duration_s)
        return float(self._round(int(number)).spo2_pct[int(within_s * self._scenario.rate_hz)])

    def _round(self, number: int) -> Simulation:
        rounds = self._rounds  # replaced whole, as devices on other threads look too
        if number not in rounds:
            rounds = {kept: rounds[kept] for kept in rounds if abs(kept - number) == 1}
            rounds[number] = simulate(self._scenario, np.random.default_rng([self._seed, number]))
            self._rounds = rounds
        return rounds[number]
