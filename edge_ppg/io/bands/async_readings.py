"""A band's readings for a program that uses asyncio."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from edge_ppg.calibration.stored import CalibrationChoice
from edge_ppg.errors import InputError
from edge_ppg.io.bands.columns import wire_options
from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.live import live_events
from edge_ppg.io.bands.profiles import open_profile
from edge_ppg.io.bands.readings import band_readings
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.reading import Reading
from firmware_bridge.events import Target
from firmware_bridge.radio.options import RadioOptions


async def read_band(
    name: str,
    *,
    bundle: str | Path | None = None,
    calibration: CalibrationChoice = None,
    without: Collection[str] = (),
    accelerator: str | None = None,
    record: str | Path | None = None,
    profile: str | Path | None = None,
    leds: Mapping[str, int] | None = None,
    adapter: str | None = None,
    wait: bool = False,
    baud: int | None = None,
    rate_hz: float | None = None,
    columns: Mapping[str, str] | None = None,
) -> AsyncGenerator[Reading, None]:
    """A reading a second from a band, until the loop is left.

    `name` is an address, the start of a name, `serial:PORT` or `lsl:NAME`. The other arguments are the
    options of `edge-ppg run`. The link and the monitor work on other threads. A band that cannot be reached
    at the start raises `LinkError`, unless `wait`. Later, it gives `gap` while away.
    """
    if not (selector := name.removeprefix("ble:")):
        raise InputError("name a band, such as 'We-Be'; 'edge-ppg scan' lists them")
    devices = Devices([Target(selector)])
    monitoring = MonitorOptions(bundle, calibration, without, accelerator)
    radio = RadioOptions([open_profile(Path(profile))] if profile else [], leds or {}, adapter, wait)
    loop, link = asyncio.get_running_loop(), ExitStack()
    threads = ThreadPoolExecutor(
        2, "edge-ppg"
    )  # one may be waiting for a reading while the other disconnects
    try:
        events = link.enter_context(
            live_events(
                devices,
                radio,
                Path(record) if record else None,
                monitoring.calibration,
                wire_options(baud, rate_hz, columns),
            )
        )
        readings = band_readings(devices, events, monitoring)
        while taken := await loop.run_in_executor(threads, lambda: next(readings, None)):
            yield taken.reading
    finally:
        closing = threads.submit(link.close)
        threads.shutdown(wait=False)
        # A second cancellation must not leave the band's LEDs on or the recording open.
        await asyncio.shield(asyncio.wrap_future(closing))
