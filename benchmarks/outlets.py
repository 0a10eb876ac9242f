"""`python -m benchmarks.outlets`: the CPU and memory that the live page and MQTT add. Linux only.

Each variant is the real command, fed the same simulated signal on standard input in real time. They run side
by side, so that all meet the same conditions.
"""

import subprocess
import threading
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import click
import numpy as np

from benchmarks.latency.live import process_counters, process_status
from benchmarks.latency.machine import describe_machine
from benchmarks.latency.process import run_command
from benchmarks.latency.workload import HEADLINE, WARM_UP_S
from edge_ppg.io.pacing import RealTime

_WEB = ("--web-address", "0")
_SETTLING_S = 5


@click.command(help=__doc__)
@click.option("--mqtt", metavar="URL", help="A broker to publish to, without discovery.")
@click.option("--seconds", default=300, type=click.IntRange(min=1), help="How long to measure.")
def main(mqtt: str | None, seconds: int) -> None:
    variants: dict[str, tuple[tuple[str, ...], bool]] = {
        "Neither": ((), False),
        "--web, no viewer": (_WEB, False),
        "--web, one viewer": (_WEB, True),
    }
    if mqtt:
        variants["--mqtt"] = (("--mqtt", mqtt, "--mqtt-discovery", "none"), False)
    samples, clock = HEADLINE.samples(_SETTLING_S + seconds), RealTime()
    with ExitStack() as stack:
        runs = {name: _start(stack, *variant) for name, variant in variants.items()}
        for time_s, second in enumerate(np.split(samples, len(samples) // HEADLINE.rate_hz), -WARM_UP_S):
            if time_s >= 0:
                clock.wait_for(time_s)
            if time_s == _SETTLING_S:
                before = {name: process_counters(run.pid).cpu_s for name, run in runs.items()}
            text = "".join(",".join(f"{value:.3f}" for value in row) + "\n" for row in second)
            for run in runs.values():
                assert run.stdin
                run.stdin.write(text)
                run.stdin.flush()
        clock.wait_for(_SETTLING_S + seconds)
        click.echo(f"{describe_machine()['hardware']}\n\n| Option | CPU, ms a second | Peak memory, MiB |")
        click.echo("|---|---|---|")
        for name, run in runs.items():
            cpu_ms = 1000 * (process_counters(run.pid).cpu_s - before[name]) / seconds
            peak_mib = process_status(Path(f"/proc/{run.pid}"), "VmHWM") / 1024
            click.echo(f"| {name} | {cpu_ms:.2f} | {peak_mib:.1f} |")


def _start(stack: ExitStack, options: tuple[str, ...], is_watched: bool) -> "subprocess.Popen[str]":
    command = (*run_command(None), "-", f"--rate={HEADLINE.rate_hz}", "--calibration=maxim", *options)
    stderr = subprocess.PIPE if is_watched else None  # a broker's refusal must be seen
    run = stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=stderr, text=True)
    )
    assert run.stdin
    run.stdin.write(",".join(HEADLINE.channels) + "\n")
    if run.stderr:
        page, _, token = Path(run.stderr.readline().rpartition(" in ")[2].strip()).read_text().partition("#")
        request = Request(f"{page}feed", headers={"Authorization": f"Bearer {token.strip()}"})
        feed = build_opener(ProxyHandler({})).open(request)
        threading.Thread(target=deque, args=(feed, 0), daemon=True).start()
    return run


if __name__ == "__main__":
    main()
