"""One simulated band, and ways to write it down."""

import numpy as np

from edge_ppg.simulation import Scenario, simulate

RATE_HZ = 50
UNIX_S = 1_700_000_000
_SAMPLES = simulate(Scenario(duration_s=20, rate_hz=RATE_HZ, heart_rate_bpm=72)).samples
GREEN, RED, IR = _SAMPLES[:, :3].round().T
AXES_G = _SAMPLES[:, 3:].round(3)
OTHER_WEARER = (
    simulate(Scenario(duration_s=20, rate_hz=RATE_HZ, heart_rate_bpm=105)).samples[:, 0].round() - 900
)
TIMES_S = np.arange(len(GREEN)) / RATE_HZ
NOISE = np.random.default_rng(0).normal(30_000, 50, len(GREEN)).round()
BREATH = np.sin(1.5 * TIMES_S).round(5)


def lines(template, *columns):
    return [template.format(*row) for row in zip(*columns, strict=True)]


def write(path, *parts):
    """Each part is a line or a list of them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [row for part in parts for row in ([part] if isinstance(part, str) else part)]
    path.write_text("\n".join(rows) + "\n", encoding="utf-8")
    return path


def clock_times(times_s):
    return [f"10:00:{time_s:06.3f}" for time_s in times_s]
