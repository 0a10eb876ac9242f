from importlib.resources import files

import pytest

from edge_ppg.calibration.stored import PUBLISHED
from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import band_readings
from edge_ppg.simulation import Scenario
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualWeBe
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.errors import ProfileError
from firmware_bridge.events import Target
from firmware_bridge.protocols.profile import parse_profile

WE_BE = (files("firmware_bridge.protocols") / "we-be.toml").read_text()


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_profile_can_name_its_sensors_curve(name):
    events = simulated_events(VirtualWeBe(Wearer(Scenario(30, spo2_pct=93))), [(0, 25)], Air())
    *_, last = band_readings(
        Devices([Target("We-Be")], parse_profile(f'calibration = "{name}"\n{WE_BE}')), events
    )
    assert last.reading.spo2_pct == pytest.approx(93, abs=1.5)


def test_a_profile_cannot_name_a_file():
    with pytest.raises(ProfileError, match="calibration"):
        parse_profile(f'calibration = "mine.json"\n{WE_BE}')
