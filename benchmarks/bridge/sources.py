"""`python -m benchmarks.bridge.sources`: what the real command costs for each kind of live source."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import click

from benchmarks.bridge.lsl_alone import beside_outlet
from benchmarks.latency.machine import describe_machine
from edge_ppg.cli.exits import one_line_errors
from edge_ppg.simulation.virtual.devices import Notification, VirtualDevice, VirtualWeBe
from edge_ppg.simulation.virtual.peripheral import Peripheral
from edge_ppg.simulation.virtual.profile_band import VirtualProfileBand, reference_firmware
from edge_ppg.simulation.virtual.rig import ADDRESS_VARIABLE, virtual_port, virtual_rig
from edge_ppg.simulation.virtual.wearer import Wearer

_COMMAND = (sys.executable, "-m", "edge_ppg")
_WARM_UP_S = 15
_CHANNELS = ("red", "ir", "acc_x", "acc_y", "acc_z")


class _Printer(VirtualDevice):
    """A sketch that prints a line for each sample."""

    def notifications(self, from_s: float) -> Iterator[Notification]:
        for times_s, values in self._chunks(from_s, 100, 100, _CHANNELS):
            for time_s, row in zip(times_s.tolist(), values.tolist(), strict=True):
                yield Notification(time_s, "", b"red=%d, ir=%d, ax=%d, ay=%d, az=%d\r\n" % tuple(row))


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--seconds", type=click.IntRange(min=5), default=60, show_default=True, help="Of each live run."
)
@click.option("--hours", type=click.FloatRange(0), default=8, show_default=True, help="Of each long replay.")
@one_line_errors()
def main(seconds: int, hours: float) -> None:
    """Each source sends 100 Hz with acceleration. All run at once, so that they meet the same machine."""
    click.echo("; ".join(describe_machine().values()))
    wearer, firmware = Wearer(), reference_firmware()
    on_radio = [Peripheral(VirtualWeBe(wearer)), Peripheral(VirtualProfileBand(wearer, firmware))]
    with tempfile.TemporaryDirectory() as name, virtual_rig(on_radio) as rig, ExitStack() as stack:
        folder = Path(name)
        stack.enter_context(
            virtual_port(folder / "packets", Peripheral(VirtualProfileBand(wearer, firmware)))
        )
        stack.enter_context(virtual_port(folder / "text", Peripheral(_Printer(wearer))))
        sources = {
            "Bluetooth, We-Be": "ble:We-Be",
            "Bluetooth, reference firmware": "ble:edge-ppg",
            "Serial, reference firmware": f"serial:{folder}/packets",
            "Serial, text": f"serial:{folder}/text",
            "LSL": "lsl:Virtual",
        }
        runs = {}
        for title, source in sources.items():
            command = [*_COMMAND, "run", source, "--record", str(folder / f"{title}.sqlite")]
            runs[title] = subprocess.Popen(
                beside_outlet(*command) if title == "LSL" else command,
                stdout=subprocess.PIPE,
                env=os.environ | {ADDRESS_VARIABLE: rig.bus_address},
            )
            stack.enter_context(runs[title])
            stack.callback(runs[title].terminate)
        with ThreadPoolExecutor(len(runs)) as threads:
            costs_ms = list(threads.map(lambda run: _cpu_ms_per_s(run, seconds), runs.values()))
        stack.close()

        click.echo(f"{'CPU time':30} {'live, ms/s':>10} {'replay, s':>10} {f'{hours:g} h, s':>10} {'MB':>6}")
        for title, cost_ms in zip(sources, costs_ms, strict=True):
            short, long = folder / f"{title}.sqlite", folder / "long.sqlite"
            _repeat(short, long, hours)
            short_s, long_s = _cpu_s("run", short, "--seconds", seconds), _cpu_s("run", long)
            size_mb = long.stat().st_size / 1e6
            click.echo(f"{title:30} {cost_ms:10.2f} {short_s:10.2f} {long_s:10.1f} {size_mb:6.0f}")
            if title == "Bluetooth, We-Be":
                whole_s = _cpu_s("inspect", long)
                os.truncate(long, long.stat().st_size - 5000)
                damage = (
                    f"inspect of the first: {whole_s:.1f} s, and {_cpu_s('inspect', long):.1f} s when damaged"
                )
            long.unlink()
        click.echo(damage)


def _cpu_ms_per_s(run: "subprocess.Popen[bytes]", seconds: int) -> float:
    spent_ms = []
    for count in (_WARM_UP_S, seconds):
        if len(list(islice(run.stdout or (), count))) < count:
            raise click.ClickException(f"{run.args!r} ended early")
        [process] = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split() or [str(run.pid)]
        threads = Path(f"/proc/{process}/task").glob("*/schedstat")
        spent_ms.append(sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6)
    return (spent_ms[1] - spent_ms[0]) / seconds


def _repeat(short: Path, long: Path, hours: float) -> None:
    """The same connection again and again."""
    shutil.copyfile(short, long)
    with closing(sqlite3.connect(long)) as database, database:
        [(first_us, last_us, last_id)] = database.execute(
            "SELECT min(iif(length(data) > 99 AND kind = 'packet', time_us, NULL)), max(time_us), max(id) "
            "FROM events"
        )
        span_us = last_us - first_us + 100_000
        database.executemany(
            "INSERT INTO log SELECT NULL, max(time_us, ?) + ?, stream, data FROM log WHERE id <= ?",
            [(first_us, shift_us, last_id) for shift_us in range(span_us, round(hours * 3.6e9), span_us)],
        )


def _cpu_s(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [*_COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    main()
