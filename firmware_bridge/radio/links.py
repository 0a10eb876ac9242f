"""Runs every Bluetooth link of a run on one event loop."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from firmware_bridge.events import Target
from firmware_bridge.notices import Emit
from firmware_bridge.radio.link import Link
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.radio.problems import require_bluez
from firmware_bridge.radio.turns import RadioLock

_STOP_TIMEOUT_S = 10.0  # after which a clean-up that BlueZ does not answer is cancelled too


def run_links(
    devices: Sequence[tuple[Target, Emit]],
    options: RadioOptions,
    stopping: Future[None],
    on_failure: Callable[[BaseException], None],
) -> None:
    """Blocks until `stopping` is done and every device is disconnected."""

    def pass_on_failure(link: asyncio.Task[None]) -> None:
        if not link.cancelled() and (error := link.exception()):
            on_failure(error)

    async def run_until_stopped() -> None:
        radio_lock = RadioLock()
        links = [
            asyncio.create_task(Link(target, options, radio_lock, emit).run()) for target, emit in devices
        ]
        for link in links:
            link.add_done_callback(pass_on_failure)
        await asyncio.wrap_future(stopping)
        while running := [link for link in links if link.cancel()]:
            await asyncio.wait(running, timeout=_STOP_TIMEOUT_S)

    require_bluez()
    asyncio.run(run_until_stopped())
