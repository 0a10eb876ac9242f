"""`python -m benchmarks.report`: how truly desaturations are counted, on simulated sleep."""

from datetime import UTC, datetime
from pathlib import Path

import click
import numpy as np

from benchmarks.nights import night, run_of_dips
from edge_ppg import analyse
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.private_files import create_private
from edge_ppg.recordings.edf_writer import Signal, write_edf
from edge_ppg.simulation import Gestures, simulate

_HOUR_S = 3600
_SCORED_S = _HOUR_S + 300
_NOISES = {"Clean": 0.03, "Noisy": 0.15, "Very noisy": 0.3}
_DEPTHS_PCT = (0, 2, 3, 3.5, 4, 5, 10)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--night", "night_path", type=Path, metavar="FILE.bdf", help="Only write a night of 8 hours.")
@one_line_errors()
def main(night_path: Path | None) -> None:
    """Print the true index and the found 3% and 4% indices, for dips of each depth."""
    if night_path:
        return _write_night(night_path)
    click.echo(f"| Depth, points | Dips an hour | {' | '.join(_NOISES)} |\n{'|---' * 5}|")
    for seed, depth_pct in enumerate(_DEPTHS_PCT):
        dips = run_of_dips(30, _SCORED_S * bool(depth_pct), (depth_pct,) * 2, np.random.default_rng(seed))
        cells = [f"{depth_pct:g}", f"{len(dips) * _HOUR_S / _SCORED_S:.0f}"]
        for noise in _NOISES.values():
            band = simulate(night(_SCORED_S, dips, noise_to_pulse=noise), seed)
            without = ["breathing", "forecast"]
            row = analyse(
                band.samples, band.rate_hz, band.channels, calibration="maxim", without=without
            ).summary()
            indices = row["odi3_per_h"], row["odi4_per_h"]
            cells.append("no index" if None in indices else "{:.0f}, {:.0f}".format(*indices))
        click.echo(f"| {' | '.join(cells)} |")


def _write_night(path: Path) -> None:
    """Three spells of apnoea, some turning over, the band off for a while, and a lost link."""
    rng = np.random.default_rng(0)
    spells = [(1.2, 1.7, (3.5, 7)), (3.0, 3.9, (6, 14)), (5.6, 5.62, (17, 17)), (6.6, 7.2, (4, 9))]
    dips = [dip for a, b, depths in spells for dip in run_of_dips(a * _HOUR_S, b * _HOUR_S, depths, rng)]
    turns = [
        Gestures(at_s, at_s + rng.uniform(15, 90), 0.5, 6, 0.9) for at_s in rng.uniform(0, 8 * _HOUR_S, 14)
    ]
    movements = [Gestures(0, 420, 0.4, 5, 0.7), *turns]
    band = simulate(
        night(8 * _HOUR_S, dips, rate_hz=100, movements=movements, off_wrist_s=[(16_200, 16_900)])
    )
    signals = [
        Signal(name, "g" if name.startswith("acc") else "", column.min(), column.max())
        for name, column in zip(band.channels, band.samples.T, strict=True)
    ]
    band.samples[round(2.4 * _HOUR_S * band.rate_hz) : round(2.5 * _HOUR_S * band.rate_hz)] = np.nan
    start_utc = datetime(2026, 3, 14, 22, 47, tzinfo=UTC)
    with create_private(path) as file:
        blocks = np.array_split(band.samples, 500)
        write_edf(file, signals, band.rate_hz, len(band.samples), start_utc, blocks, bdf=True)
    click.echo(f"{path}: {len(dips)} dips")


if __name__ == "__main__":
    main()
