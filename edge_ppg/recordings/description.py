"""Links and recordings, put to a person."""

from collections.abc import Iterator, Mapping
from typing import Any

from edge_ppg.channels import AMBIENT
from edge_ppg.io.bands.devices import REFERENCE_FIELDS, Devices
from edge_ppg.recordings.survey import Survey
from edge_ppg.wording import clock_time
from firmware_bridge.events import Event, Kind
from firmware_bridge.protocols.base import Fault
from firmware_bridge.stream import DeviceStream


def describe_state(stream: DeviceStream, context: Mapping[str, Any]) -> str:
    """A band's state in a few words, for the live view."""
    if not stream.connected:
        return "reconnecting"
    parts = [] if stream.battery_pct is None else [f"battery {stream.battery_pct}%"]
    if reference := describe_reference(context):
        parts.append(reference)
    return ", ".join(parts + _signal(stream))


def describe_reference(context: Mapping[str, Any]) -> str:
    """Empty if the run has no reference."""
    if REFERENCE_FIELDS[0] not in context:
        return ""
    spo2_pct, pulse_bpm = map(context.get, REFERENCE_FIELDS)
    shown = [f"{value:.0f}{unit}" for value, unit in ((spo2_pct, "%"), (pulse_bpm, " bpm")) if value]
    return f"reference {' '.join(shown)}" if shown else "no values from the reference"


def lost_pct(stream: DeviceStream) -> float | None:
    """The share of a band's samples that were lost while it was connected, once it has sent some."""
    sampler = stream.sampler
    if not (sampler and sampler.samples_received):
        return None
    return 100 * sampler.samples_lost / (sampler.samples_lost + sampler.samples_received)


def describe_totals(devices: Devices, device: int) -> str:
    """One line on all that a device has sent."""
    stream = devices.streams[device]
    counts = [_counted(stream.connections, "connection"), _counted(stream.packets, "packet")]
    faults = [f"{stream.faults[fault]:,} {fault}" for fault in Fault if stream.faults[fault]]
    if faults:
        counts[-1] += f" ({', '.join(faults)})"
    return f"{devices.name(device)}: {', '.join(counts + _signal(stream))}"


def describe_survey(survey: Survey) -> Iterator[str]:
    start_utc = survey.devices.utc_at(0)
    start = f" from {start_utc:%Y-%m-%d %H:%M:%S} UTC" if start_utc else ""
    jumps = f"; {_counted(survey.clock_jumps, 'jump')} of the wall clock" if survey.clock_jumps > 0 else ""
    yield f"{clock_time(round(survey.duration_s))}{start}{jumps}"
    if survey.devices.calibration:
        yield "It keeps the SpO2 calibration of its run"
    for device, stream in enumerate(survey.devices.streams):
        yield f"{device + 1}. {describe_totals(survey.devices, device)}"
        if stream.identity:
            role = survey.devices.targets[device].role
            yield f"   {stream.identity.protocol} {role} at {stream.identity.address}"
        if extent := survey.extents.get(device):
            length, gaps = (
                clock_time(round(rows / extent.rate_hz)) for rows in (extent.rows, extent.lost_rows)
            )
            yield f"   {length} of {', '.join(extent.protocol.channels)}, with {gaps} in gaps"
            if AMBIENT in extent.protocol.channels:
                yield "   ambient light is subtracted from the LEDs"
        values = {"battery_pct": stream.battery_pct, **stream.values}
        if known := [f"{name} {value:.10g}" for name, value in values.items() if value is not None]:
            yield f"   last values: {', '.join(known)}"


def describe_event(event: Event) -> str:
    """Seconds into the run, device, kind, the start of the characteristic's UUID, and the data."""
    is_binary = event.kind in (Kind.PACKET, Kind.COMMAND)
    data = event.data.hex() if is_binary else event.data.decode(errors="replace")
    return (
        f"{event.time_us / 1e6:.6f} {event.device + 1} {event.kind} {event.characteristic[:8] or '-'} {data}"
    )


def _signal(stream: DeviceStream) -> list[str]:
    if not stream.sampler or (lost := lost_pct(stream)) is None:
        return []
    return [f"{stream.sampler.measured_rate_hz:.2f} Hz", f"{lost:.1f}% of samples lost"]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
