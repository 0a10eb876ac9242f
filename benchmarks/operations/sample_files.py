"""Each file format, at any length. Readers do not mind that the same ten seconds come again and again."""

import gzip
import json
import shutil
import zipfile
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache, partial
from importlib.util import find_spec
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


def empatica_zip(folder: Path, length_s: int) -> Path:
    parts = {"BVP.csv": _period()[:, :1] - _period()[0, 0], "ACC.csv": (64 * _period()[:, 3:]).round()}
    with zipfile.ZipFile(
        path := folder / "session.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for name, values in parts.items():
            header = "".join(",".join([f"{cell:f}"] * values.shape[1]) + "\n" for cell in (_START_S, RATE_HZ))
            period = "".join(",".join(f"{value:g}" for value in row) + "\n" for row in values.tolist())
            archive.writestr(name, header + period * (length_s // _PERIOD_S))
    return path


def bids(folder: Path, length_s: int) -> Path:
    settings = {"Columns": ["cardiac", "trigger"], "SamplingFrequency": RATE_HZ, "StartTime": 0}
    (folder / "sub-1_physio.json").write_text(json.dumps(settings))
    text = _lines("{1:.0f}\t0\n") * (length_s // _PERIOD_S)
    (path := folder / "sub-1_physio.tsv.gz").write_bytes(gzip.compress(text.encode(), compresslevel=1))
    return path


def biopac(folder: Path, length_s: int) -> Path:
    count = length_s * RATE_HZ
    header = (
        f"a.acq\n10 msec/sample\n2 channels\nRSP100C\nVolts\nPPG100C\nVolts\nCH1\tCH2\t\n{count}\t{count}\t\n"
    )
    return _write(folder / "biopac.txt", header, repeat(_lines("0.5\t{1:.1f}\t\n"), length_s // _PERIOD_S))


def siemens_line(folder: Path, length_s: int) -> Path:
    period = "".join(f"{value % 4096:.0f} " for value in _period()[:, 0].tolist()) + "5000 "
    return _write(folder / "scan.puls", "1 2 40 280 ", [*repeat(period, length_s // _PERIOD_S), "5003\n"])


def siemens_ticks(folder: Path, length_s: int) -> Path:
    ticks = (4 * row for row in range(length_s * RATE_HZ))
    lines = (
        f"  {tick}  PULS  {value:.0f} \n"
        for tick, value in zip(ticks, _green(length_s).tolist(), strict=True)
    )
    return _write(folder / "scan_PULS.log", "ACQ_TIME_TICS  CHANNEL  VALUE  SIGNAL\n", lines)


def serial_monitor(folder: Path, length_s: int) -> Path:
    period = _lines(_TENS + "{0:.3f} -> red={2:.0f}, ir={3:.0f}\n")
    starts_s = range(_START_S, _START_S + length_s, _PERIOD_S)
    return _write(folder / "monitor.txt", "", (period.replace(_TENS, _iso_tens(s)[11:]) for s in starts_s))


def led_rows(folder: Path, length_s: int) -> Path:
    return _write(
        folder / "leds.csv", "led,value\n", repeat(_lines("red,{2:.0f}\nir,{3:.0f}\n"), length_s // _PERIOD_S)
    )


def numpy_array(folder: Path, length_s: int) -> Path:
    np.save(path := folder / "samples.npy", _green(length_s))
    return path


def numpy_archive(folder: Path, length_s: int) -> Path:
    np.savez_compressed(path := folder / "samples.npz", green=_green(length_s), fs=RATE_HZ)
    return path


def matlab(folder: Path, length_s: int) -> Path:
    from scipy.io import savemat

    savemat(path := folder / "samples.mat", {"green": _green(length_s), "fs": RATE_HZ}, do_compression=True)
    return path


def parquet(folder: Path, length_s: int) -> Path:
    import pyarrow.parquet

    columns = {"timestamp": _START_S + np.arange(length_s * RATE_HZ) / RATE_HZ, "green": _green(length_s)}
    pyarrow.parquet.write_table(pyarrow.table(columns), path := folder / "samples.parquet")
    return path


def workbook(folder: Path, length_s: int) -> Path:
    from openpyxl import Workbook

    sheet = (book := Workbook(write_only=True)).create_sheet()
    for value in ["green", *_green(length_s).tolist()]:
        sheet.append([value])
    book.save(path := folder / "samples.xlsx")
    return path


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
    "Serial monitor, with its stamps": serial_monitor,
    "Rows of led,value": led_rows,
    "Empatica zip, with acceleration": empatica_zip,
    "BIDS": bids,
    "Biopac text": biopac,
    "Siemens log of ticks": siemens_ticks,
    "Siemens .puls": siemens_line,
    "NumPy .npy": numpy_array,
    "NumPy .npz": numpy_archive,
    "MATLAB": matlab,
}
if find_spec("pyarrow") and find_spec("openpyxl"):  # they come with the formats extra
    FORMATS |= {"Parquet, with Unix stamps": parquet, "Excel": workbook}


@cache
def _period() -> np.ndarray:
    samples = simulate(Scenario(_PERIOD_S, RATE_HZ)).samples
    return np.where([name in ACCELERATION_CHANNELS for name in _CHANNELS], samples.round(3), samples.round())


def _green(length_s: int) -> np.ndarray:
    return np.resize(_period()[:, 0], length_s * RATE_HZ)


def _lines(template: str) -> str:
    """One period, with each row's time and then its channels as the template's fields."""
    return "".join(template.format(row / RATE_HZ, *cells) for row, cells in enumerate(_period().tolist()))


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
