"""Loads a user's profile, and checks that the monitor can take what it describes."""

from pathlib import Path

from edge_ppg.channels import check_layout
from edge_ppg.errors import InputError
from firmware_bridge.protocols.fixed_layout import FixedLayoutBand
from firmware_bridge.protocols.profile import load_profile


def open_profile(path: Path) -> FixedLayoutBand:
    profile = load_profile(path)
    try:
        check_layout(profile.rate_hz, profile.channels)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return profile
