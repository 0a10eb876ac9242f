from edge_ppg.recordings.survey import Glance, Survey
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualRing, VirtualWeBe
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.events import Target
from tests.recordings.made_up import NEW_YEAR_US, clock, merged


def test_a_glance_tells_what_a_survey_does_of_each_start_from_a_few_packets():
    wearer, targets = Wearer(), [Target("We-Be"), Target("BCL")]
    events = merged(
        simulated_events(VirtualWeBe(wearer, 0.01), [(1, 50), (60, 120)], Air()),
        simulated_events(VirtualRing(wearer), [(70, 120)], Air(), index=1),
        [clock(110, NEW_YEAR_US + 10**9)],
    )
    glance, survey = Glance(targets, events), Survey(targets, events)
    for band, name in enumerate(["We-Be", "BCL"]):
        assert glance.choose_band(name) == band
        assert glance.start_utc(band) == survey.start_utc(band)
        assert glance.extents[band].rate_hz == survey.extents[band].rate_hz
        assert glance.devices.streams[band].packets < survey.devices.streams[band].packets / 4
