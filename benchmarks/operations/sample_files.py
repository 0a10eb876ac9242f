"""Each file format, at any length. Readers do not mind that the same ten seconds come again and again."""

import gzip
import shutil
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache, partial
from itertools import repeat
from pathlib import Path

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.recordings.edf_writer import Signal, write_edf
from edge_ppg.simulation import Scenario, simulate

RATE_HZ = 100
_PERIOD_S = 10
_START_S = 1_704_067_200
_CHANNELS = Scenario().channels
_EMOTIBIT_TAGS = ("PG", "PR", "PI", "AX", "AY", "AZ")
_EMOTIBIT_RATE_HZ, _EMOTIBIT_PACKET_SAMPLES = 25, 5
_TENS = "@"  # stands for a stamp up to its tens of seconds


def one_column(folder: Path, length_s: int) -> Path:
    return _table(folder, length_s, _CHANNELS[:1], None)


def gzipped(folder: Path, length_s: int) -> Path:
    plain, packed = one_column(folder, length_s), folder / "samples.csv.gz"
    with plain.open("rb") as source, gzip.open(packed, "wb", compresslevel=1) as target:
        shutil.copyfileobj(source, target)
    return packed


def unix_stamps(folder: Path, length_s: int, channels: int = 1, marks: str = ",.") -> Path:
    return _table(folder, length_s, _CHANNELS[:channels], _unix_tens, marks)


def iso_stamps(folder: Path, length_s: int) -> Path:
    return _table(folder, length_s, _CHANNELS[:1], _iso_tens)


def serial_log(folder: Path, length_s: int) -> Path:
    period = "".join(f"red={red:.0f}, ir={ir:.0f}\n" for red, ir in _period()[:, 1:3].tolist())
    return _write(folder / "serial.log", "", repeat(period, length_s // _PERIOD_S))


def emotibit(folder: Path, length_s: int) -> Path:
    packets = _period()[:: RATE_HZ // _EMOTIBIT_RATE_HZ].reshape(-1, _EMOTIBIT_PACKET_SAMPLES, len(_CHANNELS))
    step_ms = 1000 * _EMOTIBIT_PACKET_SAMPLES // _EMOTIBIT_RATE_HZ
    period = "".join(
        f"{_TENS}{number * step_ms:04},{number},{len(cells)},{tag},1,100,{','.join(cells)}\n"
        for number, packet in enumerate(packets)
        for tag, cells in zip(_EMOTIBIT_TAGS, np.char.mod("%g", packet.T), strict=True)
    )
    periods = (period.replace(_TENS, str(1 + number)) for number in range(length_s // _PERIOD_S))
    return _write(folder / "emotibit.csv", "", periods)


def edf(folder: Path, length_s: int) -> Path:
    path, green = folder / "samples.edf", _period()[:, :1]
    with path.open("wb") as file:
        signals, blocks = (
            [Signal("green", "", green.min(), green.max())],
            repeat(green, length_s // _PERIOD_S),
        )
        write_edf(file, signals, RATE_HZ, length_s * RATE_HZ, None, blocks, bdf=False)
    return path


def wfdb(folder: Path, length_s: int) -> Path:
    green = _period()[:, 0]
    np.resize((green - green.mean()).astype("<i2"), length_s * RATE_HZ).tofile(folder / "record.dat")
    header = f"record 1 {RATE_HZ} {length_s * RATE_HZ}\nrecord.dat 16 1/NU 16 0 0 0 0 PLETH\n"
    return _write(folder / "record.hea", header, [])


FORMATS: dict[str, Callable[[Path, int], Path]] = {
    "EDF": edf,
    "WFDB": wfdb,
    "CSV, one column": one_column,
    "The same, gzipped": gzipped,
    "Unix stamps and one channel": unix_stamps,
    "ISO 8601 stamps and one channel": iso_stamps,
    "Unix stamps and six channels": partial(unix_stamps, channels=6),
    "The same with semicolons and decimal commas": partial(unix_stamps, channels=6, marks=";,"),
    "Serial log of red=..., ir=...": serial_log,
    "EmotiBit, six channels at 25 Hz": emotibit,
}


@cache
def _period() -> np.ndarray:
    samples = simulate(Scenario(_PERIOD_S, RATE_HZ)).samples
    return np.where([name in ACCELERATION_CHANNELS for name in _CHANNELS], samples.round(3), samples.round())


def _table(
    folder: Path,
    length_s: int,
    channels: tuple[str, ...],
    tens: Callable[[int], str] | None,
    marks: str = ",.",
) -> Path:
    rows = [[f"{value:g}" for value in row] for row in _period()[:, : len(channels)].tolist()]
    if tens:
        channels = ("timestamp", *channels)
        rows = [[f"{_TENS}{number / RATE_HZ:.3f}", *row] for number, row in enumerate(rows)]
    separator, decimal_mark = marks[0], marks[1]
    period = "".join(f"{separator.join(row)}\n" for row in rows).replace(".", decimal_mark)
    starts_s = range(_START_S, _START_S + length_s, _PERIOD_S)
    periods = (period.replace(_TENS, tens(start_s)) if tens else period for start_s in starts_s)
    return _write(folder / "samples.csv", f"{separator.join(channels)}\n", periods)


def _unix_tens(unix_s: int) -> str:
    return str(unix_s // 10)


def _iso_tens(unix_s: int) -> str:
    return f"{datetime.fromtimestamp(unix_s, UTC):%Y-%m-%dT%H:%M:%S}"[:-1]


def _write(path: Path, header: str, periods: Iterable[str]) -> Path:
    with path.open("w") as file:
        file.write(header)
        file.writelines(periods)
    return path
