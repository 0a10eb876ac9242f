"""`python -m benchmarks.bridge.decoding`: the CPU cost of decoding and timing a band's stream."""

import time
from statistics import median

import click

from edge_ppg.cli.start import use_one_blas_thread

_RUNS = 5


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--seconds", type=click.IntRange(min=10), default=600, show_default=True, help="Of each stream."
)
def main(seconds: int) -> None:
    """Time packets to evenly spaced samples, on a bursty link with 0.5% loss and a clock 1% fast."""
    use_one_blas_thread()
    from benchmarks.bridge.hurried_band import AIR, CLOCK_ERROR
    from benchmarks.latency.machine import describe_machine
    from edge_ppg.simulation.virtual.air import simulated_events
    from edge_ppg.simulation.virtual.devices import VirtualPolar, VirtualRing, VirtualWeBe
    from edge_ppg.simulation.virtual.wearer import Wearer
    from firmware_bridge.events import Event
    from firmware_bridge.stream import DeviceStream

    def cpu_ms_per_s(events: list[Event]) -> float:
        stream, start_s = DeviceStream(), time.process_time()
        for event in events:
            for _ in stream.feed(event):
                pass
        return 1000 * (time.process_time() - start_s) / seconds

    click.echo("; ".join(describe_machine().values()))
    wearer = Wearer()
    for make in (VirtualWeBe, VirtualPolar, VirtualRing):
        events = list(simulated_events(make(wearer, CLOCK_ERROR), [(0, seconds)], AIR))
        cost_ms = median(cpu_ms_per_s(events) for _ in range(_RUNS))
        click.echo(f"{make.protocol:20} {cost_ms:.3f} ms of CPU per second of stream")


if __name__ == "__main__":
    main()
