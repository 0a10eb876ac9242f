"""Connects to bands, with or without a recording."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from edge_ppg.calibration.stored import CalibrationChoice, open_calibration
from edge_ppg.errors import MissingExtraError
from edge_ppg.io.bands.calibrations import calibration_event
from edge_ppg.io.bands.columns import wire_options
from edge_ppg.io.bands.devices import Devices
from edge_ppg.recordings.recorder import Recorder
from firmware_bridge.events import LSL_PREFIX, Event, Kind
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.session import Session
from firmware_bridge.wires.wire import WireOptions

_LEVELS = {Kind.NOTICE: logging.INFO, Kind.PROBLEM: logging.WARNING}

_log = logging.getLogger(__name__)


@contextmanager
def live_events(
    devices: Devices,
    options: RadioOptions,
    record: Path | None = None,
    calibration: CalibrationChoice = None,
    wire: WireOptions | None = None,
) -> Iterator[Iterator[Event]]:
    """Events for as long as they are read. What happens to the links is logged."""
    if any(target.selector.startswith(LSL_PREFIX) for target in devices.targets) and not find_spec("pylsl"):
        raise MissingExtraError("an LSL stream", "lsl")
    with ExitStack() as stack:
        recorder = stack.enter_context(Recorder(record, devices.targets)) if record else None
        if recorder and recorder.path != record:
            _log.info(f"recording to {recorder.path}")
        if recorder and (curve := open_calibration(calibration)):
            recorder.add(calibration_event(curve))
        session = Session(
            devices.targets,
            options,
            recorder.add if recorder else None,
            devices.due_s,
            wire or wire_options(),
        )
        yield _logging_notices(stack.enter_context(session))


def _logging_notices(session: Session) -> Iterator[Event]:
    for event in session:
        if event.kind in _LEVELS:
            _log.log(_LEVELS[event.kind], event.data.decode())
        yield event
