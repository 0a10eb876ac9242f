"""Which SpO2 curve a band gets, and how a recording keeps the one that its run was given."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path

from edge_ppg.calibration.stored import (
    PUBLISHED,
    Calibration,
    CalibrationChoice,
    open_calibration,
    parse_calibration,
)
from firmware_bridge.events import Event, Kind
from firmware_bridge.protocols.base import BandProtocol

log = logging.getLogger(__name__)


def calibration_for(
    protocol: BandProtocol, band_name: str, choices: Iterable[CalibrationChoice]
) -> Calibration | None:
    """The first choice that was not made for another kind of band, or else the band's own curve."""
    for calibration in filter(None, map(open_calibration, choices)):
        if calibration.band_kind in (None, protocol.name):
            return calibration
        log.warning(f"the calibration is for a {calibration.band_kind}, so it is not used for {band_name}")
    return open_calibration(protocol.calibration)


def calibration_event(calibration: Calibration) -> Event:
    name = next((name for name, published in PUBLISHED.items() if published == calibration), None)
    return Event(0, 0, Kind.CALIBRATION, "", (name or calibration.to_json({})).encode())


def recorded_calibration(event: Event) -> Calibration | None:
    """Never from a file: a recording comes from other machines."""
    try:
        return PUBLISHED.get(event.data.decode()) or parse_calibration(
            json.loads(event.data), Path("the recording")
        )
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        log.warning(f"the recording's calibration cannot be used ({error}); give one with --calibration")
        return None
