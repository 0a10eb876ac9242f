"""The protocols that come with the package."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from firmware_bridge.errors import BridgeError
from firmware_bridge.events import Identity
from firmware_bridge.protocols.base import DeviceProtocol
from firmware_bridge.protocols.polar import PolarVeritySense
from firmware_bridge.protocols.profile import load_profile, parse_profile
from firmware_bridge.protocols.references import BerryMed, HeartRateStrap, PulseOximeter
from firmware_bridge.protocols.tables import TableBand


@cache
def built_in_protocols() -> tuple[DeviceProtocol, ...]:
    """In order of preference, for a device that offers several. Recordings store the names: keep them."""
    # Without their text, recordings refer to these by name and so gain from later corrections.
    profiles = [
        replace(load_profile(Path(__file__).with_name(name)), profile_text=None)
        for name in ("we-be.toml", "tau-ring.toml", "max3010x.toml", "max3010x-motion.toml")
    ]
    return (*profiles, PolarVeritySense(), PulseOximeter(), BerryMed(), HeartRateStrap())


def protocol_of(identity: Identity) -> DeviceProtocol:
    """The protocol that a device was found to speak."""
    if identity.table is not None:
        try:
            return TableBand(identity.protocol, **identity.table)
        except (AttributeError, TypeError, ValueError) as error:
            raise BridgeError(f"the columns of {identity.name} are not usable ({error})") from error
    if identity.profile is not None:
        return parse_profile(identity.profile)
    for protocol in built_in_protocols():
        if protocol.name == identity.protocol:
            return protocol
    raise BridgeError(f"this edge-ppg does not know the protocol {identity.protocol!r}; upgrade it")
