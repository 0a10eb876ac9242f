"""`edge-ppg run` for bands, live or recorded."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path

import click

from edge_ppg.cli.band_options import LIVE_PREFIX, LIVE_PREFIXES, BandOptions, radio_options, replay_profile
from edge_ppg.cli.exits import Stopped
from edge_ppg.cli.outputs import outlasting_output, progress, wants_view
from edge_ppg.errors import InputError
from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import BandReading, band_readings
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.source import SampleSource
from edge_ppg.outlets.outlet import Outlets
from edge_ppg.outlets.sharing import BandSharing
from edge_ppg.outlets.summary import Summary
from edge_ppg.outlets.writers import WRITERS
from edge_ppg.recordings.description import describe_state, describe_totals
from edge_ppg.recordings.recording import Recording
from edge_ppg.wording import too_short
from firmware_bridge.events import SERIAL_PREFIX, Event, Role, Target

log = logging.getLogger(__name__)


class BandRun:
    """Takes the options that any source has."""

    def __init__(
        self, format_name: str | None, limit_s: int | None, monitoring: MonitorOptions, outlets: Outlets = ()
    ) -> None:
        self._format_name = format_name
        self._limit_s = limit_s
        self._monitoring = monitoring
        self._outlets = outlets
        self._summaries: dict[int, Summary] = {}
        self._sources: dict[int, SampleSource] = {}

    def live(
        self,
        names: Sequence[str],
        options: BandOptions,
        rate_hz: float | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        from edge_ppg.io.bands.columns import wire_options
        from edge_ppg.io.bands.live import live_events

        targets = _targets(names, options.reference)
        if (columns or rate_hz is not None) and not any(target.is_wired for target in targets):
            raise click.UsageError("--rate and --channel do not apply to a band: its rate is measured")
        if options.baud and not any(name.startswith(SERIAL_PREFIX) for name in names):
            raise click.UsageError("--baud is for a source such as serial:/dev/ttyACM0")
        radio = radio_options(
            options.profiles,
            leds=options.leds,
            adapter=options.adapter,
            wait=options.wait,
            acquire_notify=options.acquire_notify,
        )
        devices, wire = Devices(targets), wire_options(options.baud, rate_hz, columns)
        with (
            suppress(Stopped),
            live_events(devices, radio, options.record, self._monitoring.calibration, wire) as events,
        ):
            self._run(devices, events, record=options.record)
        for device, stream in enumerate(devices.streams):
            if stream.packets:
                log.info(describe_totals(devices, device))

    def replay(self, path: Path, options: BandOptions) -> None:
        with Recording(path) as recording:
            devices = Devices(recording.targets, replay_profile(options.profiles))
            self._run(devices, recording.events(), path, recording.fraction_read)
        if not self._summaries:
            raise InputError(too_short(str(path), is_recording=True))

    def _run(
        self,
        devices: Devices,
        events: Iterable[Event],
        replayed: Path | None = None,
        fraction_read: Callable[[], float] | None = None,
        record: Path | None = None,
    ) -> None:
        sharing = BandSharing(self._outlets, devices, replayed) if self._outlets else None
        if sharing:
            events = sharing.watched(events)
        with ExitStack() as stack:
            if wants_view(self._format_name):
                is_live = bool(sharing) or not replayed
                show = stack.enter_context(self._view(devices, is_live=is_live))
                advance = stack.enter_context(progress(fraction_read, self._limit_s, wanted=not is_live))
            else:
                writer = WRITERS[self._format_name or "jsonl"](sys.stdout)
                show = lambda taken: writer.write(taken.to_dict())  # noqa: E731
                advance = stack.enter_context(
                    progress(fraction_read, self._limit_s, wanted=not sys.stdout.isatty())
                )
            if record:
                show = stack.enter_context(outlasting_output(show, record))
            for taken in band_readings(devices, events, self._monitoring, self._limit_s):
                self._add_to_summary(taken)
                if sharing:
                    sharing.share(taken)
                show(taken)
                advance(taken.reading)
        for device, summary in sorted(self._summaries.items()):
            if warning := summary.warning():
                log.warning("%s: %s", devices.name(device), warning)

    def _add_to_summary(self, taken: BandReading) -> None:
        if taken.device not in self._summaries:
            self._summaries[taken.device] = Summary()
            start_utc = taken.reading.time_utc and taken.reading.time_utc - timedelta(seconds=1)
            monitor = taken.monitor
            self._sources[taken.device] = SampleSource(
                monitor.rate_hz, tuple(monitor.channels), iter(()), start_utc
            )
        self._summaries[taken.device].add(taken.reading)

    @contextmanager
    def _view(self, devices: Devices, *, is_live: bool) -> Iterator[Callable[[BandReading], None]]:
        from edge_ppg.outlets.terminal import SourcePanel, live_view, open_console, summary_view

        console = open_console()
        panels = {device: SourcePanel(devices.name(device), len(devices.bands)) for device in devices.bands}

        def show(taken: BandReading) -> None:
            stream = devices.streams[taken.device]
            full_scale = stream.sampler.protocol.full_scale if stream.sampler else None
            panels[taken.device].title = devices.name(taken.device)
            panels[taken.device].take(
                taken.reading, taken.monitor, describe_state(stream, taken.context), full_scale
            )

        try:
            with live_view(console, *panels.values()) if is_live else nullcontext():
                yield show if is_live else lambda _: None
        finally:
            for device, summary in sorted(self._summaries.items()):
                console.print(summary_view(devices.name(device), self._sources[device], summary))


def _targets(names: Sequence[str], reference: str | None) -> list[Target]:
    targets = [Target(name.removeprefix(LIVE_PREFIX)) for name in names]
    if reference is not None:
        targets.append(Target(reference.removeprefix(LIVE_PREFIX), Role.REFERENCE))
        if targets[-1].is_wired:
            raise click.UsageError("--reference takes a Bluetooth oximeter or chest strap")
    if any(target.selector in ("", *LIVE_PREFIXES) for target in targets):
        raise click.UsageError(
            "name a device, such as ble:We-Be (which 'edge-ppg scan' lists) or serial:/dev/ttyACM0"
        )
    return targets
